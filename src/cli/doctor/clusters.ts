import { z } from 'zod';
import type { Application } from '../../api/application.js';
import { CLUSTER_UNREACHABLE } from '../../api/application-status.js';
import { KnownClusters, type Cluster } from '../../api/cluster.js';
import { APPLICATIONS } from '../../api/resources.js';
import { loginLack, readAbilities, type Abilities } from '../../controller/process/abilities.js';
import type { KubeApi } from '../../kube/api.js';
import { loginProgramsOf } from '../../kube/cluster-secret.js';
import type { HomeConnection } from '../../kube/connect.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { findProgram } from '../../lib/find-program.js';
import { messageOf } from '../../lib/json.js';
import { withoutLogins } from '../../lib/mask.js';
import { Destinations } from '../destinations.js';
import { PARALLEL_CHECKS, type Diagnosis } from './diagnosis.js';
import { argoSecrets, type Installation } from './installation.js';

interface Evidence {
  destinations: Destinations;
  abilities: Abilities | undefined;
  /** Why the controller cannot reach a cluster, as its Applications report it. */
  outages: Map<unknown, string>;
}

export async function versionOf(api: KubeApi): Promise<string> {
  return `Kubernetes ${z.object({ gitVersion: z.string() }).parse(await api.read('/version')).gitVersion}`;
}

async function outagesIn({ api, namespace, engine }: Installation, known: KnownClusters): Promise<Evidence['outages']> {
  const applications = engine === 'builtin' ? (await api.list<Application>(APPLICATIONS, { namespace })).items : [];
  return new Map(
    applications.flatMap(({ spec, status }) => {
      const outage = status?.conditions?.find(({ type }) => type === CLUSTER_UNREACHABLE);
      return outage ? [[known.find(spec.destination), outage.message] as const] : [];
    }),
  );
}

async function checkCluster(cluster: Cluster, evidence: Evidence): Promise<Omit<Diagnosis, 'subject'>> {
  const { destinations, abilities, outages } = evidence;
  const lack = loginLack(cluster, abilities);
  const failure = lack?.certain ? lack.message : outages.get(cluster);
  if (failure !== undefined) return { outcome: 'failed', detail: failure };
  if (destinations.mayOpen(cluster))
    return { outcome: 'ok', detail: await versionOf((await destinations.open(cluster)).api) };
  // A controller that has said nothing may be running on this machine.
  if (lack && !loginProgramsOf(cluster).some(findProgram)) return { outcome: 'failed', detail: lack.message };
  return { outcome: 'skipped', detail: 'its login runs a program, which --run-logins would try here' };
}

export async function checkClusters(installation: Installation, home: HomeConnection): Promise<Diagnosis[]> {
  const known = new KnownClusters(await argoSecrets(installation));
  const evidence = {
    destinations: new Destinations(home, known, installation),
    // With Argo CD as the engine, the controller logs in to no cluster.
    abilities: installation.engine === 'builtin' ? await readAbilities(home.api, installation.namespace) : undefined,
    outages: await outagesIn(installation, known),
  };
  const check = async (cluster: Cluster): Promise<Diagnosis> => ({
    subject: cluster.name || withoutLogins(cluster.server),
    ...(await checkCluster(cluster, evidence).catch((error: unknown) => ({
      outcome: 'failed' as const,
      detail: messageOf(error),
    }))),
  });
  const clusters = known.all.filter(({ secret }) => secret);
  return mapLimit(clusters, PARALLEL_CHECKS, check).finally(() => evidence.destinations.close());
}
