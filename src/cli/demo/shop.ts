import type { ApplicationSet } from '../../api/application-set.js';
import { IN_CLUSTER_SERVER } from '../../api/application-spec.js';

export const SET_NAME = 'shop';

const SITES = {
  dev: ['dev'],
  staging: ['staging-eu', 'staging-us'],
  prod: ['prod-ap', 'prod-eu', 'prod-sa', 'prod-us'],
};

/** The demo's repository at one version. The sandbox makes a pod fail if its image tag says "fail". */
export function shopFiles(version: string, smokeTest: 'pass' | 'fail' = 'pass'): Record<string, string> {
  return {
    'shop/web.yaml': `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - { name: web, image: 'example.test/shop:${version}' }
`,
    'shop/smoke-test.yaml': `apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
  annotations:
    argocd.argoproj.io/hook: PostSync
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: test, image: 'example.test/smoke-test:${version}-${smokeTest}' }
`,
  };
}

/** Seven sites in three steps. Prod needs an approval and goes two at a time, and a failure is rolled back. */
export function shopSet(namespace: string, repoURL: string): ApplicationSet {
  const elements = Object.entries(SITES).flatMap(([env, sites]) => sites.map((site) => ({ env, site })));
  const selecting = (
    env: string,
  ): { name: string; matchExpressions: { key: string; operator: string; values: string[] }[] } => ({
    name: env,
    matchExpressions: [{ key: 'env', operator: 'In', values: [env] }],
  });
  return {
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: SET_NAME, namespace },
    spec: {
      generators: [{ list: { elements } }],
      strategy: {
        type: 'RollingSync',
        rollingSync: {
          onFailure: 'Rollback',
          steps: [
            selecting('dev'),
            { ...selecting('staging'), soak: '2s' },
            { ...selecting('prod'), approval: true, maxUpdate: '50%' },
          ],
        },
      },
      template: {
        metadata: { name: 'shop-{{site}}', labels: { env: '{{env}}' } },
        spec: {
          project: 'default',
          source: { repoURL, targetRevision: 'main', path: 'shop' },
          destination: { server: IN_CLUSTER_SERVER, namespace: 'shop-{{site}}' },
          syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
        },
      },
    },
  };
}
