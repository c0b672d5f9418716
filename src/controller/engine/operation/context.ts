import type { ResourceResult } from '../../../api/application-status.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { kindKey, type KindAnswers, type MappedObject, type SyncObject } from '../../../sync/objects.js';
import { PENDING, type ActionResult } from '../../../sync/sequence.js';
import { PARALLEL } from '../cluster/live-objects.js';
import type { DiffContext } from '../context.js';
import type { SyncAttempt } from './attempt.js';

/** What the actions of a sync or of a deletion are given. */
export interface SyncContext extends DiffContext {
  attempt: SyncAttempt;
  answers: KindAnswers;
  /** Stores the attempt's progress and the inventory. Call it before any write that a restart must know about. */
  checkpoint(): Promise<void>;
}

/** Why an object cannot be read or written yet, if it cannot. */
function blockerOf(sync: SyncContext, object: SyncObject): ActionResult | undefined {
  const { attempt, clock, timings, liveObjects } = sync;
  const name = kindKey(object.ref);
  const answer = sync.answers.get(name);
  if (answer?.kind === 'served') {
    const readiness = liveObjects.readiness({ ...object, resource: answer.resource });
    if (readiness.kind === 'unknown') return { kind: 'wait', message: `Waiting: ${readiness.cause}` };
    return readiness.kind === 'pending' ? PENDING : undefined;
  }
  const since = attempt.waveState.unserved.get(name) ?? clock.now();
  if (answer?.kind === 'absent') attempt.waveState.unserved.set(name, since);
  const waited = clock.now() - since;
  sync.requeueAfter(answer?.kind === 'absent' && waited < 5000 ? 250 : 2000);
  if (answer?.kind === 'unknown') return { kind: 'wait', message: `Waiting: kind ${name} is unknown: ${answer.cause}` };
  // A kind that the application has used before is more likely missing from discovery than from the cluster.
  const used = [...sync.store.inventory.values()].some(({ ref, uid }) => uid !== undefined && kindKey(ref) === name);
  const message = `kind ${name} is unknown: the cluster does not serve it`;
  if (used || waited < timings.degradedAfter) return { kind: 'wait', message: `Waiting: ${message}` };
  return { kind: 'fail', message: `${object.ref.kind} ${object.ref.name} cannot be applied: ${message}` };
}

/** Starts every watch that the objects need, and gives the gravest blocker. */
export function blockerAmong(sync: SyncContext, objects: readonly SyncObject[]): ActionResult | undefined {
  const samples = new Map(objects.map((object) => [`${kindKey(object.ref)} ${object.ref.namespace}`, object]));
  const blockers = [...samples.values()].flatMap((object) => blockerOf(sync, object) ?? []);
  return blockers.find(({ kind }) => kind === 'fail') ?? blockers.find(({ kind }) => kind === 'wait') ?? blockers[0];
}

/** What became of one object. `entry` is for the operation's list of results. */
export type ObjectResult = ActionResult & { entry?: ResourceResult & { syncPhase: string } };

/** Does something to objects in parallel, and notes each result in the attempt as soon as it is in. */
export function forEachObject(
  { attempt }: SyncContext,
  objects: MappedObject[],
  act: (object: MappedObject) => Promise<ObjectResult>,
): Promise<ActionResult[]> {
  return mapLimit(objects, PARALLEL, async (object) => {
    const result = await act(object);
    if (result.entry) attempt.record(object.ref, result.entry.syncPhase, result.entry);
    if (result.kind === 'done') attempt.waveState.handled.add(object.id);
    return result;
  });
}

/** The result that keeps a batch from being done, if any does. It counts towards the attempt's back-off. */
export function worstOf({ attempt }: SyncContext, results: ActionResult[]): ActionResult | undefined {
  const worst = results.find(({ kind }) => kind === 'fail') ?? results.find(({ kind }) => kind !== 'done');
  attempt.faults = worst ? attempt.faults + 1 : 0;
  return worst;
}

/** A result that is not `done`, with an entry if the object has failed. */
export function withFailureEntry(
  result: ActionResult,
  entry: ObjectResult['entry'] = { syncPhase: 'Sync' },
): ObjectResult {
  return result.kind === 'fail'
    ? { ...result, entry: { ...entry, status: 'SyncFailed', message: result.message } }
    : result;
}
