/** The everyday job: one value changes in a chart of 40 objects, which each application renders with values of its own. */
import { createSetOf, DESTINATION, eachApplication, threeSteps, type FilesOf } from './fleet.js';
import { WORKLOADS, type Rig } from './rig.js';

const HELPERS = `{{- define "metadata" -}}
metadata:
  name: {{ .root.Values.name }}-{{ .suffix }}
  labels:
    app.kubernetes.io/name: {{ .root.Chart.Name }}
    app.kubernetes.io/part-of: {{ .root.Values.name }}
    app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}`;

const RBAC = 'rbac.authorization.k8s.io/v1';
/** Each with its API version, how many there are, and what follows its metadata. */
const KINDS: [kind: string, apiVersion: string, count: number, body: string][] = [
  ['ConfigMap', 'v1', 13, 'data:\n  {{- toYaml $.Values.settings | nindent 2 }}'],
  ['Secret', 'v1', 6, 'data:\n  token: {{ print $.Values.name $n | b64enc }}'],
  ['ServiceAccount', 'v1', 5, 'automountServiceAccountToken: false'],
  ['Role', RBAC, 5, 'rules:\n  - {apiGroups: [""], resources: [configmaps, pods], verbs: [get, list, watch]}'],
  [
    'RoleBinding',
    RBAC,
    5,
    `roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $.Values.name }}-{{ $n }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Values.name }}-{{ $n }}, namespace: {{ $.Release.Namespace }}}`,
  ],
  ['Service', 'v1', 4, 'spec:\n  clusterIP: None\n  ports: [{name: http, port: 80, targetPort: 8080}]'],
  [
    'Deployment',
    'apps/v1',
    1,
    `spec:
  selector:
    matchLabels: {app: {{ $.Values.name }}}
  template:
    metadata:
      labels: {app: {{ $.Values.name }}}
    spec:
      containers:
        - name: main
          image: example.test/web:1
          ports: [{containerPort: 8080}]
          envFrom: [{configMapRef: {name: {{ $.Values.name }}-0}}]
          resources: {requests: {cpu: 10m, memory: 16Mi}}`,
  ],
];

const templateOf = ([kind, apiVersion, count, body]: (typeof KINDS)[number]) => [
  `chart/templates/${kind.toLowerCase()}.yaml`,
  `{{- range $n := until ${count} }}\n---\napiVersion: ${apiVersion}\nkind: ${kind}\n{{ include "metadata" (dict "root" $ "suffix" $n) }}\n${body}\n{{- end }}\n`,
];

export const chartFiles: FilesOf = (names, version) => ({
  'chart/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
  'chart/values.yaml': `version: ${version}\nsettings: {logLevel: info, region: west, timeout: 30s, retries: "3"}\n`,
  'chart/templates/_helpers.tpl': HELPERS,
  'chart/templates/version.yaml':
    'apiVersion: v1\nkind: ConfigMap\n{{ include "metadata" (dict "root" $ "suffix" "version") }}\ndata:\n  version: {{ .Values.version }}\n',
  ...Object.fromEntries(KINDS.map(templateOf)),
  ...eachApplication('values.yaml', (name) => `name: ${name}\n`)(names, version),
});

/** The applications are spread over the rig's distant clusters, if it has any. */
export async function createChartSet(rig: Rig, names: string[]) {
  const distant = rig.remoteServers.map((server, index) => rig.addCluster(rig, server, `${WORKLOADS}-${index}`));
  const places = distant.length > 0 ? await Promise.all(distant) : [DESTINATION];
  const elements = names.map((name, index) => ({
    name,
    step: String(threeSteps(index, names.length)),
    ...places[index % places.length],
  }));
  return createSetOf(
    rig,
    ['1', '2', '3'],
    { list: { elements } },
    {
      source: { path: 'chart', helm: { valueFiles: ['/apps/{{name}}/values.yaml'] } },
      destination: { server: '{{server}}', namespace: '{{namespace}}' },
      syncOptions: rig.contender === 'argocd' ? ['ApplyOutOfSyncOnly=true'] : [],
    },
  );
}
