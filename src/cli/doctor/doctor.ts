import type { Engine } from '../../controller/context.js';
import type { HomeConnection } from '../../kube/connect.js';
import { withConnection, type ConnectionOptions } from '../connection.js';
import type { LoginOptions } from '../destinations.js';
import { serialised, type Output } from '../output.js';
import { withProgress } from '../terminal.js';
import { columns } from '../text.js';
import { checkClusters, versionOf } from './clusters.js';
import { checkCrds } from './crds.js';
import { checkReceivers, checkRepositories, checkSets } from './dependencies.js';
import { diagnose, unchecked, type Diagnosis } from './diagnosis.js';
import { checkHealthRules } from './health.js';
import { deployed, type Installation } from './installation.js';
import { checkLeader } from './leader.js';
import { checkPlugins } from './plugins.js';
import { checkPrograms } from './programs.js';
import { checkRights, checkTenantRights } from './rights.js';
import { checkWorkloadRights } from './workload-rights.js';

export interface DoctorOptions extends ConnectionOptions, LoginOptions {
  engine?: Engine;
  serviceAccount?: string;
  tenantNamespaces?: string[];
  output?: Output;
}

type Row = { check: string } & Diagnosis;

/** Without `-o wide`, more successes of one check than this become one line. */
const LISTED = 10;

const CHECKS: Record<string, (installation: Installation, home: HomeConnection) => Promise<Diagnosis[]>> = {
  crds: checkCrds,
  controller: checkLeader,
  rights: checkRights,
  tenants: checkTenantRights,
  workloads: checkWorkloadRights,
  programs: checkPrograms,
  plugins: checkPlugins,
  health: checkHealthRules,
  repositories: checkRepositories,
  clusters: checkClusters,
  receivers: checkReceivers,
  sets: checkSets,
};

async function examine(home: HomeConnection, options: DoctorOptions, relabel: (label: string) => void): Promise<Row[]> {
  const { api, namespace } = home;
  const connection = {
    check: 'connection',
    ...(await diagnose(home.endpoint.server, () => api.read('/api').then(() => versionOf(api)))),
  };
  if (connection.outcome === 'failed') return [connection];
  const found = await deployed(api, namespace);
  const installation: Installation = {
    api,
    namespace,
    engine: options.engine ?? found.engine ?? 'builtin',
    serviceAccount: options.serviceAccount ?? found.serviceAccount,
    tenantNamespaces: options.tenantNamespaces ?? found.tenantNamespaces ?? [],
    serveArgocdSets: found.serveArgocdSets,
    runLogins: options.runLogins,
  };
  const open = new Set(Object.keys(CHECKS));
  const checks = Object.entries(CHECKS).map(async ([check, perform]) => {
    const diagnoses = await perform(installation, home).catch((error: unknown) => [unchecked(namespace, error)]);
    open.delete(check);
    relabel(`Checking ${[...open].join(', ')}`);
    return diagnoses.map((diagnosis) => ({ check, ...diagnosis }));
  });
  return [connection, ...(await Promise.all(checks)).flat()];
}

function condensed(rows: Row[]): Row[] {
  return [...new Set(rows.map(({ check }) => check))].flatMap((check): Row[] => {
    const own = rows.filter((row) => row.check === check);
    const troubled = own.filter(({ outcome }) => outcome !== 'ok');
    const fine = own.length - troubled.length;
    return fine <= LISTED
      ? own
      : [...troubled, { check, outcome: 'ok', subject: `${fine} of ${own.length}`, detail: '-o wide lists them' }];
  });
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const rows = await withConnection(options, (home) =>
    withProgress('Checking', (relabel) => examine(home, options, relabel)),
  );
  const shown = options.output === 'wide' ? rows : condensed(rows);
  const table = shown.map(({ check, outcome, subject, detail }) => [check, outcome, subject, detail]);
  console.log(
    serialised({ checks: rows }, options.output) ?? columns(['CHECK', 'OUTCOME', 'SUBJECT', 'DETAIL'], table),
  );
  if (rows.some(({ outcome }) => outcome === 'failed')) process.exitCode = 1;
}
