# Two services on every site, each in a lane of its own. On each site, web starts once its gateway is Healthy.
apiVersion: fleetstep.dev/v1alpha1
kind: ApplicationSet
metadata:
  name: services
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - matrix:
        generators:
          - list:
              elements:
                - { service: gateway, after: '' }
                - { service: web, after: gateway }
          - git:
              repoURL: https://git.example.test/fleet.git
              revision: main
              files: [{ path: 'sites/*.yaml' }]
  strategy:
    type: RollingSync
    ref: by-service
  template:
    metadata:
      name: '{{ .service }}-{{ .site }}'
      labels: { env: '{{ .env }}', service: '{{ .service }}' }
      annotations:
        fleetstep.dev/depends-on: '{{ if .after }}{{ .after }}-{{ .site }}{{ end }}'
    spec:
      project: default
      source: { repoURL: 'https://git.example.test/fleet.git', targetRevision: main, path: '{{ .service }}' }
      destination: { server: 'https://kubernetes.default.svc', namespace: 'services-{{ .site }}' }
      syncPolicy:
        automated: { prune: true, selfHeal: true }
        syncOptions: [CreateNamespace=true]
---
# Any set of this namespace can follow the same strategy.
apiVersion: fleetstep.dev/v1alpha1
kind: RolloutStrategy
metadata:
  name: by-service
spec:
  lanes: { by: service, maxConcurrent: 3 }
  onFailure: Rollback
  steps:
    - name: dev
      matchExpressions: [{ key: env, operator: In, values: [dev] }]
      soak: 2s
    - name: prod
      matchExpressions: [{ key: env, operator: In, values: [prod] }]
      maxUpdate: 50%
