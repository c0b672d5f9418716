import type { Resource } from '../../api/object.js';
import * as kinds from '../../api/resources.js';
import { ENGINE_RESOURCES } from '../../controller/process/start.js';
import { counted } from '../../lib/lists.js';
import type { Diagnosis } from './diagnosis.js';
import { tenantsOf, type Installation } from './installation.js';
import { controllerUser, review, rightsTo, type Right } from './reviews.js';

type Need = [Resource, verbs: string, subresource?: string];

const READ = 'get list watch';
const ALL = `${READ} create update patch delete`;

const setKindsOf = ({ serveArgocdSets }: Installation): Resource[] => [
  kinds.APPLICATION_SETS,
  ...(serveArgocdSets ? [kinds.ARGO_APPLICATION_SETS] : []),
];

/** What the controller does in each namespace that holds sets. */
function serving(installation: Installation): Need[] {
  return [
    ...setKindsOf(installation).flatMap((sets): Need[] => [
      [sets, `${READ} update patch`],
      [sets, 'update', 'status'],
    ]),
    [kinds.STRATEGIES, READ],
    [kinds.ROLLOUTS, ALL],
    [kinds.ROLLOUTS, 'update', 'status'],
    [ENGINE_RESOURCES[installation.engine].applications, ALL],
    [kinds.CONTROLLER_REVISIONS, 'get list create delete'],
    [kinds.EVENTS, 'create patch'],
  ];
}

function rightsIn(installation: Installation, namespace: string | undefined, needs: Need[]): Right[] {
  const user = controllerUser(installation);
  return [
    ...needs.flatMap(([resource, verbs, subresource]) => rightsTo(verbs, resource, { user, subresource, namespace })),
    ...(namespace ? rightsTo('get', kinds.NAMESPACES, { user, namespace, name: namespace }) : []),
  ];
}

export function checkRights(installation: Installation): Promise<Diagnosis[]> {
  const { namespace, engine } = installation;
  const rights = rightsIn(installation, namespace, [
    ...serving(installation),
    [ENGINE_RESOURCES[engine].projects, READ],
    [kinds.SECRETS, READ],
    [kinds.CONFIG_MAPS, READ],
    [kinds.LEASES, `${READ} create update`],
  ]);
  return review(installation, rights, `the controller needs in ${namespace}`);
}

/** One watch of each kind serves every tenant, so those rights are needed in the whole cluster. */
export async function checkTenantRights(installation: Installation): Promise<Diagnosis[]> {
  if (installation.tenantNamespaces.length === 0) return [];
  const tenants = await tenantsOf(installation);
  const watched = [
    ...setKindsOf(installation),
    kinds.ROLLOUTS,
    kinds.STRATEGIES,
    ENGINE_RESOURCES[installation.engine].applications,
  ];
  const inEach: Need[] = [...serving(installation), [kinds.SECRETS, 'get'], [kinds.CONFIG_MAPS, 'get']];
  const rights = [
    ...rightsIn(
      installation,
      undefined,
      watched.map((resource) => [resource, 'list watch']),
    ),
    ...tenants.flatMap((tenant) => rightsIn(installation, tenant, inEach)),
  ];
  return review(installation, rights, `it needs for ${counted(tenants.length, 'tenant namespace')}`);
}
