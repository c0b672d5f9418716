import { apiVersionOf, type Resource } from '../../../src/api/object.js';
import * as known from '../../../src/api/resources.js';
import { ApiError } from '../../../src/kube/api.js';

const kind = (group: string, name: string, namespaced = true): Resource => ({
  group,
  version: 'v1',
  kind: name,
  plural: `${name.toLowerCase()}s`,
  namespaced,
});

export const DEPLOYMENTS = kind('apps', 'Deployment');
export const JOBS = kind('batch', 'Job');
export const CLAIMS = kind('', 'PersistentVolumeClaim');
/** A cluster-scoped kind of an API group that discovery can lose. */
export const WIDGETS = kind('example.test', 'Widget', false);

export interface Traits {
  resource: Resource;
  /** It has a status subresource. */
  status?: boolean;
  generation?: boolean;
  /** It records managedFields. Those of Fleetstep's own kinds are read by nobody, so they are left out. */
  managed?: boolean;
}

export const KINDS: Traits[] = [
  { resource: known.APPLICATION_SETS, status: true, generation: true },
  { resource: known.ROLLOUTS, status: true, generation: true },
  { resource: known.APPLICATIONS, generation: true },
  { resource: known.STRATEGIES, generation: true },
  { resource: known.PROJECTS, generation: true },
  { resource: known.LEASES },
  { resource: known.CONFIG_MAPS, managed: true },
  { resource: DEPLOYMENTS, status: true, generation: true, managed: true },
  { resource: JOBS, status: true, generation: true, managed: true },
  { resource: WIDGETS, generation: true, managed: true },
  ...[CLAIMS, known.SECRETS, known.NAMESPACES].map((resource) => ({ resource, managed: true })),
  ...[known.EVENTS, known.PODS, known.CONTROLLER_REVISIONS, known.CRDS].map((resource) => ({ resource })),
];

export const unserved = () => new ApiError(404, 'NotFound', 'the server could not find the requested resource');

/** The answer to `/version`, or to the discovery of one group version. */
export function documentAt(path: string) {
  if (path === '/version') return { gitVersion: 'v1.33.0' };
  if (path === '/apis') {
    const served = new Set(
      KINDS.filter(({ resource }) => resource.group).map(({ resource }) => apiVersionOf(resource)),
    );
    return { groups: [...served].map((groupVersion) => ({ versions: [{ groupVersion }] })) };
  }
  const groupVersion = path.replace(/^\/apis?\//, '');
  const served = KINDS.filter(({ resource }) => apiVersionOf(resource) === groupVersion);
  if (served.length === 0) throw unserved();
  return {
    groupVersion,
    resources: served.map(({ resource: { plural, kind, namespaced } }) => ({ name: plural, kind, namespaced })),
  };
}
