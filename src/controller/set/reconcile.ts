/** One reconcile of a set. It acts on the present state of the caches, and never on what has happened. */
import { ENGINE, REVERSE_DELETION, SET_REFRESH } from '../../api/annotations.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { keyOf } from '../../api/object.js';
import type { Outcome } from '../../kube/queue.js';
import { clip } from '../../lib/json.js';
import { earliest } from '../../lib/time.js';
import type { History } from '../../rollout/history/history.js';
import { BATCH } from '../../rollout/step/slots.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import { reconcileTakeover } from '../argocd/takeover.js';
import { WriteRefusedError } from '../require-write.js';
import { refreshAssessments } from './assessments.js';
import type { SetContext, SetReconcile } from './context.js';
import { deleteUnwanted } from './deletions.js';
import { prepareHandOver, withFinalizer, withoutIdleHandOver } from './hand-over.js';
import { keepHeld } from './holds.js';
import { SetGone } from './owner.js';
import { storedHistory, UnreadablePlan } from './plans.js';
import { adoptRollouts, noteCompletions } from './recovery.js';
import { rollBackOnRequest } from './rollbacks.js';
import { createRolloutIfChanged, pruneRollouts } from './rollouts.js';
import { reportStall, reportStatus, type Stall } from './status.js';
import { reconcileSteps } from './steps.js';
import { needsFinalizer, tearDown } from './teardown.js';
import { specProblems } from './validity.js';
import { writeApplications } from './writer.js';

/** The refresh annotation goes once status shows what was generated for it, unless someone has asked again meanwhile. */
async function acknowledgeRefresh({ context, set, generated }: SetReconcile): Promise<void> {
  const current = context.sets.get(keyOf(set));
  if (generated.refresh === undefined || current?.metadata.annotations?.[SET_REFRESH] !== generated.refresh) return;
  const { resourceVersion } = current.metadata;
  await context.sets.patch(current, { merge: { metadata: { resourceVersion, annotations: { [SET_REFRESH]: null } } } });
  generated.refresh = undefined;
}

/** Why nothing may be done for a set, if anything says so. */
function stallOf({ engine }: SetContext, set: ApplicationSet): Stall | undefined {
  const asked = set.metadata.annotations?.[ENGINE] ?? engine;
  if (asked !== engine) {
    const message = `its annotation ${ENGINE} asks for engine ${clip(asked, 40)}, and this controller runs with --engine ${engine}`;
    return { reason: 'WrongEngine', message };
  }
  const invalid = specProblems(set);
  return invalid && { reason: 'InvalidSpec', ...invalid };
}

/** Does a bounded share of what a set needs, so that a huge set never starves a small one. Returns when to come back. */
async function reconcilePipeline(reconcile: SetReconcile): Promise<number | undefined> {
  const { context, set } = reconcile;
  const steps = stepsOf(set.spec);
  // Each write goes into the cache, so every step below sees those before it.
  const history = (): History => storedHistory(reconcile);

  // 1. Make a Rollout of what is new: a rollback that a person has asked for, or a change in what was generated.
  if (steps) await adoptRollouts(reconcile);
  const warning = steps && (await rollBackOnRequest(reconcile, history(), steps));
  if (steps) await createRolloutIfChanged(reconcile, history(), steps);

  // 2. Assess the applications that have changed, and make the writes that need no slot, such as outcomes and repairs.
  const { apps } = await refreshAssessments(reconcile, history());
  const writes = apps.all('write', BATCH).flatMap(({ write }) => write ?? []);
  await writeApplications(reconcile, writes);

  // 3. Move the steps on, and start or delete the applications whose turn has come.
  const stepped = steps && (await reconcileSteps(reconcile, history(), steps));
  await noteCompletions(reconcile, history());
  const pipeline = await refreshAssessments(reconcile, history());
  await prepareHandOver(reconcile);
  const deletions = stepped?.clearance ?? (await deleteUnwanted(reconcile, pipeline));
  const probeAt = context.driver.probe(reconcile);

  // 4. Report, and clean up.
  const reportAt = await reportStatus(reconcile, pipeline, { waits: stepped?.waits ?? new Map(), deletions, warning });
  await acknowledgeRefresh(reconcile);
  await pruneRollouts(reconcile, pipeline.history);

  const unfinished = apps.total('write') > 0 ? context.clock.now() : undefined;
  return earliest(unfinished, reportAt, stepped?.wakeAt, deletions.wakeAt, probeAt, apps.wakeAt);
}

export async function reconcileSet(context: SetContext, key: string): Promise<Outcome> {
  const requeueAt = (time: number | undefined): Outcome =>
    time === undefined ? { kind: 'done' } : { kind: 'again', after: time - context.clock.now() };

  await keepHeld(context, key);
  const cached = context.sets.get(key);
  if (!cached) return { kind: 'done' };
  if (cached.metadata.deletionTimestamp) return tearDown(context, cached);
  const contested = reconcileTakeover(context, cached);
  if (contested) return contested;
  const stall = stallOf(context, cached);
  if (stall) return requeueAt(await reportStall(context, cached, stall));

  const tidied = await withoutIdleHandOver(context, cached);
  const set = await withFinalizer(context, tidied, REVERSE_DELETION, needsFinalizer(cached));
  const state = context.stateOf(set);
  const { generated } = state;
  // Nothing is decided on what an older spec generated. The run for this spec enqueues the set when it ends.
  if (!generated || generated.generation !== set.metadata.generation) return { kind: 'done' };

  try {
    return requeueAt(await reconcilePipeline({ context, set, state, generated }));
  } catch (error) {
    if (error instanceof SetGone) return { kind: 'done' };
    if (!(error instanceof UnreadablePlan || error instanceof WriteRefusedError)) throw error;
    const reason = error instanceof WriteRefusedError ? 'WriteRefused' : 'PlanUnreadable';
    await reportStall(context, set, { reason, message: error.message });
    return { kind: 'retry', error };
  }
}
