/** When a set's status is written, and the statuses that only say why nothing is done. */
import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSetStatus } from '../../api/application-set-status.js';
import { toServer } from '../../api/argo-set.js';
import type { Reason } from '../../api/reasons.js';
import { sameJson } from '../../lib/json.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { conditionsOf, type ConditionInput } from '../../rollout/status/conditions.js';
import { fitSetStatus } from '../../rollout/status/size-limit.js';
import type { SetContext, SetScope } from './context.js';
import { stallReasonOf } from './stored-plan.js';
/** Counts and messages are written at most this often. A change of phase or condition is written at once. */
const STATUS_INTERVAL = 1000;

const significantFields = ({
  observedGeneration,
  rollout,
  conditions,
  steps,
  heldDeletions,
  sources,
  lanes,
  laneCounts,
}: ApplicationSetStatus = {}): unknown => [
  observedGeneration,
  rollout,
  heldDeletions?.token,
  sources,
  laneCounts,
  lanes?.map((lane) => [lane.name, lane.rollout, lane.state, lane.reason, lane.steps?.map(({ reason }) => reason)]),
  conditions?.map(({ status, reason }) => [status, reason]),
  steps?.map((step) => [step.rollout, step.phase, step.reason]),
];

/** Writes a status that differs. Returns when to come back, if the write has been put off. */
export async function writeStatus(
  context: SetContext,
  set: ApplicationSet,
  found: ApplicationSetStatus,
  { always = false } = {},
): Promise<number | undefined> {
  const whole = withoutLoginsIn(found);
  if (!always && sameJson(set.status, whole)) return undefined;
  const status = fitSetStatus(set, whole);
  if (!always && status !== whole && sameJson(set.status, status)) return undefined;
  const state = context.stateOf(set);
  const dueAt = state.statusWrittenAt + STATUS_INTERVAL;
  if (!always && context.clock.now() < dueAt && sameJson(significantFields(set.status), significantFields(status)))
    return dueAt;
  const after = await context.sets.update(toServer({ ...set, status }), { subresource: 'status' });
  state.statusWrittenAt = context.clock.now();
  context.setEvents.statusChanged(set, after);
  return undefined;
}

export interface Stall {
  reason: Reason;
  message: string;
  inStrategy?: boolean;
}

/** Says why nothing can be done for a set, and leaves the rest of its status as it was. */
export async function reportStall(context: SetContext, set: ApplicationSet, stall: Stall): Promise<number | undefined> {
  const { reason, message, inStrategy } = stall;
  const { generation, namespace } = set.metadata;
  context.stateOf(set).stall = reason;
  context.dependencies.reviewAll(namespace);
  const input: ConditionInput = {
    readiness: { state: 'Stalled', reason, message },
    error: {
      reason: inStrategy || reason !== 'InvalidSpec' ? 'ApplicationSetRolloutError' : 'ApplicationValidationError',
      message,
    },
    invalidRollout: inStrategy ? message : undefined,
    rolling: false,
  };
  const conditions = conditionsOf(input, set.status?.conditions ?? [], generation, context.clock.now());
  return writeStatus(context, set, { ...set.status, observedGeneration: generation, conditions });
}

/** For a set that has neither a generation nor a stored plan to go by. A failure that status shows still stands. */
export async function reportSilence({ context, set, state }: SetScope): Promise<number | undefined> {
  const { silence: message } = state.reads;
  if (message === undefined || stallReasonOf(set) === 'GenerationFailed') return undefined;
  const input: ConditionInput = {
    readiness: { state: 'Reconciling', reason: 'AwaitingSources', message },
    rolling: false,
  };
  const conditions = conditionsOf(
    input,
    set.status?.conditions ?? [],
    set.status?.observedGeneration,
    context.clock.now(),
  );
  return writeStatus(context, set, { ...set.status, conditions });
}
