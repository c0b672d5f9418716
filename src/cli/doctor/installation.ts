import { SECRET_TYPE } from '../../api/annotations.js';
import type { KubeObject, Resource, Secret } from '../../api/object.js';
import { NAMESPACES, SECRETS } from '../../api/resources.js';
import type { Engine } from '../../controller/context.js';
import type { KubeApi } from '../../kube/api.js';
import { matchesGlob } from '../../lib/glob.js';
import { listArgument } from '../arguments.js';
import type { LoginOptions } from '../destinations.js';

const DEPLOYMENTS: Resource = {
  group: 'apps',
  version: 'v1',
  kind: 'Deployment',
  plural: 'deployments',
  namespaced: true,
};

export interface Installation extends LoginOptions {
  api: KubeApi;
  namespace: string;
  engine: Engine;
  /** Absent if the controller runs with the person's own kubeconfig, on their machine. */
  serviceAccount?: string;
  /** Globs. */
  tenantNamespaces: string[];
  serveArgocdSets?: boolean;
}

interface Deployment extends KubeObject {
  spec: { template: { spec: { serviceAccountName?: string; containers: { args?: string[] }[] } } };
}

/** What the chart's Deployment says, if the namespace has one. */
export async function deployed(api: KubeApi, namespace: string): Promise<Partial<Installation>> {
  const scope = { namespace, labelSelector: 'app.kubernetes.io/name=fleetstep' };
  const listing = await api.list<Deployment>(DEPLOYMENTS, scope).catch(() => undefined);
  const pod = listing?.items[0]?.spec.template.spec;
  if (!pod) return {};
  const args = pod.containers.flatMap(({ args = [] }) => args).join(' ');
  return {
    serviceAccount: pod.serviceAccountName ?? 'default',
    engine: /--engine[= ]argocd/.test(args) ? 'argocd' : 'builtin',
    tenantNamespaces: [...args.matchAll(/--tenant-namespaces[= ](\S+)/g)].flatMap(([, globs = '']) =>
      listArgument(globs),
    ),
    serveArgocdSets: /--serve-argocd-sets(?![= ]false)/.test(args),
  };
}

export async function argoSecrets({ api, namespace }: Installation): Promise<Secret[]> {
  return (await api.list<Secret>(SECRETS, { namespace, labelSelector: SECRET_TYPE })).items;
}

/** The tenants' namespaces that exist. */
export async function tenantsOf({ api, namespace, tenantNamespaces }: Installation): Promise<string[]> {
  if (tenantNamespaces.length === 0) return [];
  const { items } = await api.list(NAMESPACES, { metadataOnly: true });
  return items
    .map(({ metadata }) => metadata.name)
    .filter((name) => name !== namespace && tenantNamespaces.some((glob) => matchesGlob(glob, name)));
}
