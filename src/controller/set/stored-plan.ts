/**
 * While a set's present spec has not been generated, its stored plans are all there is to go by. They are worked through
 * as in an outage of every generator: nothing is planned, deleted or relabelled, and the rest goes on.
 */
import type { ApplicationSet } from '../../api/application-set.js';
import type { Reason } from '../../api/reasons.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import type { Desired } from '../../rollout/desired.js';
import { historiesOf } from '../../rollout/history/history.js';
import { stepsHaveChanged } from '../../rollout/history/plan.js';
import { stepFor, stepsOf } from '../../rollout/step/strategy.js';
import type { SetScope } from './context.js';
import { planOf, storedRollouts } from './plans.js';
import type { GenerationResult } from './state.js';

const NOTHING_GENERATED: Desired = {
  applications: new Map(),
  problems: [{ reason: 'ApplicationGenerationFromParamsError', message: 'its sources have not been read yet' }],
  mayBeEmpty: false,
  pins: [],
  lost: new Set(),
  warnings: [],
};

/** These stalls are written for a generation that has not been planned. */
const UNPLANNED = new Set<string | undefined>([
  'InvalidSpec',
  'WriteRefused',
  'PlanUnreadable',
  'WrongEngine',
  'AnotherController',
] satisfies Reason[]);

export const stallReasonOf = ({ status }: ApplicationSet): string | undefined =>
  status?.conditions?.find(({ type, status: holds }) => type === 'Stalled' && holds === 'True')?.reason;

/** A RolloutStrategy's edit raises no generation, so the plans are asked too. */
async function isEdited(scope: SetScope): Promise<boolean> {
  const { set } = scope;
  if (set.status?.observedGeneration !== set.metadata.generation || UNPLANNED.has(stallReasonOf(set))) return true;
  const steps = stepsOf(set.spec) ?? [];
  for (const { newestGenerated: rollout } of historiesOf(storedRollouts(scope)).values()) {
    if (!rollout) continue;
    if (stepsHaveChanged(rollout.spec.steps, steps)) return true;
    const { applications } = await planOf(scope, rollout);
    const moved = await mapInTurns(
      applications.values(),
      ({ metadata, step }) => stepFor(steps, metadata.labels)?.name !== step,
    );
    if (moved.includes(true)) return true;
  }
  return false;
}

/** What stands in for the set's generation. It is the same object for as long as the spec is. */
export async function standInFor(scope: SetScope): Promise<GenerationResult> {
  const { context, set, state } = scope;
  if (state.standIn?.spec === set.spec) return state.standIn.result;
  const desired: Desired = { ...NOTHING_GENERATED, unread: (await isEdited(scope)) ? 'edited' : 'unedited' };
  const { generation } = set.metadata;
  const result = {
    generation,
    rolling: true,
    endedAt: context.clock.now(),
    fresh: false,
    refresh: undefined,
    completeAt: undefined,
    desired,
  };
  state.standIn = { spec: set.spec, result };
  return result;
}
