{{- $sidecars := .Values.plugins.sidecars }}
{{- $scripts := .Values.healthScripts.configMap }}
{{- include "fleetstep.checkPlugins" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fleetstep.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.engineReplicas | default .Values.replicas }}
  selector:
    matchLabels:
      {{- include "fleetstep.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fleetstep.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- $default := ternary (dict) (dict "kubectl.kubernetes.io/default-container" "controller") (empty $sidecars) }}
      {{- with merge (dict) .Values.podAnnotations $default }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "fleetstep.name" . }}
      enableServiceLinks: false
      securityContext:
        {{- include "fleetstep.podSecurityContext" . | nindent 8 }}
      {{- if $sidecars }}
      # A plugin runs what a repository holds, so the controller's token is mounted into the controller alone.
      automountServiceAccountToken: false
      {{- end }}
      {{- if or $sidecars $scripts }}
      initContainers:
      {{- end }}
      {{- if $scripts }}
        - name: unpack-health-scripts
          {{- include "fleetstep.image" . | nindent 10 }}
          command: [tar, --extract, --gzip, --touch, --no-overwrite-dir, --file=/packed/scripts.tgz, --directory=/health-scripts]
          {{- include "fleetstep.containerSecurity" . | nindent 10 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: packed-health-scripts
              mountPath: /packed
            - name: health-scripts
              mountPath: /health-scripts
      {{- end }}
      {{- if $sidecars }}
        - name: copy-cmp-server
          {{- include "fleetstep.image" . | nindent 10 }}
          command: [cp, -L, /usr/local/bin/argocd-cmp-server, /var/run/argocd/argocd-cmp-server]
          {{- include "fleetstep.containerSecurity" . | nindent 10 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: var-files
              mountPath: /var/run/argocd
        {{- with .Values.plugins.initContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
      containers:
        - name: controller
          {{- include "fleetstep.image" . | nindent 10 }}
          args:
            - controller
            - --namespace={{ .Release.Namespace }}
            - --engine={{ .Values.engine }}
            {{- if .Values.serveArgocdSets }}
            {{- if ne .Values.engine "argocd" }}{{ fail "serveArgocdSets needs engine: argocd" }}{{ end }}
            - --serve-argocd-sets
            {{- end }}
            - --leader-elect=true
            {{- if .Values.engineReplicas }}
            {{- if ne .Values.engine "builtin" }}{{ fail "engineReplicas needs engine: builtin; Argo CD shards its own application controller" }}{{ end }}
            - --share-clusters
            {{- end }}
            - --poll-interval={{ .Values.pollInterval }}
            - --log-level={{ .Values.logLevel }}
            - --http-address=:8080
            - --cache-dir=/var/cache/fleetstep
            {{- if $sidecars }}
            - --plugin-socket-dir=/home/argocd/cmp-server/plugins
            - --plugin-count={{ len $sidecars }}
            {{- end }}
            {{- if $scripts }}
            {{- if ne .Values.engine "builtin" }}{{ fail "healthScripts needs engine: builtin; Argo CD judges health by its own scripts" }}{{ end }}
            - --health-scripts=/health-scripts
            {{- end }}
            {{- with .Values.tenantNamespaces }}
            - {{ printf "--tenant-namespaces=%s" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.allowedUrls }}
            - {{ printf "--allowed-urls=%s" (join "," .) | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: HOME
              value: /tmp
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          # Patient, since a restart in the middle of a large generation would only repeat it.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- include "fleetstep.containerSecurity" . | nindent 10 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: cache
              mountPath: /var/cache/fleetstep
            - name: tmp
              mountPath: /tmp
            {{- if $sidecars }}
            - name: plugins
              mountPath: /home/argocd/cmp-server/plugins
            - name: service-account
              mountPath: /var/run/secrets/kubernetes.io/serviceaccount
              readOnly: true
            {{- end }}
            {{- if $scripts }}
            - name: health-scripts
              mountPath: /health-scripts
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- with $sidecars }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        - name: cache
          emptyDir:
            {{- toYaml .Values.cache | nindent 12 }}
        - name: tmp
          emptyDir: {}
        {{- if $sidecars }}
        {{- include "fleetstep.pluginVolumes" . | nindent 8 }}
        {{- end }}
        {{- with $scripts }}
        - name: packed-health-scripts
          configMap:
            name: {{ quote . }}
        - name: health-scripts
          emptyDir: {}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "fleetstep.selector" . | nindent 20 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
