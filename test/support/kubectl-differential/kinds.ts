/** The objects that the edits start from. None of them makes a pod. */
import { object, widgetKind } from '../engine.js';

const labels = { app: 'web' };
const probe = { httpGet: { path: '/up', port: 80 }, periodSeconds: 5 };
const podSpec = {
  serviceAccountName: 'web',
  nodeSelector: { zone: 'a', disk: 'ssd' },
  imagePullSecrets: [{ name: 'one' }, { name: 'two' }],
  tolerations: [{ key: 'spot', operator: 'Exists' }],
  hostAliases: [{ ip: '192.0.2.1', hostnames: ['db'] }],
  securityContext: { runAsUser: 1000, fsGroup: 2000 },
  initContainers: [{ name: 'prepare', image: 'prepare:1' }],
  containers: [
    {
      name: 'web',
      image: 'web:1',
      args: ['-v', '--fast'],
      env: [
        { name: 'A', value: '1' },
        { name: 'B', value: '$(A) 2' },
        { name: 'C', valueFrom: { secretKeyRef: { name: 'keys', key: 'c' } } },
      ],
      ports: [
        { name: 'http', containerPort: 80 },
        { name: 'admin', containerPort: 90 },
      ],
      resources: { limits: { cpu: '2', memory: '1024Mi' }, requests: { cpu: '100m' } },
      livenessProbe: probe,
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
    },
    { name: 'proxy', image: 'proxy:1' },
  ],
  volumes: [
    { name: 'data', emptyDir: {} },
    { name: 'settings', configMap: { name: 'settings' } },
  ],
};
const template = (spec = {}) => ({
  metadata: { labels: { ...labels, tier: 'front' }, annotations: { scrape: 'yes' } },
  spec: { ...podSpec, ...spec },
});
const workload = (spec: object) => ({ spec: { selector: { matchLabels: labels }, template: template(), ...spec } });

/** By the name of a field: sets of members that exclude each other. An edit swaps one set for another. */
export const ONE_OFS: Record<string, object[]> = {
  strategy: [{ type: 'Recreate' }, { type: 'RollingUpdate', rollingUpdate: { maxSurge: 2 } }, {}],
  updateStrategy: [{ type: 'OnDelete' }, { type: 'RollingUpdate' }, {}],
  livenessProbe: [{ httpGet: probe.httpGet }, { tcpSocket: { port: 80 } }, { exec: { command: ['true'] } }],
  env: [{ value: 'plain' }, { valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
  volumes: [{ emptyDir: {} }, { configMap: { name: 'settings' } }, { secret: { secretName: 'keys' } }],
  source: [{ git: { url: 'a' } }, { image: { name: 'b' } }],
};

const text = { type: 'string' };
const mapping = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const WIDGET_SPEC = {
  size: { type: 'integer', default: 1 },
  colour: text,
  tags: { type: 'array', items: text, 'x-kubernetes-list-type': 'set' },
  steps: { type: 'array', items: mapping({ name: text, wait: { type: 'integer', default: 5 } }) },
  routes: {
    type: 'array',
    items: mapping({ name: text, weight: { type: 'integer' } }, { required: ['name'] }),
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['name'],
  },
  selector: { type: 'object', additionalProperties: text, 'x-kubernetes-map-type': 'atomic' },
  source: mapping(
    { git: mapping({ url: text }), image: mapping({ name: text }) },
    { 'x-kubernetes-validations': [{ rule: '!(has(self.git) && has(self.image))' }] },
  ),
  free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
};

export function startingPoints(group: string) {
  const { crd, widget } = widgetKind(group, { spec: WIDGET_SPEC });
  const deployment = object('apps/v1', 'Deployment', '', workload({ paused: true, replicas: 3, strategy: {} }));
  const backend = { service: { name: 'web', port: { number: 80 } } };
  const manifests = [
    deployment,
    deployment,
    deployment,
    object('apps/v1', 'StatefulSet', '', workload({ replicas: 0, serviceName: 'web', updateStrategy: {} })),
    object('apps/v1', 'DaemonSet', '', workload({ updateStrategy: {} })),
    object('batch/v1', 'CronJob', '', {
      spec: { schedule: '1 2 3 4 *', jobTemplate: { spec: { template: template({ restartPolicy: 'Never' }) } } },
    }),
    object('v1', 'Service', '', {
      spec: {
        selector: { ...labels, tier: 'front' },
        sessionAffinity: 'ClientIP',
        ports: [
          { name: 'http', port: 80, targetPort: 'http' },
          { name: 'admin', port: 90 },
        ],
      },
    }),
    object('v1', 'ConfigMap', '', { data: { a: '1', 'b.conf': 'x: y\n' }, binaryData: { c: 'AAEC' } }),
    object('v1', 'Secret', '', { data: { a: 'MQ==', b: 'Mg==' } }),
    object('v1', 'ServiceAccount', '', { imagePullSecrets: [{ name: 'one' }], secrets: [{ name: 'two' }] }),
    object('rbac.authorization.k8s.io/v1', 'Role', '', {
      rules: [{ apiGroups: [''], resources: ['pods', 'services'], verbs: ['get', 'list'] }],
    }),
    object('networking.k8s.io/v1', 'Ingress', '', {
      spec: {
        tls: [{ hosts: ['a.example.test'], secretName: 'tls' }],
        rules: [{ host: 'a.example.test', http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }],
      },
    }),
    object('networking.k8s.io/v1', 'NetworkPolicy', '', {
      spec: { podSelector: { matchLabels: labels }, ingress: [{ ports: [{ port: 80 }], from: [{ podSelector: {} }] }] },
    }),
    object('policy/v1', 'PodDisruptionBudget', '', { spec: { minAvailable: 1, selector: { matchLabels: labels } } }),
    object('autoscaling/v2', 'HorizontalPodAutoscaler', '', {
      spec: {
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'other' },
        minReplicas: 2,
        maxReplicas: 5,
        metrics: [
          { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } } },
        ],
        behavior: { scaleDown: { stabilizationWindowSeconds: 60 } },
      },
    }),
    ...Array(2).fill(
      widget('', {
        size: 2,
        colour: 'red',
        tags: ['a', 'b'],
        steps: [{ name: 'one' }, { name: 'two', wait: 1 }],
        routes: [
          { name: 'a', weight: 1 },
          { name: 'b', weight: 2 },
        ],
        selector: labels,
        source: { git: { url: 'a' } },
        free: { nested: { on: true, list: [1, 2] }, note: 'x' },
      }),
    ),
  ];
  const metadata = { labels: { team: 'shop' }, annotations: { note: 'a', owner: 'b' } };
  return { crd, manifests: manifests.map((manifest) => ({ ...manifest, metadata })) };
}
