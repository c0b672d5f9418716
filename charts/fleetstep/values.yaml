# builtin: Fleetstep applies manifests itself.
# argocd: an Argo CD in the release's namespace does, and Fleetstep may only read workloads.
engine: builtin
# With engine: argocd, also reconcile Argo CD's own ApplicationSets. Switch its ApplicationSet controller off first.
serveArgocdSets: false

# One replica leads and the others stand by.
replicas: 2
# Above 0, this many replicas run instead, and share the destination clusters. See docs/how-to/scaling.md.
engineReplicas: 0

image:
  # No image is published: build the Dockerfile and name your own here.
  repository: fleetstep
  # Default: the chart's appVersion.
  tag: ''
  # Wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Other namespaces whose sets and Applications it serves. `*` stands for any text.
tenantNamespaces: []
# URL prefixes that generators and checks may call. With none, tenants may call nothing and other sets anything.
allowedUrls: []

pollInterval: 60s
logLevel: info
# More flags for `fleetstep controller`.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Config management plugins, for the built-in engine. See docs/how-to/plugins.md.
plugins:
  # Containers that each run argocd-cmp-server, as written for Argo CD's repo server. The chart provides the volumes
  # var-files and plugins; list any others under extraVolumes.
  sidecars: []
  # Containers to run first, such as one that fetches a plugin's tools.
  initContainers: []

# Lua health rules for the built-in engine, such as Argo CD's library. See docs/how-to/health-rules.md.
healthScripts:
  # A ConfigMap whose key scripts.tgz holds <group>/<Kind>/health.lua files. It is read when a Pod starts.
  configMap: ''

crds:
  # They upgrade with the release and stay after an uninstall.
  install: true

serviceAccount:
  annotations: {}

rbac:
  # What the built-in engine may do in this cluster. With engine: argocd, any rule means: get workloads.
  workloadRules:
    - apiGroups: ['*']
      resources: ['*']
      verbs: ['*']
  # Grant those rules in these namespaces only, with no ClusterRole. The namespaces must exist.
  workloadNamespaces: []
  # More rights in the release's namespace, such as reading cluster decision resources.
  extraRules: []

# The users, groups and service accounts to bind to each role.
roles:
  viewer: []
  operator: []
  approver: []

admissionPolicy:
  # Without it, whoever may edit a Rollout may approve it, under any name.
  enabled: true
  # Users who may write any name, such as a backup tool that restores Rollouts.
  exemptUsers: []

# Git and chart caches. Losing them costs only a new fetch.
cache:
  sizeLimit: 10Gi

service:
  type: ClusterIP
  port: 8080
  annotations: {}

# See docs/how-to/monitoring.md. The first two need the Prometheus Operator.
monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    # Names of alerts to leave out.
    omit: []
    # Default: the job name that the ServiceMonitor gives.
    job: ''
    labels: {}
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: '1'

podDisruptionBudget:
  # Made only for two replicas or more.
  enabled: true

resources:
  requests:
    cpu: 100m
    memory: 256Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
podLabels: {}
priorityClassName: ''
nodeSelector: {}
tolerations: []
# Default: prefer a different node for each replica.
affinity: {}
