import { SET_LABEL, SET_UID } from '../../api/annotations.js';
import { apiVersionOf, ownerReferenceTo } from '../../api/object.js';
import { openPlan, type StoredPlan } from '../../api/plan.js';
import { ROLLOUTS } from '../../api/resources.js';
import {
  DEFAULT_LANE,
  ROLLOUT_FORMAT,
  rolloutNameOf,
  setLabelOf,
  type Rollout,
  type RolloutSpec,
} from '../../api/rollout.js';
import { ticketOf } from '../../api/ticket.js';
import { ApiError } from '../../kube/api.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import type { History } from '../../rollout/history/history.js';
import { expiredOfEmptyLanes, expiredRollouts } from '../../rollout/history/retention.js';
import { listedPins } from '../../rollout/status/size-limit.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import { holdersOf } from '../changes/store.js';
import { requireWrite } from '../require-write.js';
import type { LaneReconcile, SetReconcile } from './context.js';
import { confirmOwner } from './owner.js';
import { storedHistory, storedRollouts } from './plans.js';

/** Numbers are never reused, even after Rollouts were deleted by hand: status and tickets remember them too. */
function nextNumber({ context, set }: SetReconcile, ticketed: number[]): number {
  const used = [set.status?.rollout ?? 0, ...context.rolloutsNamedFor(set).map(({ spec }) => spec.number), ...ticketed];
  return used.reduce((highest, number) => Math.max(highest, number)) + 1;
}

/** `newest` is the lane's Rollout that the decision to make this one was based on. */
export async function createRollout(
  reconcile: LaneReconcile,
  newest: Rollout | undefined,
  plan: StoredPlan,
  fields: Partial<RolloutSpec>,
): Promise<void> {
  const { context, set, state, lane } = reconcile;
  const { name, namespace, uid = '' } = set.metadata;
  await confirmOwner(reconcile);
  // The set owns the chunks, so they can be written before the Rollout that refers to them exists.
  const stored = await requireWrite('the plan of the next Rollout', context.chunks.put(set, plan));
  const ticketed = await mapInTurns(context.applicationsOf(set), (application) => ticketOf(application)?.rollout ?? 0);
  // If the cache is missing a newer Rollout, that Rollout already has the next name, so the create fails with 409.
  if (storedHistory(reconcile, lane.name).newest?.spec.number !== newest?.spec.number)
    throw new ApiError(409, 'Conflict', 'another Rollout has been created meanwhile');
  const number = nextNumber(reconcile, ticketed);
  const creation = context.rollouts.create({
    apiVersion: apiVersionOf(ROLLOUTS),
    kind: ROLLOUTS.kind,
    metadata: {
      name: rolloutNameOf(name, number),
      namespace,
      labels: { [SET_LABEL]: setLabelOf(name) },
      annotations: { [SET_UID]: uid },
      ownerReferences: [ownerReferenceTo(set)],
    },
    spec: {
      format: ROLLOUT_FORMAT,
      set: name,
      number,
      lane: lane.name === DEFAULT_LANE ? undefined : lane.name,
      generation: set.metadata.generation,
      steps: (stepsOf(set.spec) ?? []).map((step) => step.name),
      plan: stored,
      pins: listedPins(plan.pins),
      ...fields,
    },
  });
  const rollout = await requireWrite('the next Rollout', creation);
  state.newestRollout = number;
  lane.plans.set(stored.digest, openPlan(plan));
  context.setEvents.rolloutCreated(set, rollout);
}

/** Deletes the Rollouts that are no longer kept, and then the chunks that nothing refers to. */
export async function pruneRollouts(
  reconcile: SetReconcile,
  histories: History[],
  emptyLanes: string[],
): Promise<void> {
  const { context, set, state } = reconcile;
  const ofEmptyLanes = emptyLanes.length > 0 ? expiredOfEmptyLanes(storedRollouts(reconcile), new Set(emptyLanes)) : [];
  const old = new Set([...histories.flatMap(expiredRollouts), ...ofEmptyLanes]);
  if (old.size === 0) return;
  for (const rollout of old) await context.rollouts.delete(rollout);
  // What refers to a chunk may be newer than this reconcile: a Rollout whose reply was lost, or the status just written.
  await context.rollouts.verify();
  const held = context.sets.get(state.key)?.status?.heldDeletions?.list;
  const kept = context.rolloutsNamedFor(set).flatMap((rollout) => [rollout.spec.plan, holdersOf(rollout)]);
  await context.chunks.sweep(set, kept.concat(held ?? []));
}
