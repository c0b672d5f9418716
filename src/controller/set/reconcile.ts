import { ENGINE, REVERSE_DELETION, SET_REFRESH } from '../../api/annotations.js';
import { keyOf } from '../../api/object.js';
import type { Outcome } from '../../kube/queue.js';
import { clip } from '../../lib/json.js';
import { earliest } from '../../rollout/application/assessment.js';
import { BATCH } from '../../rollout/step/slots.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import { reconcileTakeover } from '../argocd/takeover.js';
import { WriteRefusedError } from '../require-write.js';
import { refreshAssessments, storedHistory, UnreadablePlan } from './assessments.js';
import { deleteUnwanted } from './deletions.js';
import { prepareHandOver, withFinalizer, withoutIdleHandOver } from './hand-over.js';
import { keepHeld } from './holds.js';
import { SetGone } from './owner.js';
import { adoptRollouts, noteCompletions } from './recovery.js';
import { createRolloutIfChanged, pruneRollouts } from './rollouts.js';
import type { SetContext, SetReconcile } from './state.js';
import { reportStall, reportStatus } from './status.js';
import { reconcileSteps, rollBackOnRequest } from './steps.js';
import { needsFinalizer, tearDown } from './teardown.js';
import { specProblems } from './validity.js';
import { writeApplications } from './writer.js';

/** The refresh annotation goes once status shows what its look found, unless someone has asked again meanwhile. */
async function acknowledgeRefresh({ context, set, generated }: SetReconcile): Promise<void> {
  const current = context.sets.get(keyOf(set));
  if (generated.refresh === undefined || current?.metadata.annotations?.[SET_REFRESH] !== generated.refresh) return;
  const { resourceVersion } = current.metadata;
  await context.sets.patch(current, { merge: { metadata: { resourceVersion, annotations: { [SET_REFRESH]: null } } } });
  generated.refresh = undefined;
}

/** Does a bounded share of what a set needs, so that a huge set never starves a small one. Returns when to come back. */
async function advance(reconcile: SetReconcile): Promise<number | undefined> {
  const { context, set, state } = reconcile;
  const steps = stepsOf(set.spec);
  if (steps) await adoptRollouts(reconcile);
  const warning = steps && (await rollBackOnRequest(reconcile, storedHistory(reconcile), steps));
  if (steps) await createRolloutIfChanged(reconcile, storedHistory(reconcile), steps);

  await refreshAssessments(reconcile, storedHistory(reconcile));
  await writeApplications(
    reconcile,
    state.apps.all('write', BATCH).flatMap(({ write }) => write ?? []),
  );
  const stepped = steps && (await reconcileSteps(reconcile, storedHistory(reconcile), steps));
  await noteCompletions(reconcile, storedHistory(reconcile));

  const pipeline = await refreshAssessments(reconcile, storedHistory(reconcile));
  await prepareHandOver(reconcile);
  const deletions = stepped?.clearance ?? (await deleteUnwanted(reconcile, pipeline));
  const probeAt = context.workloadProbe?.ask(reconcile);
  context.hookProbe?.ask(reconcile);
  const reportAt = await reportStatus(reconcile, pipeline, { waits: stepped?.waits ?? new Map(), deletions, warning });
  await acknowledgeRefresh(reconcile);
  await pruneRollouts(reconcile, pipeline.history);
  const unfinished = state.apps.total('write') > 0 ? context.clock.now() : undefined;
  return earliest(unfinished, reportAt, stepped?.wakeAt, deletions.wakeAt, probeAt, state.apps.wakeAt);
}

/** One pass over a set: it reads the present from the caches, and never asks what happened. */
export async function reconcileSet(context: SetContext, key: string): Promise<Outcome> {
  await keepHeld(context, key);
  const cached = context.sets.get(key);
  if (!cached) return { kind: 'done' };
  if (cached.metadata.deletionTimestamp) return tearDown(context, cached);
  const outcomeAt = (time: number | undefined): Outcome =>
    time === undefined ? { kind: 'done' } : { kind: 'again', after: time - context.clock.now() };
  const contested = reconcileTakeover(context, cached);
  if (contested) return contested;
  const engine = cached.metadata.annotations?.[ENGINE] ?? context.engine;
  if (engine !== context.engine) {
    const message = `its annotation ${ENGINE} asks for engine ${clip(engine, 40)}, and this controller runs with --engine ${context.engine}`;
    return outcomeAt(await reportStall(context, cached, { reason: 'WrongEngine', message }));
  }
  const invalid = specProblems(cached);
  if (invalid) return outcomeAt(await reportStall(context, cached, { reason: 'InvalidSpec', ...invalid }));

  const set = await withFinalizer(
    context,
    await withoutIdleHandOver(context, cached),
    REVERSE_DELETION,
    needsFinalizer(cached),
  );
  const state = context.stateOf(set);
  const { generated } = state;
  // Nothing is decided on a look at an older spec. The look that is under way will ask for a pass.
  if (!generated || generated.generation !== set.metadata.generation) return { kind: 'done' };
  try {
    return outcomeAt(await advance({ context, set, state, generated }));
  } catch (error) {
    if (error instanceof SetGone) return { kind: 'done' };
    if (!(error instanceof UnreadablePlan || error instanceof WriteRefusedError)) throw error;
    const reason = error instanceof WriteRefusedError ? 'WriteRefused' : 'PlanUnreadable';
    await reportStall(context, set, { reason, message: error.message });
    return { kind: 'retry', error };
  }
}
