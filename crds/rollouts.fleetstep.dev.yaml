# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetstep
  name: rollouts.fleetstep.dev
spec:
  group: fleetstep.dev
  names:
    categories:
    - fleetstep
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    shortNames:
    - froll
    singular: rollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.set
      name: Set
      type: string
    - jsonPath: .spec.lane
      name: Lane
      type: string
    - jsonPath: .spec.number
      name: Number
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.steps[?(@.phase!="Passed")].name
      name: Step
      type: string
    - jsonPath: .spec.restores
      name: Restores
      priority: 1
      type: integer
    - jsonPath: .spec.pins[0].subject
      name: Subject
      type: string
    - jsonPath: .spec.pins[0].revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One numbered release of an ApplicationSet.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is released, and what people have asked of the release.
            properties:
              abort:
                description: Set this to end the Rollout and void its passes.
                properties:
                  at:
                    description: When, in RFC 3339.
                    maxLength: 40
                    type: string
                  by:
                    description: 'Who asked: the Kubernetes user name.'
                    maxLength: 253
                    type: string
                  reason:
                    description: Why.
                    maxLength: 512
                    type: string
                required:
                - by
                type: object
              approvals:
                description: Steps that people have approved for this Rollout.
                items:
                  properties:
                    at:
                      description: When, in RFC 3339.
                      maxLength: 40
                      type: string
                    by:
                      description: 'Who asked: the Kubernetes user name.'
                      maxLength: 253
                      type: string
                    reason:
                      description: Why.
                      maxLength: 512
                      type: string
                    step:
                      description: Name of the step.
                      maxLength: 63
                      type: string
                  required:
                  - step
                  - by
                  type: object
                maxItems: 100
                type: array
              cause:
                description: 'For a rollback: who or what asked for it.'
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              deletes:
                description: The applications that have left the set, and are deleted
                  once their steps pass.
                properties:
                  applications:
                    description: The first 20 names.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 20
                    type: array
                  count:
                    description: How many there are.
                    type: integer
                required:
                - count
                - applications
                type: object
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              emptiesLane:
                description: Its lane has no applications any more.
                type: boolean
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              expedites:
                description: Gates that people have eased for this Rollout.
                items:
                  properties:
                    at:
                      description: When, in RFC 3339.
                      maxLength: 40
                      type: string
                    by:
                      description: 'Who asked: the Kubernetes user name.'
                      maxLength: 253
                      type: string
                    ignoreWindows:
                      description: Start applications outside the step's windows.
                      type: boolean
                    reason:
                      description: Why.
                      maxLength: 512
                      type: string
                    soak:
                      description: A shorter soak.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 90s, 10m or 1h30m
                        rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                    step:
                      description: Name of the step.
                      maxLength: 63
                      type: string
                  required:
                  - step
                  - by
                  type: object
                maxItems: 100
                type: array
              follows:
                description: 'For the first Rollout of a lane that was made of others:
                  the one that a rollback can return to, or 0.'
                type: integer
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              format:
                description: Format version of this Rollout.
                type: integer
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              generation:
                description: The set's metadata.generation when it was made.
                type: integer
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              incomplete:
                description: The generation behind it had a problem.
                type: boolean
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              lane:
                description: Its lane. Absent for the applications without the label,
                  or a set without lanes.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              number:
                description: Its number. Numbers rise across the lanes of a set, and
                  are never reused.
                type: integer
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              pins:
                description: The revision of each source. At most 50; the plan holds
                  them all.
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
                type: array
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              plan:
                description: The target and step of every application. It never changes.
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
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              promotions:
                description: Steps that people have given this Rollout, though earlier
                  steps had not passed it.
                items:
                  properties:
                    after:
                      description: 'If this Rollout was aborted or rolled back: the
                        newest of its lane. A new one with the same targets follows
                        that.'
                      type: integer
                    at:
                      description: When, in RFC 3339.
                      maxLength: 40
                      type: string
                    by:
                      description: 'Who asked: the Kubernetes user name.'
                      maxLength: 253
                      type: string
                    reason:
                      description: Why.
                      maxLength: 512
                      minLength: 1
                      type: string
                    step:
                      description: Name of the step.
                      maxLength: 63
                      type: string
                  required:
                  - step
                  - by
                  - reason
                  type: object
                maxItems: 100
                type: array
              regroups:
                description: It brings no new target, and exists because applications
                  have changed lanes.
                type: boolean
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              restores:
                description: 'For a rollback: the Rollout whose plan it releases again.'
                type: integer
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              retries:
                description: Raise this by one to try failed applications and checks
                  again.
                minimum: 0
                type: integer
              rollback:
                description: Set this on the newest Rollout to abort what is unfinished
                  and release an earlier plan.
                properties:
                  at:
                    description: When, in RFC 3339.
                    maxLength: 40
                    type: string
                  by:
                    description: 'Who asked: the Kubernetes user name.'
                    maxLength: 253
                    type: string
                  reason:
                    description: Why.
                    maxLength: 512
                    type: string
                  to:
                    description: 'The Rollout to return to. Default: the last good
                      one.'
                    type: integer
                required:
                - by
                type: object
              set:
                description: Name of its set.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              skips:
                description: Applications that people have left out of this Rollout.
                items:
                  properties:
                    application:
                      description: Name of the Application.
                      maxLength: 253
                      type: string
                    at:
                      description: When, in RFC 3339.
                      maxLength: 40
                      type: string
                    by:
                      description: 'Who asked: the Kubernetes user name.'
                      maxLength: 253
                      type: string
                    reason:
                      description: Why.
                      maxLength: 512
                      type: string
                  required:
                  - application
                  - by
                  type: object
                maxItems: 100
                type: array
              steps:
                description: Names of its steps, in the order of the set.
                items:
                  description: Name of the step.
                  maxLength: 63
                  type: string
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              supersedes:
                description: The steps or their members changed, so no earlier Rollout
                  goes any further.
                type: boolean
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
            required:
            - format
            - set
            - number
            - steps
            - plan
            type: object
            x-kubernetes-validations:
            - message: approvals, promotions, expedites and skips may take 32 KiB
                together; give a shorter reason, or hold the application
              rule: '(has(self.approvals) ? self.approvals.map(e, 140 + (has(e.step)
                ? size(bytes(e.step)) + 5 * size(e.step.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.by) ? size(bytes(e.by)) + 5 * size(e.by.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.at) ? size(bytes(e.at)) + 5 * size(e.at.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.reason) ? size(bytes(e.reason)) + 5 * size(e.reason.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0)).sum() : 0) + (has(self.promotions) ? self.promotions.map(e,
                140 + (has(e.step) ? size(bytes(e.step)) + 5 * size(e.step.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.by) ? size(bytes(e.by)) + 5 * size(e.by.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.at) ? size(bytes(e.at)) + 5 * size(e.at.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.reason) ? size(bytes(e.reason)) + 5 * size(e.reason.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0)).sum() : 0) + (has(self.expedites) ? self.expedites.map(e, 140
                + (has(e.step) ? size(bytes(e.step)) + 5 * size(e.step.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.by) ? size(bytes(e.by)) + 5 * size(e.by.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.at) ? size(bytes(e.at)) + 5 * size(e.at.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.reason) ? size(bytes(e.reason)) + 5 * size(e.reason.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0)).sum() : 0) + (has(self.skips) ? self.skips.map(e, 140 + (has(e.application)
                ? size(bytes(e.application)) + 5 * size(e.application.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.by) ? size(bytes(e.by)) + 5 * size(e.by.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.at) ? size(bytes(e.at)) + 5 * size(e.at.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0) + (has(e.reason) ? size(bytes(e.reason)) + 5 * size(e.reason.findAll(r''[\x00-\x1f"&<>\\\x{2028}\x{2029}]''))
                : 0)).sum() : 0) <= 32768'
            - message: lane is immutable
              rule: has(self.lane) == has(oldSelf.lane)
            - message: generation is immutable
              rule: has(self.generation) == has(oldSelf.generation)
            - message: incomplete is immutable
              rule: has(self.incomplete) == has(oldSelf.incomplete)
            - message: regroups is immutable
              rule: has(self.regroups) == has(oldSelf.regroups)
            - message: emptiesLane is immutable
              rule: has(self.emptiesLane) == has(oldSelf.emptiesLane)
            - message: follows is immutable
              rule: has(self.follows) == has(oldSelf.follows)
            - message: restores is immutable
              rule: has(self.restores) == has(oldSelf.restores)
            - message: cause is immutable
              rule: has(self.cause) == has(oldSelf.cause)
            - message: supersedes is immutable
              rule: has(self.supersedes) == has(oldSelf.supersedes)
            - message: pins is immutable
              rule: has(self.pins) == has(oldSelf.pins)
            - message: deletes is immutable
              rule: has(self.deletes) == has(oldSelf.deletes)
          status:
            description: Where each step stands with it.
            properties:
              finishedAt:
                description: When it was completed, superseded or aborted.
                type: string
              phase:
                description: Completed once every step has passed.
                enum:
                - Progressing
                - Completed
                - Failed
                - Superseded
                - Aborted
                type: string
              steps:
                description: Each step, in the order of the set.
                items:
                  properties:
                    checks:
                      description: The checks so far.
                      items:
                        properties:
                          failures:
                            description: Failed samples so far.
                            type: integer
                          message:
                            description: What the last sample found.
                            type: string
                          name:
                            description: Name of the check.
                            type: string
                          passed:
                            description: Whether the last sample passed.
                            type: boolean
                          sampledAt:
                            description: When the last sample was started.
                            type: string
                        required:
                        - name
                        - failures
                        - passed
                        - sampledAt
                        - message
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    claims:
                      description: Applications that hold a slot before their tickets
                        exist.
                      items:
                        type: string
                      type: array
                    counts:
                      description: Its applications when it passed.
                      properties:
                        failed:
                          description: Failed, on a cluster that answers.
                          type: integer
                        healthy:
                          description: Proven healthy at their target.
                          type: integer
                        pending:
                          description: With a ticket that has not been picked up.
                          type: integer
                        progressing:
                          description: Syncing, or not yet healthy.
                          type: integer
                        skipped:
                          description: Held or skipped by a person.
                          type: integer
                        total:
                          description: Applications in the step.
                          type: integer
                        unreachable:
                          description: Failed because their cluster does not answer.
                          type: integer
                        waiting:
                          description: Without a ticket for their target.
                          type: integer
                      required:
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
                    finishedAt:
                      description: When it passed.
                      type: string
                    message:
                      description: Why it failed, or what it left behind.
                      type: string
                    name:
                      description: Name of the step.
                      maxLength: 63
                      type: string
                    phase:
                      description: Where the step stands with this Rollout.
                      enum:
                      - Waiting
                      - Progressing
                      - Soaking
                      - Passed
                      - Failed
                      - Superseded
                      - Aborted
                      type: string
                    relapse:
                      description: It passed, then went over its budget on these targets,
                        so later steps start nothing.
                      type: string
                    retries:
                      description: The value of spec.retries that soak and checks
                        belong to.
                      type: integer
                    soak:
                      description: The soak so far.
                      properties:
                        health:
                          description: Fingerprint of the health being soaked. Absent
                            during a relapse.
                          type: string
                        relapses:
                          description: Times that the soak has been broken.
                          type: integer
                        since:
                          description: When the present stretch of health, or of ill
                            health, began.
                          type: string
                      required:
                      - since
                      - relapses
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    startedAt:
                      description: When it took this Rollout.
                      type: string
                    yielding:
                      description: It cannot finish this Rollout as things stand,
                        so it takes a newer one as soon as it may.
                      type: boolean
                  required:
                  - name
                  - phase
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            required:
            - phase
            - steps
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
