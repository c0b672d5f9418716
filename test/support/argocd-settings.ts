import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { FLEETSTEP_CRDS } from '../../src/sandbox/control-plane.js';
import { USERS } from './cluster.setup.js';
import { SCHEMALESS_ARGO_CRDS } from './launchers/argocd-crds.js';

/** Argo CD's own CRDs, with their schemas, where the machine has a copy. */
const REAL_CRDS = process.env.ARGOCD_CRDS ?? fileURLToPath(new URL('../../../shared/argocd-crds', import.meta.url));
export const HAS_REAL_CRDS = existsSync(REAL_CRDS);

export const ARGO_PLANE = {
  crds: [FLEETSTEP_CRDS, ...(HAS_REAL_CRDS ? [REAL_CRDS] : SCHEMALESS_ARGO_CRDS)],
  users: USERS,
  audit: true,
};

export const TEST_NAMESPACES = 't-*';

/** Argo CD without the pauses that it makes for real clusters, and watching only the kinds that tests deploy. */
export const IMPATIENT = {
  env: { ARGOCD_SYNC_WAVE_DELAY: '0', GOGC: '400' },
  controllerArgs: ['--self-heal-backoff-timeout-seconds=1', '--self-heal-backoff-factor=1'],
  config: {
    'resource.inclusions': JSON.stringify([
      { apiGroups: [''], kinds: ['ConfigMap', 'Namespace', 'Pod', 'Secret', 'Service'], clusters: ['*'] },
      { apiGroups: ['apps', 'batch'], kinds: ['Deployment', 'ReplicaSet', 'Job'], clusters: ['*'] },
      { apiGroups: ['argoproj.io'], kinds: ['ApplicationSet'], clusters: ['*'] },
      { apiGroups: ['apiextensions.k8s.io'], kinds: ['CustomResourceDefinition'], clusters: ['*'] },
      { apiGroups: ['*.example.com'], kinds: ['Issuer'], clusters: ['*'] },
    ]),
  },
};

/** By default a failure on Argo CD is retried for half a minute, and validation more than doubles a sync's cost. */
export const HASTY_SYNC = { retry: { limit: 0 }, syncOptions: ['Validate=false'] };
