/** The annotations, labels and finalizers that Fleetstep's parts and its users share. */

/** On an Application: the Rollout, operation and pins that it runs under. */
export const TICKET = 'fleetstep.dev/ticket';
/** On an Application: leave it out of rollouts and self-heal. */
export const HOLD = 'fleetstep.dev/hold';
/** On an Application: since when its set has waited for another's operation to end, or for its finalizers. */
export const BLOCKED_SINCE = 'fleetstep.dev/blocked-since';
/** On an Application, for a moment: it changes the version, so that a ticket which is still on its way cannot land. */
export const FENCE = 'fleetstep.dev/fence';
/** Finalizer that holds a set while its applications are deleted in reverse order of steps or dependencies. */
export const REVERSE_DELETION = 'fleetstep.dev/reverse-deletion';
/** Finalizer that holds a set until another set has the Applications that both generate. */
export const HAND_OVER = 'fleetstep.dev/hand-over';
/** On an Application that stands for a pull request: its data goes with it. */
export const PULL_REQUEST = 'fleetstep.dev/pull-request';
/** On a set: write no new tickets. */
export const PAUSED = 'fleetstep.dev/paused';
/** On a set: the pauses that expire, that are of one lane, or that were put on many sets at once. */
export const PAUSES = 'fleetstep.dev/pauses';
/** On a set or an Application: the last few commands that people gave it, for the controller to put on record. */
export const COMMANDS = 'fleetstep.dev/commands';
/** On a set of argoproj.io, whose CRD has no `strategy.ref`: the RolloutStrategy that it follows. */
export const STRATEGY = 'fleetstep.dev/strategy';
/** On an Application: the Applications of its namespace that come before it. */
export const DEPENDS_ON = 'fleetstep.dev/depends-on';
/** On a set: the token of the held deletions that a person has released. */
export const CONFIRM_DELETION = 'fleetstep.dev/confirm-deletion';
/** On a set: the engine that its Applications are of. A controller with the other engine leaves the set alone. */
export const ENGINE = 'fleetstep.dev/engine';
/** On a set that `migrate` is about to delete: some of its fields are not as their author wrote them. */
export const DISARMED = 'fleetstep.dev/disarmed';
/** On a set: the Secrets of the receivers that hear of its milestones. */
export const NOTIFY = 'fleetstep.dev/notify';
/** Label on a Rollout: the name of its set. */
export const SET_LABEL = 'fleetstep.dev/set';
/** On a Rollout: the UID of the set that made it, by which a restored set knows its former tickets. */
export const SET_UID = 'fleetstep.dev/set-uid';
/** On a Rollout: when it had passed every step. */
export const COMPLETED_AT = 'fleetstep.dev/completed-at';
/** Name of the `operation.info` entry that carries the operation ID. */
export const OPERATION_ID = 'fleetstep.dev/operation-id';
/** Name of the `operation.info` entry by which a person confirms what the operation deletes. */
export const DELETIONS_CONFIRMED = 'fleetstep.dev/deletions-confirmed';

export const DELETION_APPROVED = 'argocd.argoproj.io/deletion-approved';
export const SET_REFRESH = 'argocd.argoproj.io/application-set-refresh';
export const REFRESH = 'argocd.argoproj.io/refresh';
/** On an Application or a cluster Secret: both engines leave it alone. */
export const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';
/** On an object: its health does not count. */
export const IGNORE_HEALTH = 'argocd.argoproj.io/ignore-healthcheck';
export const MANIFEST_PATHS = 'argocd.argoproj.io/manifest-generate-paths';
export const SECRET_TYPE = 'argocd.argoproj.io/secret-type';
export const RESOURCES_FINALIZER = 'resources-finalizer.argocd.argoproj.io';

/** On a ConfigMap or Secret of the controller's namespace: globs of the other namespaces whose generators may use it. */
export const SHARED_WITH = 'fleetstep.dev/shared-with';
