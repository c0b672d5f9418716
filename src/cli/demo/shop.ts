import type { ApplicationSet } from '../../api/application-set.js';
import { IN_CLUSTER_SERVER } from '../../api/application-spec.js';

export const SET_NAME = 'shop';

const SITES = { dev: ['dev'], staging: ['staging'], prod: ['prod-eu', 'prod-us'] };

export const SERVICES = ['cart', 'search'];

/** One service's folder at one version. The sandbox makes a pod fail if its image tag says "fail". */
export function serviceFiles(
  service: string,
  version: string,
  smokeTest: 'pass' | 'fail' = 'pass',
): Record<string, string> {
  return {
    [`${service}/deployment.yaml`]: `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${service}
spec:
  replicas: 2
  selector:
    matchLabels: { app: ${service} }
  template:
    metadata:
      labels: { app: ${service} }
    spec:
      containers:
        - { name: ${service}, image: 'example.test/${service}:${version}' }
`,
    [`${service}/smoke-test.yaml`]: `apiVersion: batch/v1
kind: Job
metadata:
  name: ${service}-smoke-test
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

/** Two services on four sites, each in a lane of its own. Prod needs an approval and goes one site at a time, and a failure is rolled back. */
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
      generators: [
        {
          matrix: {
            generators: [{ list: { elements: SERVICES.map((service) => ({ service })) } }, { list: { elements } }],
          },
        },
      ],
      strategy: {
        type: 'RollingSync',
        rollingSync: {
          lanes: { by: 'service' },
          onFailure: 'Rollback',
          steps: [
            selecting('dev'),
            { ...selecting('staging'), soak: '2s' },
            { ...selecting('prod'), approval: true, maxUpdate: '50%' },
          ],
        },
      },
      template: {
        metadata: { name: '{{service}}-{{site}}', labels: { env: '{{env}}', service: '{{service}}' } },
        spec: {
          project: 'default',
          source: { repoURL, targetRevision: 'main', path: '{{service}}' },
          destination: { server: IN_CLUSTER_SERVER, namespace: 'shop-{{site}}' },
          syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
        },
      },
    },
  };
}
