/** Reads a set's Rollouts and their plans. */
import { z } from 'zod';
import { controllerOf } from '../../api/object.js';
import { openPlan, plannedApplication, storedPlan, type Plan } from '../../api/plan.js';
import { laneOfRollout, ROLLOUT_FORMAT, type Rollout } from '../../api/rollout.js';
import { ChunkError } from '../../kube/chunks.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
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

const uncheckedPlan = storedPlan.extend({ applications: z.array(z.unknown()) });

async function readPlan({ context, set }: SetScope, rollout: Rollout): Promise<Plan> {
  const value = await context.chunks.get(set, rollout.spec.plan).catch((error: unknown) => {
    throw error instanceof ChunkError ? new UnreadablePlan(rollout, error.message) : error;
  });
  const check = <T>(schema: z.ZodType<T>, part: unknown): T => {
    const parsed = schema.safeParse(part);
    if (!parsed.success) throw new UnreadablePlan(rollout, parsed.error.issues[0]?.message ?? '');
    return parsed.data;
  };
  const plan = check(uncheckedPlan, value);
  return openPlan({
    ...plan,
    applications: await mapInTurns(plan.applications, (entry) => check(plannedApplication, entry)),
  });
}

export async function planOf(scope: SetScope, rollout: Rollout): Promise<Plan> {
  const { format, plan: stored } = rollout.spec;
  if (format > ROLLOUT_FORMAT) throw new UnreadablePlan(rollout, `its format is ${format}, from a later release`);
  const { plans, reading } = scope.state.lane(laneOfRollout(rollout));
  const known = plans.get(stored.digest);
  if (known) return known;
  // A look and a reconcile may ask at once, and a large plan takes seconds to read.
  const read = reading.get(stored.digest) ?? readPlan(scope, rollout).finally(() => reading.delete(stored.digest));
  reading.set(stored.digest, read);
  const plan = await read;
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
