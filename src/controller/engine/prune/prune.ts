import { DELETIONS_CONFIRMED } from '../../../api/annotations.js';
import type { DeleteOptions } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { someOf } from '../../../lib/lists.js';
import { nameOf } from '../../../sync/identity.js';
import { revised } from '../../../sync/inventory.js';
import { deletionApproved, HOW_TO_APPROVE, option } from '../../../sync/options.js';
import { highestWave, keptFor, pruneOf, type Removal } from '../../../sync/removal.js';
import { selectionOf } from '../../../sync/waves.js';
import { Job } from '../background-task.js';
import { PARALLEL } from '../cluster/live-objects.js';
import { prohibition } from '../cluster/permissions.js';
import { DONE, PENDING, PER_PASS, type Advance } from '../operation/attempt.js';
import type { Work } from '../operation/context.js';
import { findRemains, type Found, type Remains } from './candidates.js';
import { hasContents, objectionTo } from './contents.js';
import { movesAmong } from './moves.js';

const ABSENCE_CHECK = 10_000;
const PROPAGATION = { foreground: 'Foreground', background: 'Background', orphan: 'Orphan' } as const;

export interface Removing {
  removalOf(found: Found): Removal;
  propagation: DeleteOptions['propagation'];
  /** Whether the last wave must be gone before the step is done. */
  awaitLast: boolean;
}

/** Why what is left over cannot be told yet, if it cannot. Nothing is deleted on a partial answer. */
export function doubtAbout(work: Work, { pending, unknown: [unknown] }: Remains): Advance | undefined {
  if (pending) return PENDING;
  if (!unknown) return undefined;
  work.later(2000);
  return { kind: 'wait', message: `Waiting: ${unknown.cause}` };
}

/** Whether a person has confirmed the run's deletions, with the operation or since it began. */
function isConfirmed({ application, run }: Work): boolean {
  return (
    run.operation.info?.some(({ name }) => name === DELETIONS_CONFIRMED) || deletionApproved(application, run.startedAt)
  );
}

/** A watch can lose a delete event, so a wait that lasts asks the server. What has gone wakes the application. */
async function confirmAbsence(work: Work, awaited: Found[]): Promise<void> {
  const { run, objects, clock } = work;
  if (clock.now() >= (run.work.absenceCheckAt ??= clock.now() + ABSENCE_CHECK)) {
    run.work.absenceCheckAt = clock.now() + ABSENCE_CHECK;
    await Promise.all(awaited.slice(0, PARALLEL).map((found) => objects.read(found)));
  }
  work.later(run.work.absenceCheckAt - clock.now());
}

/** A leftover, and what is to become of it. */
type Judged = Found & { removal: Removal };

const isStanding = ({ live }: Found): boolean => !live.metadata.deletionTimestamp;

/** Keeps what another application is going to declare, and notes that in the inventory. */
async function withMoves(work: Work, judged: Judged[]): Promise<Judged[] | Advance> {
  const { run } = work;
  const doubtful = judged.filter((one) => one.removal.kind !== 'keep' && isStanding(one));
  if (doubtful.length === 0) return judged;
  if (!run.moves || doubtful.some(({ id }) => !run.moves?.asked.has(id))) {
    const asked = new Map([...(run.moves?.asked ?? []), ...doubtful.map(({ id, ref }) => [id, ref] as const)]);
    run.moves = { asked, job: new Job('moves') };
  }
  const { asked, job } = run.moves;
  const result = job.look(work, () => movesAmong(work, asked));
  if (result.kind === 'failed') {
    const message = `cannot tell whether another application takes its objects over: ${result.message}`;
    return result.passing ? { kind: 'wait', message: `Waiting: ${message}` } : { kind: 'fail', message };
  }
  if (result.kind !== 'ready') return PENDING;
  const changed = doubtful.filter(({ id, entry }) => entry.movingTo !== result.value.get(id));
  work.inventory = revised(
    work.inventory,
    changed.map(({ id, entry }) => [id, { ...entry, movingTo: result.value.get(id) }]),
  );
  // The run does not come back to this step, and what a pass has not stored ends with it.
  if (changed.length > 0) await work.checkpoint();
  return judged.map((one) => ({ ...one, removal: keptFor(result.value.get(one.id)) ?? one.removal }));
}

/** Why a leftover stays, if it does. */
function whyKept(work: Work, found: Judged): string | undefined {
  const { id, removal } = found;
  if (removal.kind === 'keep') return removal.why;
  const unconfirmed = removal.kind === 'confirm' && !removal.waits && isStanding(found) && !isConfirmed(work);
  const command = `fleetstep sync ${work.application.metadata.name} --prune --confirm`;
  return unconfirmed ? `deleting it needs a confirmation: ${command}` : work.run.objections.get(id);
}

/** Why the deletions cannot begin, if they cannot. */
function obstacleToRemoving(work: Work, doomed: Judged[]): Advance | undefined {
  if (!work.link.claims.completeAt(work.run.beganAt)) {
    work.later(200);
    return PENDING;
  }
  const unconfirmed = doomed.filter((found) => found.removal.kind === 'confirm' && isStanding(found));
  if (unconfirmed.length === 0 || isConfirmed(work)) return undefined;
  const names = someOf(unconfirmed.map(({ ref }) => nameOf(ref)));
  return {
    kind: 'wait',
    message: `Waiting for a person to confirm the deletion of ${names}: ${HOW_TO_APPROVE}`,
    open: true,
  };
}

/** Looks into the Namespaces and CRDs that are due. Undefined if they may all go. */
async function inspectContents(work: Work, due: Judged[], staying: ReadonlySet<string>): Promise<Advance | undefined> {
  for (const found of due.filter(({ ref }) => hasContents(ref))) {
    const withClaims = found.removal.kind !== 'keep' && found.removal.withClaims;
    const objection = await objectionTo(work, found, { staying, withClaims });
    if (!objection) continue;
    if (objection.passing) {
      work.later(2000);
      return {
        kind: 'wait',
        message: `Waiting: ${nameOf(found.ref)} holds objects that another application is deleting`,
      };
    }
    work.memory.objections = work.run.objections.set(found.id, objection.why);
    return { kind: 'more', message: 'Deleting objects' };
  }
  return undefined;
}

/** Deletes leftovers from the highest wave down. It keeps no position: each pass looks at what is left. */
export async function removeAll(work: Work, leftovers: Found[], how: Removing): Promise<Advance> {
  const { run, objects, clock } = work;
  const judged = await withMoves(
    work,
    leftovers.map((found) => ({ ...found, removal: how.removalOf(found) })),
  );
  if (!Array.isArray(judged)) return judged;
  const staying = new Set<string>();
  for (const found of judged) {
    const why = whyKept(work, found);
    if (why === undefined) continue;
    staying.add(found.id);
    run.record(found.ref, 'Sync', { status: 'PruneSkipped', message: `Kept: ${why}` });
  }
  const doomed = judged.filter(({ id }) => !staying.has(id));
  if (doomed.length === 0) return DONE;
  const wave = highestWave(doomed);
  const due = wave.filter(isStanding);
  const obstacle = obstacleToRemoving(work, doomed) ?? (await inspectContents(work, due.slice(0, PER_PASS), staying));
  if (obstacle) return obstacle;

  await mapLimit(due.slice(0, PER_PASS), PARALLEL, async (found) => {
    await objects.remove(work.writer, found, found.live, { propagation: how.propagation });
    run.record(found.ref, 'Sync', { status: 'Pruned' });
    run.movedAt = clock.now();
    work.metrics.objects.inc({ action: 'removed' });
  });
  if (due.length > PER_PASS) return { kind: 'more', message: `Deleting objects: ${doomed.length - PER_PASS} are left` };
  if (wave.length === doomed.length && !how.awaitLast) return DONE;
  if (due.length > 0) return { kind: 'more', message: 'Deleting objects' };
  await confirmAbsence(work, wave);
  return { kind: 'wait', message: `Waiting for ${someOf(wave.map(({ ref }) => nameOf(ref)))} to be deleted` };
}

/** What this operation does with a leftover. */
export function pruneUnder(work: Work, found: Found): Removal {
  const { run, targets } = work;
  if (!run.operation.sync?.prune || !targets) return { kind: 'keep', why: 'the operation does not prune' };
  const why = prohibition(work, found.ref);
  return why === undefined ? pruneOf(found, run.options, targets) : { kind: 'keep', why };
}

/** Whether the operation is going to delete a leftover, as far as can be told without a request. */
export function isDoomed(work: Work, found: Found): boolean {
  return whyKept(work, { ...found, removal: pruneUnder(work, found) }) === undefined;
}

/** The leftovers that the operation covers. */
export async function prunable(work: Work): Promise<Remains> {
  const remains = await findRemains(work, work.targets);
  const selected = selectionOf(work.run.operation);
  return {
    ...remains,
    leftovers: remains.leftovers.filter(({ ref }) => selected(ref)),
    unknown: work.run.operation.sync?.prune ? remains.unknown.filter(({ entry }) => selected(entry.ref)) : [],
  };
}

export function prune(work: Work, leftovers: Found[], awaitLast: boolean): Promise<Advance> {
  const policy = (option('PrunePropagationPolicy', work.run.options) ?? 'foreground') as keyof typeof PROPAGATION;
  const removalOf = (found: Found): Removal => pruneUnder(work, found);
  return removeAll(work, leftovers, { removalOf, propagation: PROPAGATION[policy], awaitLast });
}

/** Leftovers go after the last wave, unless they or the application say `PruneLast=false`. */
export async function advancePrune(work: Work, stage: 'PruneFirst' | 'Prune', awaitLast: boolean): Promise<Advance> {
  const remains = await prunable(work);
  const due = ({ live }: Found): boolean =>
    stage === 'Prune' || option('PruneLast', work.run.options, live) === 'false';
  return doubtAbout(work, remains) ?? prune(work, remains.leftovers.filter(due), awaitLast);
}
