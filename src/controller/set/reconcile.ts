import { ENGINE, REVERSE_DELETION, SET_REFRESH } from '../../api/annotations.js';
import { keyOf } from '../../api/object.js';
import type { Outcome } from '../../kube/queue.js';
import { clip } from '../../lib/json.js';
import { earliest } from '../../rollout/application/assessment.js';
import { BATCH } from '../../rollout/step/slots.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import { settleRivalry } from '../argocd/takeover.js';
import { NotStored } from '../require-write.js';
import { storedHistory, survey, UnreadablePlan } from './assessments.js';
import { deleteUnwanted } from './deletions.js';
import { secureSuccession, withFinalizer, withoutIdleHandOver } from './hand-over.js';
import { keepHeld } from './holds.js';
import { SetGone } from './owner.js';
import { adoptRollouts, noteCompletions } from './recovery.js';
import { forgetOldRollouts, releaseChanges } from './rollouts.js';
import type { Pass, SetContext } from './state.js';
import { report, reportStall } from './status.js';
import { rollBackOnRequest, steer } from './steps.js';
import { needsFinalizer, tearDown } from './teardown.js';
import { specProblems } from './validity.js';
import { writeApplications } from './writer.js';

/** The refresh annotation goes once status shows what its look found, unless someone has asked again meanwhile. */
async function acknowledgeRefresh({ context, set, look }: Pass): Promise<void> {
  const current = context.sets.get(keyOf(set));
  if (look.refresh === undefined || current?.metadata.annotations?.[SET_REFRESH] !== look.refresh) return;
  const { resourceVersion } = current.metadata;
  await context.sets.patch(current, { merge: { metadata: { resourceVersion, annotations: { [SET_REFRESH]: null } } } });
  look.refresh = undefined;
}

/** Does a bounded share of what a set needs, so that a huge set never starves a small one. Returns when to come back. */
async function advance(pass: Pass): Promise<number | undefined> {
  const { context, set, fleet } = pass;
  const steps = stepsOf(set.spec);
  if (steps) await adoptRollouts(pass);
  const warning = steps && (await rollBackOnRequest(pass, storedHistory(pass), steps));
  if (steps) await releaseChanges(pass, storedHistory(pass), steps);

  await survey(pass, storedHistory(pass));
  await writeApplications(
    pass,
    fleet.board.all('write', BATCH).flatMap(({ write }) => write ?? []),
  );
  const steered = steps && (await steer(pass, storedHistory(pass), steps));
  await noteCompletions(pass, storedHistory(pass));

  const situation = await survey(pass, storedHistory(pass));
  await secureSuccession(pass);
  const deletions = steered?.clearance ?? (await deleteUnwanted(pass, situation));
  const probeAt = context.workloadProbe?.ask(pass);
  context.hookProbe?.ask(pass);
  const reportAt = await report(pass, situation, { waits: steered?.waits ?? new Map(), deletions, warning });
  await acknowledgeRefresh(pass);
  await forgetOldRollouts(pass, situation.history);
  const unfinished = fleet.board.total('write') > 0 ? context.clock.now() : undefined;
  return earliest(unfinished, reportAt, steered?.wakeAt, deletions.wakeAt, probeAt, fleet.board.wakeAt);
}

/** One pass over a set: it reads the present from the caches, and never asks what happened. */
export async function reconcileSet(context: SetContext, key: string): Promise<Outcome> {
  await keepHeld(context, key);
  const cached = context.sets.get(key);
  if (!cached) return { kind: 'done' };
  if (cached.metadata.deletionTimestamp) return tearDown(context, cached);
  const outcomeAt = (time: number | undefined): Outcome =>
    time === undefined ? { kind: 'done' } : { kind: 'again', after: time - context.clock.now() };
  const contested = settleRivalry(context, cached);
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
  const fleet = context.fleetOf(set);
  const { look } = fleet;
  // Nothing is decided on a look at an older spec. The look that is under way will ask for a pass.
  if (!look || look.generation !== set.metadata.generation) return { kind: 'done' };
  try {
    return outcomeAt(await advance({ context, set, fleet, look }));
  } catch (error) {
    if (error instanceof SetGone) return { kind: 'done' };
    if (!(error instanceof UnreadablePlan || error instanceof NotStored)) throw error;
    const reason = error instanceof NotStored ? 'WriteRefused' : 'PlanUnreadable';
    await reportStall(context, set, { reason, message: error.message });
    return { kind: 'retry', error };
  }
}
