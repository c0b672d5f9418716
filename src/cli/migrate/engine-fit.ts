/** Whether the built-in engine could take over an application, and would leave its objects as they are. */
import type { Application } from '../../api/application.js';
import { instanceOf } from '../../api/instance.js';
import { pluginsOf, revisionsOf } from '../../api/source.js';
import { predictSync } from '../../controller/engine/compare/predict.js';
import { loginLack, pluginLack } from '../../controller/process/abilities.js';
import { messageOf } from '../../lib/json.js';
import type { DesiredApplication } from '../../rollout/desired.js';
import type { Rendered } from '../../source/sources.js';
import type { Config } from '../../sync/config.js';
import { inventoryFromArgo } from '../../sync/inventory.js';
import { unknownOptions } from '../../sync/options.js';
import { projectProblem, type Project } from '../../sync/project.js';
import type { OpenCluster } from '../destinations.js';
import type { MigrationDeps } from './dependencies.js';
import { describePredictions } from './differences.js';
import { healthWarnings } from './health-fit.js';

export interface Fit {
  unsupported: string[];
  warnings: string[];
}

const UNCOMPARED =
  "plugins run only in the controller's Pod, so their output is not compared, and an application whose plugin is found by discovery is synced once, in its turn";

const unfit = (...unsupported: string[]): Fit => ({ unsupported, warnings: [] });

/** The built-in engine always impersonates a project's accounts, and Argo CD only when told to. */
function dormantAccounts({ name, spec }: Project, { data }: Config): string | undefined {
  const dormant =
    spec.destinationServiceAccounts?.length && data?.['application.sync.impersonation.enabled'] !== 'true';
  return dormant
    ? `syncs will act as the destinationServiceAccounts of project "${name}", which Argo CD does not use now`
    : undefined;
}

/** A tracking ID names the Application's namespace, unless that is the controller's own. */
function otherTracking(live: Application | undefined, namespace: string): string | undefined {
  const { controllerNamespace: argo } = (live?.status ?? {}) as { controllerNamespace?: string };
  return live && argo && instanceOf(live, argo) !== instanceOf(live, namespace)
    ? `Argo CD runs in namespace ${argo} and Fleetstep is taken to run in ${namespace}, so their tracking IDs differ and every workload would be applied again. Install Fleetstep in ${argo}, and pass --controller-namespace ${argo}`
    : undefined;
}

const notesOn = ({ warnings }: Rendered, config: Config): string[] => [
  ...warnings.map(({ message }) => message),
  ...config.warnings,
];

/** Only if Argo CD finds the objects in sync is a difference the doing of our render. */
async function renderFit(
  deps: MigrationDeps,
  destination: OpenCluster,
  wanted: DesiredApplication,
  live: Application | undefined,
): Promise<Fit> {
  const { sources, config } = deps;
  if (!wanted.target) return unfit();
  if (live?.status?.sync?.status !== 'Synced') {
    const rendered = await sources.render(wanted, wanted.target.revisions, () => destination.discovery.capabilities());
    const refusal = rendered.unfilled ?? config.problemWith(rendered.manifests);
    return { unsupported: refusal ? [refusal] : [], warnings: notesOn(rendered, config) };
  }
  const warnings: string[] = [];
  // What already awaits a prune is no news.
  const resources = live.status.resources?.filter(({ requiresPruning }) => !requiresPruning);
  const { rendered, predictions } = await predictSync(
    { ...deps, ...destination, inventory: inventoryFromArgo({ resources }), warn: (text) => warnings.push(text) },
    live,
    revisionsOf(live.status.sync),
  );
  return { unsupported: describePredictions(predictions), warnings: [...warnings, ...notesOn(rendered, config)] };
}

async function deploymentFit(deps: MigrationDeps, wanted: DesiredApplication, live?: Application): Promise<Fit> {
  const { destinations, abilities } = deps;
  const plugins = pluginsOf({ spec: wanted.spec, status: live?.status });
  const lacks = plugins.flatMap((name) => pluginLack(name, abilities)?.message ?? []);
  let destination: OpenCluster | undefined;
  try {
    const cluster = destinations.find(wanted.spec.destination);
    const login = loginLack(cluster, abilities);
    if (login) lacks.push(`cluster ${cluster.name}: ${login.message}`);
    else if (plugins.length === 0) destination = await destinations.open(cluster);
  } catch (error) {
    lacks.push(`its cluster cannot be checked: ${messageOf(error)}`);
  }
  if (lacks.length > 0) return unfit(...lacks);
  if (!destination) return { unsupported: [], warnings: [UNCOMPARED] };
  const { unsupported, warnings } = await renderFit(deps, destination, wanted, live).catch((error: unknown) =>
    unfit(`it does not render: ${messageOf(error)}`),
  );
  const onHealth = live && healthWarnings(deps.healthRules, destination, live);
  const judged = await onHealth?.catch((error: unknown) => [`its health cannot be checked: ${messageOf(error)}`]);
  return { unsupported, warnings: [...warnings, ...(judged ?? [])] };
}

/** What the built-in engine could not do for an application. The surest test is to render it. */
export async function builtinFit(deps: MigrationDeps, wanted: DesiredApplication, live?: Application): Promise<Fit> {
  const { namespace, settings, config } = deps;
  const { spec } = wanted;
  const project = { name: spec.project, spec: settings.project(spec.project) ?? {} };
  const options = unknownOptions(spec.syncPolicy?.syncOptions ?? []);
  const { unsupported, warnings } = await deploymentFit(deps, wanted, live);
  return {
    unsupported: [
      projectProblem(project) ?? [],
      options.map((option) => `sync option ${option} is not supported`),
      unsupported,
    ].flat(),
    warnings: [dormantAccounts(project, config) ?? [], otherTracking(live, namespace) ?? [], warnings].flat(),
  };
}

/** Leaving the built-in engine writes to each object, so its cluster must be in reach. */
export async function handBackFit({ destinations }: MigrationDeps, live: Application | undefined): Promise<Fit> {
  try {
    if (live?.status?.inventory) await destinations.open(destinations.find(live.spec.destination));
    return unfit();
  } catch (error) {
    return unfit(`its objects cannot be handed to Argo CD, so fields that leave Git would stay: ${messageOf(error)}`);
  }
}
