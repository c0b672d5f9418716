# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetstep
  name: applications.fleetstep.dev
spec:
  group: fleetstep.dev
  names:
    categories:
    - fleetstep
    kind: Application
    listKind: ApplicationList
    plural: applications
    shortNames:
    - fapp
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.sync.status
      name: Sync
      type: string
    - jsonPath: .status.health.status
      name: Health
      type: string
    - jsonPath: .status.operationState.phase
      name: Operation
      type: string
    - jsonPath: .status.sync.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .spec.project
      name: Project
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Manifests from a source, kept in a cluster.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          operation:
            description: Set this to start a sync. It is removed when the sync ends.
            properties:
              info:
                description: Notes that travel with the operation, such as its ID.
                items:
                  properties:
                    name:
                      description: Name of the entry.
                      type: string
                    value:
                      description: Value of the entry.
                      type: string
                  required:
                  - name
                  - value
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              initiatedBy:
                description: Who started it.
                properties:
                  automated:
                    description: A controller asked, not a person.
                    type: boolean
                  username:
                    description: Who asked.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              retry:
                description: What to do if it fails. It is not inherited from the
                  spec.
                properties:
                  backoff:
                    description: Waits between attempts.
                    properties:
                      duration:
                        description: 'First wait. A bare number is seconds. Default:
                          5s.'
                        type: string
                      factor:
                        description: 'Multiplier for each further wait. Default: 2.'
                        type: integer
                      maxDuration:
                        description: 'Longest wait. Default: 3m.'
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limit:
                    description: Retries after a failed attempt. Negative means no
                      limit.
                    type: integer
                  refresh:
                    description: Retry at the newest revision. Never used by a rollout,
                      which keeps its pins.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sync:
                description: The sync to run.
                properties:
                  autoHealAttemptsCount:
                    description: Self-heal attempts so far.
                    type: integer
                  dryRun:
                    description: Change nothing.
                    type: boolean
                  manifests:
                    description: Literal manifests to sync instead of the source.
                    items:
                      type: string
                    type: array
                  prune:
                    description: Delete objects that are no longer in the source.
                    type: boolean
                  resources:
                    description: Sync only these objects, without hooks.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  revision:
                    description: 'Revision of the single source. Default: its targetRevision.'
                    type: string
                  revisions:
                    description: One revision per source.
                    items:
                      type: string
                    type: array
                  source:
                    description: Replaces the spec's source for this operation.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  sources:
                    description: Replaces the spec's sources for this operation.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  syncOptions:
                    description: Sync options. They are not inherited from the spec.
                    items:
                      type: string
                    type: array
                  syncStrategy:
                    description: Whether hooks run.
                    properties:
                      apply:
                        description: Skip hooks.
                        properties:
                          force:
                            description: Delete and recreate an object that cannot
                              be changed in place.
                            type: boolean
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      hook:
                        description: Run hooks. The default.
                        properties:
                          force:
                            description: Delete and recreate an object that cannot
                              be changed in place.
                            type: boolean
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-preserve-unknown-fields: true
          spec:
            description: The source, the destination and the sync policy.
            properties:
              destination:
                description: Where the objects go.
                properties:
                  name:
                    description: Name of a known cluster. Set this or server.
                    type: string
                  namespace:
                    description: Namespace for the objects that name none.
                    type: string
                  server:
                    description: API server URL of a known cluster. Set this or name.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              ignoreDifferences:
                description: Fields that never count as drift.
                items:
                  properties:
                    group:
                      description: API group, or a glob. Empty is the core group.
                      type: string
                    jqPathExpressions:
                      description: Fields to ignore, as jq paths.
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      description: Fields to ignore, as JSON pointers.
                      items:
                        type: string
                      type: array
                    kind:
                      description: Kind, or a glob.
                      type: string
                    managedFieldsManagers:
                      description: Ignore the fields that these field managers own.
                      items:
                        type: string
                      type: array
                    name:
                      description: Only the object of this name.
                      type: string
                    namespace:
                      description: Only objects in this namespace.
                      type: string
                  required:
                  - kind
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              info:
                description: Notes for people.
                items:
                  properties:
                    name:
                      description: Name of the entry.
                      type: string
                    value:
                      description: Value of the entry.
                      type: string
                  required:
                  - name
                  - value
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              project:
                description: The AppProject whose rules apply.
                type: string
              revisionHistoryLimit:
                description: 'Syncs to keep in status.history. Default: 10.'
                type: integer
              source:
                description: Where the manifests come from.
                properties:
                  chart:
                    description: Name of a chart in a Helm repository.
                    type: string
                  directory:
                    description: Options for plain manifests.
                    properties:
                      disableExtensionFilter:
                        description: Read files whatever their extension.
                        type: boolean
                      exclude:
                        description: Skip the files that match this glob. Wins over
                          include.
                        type: string
                      include:
                        description: Read only the files that match this glob.
                        type: string
                      jsonnet:
                        description: Options for .jsonnet files.
                        properties:
                          extVars:
                            description: External variables.
                            items:
                              properties:
                                code:
                                  description: Read the value as Jsonnet code, not
                                    as a string.
                                  type: boolean
                                name:
                                  description: Name of the entry.
                                  type: string
                                value:
                                  description: Value of the entry.
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          libs:
                            description: Library directories, from the repository
                              root.
                            items:
                              type: string
                            type: array
                          tlas:
                            description: Top-level arguments.
                            items:
                              properties:
                                code:
                                  description: Read the value as Jsonnet code, not
                                    as a string.
                                  type: boolean
                                name:
                                  description: Name of the entry.
                                  type: string
                                value:
                                  description: Value of the entry.
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      recurse:
                        description: Read subdirectories too.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  helm:
                    description: Options for a Helm chart.
                    properties:
                      apiVersions:
                        description: 'API versions to render for. Default: the destination''s.'
                        items:
                          type: string
                        type: array
                      fileParameters:
                        description: Values read from files, as with --set-file.
                        items:
                          properties:
                            name:
                              description: Path of the value.
                              type: string
                            path:
                              description: File that holds the value.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      ignoreMissingValueFiles:
                        description: Skip value files that do not exist.
                        type: boolean
                      kubeVersion:
                        description: 'Kubernetes version to render for. Default: the
                          destination''s.'
                        type: string
                      namespace:
                        description: 'Release namespace. Default: the destination
                          namespace.'
                        type: string
                      parameters:
                        description: Single values, as with --set.
                        items:
                          properties:
                            forceString:
                              description: Keep the value a string.
                              type: boolean
                            name:
                              description: Path of the value.
                              type: string
                            value:
                              description: The value.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      passCredentials:
                        description: Send repository credentials to every host that
                          serves the chart.
                        type: boolean
                      releaseName:
                        description: 'Release name. Default: the name of the application.'
                        type: string
                      skipCrds:
                        description: Leave out the chart's crds directory.
                        type: boolean
                      skipSchemaValidation:
                        description: Do not check values against values.schema.json.
                        type: boolean
                      skipTests:
                        description: Leave out the chart's tests.
                        type: boolean
                      valueFiles:
                        description: Value files, lowest precedence first. $ref/ names
                          the root of another source.
                        items:
                          type: string
                        type: array
                      values:
                        description: Inline values, as YAML text.
                        type: string
                      valuesObject:
                        description: Inline values. Replaces values.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        description: Major version of Helm.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kustomize:
                    description: Options for a kustomization.
                    properties:
                      apiVersions:
                        description: API versions for Helm inflation.
                        items:
                          type: string
                        type: array
                      commonAnnotations:
                        additionalProperties:
                          type: string
                        description: Annotations for every object.
                        type: object
                      commonAnnotationsEnvsubst:
                        description: Expand build variables in annotation values.
                        type: boolean
                      commonLabels:
                        additionalProperties:
                          type: string
                        description: Labels for every object.
                        type: object
                      components:
                        description: Components to add.
                        items:
                          type: string
                        type: array
                      forceCommonAnnotations:
                        description: Overwrite annotations that the kustomization
                          already sets.
                        type: boolean
                      forceCommonLabels:
                        description: Overwrite labels that the kustomization already
                          sets.
                        type: boolean
                      ignoreMissingComponents:
                        description: Skip components that do not exist.
                        type: boolean
                      images:
                        description: 'Image overrides: [old=]name[:tag|@digest].'
                        items:
                          type: string
                        type: array
                      kubeVersion:
                        description: Kubernetes version for Helm inflation.
                        type: string
                      labelIncludeTemplates:
                        description: With labelWithoutSelector, still label pod templates.
                        type: boolean
                      labelWithoutSelector:
                        description: Keep commonLabels out of selectors.
                        type: boolean
                      namePrefix:
                        description: Prefix for every name.
                        type: string
                      nameSuffix:
                        description: Suffix for every name.
                        type: string
                      namespace:
                        description: Namespace for every namespaced object.
                        type: string
                      patches:
                        description: Patches, applied after the kustomization's own.
                        items:
                          properties:
                            options:
                              additionalProperties:
                                type: boolean
                              description: Kustomize's patch options.
                              type: object
                            patch:
                              description: The patch, inline.
                              type: string
                            path:
                              description: File that holds the patch.
                              type: string
                            target:
                              description: The objects to patch.
                              properties:
                                annotationSelector:
                                  description: Annotation selector.
                                  type: string
                                group:
                                  description: API group.
                                  type: string
                                kind:
                                  description: Kind.
                                  type: string
                                labelSelector:
                                  description: Label selector.
                                  type: string
                                name:
                                  description: Name, or a pattern.
                                  type: string
                                namespace:
                                  description: Namespace, or a pattern.
                                  type: string
                                version:
                                  description: API version.
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      replicas:
                        description: Replica overrides.
                        items:
                          properties:
                            count:
                              description: Number of replicas.
                              x-kubernetes-int-or-string: true
                            name:
                              description: Name of the workload.
                              type: string
                          required:
                          - name
                          - count
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      version:
                        description: A configured version of Kustomize.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  name:
                    description: A name for people.
                    type: string
                  path:
                    description: Directory inside the repository or artifact.
                    type: string
                  plugin:
                    description: Render with a config management plugin.
                    properties:
                      env:
                        description: Environment of the plugin.
                        items:
                          properties:
                            name:
                              description: Name of the entry.
                              type: string
                            value:
                              description: Value of the entry.
                              type: string
                          required:
                          - name
                          - value
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      name:
                        description: 'Name of the plugin, with -<version> if it has
                          one. Default: the first that discovers the source.'
                        type: string
                      parameters:
                        description: Parameters of the plugin.
                        items:
                          properties:
                            array:
                              description: Its value as a list.
                              items:
                                type: string
                              type: array
                            map:
                              additionalProperties:
                                type: string
                              description: Its value as a map.
                              type: object
                            name:
                              description: Name of the parameter.
                              type: string
                            string:
                              description: Its value as a string.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  ref:
                    description: Name under which other sources read this one's files,
                      as $ref/.
                    type: string
                  repoURL:
                    description: URL of a Git repository, a Helm repository or an
                      OCI artifact.
                    type: string
                  tagPrefix:
                    description: Match a version range only against Git tags with
                      this prefix.
                    type: string
                  targetRevision:
                    description: 'Branch, tag, commit, chart version or version range.
                      Default for Git: HEAD.'
                    type: string
                required:
                - repoURL
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sourceHydrator:
                description: Argo CD's source hydrator. Fleetstep reports it as unsupported.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sources:
                description: Several sources. Overrides source.
                items:
                  properties:
                    chart:
                      description: Name of a chart in a Helm repository.
                      type: string
                    directory:
                      description: Options for plain manifests.
                      properties:
                        disableExtensionFilter:
                          description: Read files whatever their extension.
                          type: boolean
                        exclude:
                          description: Skip the files that match this glob. Wins over
                            include.
                          type: string
                        include:
                          description: Read only the files that match this glob.
                          type: string
                        jsonnet:
                          description: Options for .jsonnet files.
                          properties:
                            extVars:
                              description: External variables.
                              items:
                                properties:
                                  code:
                                    description: Read the value as Jsonnet code, not
                                      as a string.
                                    type: boolean
                                  name:
                                    description: Name of the entry.
                                    type: string
                                  value:
                                    description: Value of the entry.
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            libs:
                              description: Library directories, from the repository
                                root.
                              items:
                                type: string
                              type: array
                            tlas:
                              description: Top-level arguments.
                              items:
                                properties:
                                  code:
                                    description: Read the value as Jsonnet code, not
                                      as a string.
                                    type: boolean
                                  name:
                                    description: Name of the entry.
                                    type: string
                                  value:
                                    description: Value of the entry.
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        recurse:
                          description: Read subdirectories too.
                          type: boolean
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    helm:
                      description: Options for a Helm chart.
                      properties:
                        apiVersions:
                          description: 'API versions to render for. Default: the destination''s.'
                          items:
                            type: string
                          type: array
                        fileParameters:
                          description: Values read from files, as with --set-file.
                          items:
                            properties:
                              name:
                                description: Path of the value.
                                type: string
                              path:
                                description: File that holds the value.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        ignoreMissingValueFiles:
                          description: Skip value files that do not exist.
                          type: boolean
                        kubeVersion:
                          description: 'Kubernetes version to render for. Default:
                            the destination''s.'
                          type: string
                        namespace:
                          description: 'Release namespace. Default: the destination
                            namespace.'
                          type: string
                        parameters:
                          description: Single values, as with --set.
                          items:
                            properties:
                              forceString:
                                description: Keep the value a string.
                                type: boolean
                              name:
                                description: Path of the value.
                                type: string
                              value:
                                description: The value.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        passCredentials:
                          description: Send repository credentials to every host that
                            serves the chart.
                          type: boolean
                        releaseName:
                          description: 'Release name. Default: the name of the application.'
                          type: string
                        skipCrds:
                          description: Leave out the chart's crds directory.
                          type: boolean
                        skipSchemaValidation:
                          description: Do not check values against values.schema.json.
                          type: boolean
                        skipTests:
                          description: Leave out the chart's tests.
                          type: boolean
                        valueFiles:
                          description: Value files, lowest precedence first. $ref/
                            names the root of another source.
                          items:
                            type: string
                          type: array
                        values:
                          description: Inline values, as YAML text.
                          type: string
                        valuesObject:
                          description: Inline values. Replaces values.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          description: Major version of Helm.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    kustomize:
                      description: Options for a kustomization.
                      properties:
                        apiVersions:
                          description: API versions for Helm inflation.
                          items:
                            type: string
                          type: array
                        commonAnnotations:
                          additionalProperties:
                            type: string
                          description: Annotations for every object.
                          type: object
                        commonAnnotationsEnvsubst:
                          description: Expand build variables in annotation values.
                          type: boolean
                        commonLabels:
                          additionalProperties:
                            type: string
                          description: Labels for every object.
                          type: object
                        components:
                          description: Components to add.
                          items:
                            type: string
                          type: array
                        forceCommonAnnotations:
                          description: Overwrite annotations that the kustomization
                            already sets.
                          type: boolean
                        forceCommonLabels:
                          description: Overwrite labels that the kustomization already
                            sets.
                          type: boolean
                        ignoreMissingComponents:
                          description: Skip components that do not exist.
                          type: boolean
                        images:
                          description: 'Image overrides: [old=]name[:tag|@digest].'
                          items:
                            type: string
                          type: array
                        kubeVersion:
                          description: Kubernetes version for Helm inflation.
                          type: string
                        labelIncludeTemplates:
                          description: With labelWithoutSelector, still label pod
                            templates.
                          type: boolean
                        labelWithoutSelector:
                          description: Keep commonLabels out of selectors.
                          type: boolean
                        namePrefix:
                          description: Prefix for every name.
                          type: string
                        nameSuffix:
                          description: Suffix for every name.
                          type: string
                        namespace:
                          description: Namespace for every namespaced object.
                          type: string
                        patches:
                          description: Patches, applied after the kustomization's
                            own.
                          items:
                            properties:
                              options:
                                additionalProperties:
                                  type: boolean
                                description: Kustomize's patch options.
                                type: object
                              patch:
                                description: The patch, inline.
                                type: string
                              path:
                                description: File that holds the patch.
                                type: string
                              target:
                                description: The objects to patch.
                                properties:
                                  annotationSelector:
                                    description: Annotation selector.
                                    type: string
                                  group:
                                    description: API group.
                                    type: string
                                  kind:
                                    description: Kind.
                                    type: string
                                  labelSelector:
                                    description: Label selector.
                                    type: string
                                  name:
                                    description: Name, or a pattern.
                                    type: string
                                  namespace:
                                    description: Namespace, or a pattern.
                                    type: string
                                  version:
                                    description: API version.
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        replicas:
                          description: Replica overrides.
                          items:
                            properties:
                              count:
                                description: Number of replicas.
                                x-kubernetes-int-or-string: true
                              name:
                                description: Name of the workload.
                                type: string
                            required:
                            - name
                            - count
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        version:
                          description: A configured version of Kustomize.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: A name for people.
                      type: string
                    path:
                      description: Directory inside the repository or artifact.
                      type: string
                    plugin:
                      description: Render with a config management plugin.
                      properties:
                        env:
                          description: Environment of the plugin.
                          items:
                            properties:
                              name:
                                description: Name of the entry.
                                type: string
                              value:
                                description: Value of the entry.
                                type: string
                            required:
                            - name
                            - value
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        name:
                          description: 'Name of the plugin, with -<version> if it
                            has one. Default: the first that discovers the source.'
                          type: string
                        parameters:
                          description: Parameters of the plugin.
                          items:
                            properties:
                              array:
                                description: Its value as a list.
                                items:
                                  type: string
                                type: array
                              map:
                                additionalProperties:
                                  type: string
                                description: Its value as a map.
                                type: object
                              name:
                                description: Name of the parameter.
                                type: string
                              string:
                                description: Its value as a string.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    ref:
                      description: Name under which other sources read this one's
                        files, as $ref/.
                      type: string
                    repoURL:
                      description: URL of a Git repository, a Helm repository or an
                        OCI artifact.
                      type: string
                    tagPrefix:
                      description: Match a version range only against Git tags with
                        this prefix.
                      type: string
                    targetRevision:
                      description: 'Branch, tag, commit, chart version or version
                        range. Default for Git: HEAD.'
                      type: string
                  required:
                  - repoURL
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              syncPolicy:
                description: When and how to sync.
                properties:
                  automated:
                    description: Sync without being asked.
                    properties:
                      allowEmpty:
                        description: Accept a render with no objects.
                        type: boolean
                      enabled:
                        description: Set to false to turn automated sync off.
                        type: boolean
                      prune:
                        description: Delete objects that are no longer in the source.
                        type: boolean
                      selfHeal:
                        description: Undo changes made in the cluster.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  managedNamespaceMetadata:
                    description: Metadata for a namespace made by CreateNamespace.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations of the namespace.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels of the namespace.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  retry:
                    description: What to do after a failed sync.
                    properties:
                      backoff:
                        description: Waits between attempts.
                        properties:
                          duration:
                            description: 'First wait. A bare number is seconds. Default:
                              5s.'
                            type: string
                          factor:
                            description: 'Multiplier for each further wait. Default:
                              2.'
                            type: integer
                          maxDuration:
                            description: 'Longest wait. Default: 3m.'
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      limit:
                        description: Retries after a failed attempt. Negative means
                          no limit.
                        type: integer
                      refresh:
                        description: Retry at the newest revision. Never used by a
                          rollout, which keeps its pins.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  syncOptions:
                    description: Sync options, such as CreateNamespace=true.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - project
            - destination
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Sync state, health and the last operation.
            properties:
              childGate:
                description: 'Set while all that is not Healthy is children that wait
                  at gates: what the first waits for.'
                type: string
              conditions:
                description: Errors and warnings.
                items:
                  properties:
                    lastTransitionTime:
                      description: When it appeared.
                      type: string
                    message:
                      description: Its cause.
                      type: string
                    type:
                      description: The kind of problem.
                      type: string
                  required:
                  - type
                  - message
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              deletion:
                description: The deletion of the objects, once the Application is
                  being deleted.
                properties:
                  hooks:
                    description: The PreDelete and PostDelete hooks so far.
                    items:
                      properties:
                        group:
                          description: API group.
                          type: string
                        hookPhase:
                          description: 'For a hook: Running, Succeeded or Failed.'
                          type: string
                        hookType:
                          description: For a hook, its type.
                          type: string
                        images:
                          description: Images that the object runs.
                          items:
                            type: string
                          type: array
                        kind:
                          description: Kind.
                          type: string
                        message:
                          description: What happened.
                          type: string
                        name:
                          description: Name.
                          type: string
                        namespace:
                          description: Namespace.
                          type: string
                        status:
                          description: Synced, SyncFailed, Pruned or PruneSkipped.
                          type: string
                        syncPhase:
                          description: PreSync, Sync, PostSync or SyncFail.
                          type: string
                        uid:
                          description: 'For a hook: the UID of the object that this
                            operation made.'
                          type: string
                        version:
                          description: API version.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  message:
                    description: What it waits for.
                    type: string
                  progress:
                    description: Where the built-in engine carries on after a restart.
                    properties:
                      destination:
                        description: The destination when it started.
                        properties:
                          name:
                            description: Name of a known cluster. Set this or server.
                            type: string
                          namespace:
                            description: Namespace for the objects that name none.
                            type: string
                          server:
                            description: API server URL of a known cluster. Set this
                              or name.
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      error:
                        description: The failure is in the spec, the project or the
                          source, so the phase will be Error.
                        type: boolean
                      failure:
                        description: Why it failed, while SyncFail hooks run and hooks
                          are cleaned up.
                        type: string
                      format:
                        description: Format version of this record.
                        type: integer
                      run:
                        description: Names this attempt. The hooks that it makes carry
                          the same value.
                        type: string
                      stage:
                        description: The stage that it has reached.
                        type: string
                      wave:
                        description: The wave that it has reached in that stage.
                        type: integer
                    required:
                    - format
                    - run
                    - destination
                    - stage
                    - wave
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - progress
                type: object
                x-kubernetes-preserve-unknown-fields: true
              health:
                description: The worst health among the application's objects.
                properties:
                  lastTransitionTime:
                    description: When the health last changed.
                    type: string
                  message:
                    description: What is not healthy, and why.
                    type: string
                  status:
                    description: The health.
                    enum:
                    - Healthy
                    - Suspended
                    - Progressing
                    - Missing
                    - Degraded
                    - Unknown
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              history:
                description: Full syncs that succeeded, oldest first.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              inventory:
                description: The objects that this application has applied.
                properties:
                  chunks:
                    description: Names of the ControllerRevisions that hold the value,
                      in order.
                    items:
                      type: string
                    type: array
                  digest:
                    description: Digest of the whole value.
                    type: string
                  format:
                    description: Format version of this reference and of its chunks.
                    type: integer
                  inline:
                    description: The value as JSON, when it is small.
                    type: string
                required:
                - format
                - digest
                type: object
                x-kubernetes-preserve-unknown-fields: true
              operationState:
                description: The running or last operation.
                properties:
                  finishedAt:
                    description: 'When it ended. While Running: when the last attempt
                      failed.'
                    type: string
                  message:
                    description: What it waits for, or how it ended.
                    type: string
                  operation:
                    description: The operation as it was when it started.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  phase:
                    description: Set Terminating to stop it.
                    enum:
                    - Running
                    - Terminating
                    - Succeeded
                    - Failed
                    - Error
                    type: string
                  progress:
                    description: Where the built-in engine carries on after a restart.
                    properties:
                      destination:
                        description: The destination when it started.
                        properties:
                          name:
                            description: Name of a known cluster. Set this or server.
                            type: string
                          namespace:
                            description: Namespace for the objects that name none.
                            type: string
                          server:
                            description: API server URL of a known cluster. Set this
                              or name.
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      error:
                        description: The failure is in the spec, the project or the
                          source, so the phase will be Error.
                        type: boolean
                      failure:
                        description: Why it failed, while SyncFail hooks run and hooks
                          are cleaned up.
                        type: string
                      format:
                        description: Format version of this record.
                        type: integer
                      run:
                        description: Names this attempt. The hooks that it makes carry
                          the same value.
                        type: string
                      stage:
                        description: The stage that it has reached.
                        type: string
                      wave:
                        description: The wave that it has reached in that stage.
                        type: integer
                    required:
                    - format
                    - run
                    - destination
                    - stage
                    - wave
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  retryCount:
                    description: Retries so far.
                    type: integer
                  startedAt:
                    description: When it started.
                    type: string
                  syncResult:
                    description: What it applied.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - operation
                - phase
                - startedAt
                type: object
                x-kubernetes-preserve-unknown-fields: true
              reconciledAt:
                description: When a comparison last changed this status.
                type: string
              resourceCounts:
                description: Present when resources is cut.
                properties:
                  omitted:
                    description: Objects that resources does not list.
                    type: integer
                  outOfSync:
                    description: Objects that are modified, missing or left over.
                    type: integer
                  total:
                    description: All objects.
                    type: integer
                  unhealthy:
                    description: Objects whose health is not Healthy.
                    type: integer
                required:
                - total
                - outOfSync
                - unhealthy
                - omitted
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                description: The objects, problems first. A long list is cut.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              sourceType:
                description: Plugin, if a plugin renders any of its sources.
                type: string
              summary:
                description: What it runs.
                properties:
                  charts:
                    description: The charts that it was synced from, and their dependencies,
                      each as name and version.
                    items:
                      type: string
                    type: array
                  images:
                    description: The first 20 images that its objects name. Never
                      those of a plugin.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sync:
                description: The last comparison of source and cluster.
                properties:
                  ancestors:
                    description: 'For each source, while one follows a branch: the
                      commits just before its revision, abbreviated.'
                    items:
                      items:
                        type: string
                      type: array
                    type: array
                  comparedTo:
                    description: The spec that this status describes.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  revision:
                    description: Revision of the single source.
                    type: string
                  revisions:
                    description: One revision per source.
                    items:
                      type: string
                    type: array
                  status:
                    description: Whether the cluster matches the source.
                    enum:
                    - Synced
                    - OutOfSync
                    - Unknown
                    type: string
                required:
                - status
                type: object
                x-kubernetes-preserve-unknown-fields: true
              unavailable:
                description: A workload that wants pods and has none available.
                type: string
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
