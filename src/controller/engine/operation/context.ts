import { kindKey, type KindAnswers, type SyncObject, type SyncObjects } from '../../../sync/objects.js';
import type { DiffOptions } from '../compare/drift.js';
import type { ClusterReconcile } from '../context.js';
import { PENDING, type StepResult, type SyncAttempt } from './attempt.js';

/** A pass that carries a run forward. */
export interface SyncContext extends ClusterReconcile {
  attempt: SyncAttempt;
  diffOptions: DiffOptions;
  /** Absent for a deletion that has no hooks to render. */
  syncObjects?: SyncObjects;
  answers: KindAnswers;
  /** Stores the run's progress and the inventory. Nothing that must not be repeated or forgotten precedes it. */
  checkpoint(): Promise<void>;
}

/** Why an object cannot be read or written yet, if it cannot. */
export function blockerOf(sync: SyncContext, object: SyncObject): StepResult | undefined {
  const { attempt, clock, timings, liveObjects: objects } = sync;
  const name = kindKey(object.ref);
  const answer = sync.answers.get(name);
  if (answer?.kind === 'served') {
    const readiness = objects.readiness({ ...object, resource: answer.resource });
    if (readiness.kind === 'unknown') return { kind: 'wait', message: `Waiting: ${readiness.cause}` };
    return readiness.kind === 'pending' ? PENDING : undefined;
  }
  const since = attempt.waveState.unserved.get(name) ?? clock.now();
  if (answer?.kind === 'absent') attempt.waveState.unserved.set(name, since);
  const waited = clock.now() - since;
  sync.requeueAfter(answer?.kind === 'absent' && waited < 5000 ? 250 : 2000);
  if (answer?.kind === 'unknown') return { kind: 'wait', message: `Waiting: kind ${name} is unknown: ${answer.cause}` };
  // A kind that the application has used before is more likely missing from discovery than from the cluster.
  const used = [...sync.inventory.values()].some(({ ref, uid }) => uid !== undefined && kindKey(ref) === name);
  const message = `kind ${name} is unknown: the cluster does not serve it`;
  if (used || waited < timings.degradedAfter) return { kind: 'wait', message: `Waiting: ${message}` };
  return { kind: 'fail', message: `${object.ref.kind} ${object.ref.name} cannot be applied: ${message}` };
}

/** Starts every watch that the objects need, and gives the gravest obstacle. */
export function blockerAmong(sync: SyncContext, syncObjects: readonly SyncObject[]): StepResult | undefined {
  const samples = new Map(syncObjects.map((object) => [`${kindKey(object.ref)} ${object.ref.namespace}`, object]));
  const blockers = [...samples.values()].flatMap((object) => blockerOf(sync, object) ?? []);
  return blockers.find(({ kind }) => kind === 'fail') ?? blockers.find(({ kind }) => kind === 'wait') ?? blockers[0];
}
