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
import { leaversHaveChanged, withDepartures } from '../../rollout/history/departures.js';
import type { History } from '../../rollout/history/history.js';
import { expiredRollouts } from '../../rollout/history/retention.js';
import { mayDelete } from '../../rollout/policy.js';
import { listedPins } from '../../rollout/status/size-limit.js';
import type { NamedStep } from '../../rollout/step/strategy.js';
import { requireWrite, WriteRefusedError } from '../require-write.js';
import { observationsOf, refreshAssessments } from './assessments.js';
import type { SetReconcile } from './context.js';
import { withNewcomers } from './joining.js';
import { confirmOwner } from './owner.js';
import { planOf, storedHistory } from './plans.js';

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
export async function createRollout(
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
  // If the cache is missing a newer Rollout, that Rollout already has the next name, so the create fails with 409.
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
  state.pipeline.plans.set(stored.digest, openPlan(plan));
  context.setEvents.rolloutCreated(set, rollout);
}

/** Creates the next Rollout if targets, steps, members or leavers differ from those of the newest generated one. */
export async function createRolloutIfChanged(
  reconcile: SetReconcile,
  history: History,
  steps: NamedStep[],
): Promise<void> {
  const { context, set, state, generated } = reconcile;
  const { desired } = generated;
  const last = history.newestGenerated;
  const previous = last && (await planOf(reconcile, last));
  const draft = state.pipeline.draftPlan({ spec: set.spec, desired, previous, previousSteps: last?.spec.steps });
  if (!draft.change && !leaversHaveChanged(await refreshAssessments(reconcile, history))) return;
  if (state.pipeline.oversized?.draft === draft) throw state.pipeline.oversized.error;

  const { applicationNamed } = observationsOf(reconcile);
  const owned = new Map(context.ownedBy(set).map((name) => [name, applicationNamed(name) as Application]));
  const input = { history, previous, steps, desired, owned, applicationNamed, clusters: context.settings.clusters() };
  const plan = withDepartures(input, draft.plan);
  const leavers = mayDelete(set.spec) ? plan.leavers : undefined;
  const names = leavers?.filter(({ name }) => !owned.get(name)?.metadata.deletionTimestamp).map(({ name }) => name);
  const deletes = names?.length ? { count: names.length, applications: names.slice(0, MAX_LISTED_LEAVERS) } : undefined;

  const whole = await withNewcomers(reconcile, input, { ...plan, leavers });
  const fields = { steps, supersedes: draft.change === 'members' || undefined, deletes };
  await createRollout(reconcile, history.newest, whole, fields).catch((error: unknown) => {
    if (error instanceof WriteRefusedError && error.cause instanceof ChunkError)
      state.pipeline.oversized = { draft, error };
    throw error;
  });
}

/** Deletes the Rollouts that are no longer kept, and then the chunks that nothing refers to. */
export async function pruneRollouts({ context, set, state }: SetReconcile, history: History): Promise<void> {
  const old = expiredRollouts(history);
  if (old.length === 0) return;
  for (const rollout of old) await context.rollouts.delete(rollout);
  // What refers to a chunk may be newer than this reconcile: a Rollout whose reply was lost, or the status just written.
  await context.rollouts.verify();
  const held = context.sets.get(state.key)?.status?.heldDeletions?.list;
  const plans = context.rolloutsNamedFor(set).map(({ spec }) => spec.plan);
  await context.chunks.sweep(set, plans.concat(held ?? []));
}
