import { DELETIONS_CONFIRMED } from '../../../api/annotations.js';
import type { DeleteOptions } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { someOf } from '../../../lib/lists.js';
import { nameOf } from '../../../sync/identity.js';
import { revised } from '../../../sync/inventory.js';
import { deletionApproved, HOW_TO_APPROVE, option } from '../../../sync/options.js';
import { highestWave, keptFor, pruneOf, type Removal } from '../../../sync/removal.js';
import { DONE, PENDING, type ActionResult } from '../../../sync/sequence.js';
import { selectionOf } from '../../../sync/waves.js';
import { BackgroundTask } from '../background-task.js';
import { PARALLEL } from '../cluster/live-objects.js';
import { forbiddenReason } from '../cluster/permissions.js';
import { PER_RECONCILE } from '../operation/attempt.js';
import type { SyncContext } from '../operation/context.js';
import { findPruneCandidates, type LiveLeftover, type PruneCandidates } from './candidates.js';
import { hasContents, objectionTo } from './contents.js';
import { movesAmong } from './moves.js';

const ABSENCE_CHECK = 10_000;
const PROPAGATION = { foreground: 'Foreground', background: 'Background', orphan: 'Orphan' } as const;

export interface RemovalOptions {
  removalOf(found: LiveLeftover): Removal;
  propagation: DeleteOptions['propagation'];
  /** Whether the last wave must be gone before the step is done. */
  awaitLast: boolean;
}

/** Why what is left over cannot be told yet, if it cannot. Nothing is deleted on a partial answer. */
export function waitIfUnknown(
  sync: SyncContext,
  { pending, unknown: [unknown] }: PruneCandidates,
): ActionResult | undefined {
  if (pending) return PENDING;
  if (!unknown) return undefined;
  sync.requeueAfter(2000);
  return { kind: 'wait', message: `Waiting: ${unknown.cause}` };
}

/** Whether a person has confirmed the attempt's deletions, with the operation or since it began. */
function isConfirmed({ attempt, store: { application } }: SyncContext): boolean {
  const withOperation = attempt.operation.info?.some(({ name }) => name === DELETIONS_CONFIRMED);
  return withOperation || deletionApproved(application, attempt.startedAt);
}

/** A watch can lose a delete event, so a wait that lasts asks the server. What has gone wakes the application. */
async function confirmAbsence(sync: SyncContext, awaited: LiveLeftover[]): Promise<void> {
  const { attempt, liveObjects, clock } = sync;
  if (clock.now() >= (attempt.waveState.absenceCheckAt ??= clock.now() + ABSENCE_CHECK)) {
    attempt.waveState.absenceCheckAt = clock.now() + ABSENCE_CHECK;
    await Promise.all(awaited.slice(0, PARALLEL).map((found) => liveObjects.read(found)));
  }
  sync.requeueAfter(attempt.waveState.absenceCheckAt - clock.now());
}

/** A leftover, and what is to become of it. */
type DecidedLeftover = LiveLeftover & { removal: Removal };

const isUndeleted = ({ live }: LiveLeftover): boolean => !live.metadata.deletionTimestamp;

/** Keeps what another application is going to declare, and notes that in the inventory. */
async function withMoves(sync: SyncContext, judged: DecidedLeftover[]): Promise<DecidedLeftover[] | ActionResult> {
  const { attempt } = sync;
  const doubtful = judged.filter((one) => one.removal.kind !== 'keep' && isUndeleted(one));
  if (doubtful.length === 0) return judged;
  if (!attempt.moves || doubtful.some(({ id }) => !attempt.moves?.asked.has(id))) {
    const asked = new Map([...(attempt.moves?.asked ?? []), ...doubtful.map(({ id, ref }) => [id, ref] as const)]);
    attempt.moves = { asked, task: new BackgroundTask('moves') };
  }
  const { asked, task } = attempt.moves;
  const result = task.poll(sync, () => movesAmong(sync, asked));
  if (result.kind === 'failed') {
    const message = `cannot tell whether another application takes its objects over: ${result.message}`;
    return result.transient ? { kind: 'wait', message: `Waiting: ${message}` } : { kind: 'fail', message };
  }
  if (result.kind !== 'ready') return PENDING;
  const changed = doubtful.filter(({ id, entry }) => entry.movingTo !== result.value.get(id));
  sync.store.inventory = revised(
    sync.store.inventory,
    changed.map(({ id, entry }) => [id, { ...entry, movingTo: result.value.get(id) }]),
  );
  // The attempt does not come back to this wave, and an unsaved inventory ends with the reconcile.
  if (changed.length > 0) await sync.checkpoint();
  return judged.map((one) => ({ ...one, removal: keptFor(result.value.get(one.id)) ?? one.removal }));
}

/** Why a leftover stays, if it does. */
function whyKept(sync: SyncContext, found: DecidedLeftover): string | undefined {
  const { id, removal } = found;
  if (removal.kind === 'keep') return removal.why;
  const unconfirmed = removal.kind === 'confirm' && !removal.waits && isUndeleted(found) && !isConfirmed(sync);
  const command = `fleetstep sync ${sync.store.application.metadata.name} --prune --confirm`;
  return unconfirmed ? `deleting it needs a confirmation: ${command}` : sync.attempt.objections.get(id);
}

/** Why the deletions cannot begin, if they cannot. */
function removalBlocker(sync: SyncContext, toDelete: DecidedLeftover[]): ActionResult | undefined {
  if (!sync.clusterCache.ownership.completeAt(sync.attempt.beganAt)) {
    sync.requeueAfter(200);
    return PENDING;
  }
  const unconfirmed = toDelete.filter((found) => found.removal.kind === 'confirm' && isUndeleted(found));
  if (unconfirmed.length === 0 || isConfirmed(sync)) return undefined;
  const names = someOf(unconfirmed.map(({ ref }) => nameOf(ref)));
  const message = `Waiting for a person to confirm the deletion of ${names}: ${HOW_TO_APPROVE}`;
  return { kind: 'wait', message, open: true };
}

/** Looks into the Namespaces and CRDs that are due. Undefined if they may all go. */
async function inspectContents(
  sync: SyncContext,
  due: DecidedLeftover[],
  staying: ReadonlySet<string>,
): Promise<ActionResult | undefined> {
  for (const found of due.filter(({ ref }) => hasContents(ref))) {
    const withClaims = found.removal.kind !== 'keep' && found.removal.withClaims;
    const objection = await objectionTo(sync, found, { staying, withClaims });
    if (!objection) continue;
    if (objection.transient) {
      sync.requeueAfter(2000);
      return {
        kind: 'wait',
        message: `Waiting: ${nameOf(found.ref)} holds objects that another application is deleting`,
      };
    }
    sync.appState.objections = sync.attempt.objections.set(found.id, objection.why);
    return { kind: 'more', message: 'Deleting objects' };
  }
  return undefined;
}

/** Deletes leftovers from the highest wave down. It keeps no position: each reconcile looks at what is left. */
export async function removeAll(
  sync: SyncContext,
  leftovers: LiveLeftover[],
  how: RemovalOptions,
): Promise<ActionResult> {
  const { attempt, liveObjects, clock } = sync;
  const judged = await withMoves(
    sync,
    leftovers.map((found) => ({ ...found, removal: how.removalOf(found) })),
  );
  if (!Array.isArray(judged)) return judged;
  const staying = new Set<string>();
  for (const found of judged) {
    const why = whyKept(sync, found);
    if (why === undefined) continue;
    staying.add(found.id);
    attempt.record(found.ref, 'Sync', { status: 'PruneSkipped', message: `Kept: ${why}` });
  }
  const toDelete = judged.filter(({ id }) => !staying.has(id));
  if (toDelete.length === 0) return DONE;
  const wave = highestWave(toDelete);
  const due = wave.filter(isUndeleted);
  const blocker = removalBlocker(sync, toDelete) ?? (await inspectContents(sync, due.slice(0, PER_RECONCILE), staying));
  if (blocker) return blocker;

  await mapLimit(due.slice(0, PER_RECONCILE), PARALLEL, async (found) => {
    await liveObjects.remove(sync.writer, found, found.live, { propagation: how.propagation });
    attempt.record(found.ref, 'Sync', { status: 'Pruned' });
    attempt.movedAt = clock.now();
    sync.metrics.objects.inc({ action: 'removed' });
  });
  if (due.length > PER_RECONCILE)
    return { kind: 'more', message: `Deleting objects: ${toDelete.length - PER_RECONCILE} are left` };
  if (wave.length === toDelete.length && !how.awaitLast) return DONE;
  if (due.length > 0) return { kind: 'more', message: 'Deleting objects' };
  await confirmAbsence(sync, wave);
  return { kind: 'wait', message: `Waiting for ${someOf(wave.map(({ ref }) => nameOf(ref)))} to be deleted` };
}

/** What this operation does with a leftover. */
export function pruneUnder(sync: SyncContext, found: LiveLeftover): Removal {
  const { attempt, syncObjects } = sync;
  if (!attempt.operation.sync?.prune || !syncObjects) return { kind: 'keep', why: 'the operation does not prune' };
  const why = forbiddenReason(sync, found.ref);
  return why === undefined ? pruneOf(found, attempt.options, syncObjects) : { kind: 'keep', why };
}

/** Whether the operation is going to delete a leftover, as far as can be told without a request. */
export function willBeDeleted(sync: SyncContext, found: LiveLeftover): boolean {
  return whyKept(sync, { ...found, removal: pruneUnder(sync, found) }) === undefined;
}

/** The leftovers that the operation covers. */
export async function prunable(sync: SyncContext): Promise<PruneCandidates> {
  const candidates = await findPruneCandidates(sync, sync.syncObjects);
  const selected = selectionOf(sync.attempt.operation);
  return {
    ...candidates,
    leftovers: candidates.leftovers.filter(({ ref }) => selected(ref)),
    unknown: sync.attempt.operation.sync?.prune ? candidates.unknown.filter(({ entry }) => selected(entry.ref)) : [],
  };
}

export function prune(sync: SyncContext, leftovers: LiveLeftover[], awaitLast: boolean): Promise<ActionResult> {
  const policy = (option('PrunePropagationPolicy', sync.attempt.options) ?? 'foreground') as keyof typeof PROPAGATION;
  const removalOf = (found: LiveLeftover): Removal => pruneUnder(sync, found);
  return removeAll(sync, leftovers, { removalOf, propagation: PROPAGATION[policy], awaitLast });
}

/** Leftovers go after the last wave, unless they or the application say `PruneLast=false`. */
export async function pruneStage(
  sync: SyncContext,
  stage: 'PruneFirst' | 'Prune',
  awaitLast: boolean,
): Promise<ActionResult> {
  const candidates = await prunable(sync);
  const due = ({ live }: LiveLeftover): boolean =>
    stage === 'Prune' || option('PruneLast', sync.attempt.options, live) === 'false';
  return waitIfUnknown(sync, candidates) ?? prune(sync, candidates.leftovers.filter(due), awaitLast);
}
