# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetstep
  name: rolloutstrategies.fleetstep.dev
spec:
  group: fleetstep.dev
  names:
    categories:
    - fleetstep
    kind: RolloutStrategy
    listKind: RolloutStrategyList
    plural: rolloutstrategies
    shortNames:
    - fstrat
    singular: rolloutstrategy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.lanes.by
      name: Lanes by
      type: string
    - jsonPath: .spec.onFailure
      name: On failure
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Steps, gates and lanes that the sets of a namespace can share.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What a set's strategy.rollingSync would hold.
            properties:
              lanes:
                description: Let groups of applications go through the steps each
                  at its own pace.
                properties:
                  by:
                    description: A label. Applications with the same value share a
                      lane, and so do those without it.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be the key of a label, such as service or example.com/team
                      rule: self.matches(r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                  maxConcurrent:
                    description: 'Lanes in flight in any one step. Default: all.'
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
                      description: Sampled through the soak, at least once. No data
                        is not a pass.
                      items:
                        properties:
                          failureLimit:
                            description: 'Failed samples to tolerate. Default: 0.'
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
                                        description: A Secret in the set's namespace.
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
                                        description: A Secret in the set's namespace.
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
                                description: 'The status that passes. Default: any
                                  2xx.'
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
                            - message: must be a duration such as 90s, 10m or 1h30m
                              rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                          name:
                            description: Name of the check, unique in its step.
                            maxLength: 63
                            minLength: 1
                            type: string
                          perApplication:
                            description: Sample once per updated application, with
                              {{name}} and {{metadata.labels.KEY}} filled in.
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
                                        description: A Secret in the set's namespace.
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
                                        description: A Secret in the set's namespace.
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
                                description: An instant query. Every value that it
                                  returns must be within the bounds.
                                type: string
                            required:
                            - address
                            - query
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          timeout:
                            description: 'Time allowed for one request. Default: 10s.'
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 90s, 10m or 1h30m
                              rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                        required:
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                        - message: a check needs exactly one of prometheus and http
                          rule: has(self.prometheus) != has(self.http)
                      maxItems: 10
                      type: array
                      x-kubernetes-validations:
                      - message: check names must be unique
                        rule: self.all(a, self.exists_one(b, b.name == a.name))
                    matchExpressions:
                      description: Labels of its applications. An application belongs
                        to the first step that matches.
                      items:
                        properties:
                          key:
                            description: The label to test.
                            type: string
                          operator:
                            description: In, NotIn, Exists or DoesNotExist.
                            type: string
                          values:
                            description: The values that In and NotIn compare with.
                            items:
                              type: string
                            type: array
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    maxFailures:
                      description: 'Failed applications to tolerate. Default: 0.'
                      minimum: 0
                      pattern: ^([0-9]{1,9}|([0-9]{1,2}|100)%)$
                      x-kubernetes-int-or-string: true
                    maxUpdate:
                      description: 'Applications in flight at once. 0 leaves syncing
                        to people. Default: all.'
                      pattern: ^[-+]?[0-9]+%?$
                      x-kubernetes-int-or-string: true
                    name:
                      description: 'Name of the step. Default: its number, from 1.'
                      maxLength: 63
                      minLength: 1
                      type: string
                    progressDeadline:
                      description: 'Time for each application to become healthy. Default:
                        10m.'
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 90s, 10m or 1h30m
                        rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                    required:
                      description: Matching no application is an error, not a pass.
                      type: boolean
                    soak:
                      description: Unbroken health required after the last application.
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
                            - message: must be a duration such as 90s, 10m or 1h30m
                              rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                          kind:
                            description: 'allow: start applications only inside it.
                              deny: never inside it.'
                            enum:
                            - allow
                            - deny
                            type: string
                          schedule:
                            description: When the window opens, as five cron fields.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: must be five cron fields, such as "0 9 * *
                                1-5"
                              rule: self.matches('^ *(@[a-z]+|[-0-9A-Za-z*?/,]+( +[-0-9A-Za-z*?/,]+){4})
                                *$')
                          timeZone:
                            description: 'IANA time zone of the schedule. Default:
                              UTC.'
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
            x-kubernetes-validations:
            - message: needs at least one entry in steps
              rule: has(self.steps) && size(self.steps) > 0
        required:
        - spec
        type: object
    served: true
    storage: true
