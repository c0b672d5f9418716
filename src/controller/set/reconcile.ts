/** One reconcile of a set. It acts on the present state of the caches, and never on what has happened. */
import { ENGINE, REVERSE_DELETION, SET_REFRESH } from '../../api/annotations.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { expiryOf } from '../../api/hold.js';
import { keyOf } from '../../api/object.js';
import { pausesOn } from '../../api/pause.js';
import type { Outcome } from '../../kube/queue.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { clip } from '../../lib/json.js';
import { earliest } from '../../lib/time.js';
import { hasMoves } from '../../rollout/lanes/moves.js';
import type { Pipeline } from '../../rollout/pipeline.js';
import { BATCH } from '../../rollout/step/slots.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import { reconcileTakeover } from '../argocd/takeover.js';
import { WriteRefusedError } from '../require-write.js';
import { refreshAssessments } from './assessments.js';
import type { LaneReconcile, SetContext, SetReconcile, SetScope } from './context.js';
import { deleteUnwanted } from './deletions.js';
import { askForLooks } from './dependencies.js';
import { prepareHandOver, withFinalizer, withoutIdleHandOver } from './hand-over.js';
import { keepHeld } from './holds.js';
import { awaitsInputs } from './joining.js';
import { isGrouped, lanesFor } from './lanes.js';
import { SetGone } from './owner.js';
import { planLanes } from './planning.js';
import { storedHistory, storedRollouts, UnreadablePlan } from './plans.js';
import { keepRecord } from './record.js';
import { adoptRollouts, noteCompletions } from './recovery.js';
import { InputsPending } from './released-inputs.js';
import { pruneRollouts } from './rollouts.js';
import type { GenerationResult } from './state.js';
import { concludeLane, isRetired, reportStatus } from './status.js';
import { PARALLEL_LANES, reconcileSteps } from './steps.js';
import { standInFor } from './stored-plan.js';
import { needsFinalizer, tearDown } from './teardown.js';
import { invalidityOf } from './validity.js';
import { reportSilence, reportStall, type Stall } from './write-status.js';
import { writeApplications } from './writer.js';

/** Most generate runs end within this time, which spares the set a reconcile from its stored plans. */
const GENERATION_WAIT = 1000;

/** The refresh annotation goes once status shows what was generated for it, unless someone has asked again meanwhile. */
async function acknowledgeRefresh({ context, set, generated }: SetReconcile): Promise<void> {
  const current = context.sets.get(keyOf(set));
  if (generated.refresh === undefined || current?.metadata.annotations?.[SET_REFRESH] !== generated.refresh) return;
  const { resourceVersion } = current.metadata;
  await context.sets.patch(current, { merge: { metadata: { resourceVersion, annotations: { [SET_REFRESH]: null } } } });
  generated.refresh = undefined;
}

/** Why nothing may be done for a set, if anything says so. */
function stallOf(context: SetContext, set: ApplicationSet): Stall | undefined {
  const { engine } = context;
  const asked = set.metadata.annotations?.[ENGINE] ?? engine;
  if (asked !== engine) {
    const message = `its annotation ${ENGINE} asks for engine ${clip(asked, 40)}, and this controller runs with --engine ${engine}`;
    return { reason: 'WrongEngine', message };
  }
  const invalid = invalidityOf(context, set);
  return invalid && { reason: 'InvalidSpec', ...invalid };
}

/** The writes that need no slot, such as outcomes and repairs. Each lane gets a share of a batch. */
async function writeUnslotted(reconcile: SetReconcile, lanes: LaneReconcile[]): Promise<void> {
  const pipelines = await refreshAll(lanes);
  const writes = pipelines.flatMap(({ apps }) => apps.all('write', BATCH).flatMap(({ write }) => write ?? []));
  await writeApplications(reconcile, writes.slice(0, 4 * BATCH));
}

/** Each write goes into the cache, so every step of a reconcile sees those before it. */
const refreshAll = (lanes: LaneReconcile[]): Promise<Pipeline[]> =>
  mapLimit(lanes, 1, (one) => refreshAssessments(one, storedHistory(one, one.lane.name)));

/** Does a bounded share of what a set needs, so that a huge set never starves a small one. Returns when to come back. */
async function reconcileLanes(reconcile: SetReconcile): Promise<number | undefined> {
  const { context, set, state } = reconcile;
  const rolling = stepsOf(set.spec) !== undefined;

  // 1. Find the lanes in which something has happened, and make a Rollout of what is new in them.
  if (rolling) await adoptRollouts(reconcile);
  const found = await lanesFor(reconcile);
  if (rolling) await planLanes(reconcile, found.due);
  const { all, due } = isGrouped(state) ? found : await lanesFor(reconcile);
  if (due.some(({ share }) => hasMoves(share)))
    return reconcile.generated.desired.unread ? reportSilence(reconcile) : context.clock.now();

  // 2. Assess the applications that have changed, and make the writes that need no slot.
  await writeUnslotted(reconcile, due);

  // 3. Move the steps on, and start or delete the applications whose turn has come.
  const stepped = rolling ? await reconcileSteps(reconcile, due) : undefined;
  await mapLimit(due, PARALLEL_LANES, (one) => noteCompletions(one, storedHistory(one, one.lane.name)));
  const pipelines = await refreshAll(due);
  await prepareHandOver(reconcile);
  const deletions = stepped?.clearance ?? (await deleteUnwanted(reconcile, pipelines));
  const probeAt = context.driver.probe(reconcile);
  const askAt = await askForLooks(reconcile);

  // 4. Report, and clean up.
  for (const [index, one] of due.entries())
    concludeLane(one, pipelines[index] as Pipeline, stepped?.lanes[index], deletions);
  const reportAt = await reportStatus(reconcile, all, deletions);
  await acknowledgeRefresh(reconcile);
  const empty = all.filter(isRetired).map(({ lane }) => lane.name);
  await pruneRollouts(
    reconcile,
    pipelines.map(({ history }) => history),
    empty,
  );
  const pausedUntil = pausesOn(set, context.clock.now()).map(expiryOf);
  const regroupAt = isGrouped(state) ? undefined : context.clock.now();
  return earliest(
    reportAt,
    deletions.wakeAt,
    probeAt,
    askAt,
    regroupAt,
    ...pausedUntil,
    ...all.map(({ lane }) => lane.wakeAt),
  );
}

const isCurrent = ({ generation, rolling }: GenerationResult, set: ApplicationSet): boolean =>
  generation === set.metadata.generation && rolling === (stepsOf(set.spec) !== undefined);

/** Nothing is decided on what an older spec generated. Whatever the set waits for enqueues it when it ends. */
async function reconcileGenerated(scope: SetScope): Promise<number | undefined> {
  const { context, set, state } = scope;
  const { generated } = state;
  try {
    if (generated && isCurrent(generated, set) && !awaitsInputs({ state, generated })) {
      const wakeAt = await reconcileLanes({ ...scope, generated });
      state.awaitedSince = state.standIn = undefined;
      return wakeAt;
    }
  } catch (error) {
    if (!(error instanceof InputsPending)) throw error;
  }
  const dueAt = (state.awaitedSince ??= context.clock.now()) + GENERATION_WAIT;
  if (context.clock.now() < dueAt) return dueAt;
  if (storedRollouts(scope).length === 0) return reportSilence(scope);
  return reconcileLanes({ ...scope, generated: await standInFor(scope) });
}

/** Puts an error in status, if it is one that a person has to mend. */
async function reportFailure(context: SetContext, set: ApplicationSet, error: unknown): Promise<Outcome> {
  if (error instanceof SetGone) return { kind: 'done' };
  if (!(error instanceof UnreadablePlan || error instanceof WriteRefusedError)) throw error;
  const reason = error instanceof WriteRefusedError ? 'WriteRefused' : 'PlanUnreadable';
  await reportStall(context, set, { reason, message: error.message });
  return { kind: 'retry', error };
}

export async function reconcileSet(context: SetContext, key: string): Promise<Outcome> {
  const requeueAt = (time: number | undefined): Outcome =>
    time === undefined ? { kind: 'done' } : { kind: 'again', after: time - context.clock.now() };

  await keepHeld(context, key);
  const seen = context.sets.get(key);
  if (!seen) return { kind: 'done' };
  if (seen.metadata.deletionTimestamp) return tearDown(context, seen);
  const contested = reconcileTakeover(context, seen);
  if (contested) return contested;
  const stall = stallOf(context, seen);
  const cached = stall?.reason === 'WrongEngine' ? seen : await keepRecord(context, seen);
  if (stall) {
    // It is not generated while it is invalid, and mending a RolloutStrategy raises no generation.
    if (stall.reason === 'InvalidSpec') context.stateOf(cached).outdate();
    return requeueAt(await reportStall(context, cached, stall));
  }

  const tidied = await withoutIdleHandOver(context, cached);
  const state = context.stateOf(tidied);
  const ordered = needsFinalizer({ context, set: context.resolve(tidied).set, state });
  const { set, problem } = context.resolve(await withFinalizer(context, tidied, REVERSE_DELETION, ordered));
  // It has been edited meanwhile, which enqueues it again.
  if (problem !== undefined) return { kind: 'done' };
  try {
    return requeueAt(await reconcileGenerated({ context, set, state }));
  } catch (error) {
    return reportFailure(context, set, error);
  }
}
