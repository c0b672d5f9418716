/** Reads a set's Rollouts and their plans. */
import { controllerOf } from '../../api/object.js';
import { openPlan, storedPlan, type Plan } from '../../api/plan.js';
import { laneOfRollout, ROLLOUT_FORMAT, type Rollout } from '../../api/rollout.js';
import { ChunkError } from '../../kube/chunks.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { historiesOf, History } from '../../rollout/history/history.js';
import { plansInUse } from '../../rollout/pipeline.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { SetScope } from './context.js';

export const PARALLEL_READS = 16;

/** A Rollout whose plan cannot be opened. Nothing is done for its set on a guess. */
export class UnreadablePlan extends Error {
  constructor({ metadata }: Rollout, cause: string) {
    super(
      `the plan of Rollout ${metadata.name} cannot be read: ${cause}. Deleting that Rollout makes the set plan anew`,
    );
  }
}

export function storedHistory({ context, set }: SetScope, lane: string): History {
  return new History(stepsOf(set.spec) ? context.rolloutsOf(set, lane) : []);
}

/** The set's own Rollouts, of every lane. */
export function storedRollouts({ context, set }: SetScope): Rollout[] {
  if (!stepsOf(set.spec)) return [];
  return context.rolloutsNamedFor(set).filter((rollout) => controllerOf(rollout)?.uid === set.metadata.uid);
}

export async function planOf({ context, set, state }: SetScope, rollout: Rollout): Promise<Plan> {
  const { format, plan: stored } = rollout.spec;
  if (format > ROLLOUT_FORMAT) throw new UnreadablePlan(rollout, `its format is ${format}, from a later release`);
  const { plans } = state.lane(laneOfRollout(rollout));
  const known = plans.get(stored.digest);
  if (known) return known;
  const value = await context.chunks.get(set, stored).catch((error: unknown) => {
    throw error instanceof ChunkError ? new UnreadablePlan(rollout, error.message) : error;
  });
  const parsed = storedPlan.safeParse(value);
  if (!parsed.success) throw new UnreadablePlan(rollout, parsed.error.issues[0]?.message ?? '');
  const plan = openPlan(parsed.data);
  plans.set(stored.digest, plan);
  return plan;
}

/** The plans in use that can be read now. A reconcile reports on the others. */
export async function readablePlans(scope: SetScope): Promise<Plan[]> {
  const steps = stepsOf(scope.set.spec) ?? [];
  const rollouts = [...historiesOf(storedRollouts(scope)).values()].flatMap((history) => plansInUse(history, steps));
  return (await mapLimit(rollouts, PARALLEL_READS, (rollout) => planOf(scope, rollout).catch(() => []))).flat();
}

/** By Rollout number. Any other plan of the lane is forgotten. */
export async function loadPlans(scope: SetScope, lane: string, rollouts: Rollout[]): Promise<Map<number, Plan>> {
  const plans = new Map<number, Plan>();
  for (const rollout of rollouts) plans.set(rollout.spec.number, await planOf(scope, rollout));
  const inUse = new Set(rollouts.map(({ spec }) => spec.plan.digest));
  const kept = scope.state.lane(lane).plans;
  for (const digest of kept.keys()) if (!inUse.has(digest)) kept.delete(digest);
  return plans;
}
