import { ARGO_GROUP, GROUP, VERSION, type Resource } from './object.js';

const namespaced = (group: string, version: string, kind: string): Resource => ({
  group,
  version,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});

export const APPLICATION_SETS = namespaced(GROUP, VERSION, 'ApplicationSet');
export const ROLLOUTS = namespaced(GROUP, VERSION, 'Rollout');
export const STRATEGIES: Resource = { ...namespaced(GROUP, VERSION, 'RolloutStrategy'), plural: 'rolloutstrategies' };
export const APPLICATIONS = namespaced(GROUP, VERSION, 'Application');
export const PROJECTS = namespaced(GROUP, VERSION, 'AppProject');

export const ARGO_APPLICATION_SETS = namespaced(ARGO_GROUP, VERSION, 'ApplicationSet');
export const ARGO_APPLICATIONS = namespaced(ARGO_GROUP, VERSION, 'Application');
export const ARGO_PROJECTS = namespaced(ARGO_GROUP, VERSION, 'AppProject');

export const SECRETS = namespaced('', 'v1', 'Secret');
export const CONFIG_MAPS = namespaced('', 'v1', 'ConfigMap');
export const EVENTS = namespaced('', 'v1', 'Event');
export const PODS = namespaced('', 'v1', 'Pod');
export const LEASES = namespaced('coordination.k8s.io', 'v1', 'Lease');
export const CONTROLLER_REVISIONS = namespaced('apps', 'v1', 'ControllerRevision');
export const NAMESPACES: Resource = { ...namespaced('', 'v1', 'Namespace'), namespaced: false };
export const STORAGE_CLASSES: Resource = {
  ...namespaced('storage.k8s.io', 'v1', 'StorageClass'),
  plural: 'storageclasses',
  namespaced: false,
};
export const CRDS: Resource = {
  ...namespaced('apiextensions.k8s.io', 'v1', 'CustomResourceDefinition'),
  namespaced: false,
};
