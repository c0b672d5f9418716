import type { Application } from '../../api/application.js';
import { IN_CLUSTER_SERVER } from '../../api/application-spec.js';
import { KnownClusters, type Cluster } from '../../api/cluster.js';
import { apiVersionOf, secretValue, type Resource } from '../../api/object.js';
import type { AppProject } from '../../api/project.js';
import { ENGINE_RESOURCES } from '../../controller/process/start.js';
import { systemClock } from '../../kube/clock.js';
import { Discovery } from '../../kube/discovery.js';
import { counted } from '../../lib/lists.js';
import { workloadKind } from '../../sync/health/availability.js';
import { impersonationFor } from '../../sync/project.js';
import type { Diagnosis } from './diagnosis.js';
import { argoSecrets, tenantsOf, type Installation } from './installation.js';
import { controllerUser, review, rightsTo, type Right } from './reviews.js';

const SERVICE_ACCOUNTS = { group: '', plural: 'serviceaccounts' };

interface Home {
  cluster: Cluster;
  projects: AppProject[];
  discovery: Discovery;
  controller?: string;
}

/** The kind and namespace of each object and hook that an application's status names. */
async function placesOf({ status }: Application, discovery: Discovery): Promise<[Resource, namespace?: string][]> {
  const places: [Resource, string?][] = [];
  for (const object of [...(status?.resources ?? []), ...(status?.operationState?.syncResult?.resources ?? [])]) {
    const { group = '', version = '', kind = '' } = object;
    const answer = await discovery.lookup(apiVersionOf({ group, version }), kind);
    if (answer.kind === 'served')
      places.push([answer.resource, answer.resource.namespaced ? object.namespace : undefined]);
  }
  return places;
}

/** The controller reads an application's objects itself, and writes them as its project's account if there is one. */
async function rightsFor(
  application: Application,
  { cluster, projects, discovery, controller }: Home,
): Promise<Right[]> {
  const { spec } = application;
  const project = projects.find(({ metadata }) => metadata.name === spec.project);
  const account = impersonationFor({ name: spec.project, spec: project?.spec ?? {} }, application, cluster);
  if (account && 'problem' in account) return [];
  const [home, name] = account?.user.split(':').slice(2) ?? [];
  const rights = account ? rightsTo('impersonate', SERVICE_ACCOUNTS, { user: controller, name, namespace: home }) : [];
  const confined = Boolean(cluster.secret && secretValue(cluster.secret, 'namespaces'));
  for (const [resource, namespace] of await placesOf(application, discovery)) {
    rights.push(
      ...rightsTo('list watch', resource, { user: controller, namespace: confined ? namespace : undefined }),
      ...rightsTo('get', resource, { user: controller, namespace }),
      ...rightsTo('create patch delete', resource, { user: account?.user ?? controller, namespace }),
    );
  }
  return rights;
}

/** With Argo CD, the controller reads the workloads of an application that is not Healthy. */
function probeRightsFor({ status }: Application, { controller }: Home): Right[] {
  return (status?.resources ?? []).flatMap(({ group, kind, namespace }) => {
    const workload = workloadKind({ group, kind });
    return workload ? rightsTo('get', workload, { user: controller, namespace }) : [];
  });
}

/** Goes by the objects that the statuses of Applications name, in the controller's own cluster. */
export async function checkWorkloadRights(installation: Installation): Promise<Diagnosis[]> {
  const { api, namespace, engine } = installation;
  const kinds = ENGINE_RESOURCES[engine];
  const served = new Set([namespace, ...(await tenantsOf(installation))]);
  const [secrets, projects, applications] = await Promise.all([
    argoSecrets(installation),
    api.list<AppProject>(kinds.projects, { namespace }),
    api.list<Application>(kinds.applications, served.size > 1 ? {} : { namespace }),
  ]);
  const clusters = new KnownClusters(secrets);
  const cluster = clusters.find({ server: IN_CLUSTER_SERVER });
  const local = applications.items.filter(
    ({ metadata, spec }) => served.has(metadata.namespace ?? '') && clusters.find(spec.destination) === cluster,
  );
  if ('problem' in cluster || local.length === 0) return [];
  if (cluster.secret && /"(bearerToken|password)"/.test(secretValue(cluster.secret, 'config') ?? ''))
    return [{ subject: cluster.name, outcome: 'skipped', detail: 'its Secret holds a login of its own' }];
  const discovery = new Discovery({ api, clock: systemClock });
  const home = { cluster, projects: projects.items, discovery, controller: controllerUser(installation) };
  const rights = await Promise.all(
    local.map(async (one) => (engine === 'builtin' ? await rightsFor(one, home) : probeRightsFor(one, home))),
  );
  const known = rights.filter((own) => own.length > 0).length;
  if (known === 0 && engine === 'argocd') return [];
  if (known === 0) return [{ subject: cluster.name, outcome: 'skipped', detail: 'no application lists an object yet' }];
  const purpose = `it needs for the objects of ${counted(known, 'application')} in this cluster`;
  return review(installation, rights.flat(), purpose);
}
