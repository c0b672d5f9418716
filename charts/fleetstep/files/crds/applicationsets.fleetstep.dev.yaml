# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetstep
  name: applicationsets.fleetstep.dev
spec:
  group: fleetstep.dev
  names:
    categories:
    - fleetstep
    kind: ApplicationSet
    listKind: ApplicationSetList
    plural: applicationsets
    shortNames:
    - fset
    singular: applicationset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.rollout
      name: Rollout
      type: integer
    - jsonPath: .status.steps[?(@.phase!="Passed")].name
      name: Step
      type: string
    - jsonPath: .status.healthy
      name: Healthy
      type: integer
    - jsonPath: .status.applications
      name: Applications
      type: integer
    - jsonPath: .status.waitingHealthy
      name: Waiting-healthy
      priority: 1
      type: integer
    - jsonPath: .status.laneCounts.total
      name: Lanes
      priority: 1
      type: integer
    - jsonPath: .status.sources[0].revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Generates Applications, and moves each change through them step
          by step.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The Applications to generate, and how changes reach them.
            properties:
              applyNestedSelectors:
                description: 'Has no effect: nested selectors always apply.'
                type: boolean
              generators:
                description: Sources of rows. Each row becomes one Application.
                items:
                  properties:
                    clusterDecisionResource:
                      description: A row for each cluster that a resource names.
                      properties:
                        configMapRef:
                          description: The ConfigMap that says which kind of resource
                            holds the decisions.
                          type: string
                        labelSelector:
                          description: Labels of the resources. Set this or name.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: The values that In and NotIn compare
                                      with.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: Name of the resource. Set this or labelSelector.
                          type: string
                        requeueAfterSeconds:
                          description: 'Seconds between polls. 0 turns polling off.
                            Default: the controller''s poll interval.'
                          type: integer
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: More parameters, under values. They are not
                            rendered.
                          type: object
                      required:
                      - configMapRef
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    clusters:
                      description: A row for each known cluster.
                      properties:
                        flatList:
                          description: Give one row that lists every cluster under
                            clusters.
                          type: boolean
                        selector:
                          description: Only the clusters whose Secret has these labels.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: The values that In and NotIn compare
                                      with.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: More parameters, under values. Each is a template,
                            rendered against the row.
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    git:
                      description: Rows from the directories or files of a Git repository.
                      properties:
                        directories:
                          description: Give a row for each matching directory. Wins
                            over files.
                          items:
                            properties:
                              exclude:
                                description: Leave out what it matches, whatever the
                                  other patterns say.
                                type: boolean
                              path:
                                description: A pattern, from the root of the repository.
                                type: string
                            required:
                            - path
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        files:
                          description: Give rows from each matching YAML or JSON file.
                          items:
                            properties:
                              exclude:
                                description: Leave out what it matches, whatever the
                                  other patterns say.
                                type: boolean
                              path:
                                description: A pattern, from the root of the repository.
                                type: string
                            required:
                            - path
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        pathParamPrefix:
                          description: Put the path parameters under this key.
                          type: string
                        repoURL:
                          description: URL of the repository.
                          type: string
                        requeueAfterSeconds:
                          description: 'Seconds between polls. 0 turns polling off.
                            Default: the controller''s poll interval.'
                          type: integer
                        revision:
                          description: 'Branch, tag or commit. Default: HEAD.'
                          type: string
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: More parameters, under values. Each is a template,
                            rendered against the row.
                          type: object
                      required:
                      - repoURL
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    list:
                      description: Rows written in the set.
                      properties:
                        elements:
                          description: The rows.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        elementsYaml:
                          description: More rows, as a YAML or JSON list.
                          type: string
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    matrix:
                      description: Every combination of the rows of two generators.
                      properties:
                        generators:
                          description: Two generators. The second may use the first
                            one's parameters.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    merge:
                      description: One generator's rows, overridden by the matching
                        rows of others.
                      properties:
                        generators:
                          description: The base generator, then those that override
                            it.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        mergeKeys:
                          description: The parameters that identify a row.
                          items:
                            type: string
                          type: array
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - generators
                      - mergeKeys
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    plugin:
                      description: Rows from an HTTP service.
                      properties:
                        configMapRef:
                          description: The ConfigMap that holds the plugin's address
                            and token.
                          properties:
                            name:
                              description: Its name.
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        input:
                          description: What to send to the plugin.
                          properties:
                            parameters:
                              description: Any values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        requeueAfterSeconds:
                          description: 'Seconds between polls. 0 turns polling off.
                            Default: 1800.'
                          type: integer
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: More parameters, under values. Each is a template,
                            rendered against the row.
                          type: object
                      required:
                      - configMapRef
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    pullRequest:
                      description: A row for each pull request of a repository.
                      properties:
                        azuredevops:
                          description: Pull requests of an Azure DevOps repository.
                          properties:
                            api:
                              description: 'URL of the server. Default: https://dev.azure.com.'
                              type: string
                            labels:
                              description: Only pull requests that carry all of these
                                labels.
                              items:
                                type: string
                              type: array
                            organization:
                              description: The organisation.
                              type: string
                            project:
                              description: The project.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - organization
                          - project
                          - repo
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucket:
                          description: Pull requests of a Bitbucket Cloud repository.
                          properties:
                            api:
                              description: 'URL of the API. Default: https://api.bitbucket.org/2.0.'
                              type: string
                            basicAuth:
                              description: Sign in with a user and password.
                              properties:
                                passwordRef:
                                  description: The password or token.
                                  properties:
                                    key:
                                      description: Key in that Secret.
                                      type: string
                                    secretName:
                                      description: Name of a Secret in the set's namespace.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                username:
                                  description: The user.
                                  type: string
                              required:
                              - username
                              - passwordRef
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            bearerToken:
                              description: Sign in with a token. Wins over basicAuth.
                              properties:
                                tokenRef:
                                  description: The token.
                                  properties:
                                    key:
                                      description: Key in that Secret.
                                      type: string
                                    secretName:
                                      description: Name of a Secret in the set's namespace.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                              - tokenRef
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            owner:
                              description: The workspace.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                          required:
                          - owner
                          - repo
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucketServer:
                          description: Pull requests of a Bitbucket Server repository.
                          properties:
                            api:
                              description: URL of the server.
                              type: string
                            basicAuth:
                              description: Sign in with a user and password.
                              properties:
                                passwordRef:
                                  description: The password or token.
                                  properties:
                                    key:
                                      description: Key in that Secret.
                                      type: string
                                    secretName:
                                      description: Name of a Secret in the set's namespace.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                username:
                                  description: The user.
                                  type: string
                              required:
                              - username
                              - passwordRef
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            bearerToken:
                              description: Sign in with a token. Wins over basicAuth.
                              properties:
                                tokenRef:
                                  description: The token.
                                  properties:
                                    key:
                                      description: Key in that Secret.
                                      type: string
                                    secretName:
                                      description: Name of a Secret in the set's namespace.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                              - tokenRef
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            caRef:
                              description: Certificates to trust, as PEM.
                              properties:
                                configMapName:
                                  description: Name of a ConfigMap in the set's namespace.
                                  type: string
                                key:
                                  description: Key in that ConfigMap.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            insecure:
                              description: Do not verify the host's certificate.
                              type: boolean
                            project:
                              description: Key of the project.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                          required:
                          - project
                          - repo
                          - api
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        continueOnRepoNotFoundError:
                          description: Take a repository that does not exist as one
                            with no pull requests.
                          type: boolean
                        filters:
                          description: A pull request must pass one of these.
                          items:
                            properties:
                              branchMatch:
                                description: A regular expression for the source branch.
                                type: string
                              targetBranchMatch:
                                description: A regular expression for the target branch.
                                type: string
                              titleMatch:
                                description: A regular expression for the title.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        gitea:
                          description: Pull requests of a Gitea repository.
                          properties:
                            api:
                              description: URL of the server.
                              type: string
                            insecure:
                              description: Do not verify the host's certificate.
                              type: boolean
                            labels:
                              description: Only pull requests that carry all of these
                                labels.
                              items:
                                type: string
                              type: array
                            owner:
                              description: The organisation or user.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - owner
                          - repo
                          - api
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        github:
                          description: Pull requests of a GitHub repository.
                          properties:
                            api:
                              description: 'URL of a GitHub Enterprise server. Default:
                                https://api.github.com.'
                              type: string
                            appSecretName:
                              description: A repo-creds Secret that holds a GitHub
                                App. Wins over tokenRef.
                              type: string
                            labels:
                              description: Only pull requests that carry all of these
                                labels.
                              items:
                                type: string
                              type: array
                            owner:
                              description: The organisation or user.
                              type: string
                            repo:
                              description: The repository.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - owner
                          - repo
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        gitlab:
                          description: Merge requests of a GitLab project.
                          properties:
                            api:
                              description: 'URL of the server. Default: https://gitlab.com.'
                              type: string
                            caRef:
                              description: Certificates to trust, as PEM.
                              properties:
                                configMapName:
                                  description: Name of a ConfigMap in the set's namespace.
                                  type: string
                                key:
                                  description: Key in that ConfigMap.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            insecure:
                              description: Do not verify the host's certificate.
                              type: boolean
                            labels:
                              description: Only pull requests that carry all of these
                                labels.
                              items:
                                type: string
                              type: array
                            project:
                              description: ID or full path of the project.
                              type: string
                            pullRequestState:
                              description: 'opened, closed, merged or locked. Default:
                                every state.'
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - project
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        requeueAfterSeconds:
                          description: 'Seconds between polls. 0 turns polling off.
                            Default: 1800.'
                          type: integer
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: More parameters, under values. Each is a template,
                            rendered against the row.
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    scmProvider:
                      description: A row for each repository of an organisation.
                      properties:
                        awsCodeCommit:
                          description: Scan AWS CodeCommit.
                          properties:
                            allBranches:
                              description: Give a row for every branch, not only the
                                default one.
                              type: boolean
                            region:
                              description: 'The region to scan. Default: the controller''s.'
                              type: string
                            role:
                              description: ARN of a role to assume.
                              type: string
                            tagFilters:
                              description: Only repositories with these tags.
                              items:
                                properties:
                                  key:
                                    description: Key of the tag.
                                    type: string
                                  value:
                                    description: 'Its value. Default: any.'
                                    type: string
                                required:
                                - key
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        azureDevOps:
                          description: Scan an Azure DevOps project.
                          properties:
                            accessTokenRef:
                              description: A personal access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            allBranches:
                              description: Give a row for every branch, not only the
                                default one.
                              type: boolean
                            api:
                              description: 'URL of the server. Default: https://dev.azure.com.'
                              type: string
                            organization:
                              description: The organisation.
                              type: string
                            teamProject:
                              description: The project to scan.
                              type: string
                          required:
                          - organization
                          - teamProject
                          - accessTokenRef
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucket:
                          description: Scan a Bitbucket Cloud workspace.
                          properties:
                            allBranches:
                              description: Give a row for every branch, not only the
                                default one.
                              type: boolean
                            appPasswordRef:
                              description: That user's app password.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            owner:
                              description: The workspace to scan.
                              type: string
                            user:
                              description: The user to sign in as.
                              type: string
                          required:
                          - owner
                          - user
                          - appPasswordRef
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        bitbucketServer:
                          description: Scan a Bitbucket Server project.
                          properties:
                            allBranches:
                              description: Give a row for every branch, not only the
                                default one.
                              type: boolean
                            api:
                              description: URL of the server.
                              type: string
                            basicAuth:
                              description: Sign in with a user and password.
                              properties:
                                passwordRef:
                                  description: The password or token.
                                  properties:
                                    key:
                                      description: Key in that Secret.
                                      type: string
                                    secretName:
                                      description: Name of a Secret in the set's namespace.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                username:
                                  description: The user.
                                  type: string
                              required:
                              - username
                              - passwordRef
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            bearerToken:
                              description: Sign in with a token. Wins over basicAuth.
                              properties:
                                tokenRef:
                                  description: The token.
                                  properties:
                                    key:
                                      description: Key in that Secret.
                                      type: string
                                    secretName:
                                      description: Name of a Secret in the set's namespace.
                                      type: string
                                  required:
                                  - secretName
                                  - key
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                              - tokenRef
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            caRef:
                              description: Certificates to trust, as PEM.
                              properties:
                                configMapName:
                                  description: Name of a ConfigMap in the set's namespace.
                                  type: string
                                key:
                                  description: Key in that ConfigMap.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            insecure:
                              description: Do not verify the host's certificate.
                              type: boolean
                            project:
                              description: Key of the project to scan.
                              type: string
                          required:
                          - project
                          - api
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        cloneProtocol:
                          description: 'Form of the url parameter: ssh or https. Default:
                            ssh.'
                          type: string
                        filters:
                          description: A row must pass one filter on repositories
                            and one on branches and paths.
                          items:
                            properties:
                              branchMatch:
                                description: A regular expression for the branch.
                                type: string
                              labelMatch:
                                description: A regular expression that one of its
                                  labels must match.
                                type: string
                              pathsDoNotExist:
                                description: Paths that must all be absent from the
                                  branch.
                                items:
                                  type: string
                                type: array
                              pathsExist:
                                description: Paths that must all exist on the branch.
                                items:
                                  type: string
                                type: array
                              repositoryMatch:
                                description: A regular expression for the repository's
                                  name.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        gitea:
                          description: Scan a Gitea organisation.
                          properties:
                            allBranches:
                              description: Give a row for every branch, not only the
                                default one.
                              type: boolean
                            api:
                              description: URL of the server.
                              type: string
                            excludeArchivedRepos:
                              description: Leave out archived repositories.
                              type: boolean
                            insecure:
                              description: Do not verify the host's certificate.
                              type: boolean
                            owner:
                              description: The organisation to scan.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - owner
                          - api
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        github:
                          description: Scan a GitHub organisation.
                          properties:
                            allBranches:
                              description: Give a row for every branch, not only the
                                default one.
                              type: boolean
                            api:
                              description: 'URL of a GitHub Enterprise server. Default:
                                https://api.github.com.'
                              type: string
                            appSecretName:
                              description: A repo-creds Secret that holds a GitHub
                                App. Wins over tokenRef.
                              type: string
                            excludeArchivedRepos:
                              description: Leave out archived repositories.
                              type: boolean
                            organization:
                              description: The organisation to scan.
                              type: string
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - organization
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        gitlab:
                          description: Scan a GitLab group.
                          properties:
                            allBranches:
                              description: Give a row for every branch, not only the
                                default one.
                              type: boolean
                            api:
                              description: 'URL of the server. Default: https://gitlab.com.'
                              type: string
                            caRef:
                              description: Certificates to trust, as PEM.
                              properties:
                                configMapName:
                                  description: Name of a ConfigMap in the set's namespace.
                                  type: string
                                key:
                                  description: Key in that ConfigMap.
                                  type: string
                              required:
                              - configMapName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            group:
                              description: ID or full path of the group to scan.
                              type: string
                            includeArchivedRepos:
                              description: Ask for archived projects.
                              type: boolean
                            includeSharedProjects:
                              description: 'Include projects shared with the group.
                                Default: true.'
                              type: boolean
                            includeSubgroups:
                              description: Scan subgroups too.
                              type: boolean
                            insecure:
                              description: Do not verify the host's certificate.
                              type: boolean
                            tokenRef:
                              description: The access token.
                              properties:
                                key:
                                  description: Key in that Secret.
                                  type: string
                                secretName:
                                  description: Name of a Secret in the set's namespace.
                                  type: string
                              required:
                              - secretName
                              - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            topic:
                              description: Only projects with this topic.
                              type: string
                          required:
                          - group
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        requeueAfterSeconds:
                          description: 'Seconds between polls. 0 turns polling off.
                            Default: 1800.'
                          type: integer
                        template:
                          description: Fields that override the set's template for
                            this generator's rows.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        values:
                          additionalProperties:
                            type: string
                          description: More parameters, under values. Each is a template,
                            rendered against the row.
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    selector:
                      description: Keep only the rows whose parameters match.
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            properties:
                              key:
                                description: The label to test.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist.
                                type: string
                              values:
                                description: The values that In and NotIn compare
                                  with.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              goTemplate:
                description: Read templates as Go templates, not as plain {{tags}}.
                type: boolean
              goTemplateOptions:
                description: Options of Go templates, such as missingkey=error.
                items:
                  type: string
                type: array
              ignoreApplicationDifferences:
                description: Fields that others may change on the Applications.
                items:
                  properties:
                    jqPathExpressions:
                      description: Fields, as jq paths.
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      description: Fields, as JSON pointers.
                      items:
                        type: string
                      type: array
                    name:
                      description: Only the Application of this name.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              preservedFields:
                description: Metadata that others may set on the Applications.
                properties:
                  annotations:
                    description: Annotation keys.
                    items:
                      type: string
                    type: array
                  labels:
                    description: Label keys.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              strategy:
                description: How changes reach the applications.
                properties:
                  deletionOrder:
                    description: 'Reverse deletes applications from the last step
                      to the first. Default: AllAtOnce.'
                    type: string
                  ref:
                    description: A RolloutStrategy of this namespace, in place of
                      rollingSync.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: must be the name of a RolloutStrategy in the set's
                        own namespace
                      rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  rollingSync:
                    description: Settings of the RollingSync strategy.
                    properties:
                      lanes:
                        description: Let groups of applications go through the steps
                          each at its own pace.
                        properties:
                          by:
                            description: A label. Applications with the same value
                              share a lane, and so do those without it.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: must be the key of a label, such as service
                                or example.com/team
                              rule: self.matches(r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                          maxConcurrent:
                            description: 'Lanes in flight in any one step. Default:
                              all.'
                            minimum: 1
                            type: integer
                        required:
                        - by
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      onFailure:
                        description: 'What follows a failed step. Default: Halt.'
                        enum:
                        - Halt
                        - Rollback
                        type: string
                      steps:
                        description: The steps, in order.
                        items:
                          properties:
                            approval:
                              description: Wait for a person before the step starts.
                              type: boolean
                            checks:
                              description: Sampled through the soak, at least once.
                                No data is not a pass.
                              items:
                                properties:
                                  failureLimit:
                                    description: 'Failed samples to tolerate. Default:
                                      0.'
                                    minimum: 0
                                    type: integer
                                  http:
                                    description: Pass on the status of an HTTP call.
                                    properties:
                                      basicAuth:
                                        description: Basic authentication.
                                        properties:
                                          passwordRef:
                                            description: The password.
                                            properties:
                                              key:
                                                description: Its key.
                                                type: string
                                              secretName:
                                                description: A Secret in the set's
                                                  namespace.
                                                type: string
                                            required:
                                            - secretName
                                            - key
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          username:
                                            description: The user.
                                            type: string
                                        required:
                                        - username
                                        - passwordRef
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      bearerToken:
                                        description: Bearer authentication.
                                        properties:
                                          tokenRef:
                                            description: The token.
                                            properties:
                                              key:
                                                description: Its key.
                                                type: string
                                              secretName:
                                                description: A Secret in the set's
                                                  namespace.
                                                type: string
                                            required:
                                            - secretName
                                            - key
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - tokenRef
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      body:
                                        description: Request body.
                                        type: string
                                      expectedStatus:
                                        description: 'The status that passes. Default:
                                          any 2xx.'
                                        type: integer
                                      headers:
                                        additionalProperties:
                                          type: string
                                        description: Further request headers.
                                        type: object
                                      method:
                                        description: 'Default: GET.'
                                        enum:
                                        - GET
                                        - HEAD
                                        - POST
                                        type: string
                                      url:
                                        description: The URL to call.
                                        type: string
                                    required:
                                    - url
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  interval:
                                    description: 'Time between samples. Default: 30s.'
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a duration such as 90s, 10m
                                        or 1h30m
                                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                                  name:
                                    description: Name of the check, unique in its
                                      step.
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  perApplication:
                                    description: Sample once per updated application,
                                      with {{name}} and {{metadata.labels.KEY}} filled
                                      in.
                                    type: boolean
                                  prometheus:
                                    description: Pass on the result of a query.
                                    properties:
                                      address:
                                        description: URL of the Prometheus server.
                                        type: string
                                      basicAuth:
                                        description: Basic authentication.
                                        properties:
                                          passwordRef:
                                            description: The password.
                                            properties:
                                              key:
                                                description: Its key.
                                                type: string
                                              secretName:
                                                description: A Secret in the set's
                                                  namespace.
                                                type: string
                                            required:
                                            - secretName
                                            - key
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          username:
                                            description: The user.
                                            type: string
                                        required:
                                        - username
                                        - passwordRef
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      bearerToken:
                                        description: Bearer authentication.
                                        properties:
                                          tokenRef:
                                            description: The token.
                                            properties:
                                              key:
                                                description: Its key.
                                                type: string
                                              secretName:
                                                description: A Secret in the set's
                                                  namespace.
                                                type: string
                                            required:
                                            - secretName
                                            - key
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        required:
                                        - tokenRef
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      headers:
                                        additionalProperties:
                                          type: string
                                        description: Further request headers.
                                        type: object
                                      max:
                                        description: Highest value that passes.
                                        type: number
                                      min:
                                        description: Lowest value that passes.
                                        type: number
                                      query:
                                        description: An instant query. Every value
                                          that it returns must be within the bounds.
                                        type: string
                                    required:
                                    - address
                                    - query
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  timeout:
                                    description: 'Time allowed for one request. Default:
                                      10s.'
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a duration such as 90s, 10m
                                        or 1h30m
                                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                                required:
                                - name
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-validations:
                                - message: a check needs exactly one of prometheus
                                    and http
                                  rule: has(self.prometheus) != has(self.http)
                              maxItems: 10
                              type: array
                              x-kubernetes-validations:
                              - message: check names must be unique
                                rule: self.all(a, self.exists_one(b, b.name == a.name))
                            matchExpressions:
                              description: Labels of its applications. An application
                                belongs to the first step that matches.
                              items:
                                properties:
                                  key:
                                    description: The label to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: The values that In and NotIn compare
                                      with.
                                    items:
                                      type: string
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            maxFailures:
                              description: 'Failed applications to tolerate. Default:
                                0.'
                              minimum: 0
                              pattern: ^([0-9]{1,9}|([0-9]{1,2}|100)%)$
                              x-kubernetes-int-or-string: true
                            maxUpdate:
                              description: 'Applications in flight at once. 0 leaves
                                syncing to people. Default: all.'
                              pattern: ^[-+]?[0-9]+%?$
                              x-kubernetes-int-or-string: true
                            name:
                              description: 'Name of the step. Default: its number,
                                from 1.'
                              maxLength: 63
                              minLength: 1
                              type: string
                            progressDeadline:
                              description: 'Time for each application to become healthy.
                                Default: 10m.'
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration such as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                            required:
                              description: Matching no application is an error, not
                                a pass.
                              type: boolean
                            soak:
                              description: Unbroken health required after the last
                                application.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration such as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                            windows:
                              description: When applications may start.
                              items:
                                properties:
                                  duration:
                                    description: How long it stays open.
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a duration such as 90s, 10m
                                        or 1h30m
                                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                                  kind:
                                    description: 'allow: start applications only inside
                                      it. deny: never inside it.'
                                    enum:
                                    - allow
                                    - deny
                                    type: string
                                  schedule:
                                    description: When the window opens, as five cron
                                      fields.
                                    maxLength: 128
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be five cron fields, such as "0
                                        9 * * 1-5"
                                      rule: self.matches('^ *(@[a-z]+|[-0-9A-Za-z*?/,]+(
                                        +[-0-9A-Za-z*?/,]+){4}) *$')
                                  timeZone:
                                    description: 'IANA time zone of the schedule.
                                      Default: UTC.'
                                    maxLength: 64
                                    type: string
                                required:
                                - kind
                                - schedule
                                - duration
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              maxItems: 20
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 50
                        type: array
                        x-kubernetes-validations:
                        - message: step names must be unique
                          rule: self.all(a, !has(a.name) || self.exists_one(b, has(b.name)
                            && b.name == a.name))
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type:
                    description: RollingSync moves each change through the steps.
                      AllAtOnce, the default, writes it everywhere.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: give either ref or rollingSync, and not both
                  rule: '!has(self.ref) || !has(self.rollingSync)'
              syncPolicy:
                description: How Applications are written and deleted.
                properties:
                  applicationsSync:
                    description: 'What the set may do to its Applications. Default:
                      sync, which is everything.'
                    enum:
                    - sync
                    - create-update
                    - create-delete
                    - create-only
                    type: string
                  deletionGuard:
                    description: Hold a deletion of more applications than this until
                      a person confirms it.
                    properties:
                      max:
                        description: 'Default: 25%, but never below 3 applications.'
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a count or a percentage up to 100%
                          rule: 'type(self) == int ? self >= 0 : self.matches(''^([0-9]{1,9}|([0-9]{1,2}|100)%)$'')'
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  preserveResourcesOnDeletion:
                    description: Leave an application's objects in place when it is
                      deleted.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              template:
                description: The Application to make from each row.
                properties:
                  metadata:
                    description: Metadata of each Application.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Its annotations.
                        type: object
                      finalizers:
                        description: 'Its finalizers. Default: the one that deletes
                          the application''s objects with it.'
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: Its labels. Steps select by these.
                        type: object
                      name:
                        description: Name of each Application.
                        type: string
                      namespace:
                        description: 'Has no effect: Applications live in the set''s
                          namespace.'
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: Spec of each Application.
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
                            description: API server URL of a known cluster. Set this
                              or name.
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      ignoreDifferences:
                        description: Fields that never count as drift.
                        items:
                          properties:
                            group:
                              description: API group, or a glob. Empty is the core
                                group.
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
                              description: Ignore the fields that these field managers
                                own.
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
                                description: Skip the files that match this glob.
                                  Wins over include.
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
                                          description: Read the value as Jsonnet code,
                                            not as a string.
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
                                          description: Read the value as Jsonnet code,
                                            not as a string.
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
                                description: 'API versions to render for. Default:
                                  the destination''s.'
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
                                description: Send repository credentials to every
                                  host that serves the chart.
                                type: boolean
                              releaseName:
                                description: 'Release name. Default: the name of the
                                  application.'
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
                                description: Value files, lowest precedence first.
                                  $ref/ names the root of another source.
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
                                description: Expand build variables in annotation
                                  values.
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
                                description: Overwrite labels that the kustomization
                                  already sets.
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
                                description: With labelWithoutSelector, still label
                                  pod templates.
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
                                description: 'Name of the plugin, with -<version>
                                  if it has one. Default: the first that discovers
                                  the source.'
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
                            description: Name under which other sources read this
                              one's files, as $ref/.
                            type: string
                          repoURL:
                            description: URL of a Git repository, a Helm repository
                              or an OCI artifact.
                            type: string
                          tagPrefix:
                            description: Match a version range only against Git tags
                              with this prefix.
                            type: string
                          targetRevision:
                            description: 'Branch, tag, commit, chart version or version
                              range. Default for Git: HEAD.'
                            type: string
                        required:
                        - repoURL
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      sourceHydrator:
                        description: Argo CD's source hydrator. Fleetstep reports
                          it as unsupported.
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
                                  description: Skip the files that match this glob.
                                    Wins over include.
                                  type: string
                                include:
                                  description: Read only the files that match this
                                    glob.
                                  type: string
                                jsonnet:
                                  description: Options for .jsonnet files.
                                  properties:
                                    extVars:
                                      description: External variables.
                                      items:
                                        properties:
                                          code:
                                            description: Read the value as Jsonnet
                                              code, not as a string.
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
                                            description: Read the value as Jsonnet
                                              code, not as a string.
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
                                  description: 'API versions to render for. Default:
                                    the destination''s.'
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
                                  description: 'Kubernetes version to render for.
                                    Default: the destination''s.'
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
                                  description: Send repository credentials to every
                                    host that serves the chart.
                                  type: boolean
                                releaseName:
                                  description: 'Release name. Default: the name of
                                    the application.'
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
                                  description: Value files, lowest precedence first.
                                    $ref/ names the root of another source.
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
                                  description: Expand build variables in annotation
                                    values.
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
                                  description: Overwrite labels that the kustomization
                                    already sets.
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
                                  description: With labelWithoutSelector, still label
                                    pod templates.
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
                                  description: 'Name of the plugin, with -<version>
                                    if it has one. Default: the first that discovers
                                    the source.'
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
                              description: Name under which other sources read this
                                one's files, as $ref/.
                              type: string
                            repoURL:
                              description: URL of a Git repository, a Helm repository
                                or an OCI artifact.
                              type: string
                            tagPrefix:
                              description: Match a version range only against Git
                                tags with this prefix.
                              type: string
                            targetRevision:
                              description: 'Branch, tag, commit, chart version or
                                version range. Default for Git: HEAD.'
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
                                description: Delete objects that are no longer in
                                  the source.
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
                                    description: 'First wait. A bare number is seconds.
                                      Default: 5s.'
                                    type: string
                                  factor:
                                    description: 'Multiplier for each further wait.
                                      Default: 2.'
                                    type: integer
                                  maxDuration:
                                    description: 'Longest wait. Default: 3m.'
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              limit:
                                description: Retries after a failed attempt. Negative
                                  means no limit.
                                type: integer
                              refresh:
                                description: Retry at the newest revision. Never used
                                  by a rollout, which keeps its pins.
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
                required:
                - metadata
                - spec
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templatePatch:
                description: A template whose output is merged into each Application.
                type: string
            required:
            - generators
            - template
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Where the set stands.
            properties:
              applicationStatus:
                description: At most 200 applications, those not Healthy first.
                items:
                  properties:
                    application:
                      description: Name of the Application.
                      type: string
                    lane:
                      description: Its lane, in a set with lanes.
                      type: string
                    lastTransitionTime:
                      description: When it entered this state.
                      type: string
                    leaving:
                      description: The set no longer generates it.
                      type: boolean
                    message:
                      description: Why, for people.
                      type: string
                    operationId:
                      description: ID of the operation on its ticket.
                      type: string
                    problem:
                      description: 'For one that waits or is left out: what is wrong
                        with what it runs meanwhile.'
                      type: string
                    reason:
                      description: Why, as one of a documented list.
                      type: string
                    revisions:
                      description: The revisions that it runs, one per source.
                      items:
                        type: string
                      type: array
                    status:
                      description: Its state.
                      enum:
                      - Waiting
                      - Pending
                      - Progressing
                      - Healthy
                      - Failed
                      - Skipped
                      type: string
                    step:
                      description: Name of its step. Empty if it matches none.
                      type: string
                    targetRevisions:
                      description: The revisions that it is to run, one per source.
                      items:
                        type: string
                      type: array
                  required:
                  - application
                  - step
                  - status
                  - message
                  - targetRevisions
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              applications:
                description: How many applications the set has.
                type: integer
              conditions:
                description: Ready, Reconciling and Stalled, beside Argo CD's conditions.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    observedGeneration:
                      description: The generation of the set that it describes.
                      type: integer
                    reason:
                      description: Why, as one of a documented list.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              failing:
                description: How many of them have failed, or are failing on what
                  they run while they wait.
                type: integer
              healthy:
                description: How many of them are Healthy, and so up to date.
                type: integer
              heldDeletions:
                description: Deletions that wait for a person.
                properties:
                  applications:
                    description: The first 200 names.
                    items:
                      type: string
                    type: array
                  count:
                    description: How many applications are held.
                    type: integer
                  list:
                    description: Name and UID of every held application.
                    properties:
                      chunks:
                        description: Names of the ControllerRevisions that hold the
                          value, in order.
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
                  token:
                    description: Put this in the annotation fleetstep.dev/confirm-deletion
                      to release exactly this list.
                    type: string
                required:
                - token
                - count
                - applications
                - list
                type: object
                x-kubernetes-preserve-unknown-fields: true
              laneCounts:
                description: Present if the set has lanes.
                properties:
                  ready:
                    description: Those that are Ready.
                    type: integer
                  reconciling:
                    description: Those that are Reconciling.
                    type: integer
                  stalled:
                    description: Those that are Stalled.
                    type: integer
                  total:
                    description: Lanes in the set.
                    type: integer
                required:
                - total
                - ready
                - reconciling
                - stalled
                type: object
                x-kubernetes-preserve-unknown-fields: true
              lanes:
                description: 'At most 200 lanes: the Stalled first, then the Reconciling.'
                items:
                  properties:
                    applications:
                      description: How many applications it has.
                      type: integer
                    healthy:
                      description: How many of them are Healthy.
                      type: integer
                    message:
                      description: Why, for people.
                      type: string
                    name:
                      description: The value of the label. Empty for the applications
                        that lack it.
                      type: string
                    reason:
                      description: Why, as one of a documented list.
                      type: string
                    rollout:
                      description: Number of its newest Rollout.
                      type: integer
                    state:
                      description: What a set's conditions would say of this lane
                        alone.
                      enum:
                      - Ready
                      - Reconciling
                      - Stalled
                      type: string
                    steps:
                      description: Each step, in order. Only the first 50 lanes have
                        this.
                      items:
                        properties:
                          action:
                            description: The command that moves it on.
                            type: string
                          failed:
                            description: Failed, on a cluster that answers.
                            type: integer
                          healthy:
                            description: Proven healthy at their target.
                            type: integer
                          lane:
                            description: 'In status.steps of a set with lanes: the
                              lane that all but the counts speak of.'
                            type: string
                          message:
                            description: The same for people, with the application
                              and object at fault.
                            type: string
                          name:
                            description: Name of the step.
                            type: string
                          pending:
                            description: With a ticket that has not been picked up.
                            type: integer
                          phase:
                            description: Where it stands with that Rollout.
                            enum:
                            - Waiting
                            - Progressing
                            - Soaking
                            - Passed
                            - Failed
                            - Superseded
                            - Aborted
                            type: string
                          problems:
                            description: Of the waiting and the skipped, those that
                              are failing on what they run meanwhile.
                            type: integer
                          progressing:
                            description: Syncing, or not yet healthy.
                            type: integer
                          reason:
                            description: What it waits for, or why it failed, as one
                              of a documented list.
                            type: string
                          released:
                            description: The Rollout that it last passed.
                            type: integer
                          rollout:
                            description: The Rollout that it works on, waits to start,
                              or last passed.
                            type: integer
                          since:
                            description: When this began.
                            type: string
                          skipped:
                            description: Held or skipped by a person.
                            type: integer
                          total:
                            description: Applications in the step.
                            type: integer
                          unreachable:
                            description: Failed because their cluster does not answer.
                            type: integer
                          until:
                            description: 'When the wait ends by itself: a soak, a
                              window or a deadline.'
                            type: string
                          waiting:
                            description: Without a ticket for their target.
                            type: integer
                          waitingHealthy:
                            description: Of the waiting, those that are healthy on
                              what they run meanwhile.
                            type: integer
                        required:
                        - name
                        - phase
                        - total
                        - waiting
                        - pending
                        - progressing
                        - healthy
                        - failed
                        - unreachable
                        - skipped
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    waitingHealthy:
                      description: How many others wait for a Rollout, and are healthy
                        on what they run meanwhile.
                      type: integer
                  required:
                  - name
                  - state
                  - reason
                  - message
                  - applications
                  - healthy
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              lastCompleteGeneration:
                description: 'While generation is incomplete: when it last was complete.'
                type: string
              observedGeneration:
                description: The generation that this status describes.
                type: integer
              record:
                description: What people have done to the set, its applications and
                  its Rollouts.
                properties:
                  droppedUntil:
                    description: The time of the newest entry that there was no more
                      room for.
                    type: string
                  entries:
                    description: The last 100 at most, oldest first.
                    items:
                      properties:
                        action:
                          description: The command.
                          enum:
                          - pause
                          - resume
                          - hold
                          - unhold
                          - sync
                          - terminate
                          - confirm-deletion
                          - approve
                          - promote
                          - expedite
                          - skip
                          - abort
                          - rollback
                          type: string
                        application:
                          description: The application that it concerns.
                          maxLength: 253
                          type: string
                        at:
                          description: When, in RFC 3339.
                          maxLength: 40
                          type: string
                        by:
                          description: 'Who gave it: the Kubernetes user name.'
                          maxLength: 253
                          type: string
                        detail:
                          description: What else was asked for, such as an expiry
                            or a revision.
                          maxLength: 512
                          type: string
                        id:
                          description: Identifies the entry, here and in the audit
                            log.
                          maxLength: 64
                          type: string
                        lane:
                          description: The lane that it concerns, if it is not the
                            whole set.
                          maxLength: 63
                          type: string
                        reason:
                          description: Why.
                          maxLength: 512
                          type: string
                        rollout:
                          description: The Rollout that it concerns.
                          type: integer
                        step:
                          description: The step that it concerns.
                          maxLength: 63
                          type: string
                        unsigned:
                          description: It was done without the command, so a name
                            is only what the object claims.
                          type: boolean
                      required:
                      - id
                      - action
                      - at
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  format:
                    description: Format version of this record.
                    type: integer
                required:
                - format
                - entries
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rollout:
                description: Number of the newest Rollout.
                type: integer
              sources:
                description: The revision that each source had at the last look. At
                  most 50.
                items:
                  properties:
                    ancestors:
                      description: The commits just before it, abbreviated, so that
                        a wait for one of them knows it was replaced.
                      items:
                        type: string
                      type: array
                    chart:
                      description: The chart, in a Helm repository.
                      type: string
                    committedAt:
                      description: When the commit was made.
                      type: string
                    repoURL:
                      description: The repository.
                      type: string
                    revision:
                      description: The commit, version or digest that it stood for.
                      type: string
                    subject:
                      description: First line of the commit message.
                      type: string
                    targetRevision:
                      description: The branch, tag or range that the set names.
                      type: string
                  required:
                  - repoURL
                  - targetRevision
                  - revision
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              steps:
                description: 'Each step, in order. With lanes: the counts of all,
                  and the wait of the most troubled.'
                items:
                  properties:
                    action:
                      description: The command that moves it on.
                      type: string
                    failed:
                      description: Failed, on a cluster that answers.
                      type: integer
                    healthy:
                      description: Proven healthy at their target.
                      type: integer
                    lane:
                      description: 'In status.steps of a set with lanes: the lane
                        that all but the counts speak of.'
                      type: string
                    message:
                      description: The same for people, with the application and object
                        at fault.
                      type: string
                    name:
                      description: Name of the step.
                      type: string
                    pending:
                      description: With a ticket that has not been picked up.
                      type: integer
                    phase:
                      description: Where it stands with that Rollout.
                      enum:
                      - Waiting
                      - Progressing
                      - Soaking
                      - Passed
                      - Failed
                      - Superseded
                      - Aborted
                      type: string
                    problems:
                      description: Of the waiting and the skipped, those that are
                        failing on what they run meanwhile.
                      type: integer
                    progressing:
                      description: Syncing, or not yet healthy.
                      type: integer
                    reason:
                      description: What it waits for, or why it failed, as one of
                        a documented list.
                      type: string
                    released:
                      description: The Rollout that it last passed.
                      type: integer
                    rollout:
                      description: The Rollout that it works on, waits to start, or
                        last passed.
                      type: integer
                    since:
                      description: When this began.
                      type: string
                    skipped:
                      description: Held or skipped by a person.
                      type: integer
                    total:
                      description: Applications in the step.
                      type: integer
                    unreachable:
                      description: Failed because their cluster does not answer.
                      type: integer
                    until:
                      description: 'When the wait ends by itself: a soak, a window
                        or a deadline.'
                      type: string
                    waiting:
                      description: Without a ticket for their target.
                      type: integer
                    waitingHealthy:
                      description: Of the waiting, those that are healthy on what
                        they run meanwhile.
                      type: integer
                  required:
                  - name
                  - phase
                  - total
                  - waiting
                  - pending
                  - progressing
                  - healthy
                  - failed
                  - unreachable
                  - skipped
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              unmatched:
                description: How many applications match no step.
                type: integer
              waitingHealthy:
                description: How many others wait for a Rollout, and are healthy on
                  what they run meanwhile.
                type: integer
              warnings:
                description: 'What works, but outside the promises: inputs that cannot
                  be pinned, lost pins, and the like.'
                items:
                  type: string
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
