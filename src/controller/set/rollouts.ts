import { SET_LABEL, SET_UID } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import { apiVersionOf, ownerReferenceTo } from '../../api/object.js';
import { openPlan, type StoredPlan } from '../../api/plan.js';
import { ROLLOUTS } from '../../api/resources.js';
import {
  MAX_LISTED_LEAVERS,
  ROLLOUT_FORMAT,
  rolloutNameOf,
  setLabelOf,
  type Rollout,
  type RolloutSpec,
} from '../../api/rollout.js';
import { ticketOf } from '../../api/ticket.js';
import { ApiError } from '../../kube/api.js';
import { ChunkError } from '../../kube/chunks.js';
import { clip } from '../../lib/json.js';
import { changeFrom, withDepartures } from '../../rollout/history/departures.js';
import type { History } from '../../rollout/history/history.js';
import { planFor, restoredPlan } from '../../rollout/history/plan.js';
import { mayDelete } from '../../rollout/policy.js';
import { expiredRollouts } from '../../rollout/status/rollout-phase.js';
import { listedPins } from '../../rollout/status/size-limit.js';
import type { NamedStep } from '../../rollout/step/strategy.js';
import { requireWrite, WriteRefusedError } from '../require-write.js';
import { planOf, storedHistory, surroundingsOf } from './assessments.js';
import { withNewcomers } from './joining.js';
import { confirmOwner } from './owner.js';
import type { SetReconcile } from './state.js';

/** Numbers are never reused, even after Rollouts were deleted by hand: status and tickets remember them too. */
function nextNumber({ context, set }: SetReconcile): number {
  const ticketed = context.ownedBy(set).map((name) => {
    const application = context.applications.get(`${set.metadata.namespace}/${name}`);
    return (application && ticketOf(application)?.rollout) ?? 0;
  });
  const used = [set.status?.rollout ?? 0, ...context.rolloutsNamedFor(set).map(({ spec }) => spec.number), ...ticketed];
  return used.reduce((highest, number) => Math.max(highest, number)) + 1;
}

/** `newest` is the Rollout that the decision to make this one was based on. */
async function createRollout(
  reconcile: SetReconcile,
  newest: Rollout | undefined,
  plan: StoredPlan,
  { steps, ...fields }: { steps: NamedStep[] } & Pick<RolloutSpec, 'supersedes' | 'restores' | 'cause' | 'deletes'>,
): Promise<void> {
  const { context, set, state } = reconcile;
  const { name, namespace, uid = '' } = set.metadata;
  await confirmOwner(reconcile);
  // The set owns the chunks, so they can be written before the Rollout that refers to them exists.
  const stored = await requireWrite('the plan of the next Rollout', context.chunks.put(set, plan));
  // One that has not been seen yet has the next number, so the server refuses ours.
  if (storedHistory(reconcile).newest?.spec.number !== newest?.spec.number)
    throw new ApiError(409, 'Conflict', 'another Rollout has been created meanwhile');
  const number = nextNumber(reconcile);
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
      steps: steps.map((step) => step.name),
      plan: stored,
      pins: listedPins(plan.pins),
      ...fields,
    },
  });
  const rollout = await requireWrite('the next Rollout', creation);
  state.plans.set(stored.digest, openPlan(plan));
  context.setEvents.rolloutCreated(set, rollout);
}

/** Creates the next Rollout if targets, steps, members or leavers differ from the newest generated one. */
export async function createRolloutIfChanged(
  reconcile: SetReconcile,
  history: History,
  steps: NamedStep[],
): Promise<void> {
  const { context, set, state, generated } = reconcile;
  const { desired } = generated;
  const last = history.newestGenerated;
  const basis = [desired, set.metadata.generation, last?.metadata.uid, state.apps.all('unlisted', 1)[0]?.name];
  if (state.compared?.basis.every((value, index) => value === basis[index])) {
    if (state.compared.oversized) throw state.compared.oversized;
    return;
  }
  const previous = last && (await planOf(reconcile, last));
  const surroundings = surroundingsOf(reconcile);
  const owned = new Map(context.ownedBy(set).map((name) => [name, surroundings.applicationNamed(name) as Application]));
  const input = { ...surroundings, history, previous, steps, desired, owned };
  const plan = withDepartures(input, planFor(set.spec, steps, desired, previous));
  const leavers = mayDelete(set.spec) ? plan.leavers : undefined;
  const change = changeFrom(input, { ...plan, leavers });
  if (!change) {
    state.compared = { basis };
    return;
  }
  const names = leavers?.filter(({ name }) => !owned.get(name)?.metadata.deletionTimestamp).map(({ name }) => name);
  const deletes = names?.length ? { count: names.length, applications: names.slice(0, MAX_LISTED_LEAVERS) } : undefined;
  const fields = { steps, supersedes: change === 'members' || undefined, deletes };
  const whole = await withNewcomers(reconcile, input, { ...plan, leavers });
  await createRollout(reconcile, history.newest, whole, fields).catch((error: unknown) => {
    // Finding that out takes seconds, and the answer would be the same.
    if (error instanceof WriteRefusedError && error.cause instanceof ChunkError)
      state.compared = { basis, oversized: error };
    throw error;
  });
}

/** Releases an earlier plan again. It reads nothing but the cluster, so it works while Git is down. */
export async function createRollback(
  reconcile: SetReconcile,
  steps: NamedStep[],
  rollback: { from: Rollout; to: Rollout; cause: string },
): Promise<void> {
  const { from, to, cause } = rollback;
  const plan = restoredPlan(await planOf(reconcile, to), await planOf(reconcile, from), steps);
  await createRollout(reconcile, from, plan, {
    steps,
    restores: to.spec.restores ?? to.spec.number,
    cause: clip(cause, 512),
  });
}

/** Deletes the Rollouts that are no longer kept, and then the chunks that nothing refers to. */
export async function pruneRollouts({ context, set, state }: SetReconcile, history: History): Promise<void> {
  const old = expiredRollouts(history);
  if (old.length === 0) return;
  for (const rollout of old) await context.rollouts.delete(rollout);
  // What refers to a chunk may be newer than this pass: a Rollout whose reply was lost, or the status just written.
  await context.rollouts.verify();
  const held = context.sets.get(state.key)?.status?.heldDeletions?.list;
  await context.chunks.sweep(set, [
    ...context.rolloutsNamedFor(set).map(({ spec }) => spec.plan),
    ...(held ? [held] : []),
  ]);
}
