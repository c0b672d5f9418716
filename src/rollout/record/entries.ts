import { COMMANDS, HOLD } from '../../api/annotations.js';
import { operationIdOf, type Application } from '../../api/application.js';
import { confirmationOn, type ApplicationSet } from '../../api/application-set.js';
import type { HeldDeletions } from '../../api/application-set-status.js';
import type { Operation } from '../../api/application-spec.js';
import { holdOn } from '../../api/hold.js';
import type { KubeObject } from '../../api/object.js';
import { pausesOn, type Pause } from '../../api/pause.js';
import { MAX_REASON, signedOn, type RecordEntry } from '../../api/record.js';
import { shortRevisions } from '../../api/revisions.js';
import { CONTROLLER_SIGNATURE, type Rollout } from '../../api/rollout.js';
import { revisionsOf } from '../../api/source.js';
import { clip, digestOf, sameJson } from '../../lib/json.js';
import { counted, someOf } from '../../lib/lists.js';
import { timestamp } from '../../lib/time.js';
import { laneFor } from '../step/strategy.js';

type Unsigned = Omit<RecordEntry, 'id' | 'at' | 'unsigned'>;

/** What was done without the command has no signature, and is known only from the change itself. */
function unsigned({ metadata }: KubeObject, entries: Unsigned[], now: number): RecordEntry[] {
  return entries.map((entry, index) => ({
    ...entry,
    by: entry.by && clip(entry.by, 253),
    reason: entry.reason && clip(entry.reason, MAX_REASON),
    lane: entry.lane && clip(entry.lane, 63),
    id: digestOf([metadata.uid, metadata.resourceVersion, index]).slice(0, 16),
    at: timestamp(now),
    unsigned: true,
  }));
}

/** The signatures that `after` has and `before` lacks. */
function signedSince(before: KubeObject | undefined, after: KubeObject): RecordEntry[] {
  if (before?.metadata.annotations?.[COMMANDS] === after.metadata.annotations?.[COMMANDS]) return [];
  const known = new Set(signedOn(before).map(({ id }) => id));
  return signedOn(after).filter(({ id }) => !known.has(id));
}

export const describeExpiry = (until: string | undefined): string | undefined => until && `until ${until}`;

export const describeHeld = ({ count, applications }: HeldDeletions): string =>
  clip(
    `${counted(count, 'application')}: ${applications.slice(0, 20).join(', ')}${count > 20 ? ', …' : ''}`,
    MAX_REASON,
  );

/** Without `before`, only its signatures. */
export function entriesOfSet(before: ApplicationSet | undefined, after: ApplicationSet, now: number): RecordEntry[] {
  const signed = signedSince(before, after);
  if (!before || signed.length > 0) return signed;
  const [was, is] = [pausesOn(before, now), pausesOn(after, now)];
  const missingFrom = (pauses: Pause[]) => (one: Pause) => !pauses.some((other) => sameJson(one, other));
  const paused = is.filter(missingFrom(was)).map(({ by, reason, lane, until }): Unsigned => ({
    action: 'pause',
    by,
    reason,
    lane,
    detail: describeExpiry(until),
  }));
  const lifted = was.filter(missingFrom(is)).filter(({ lane }) => !paused.some((one) => one.lane === lane));
  const resumed = [...new Set(lifted.map(({ lane }) => lane))].map((lane): Unsigned => ({ action: 'resume', lane }));
  const held = after.status?.heldDeletions;
  const isConfirmed =
    held && confirmationOn(after).token === held.token && !sameJson(confirmationOn(before), confirmationOn(after));
  const confirmed: Unsigned[] = isConfirmed ? [{ action: 'confirm-deletion', detail: describeHeld(held) }] : [];
  return unsigned(after, [...paused, ...resumed, ...confirmed], now);
}

/** A sync that neither a ticket nor the engine has asked for. */
function isManualSync(operation: Operation | undefined): operation is Operation {
  return (
    !!operation &&
    !operation.initiatedBy?.automated &&
    !operation.sync?.dryRun &&
    operationIdOf(operation) === undefined
  );
}

export function describeSync({ sync = {} }: Operation): string | undefined {
  const { resources = [], prune, syncStrategy } = sync;
  const parts = [
    revisionsOf(sync).length > 0 && `to ${shortRevisions(revisionsOf(sync))}`,
    resources.length > 0 && `only ${someOf(resources.map(({ kind, name }) => `${kind}/${name}`))}`,
    prune && 'pruning',
    (syncStrategy?.hook?.force ?? syncStrategy?.apply?.force) && 'by force',
  ];
  return clip(parts.filter(Boolean).join(', '), MAX_REASON) || undefined;
}

function changesByHand(before: Application, after: Application, now: number): Unsigned[] {
  const found: Unsigned[] = [];
  if (before.metadata.annotations?.[HOLD] !== after.metadata.annotations?.[HOLD]) {
    const hold = holdOn(after, now);
    if (hold) found.push({ action: 'hold', by: hold.by, reason: hold.reason, detail: describeExpiry(hold.until) });
    else if (holdOn(before, now)) found.push({ action: 'unhold' });
  }
  const { operation } = after;
  if (isManualSync(operation) && !sameJson(before.operation, operation))
    found.push({ action: 'sync', by: operation.initiatedBy?.username, detail: describeSync(operation) });
  return found;
}

/** Without `before`, only its signatures. `lanesBy` is the label that its set's lanes go by. */
export function entriesOfApplication(
  before: Application | undefined,
  after: Application,
  { now, lanesBy }: { now: number; lanesBy?: string },
): RecordEntry[] {
  const signed = signedSince(before, after);
  const entries = !before || signed.length > 0 ? signed : unsigned(after, changesByHand(before, after, now), now);
  const { name: application, labels } = after.metadata;
  return entries.map((entry) => ({ ...entry, application, lane: lanesBy && laneFor(lanesBy, labels) }));
}

/** The commands in a Rollout's spec, but for those that the controller has carried over from another. */
export function entriesOfRollout(
  { metadata, spec }: Rollout,
  fallbackTime = metadata.creationTimestamp ?? '',
): RecordEntry[] {
  const { approvals = [], promotions = [], expedites = [], skips = [], abort, rollback } = spec;
  type Command = Omit<RecordEntry, 'id' | 'at'> & { at?: string };
  const commands: Command[] = [
    ...approvals.map((one): Command => ({ action: 'approve', ...one })),
    ...promotions.map(({ after, ...one }): Command => ({ action: 'promote', ...one })),
    ...expedites.map(({ soak, ignoreWindows, ...one }): Command => {
      const detail = [soak && `soak ${soak}`, ignoreWindows && 'outside its windows'].filter(Boolean).join(', ');
      return { action: 'expedite', ...one, detail };
    }),
    ...skips.map((one): Command => ({ action: 'skip', ...one })),
    ...[abort ?? []].flat().map((one): Command => ({ action: 'abort', ...one })),
    ...[rollback ?? []]
      .flat()
      .map(({ to, ...one }): Command => ({ action: 'rollback', ...one, detail: to ? `to rollout ${to}` : undefined })),
  ];
  return commands
    .filter(({ by }) => by !== CONTROLLER_SIGNATURE)
    .map((command) => ({
      ...command,
      id: digestOf([metadata.name, command]).slice(0, 16),
      // One that was written with kubectl may have no time.
      at: command.at ?? fallbackTime,
      rollout: spec.number,
      lane: spec.lane,
    }));
}

/** The signed commands that a set, its Applications and its Rollouts hold now. `lanesBy` is the label that its lanes go by. */
export function entriesHeldBy(
  set: ApplicationSet,
  applications: Iterable<Application>,
  rollouts: readonly Rollout[],
  lanesBy: string | undefined,
): RecordEntry[] {
  return [
    ...signedOn(set),
    // Only what is unsigned takes its time from `now`.
    ...[...applications].flatMap((live) => entriesOfApplication(undefined, live, { now: 0, lanesBy })),
    ...rollouts.flatMap((rollout) => entriesOfRollout(rollout)),
  ];
}

export function entriesAddedTo(before: Rollout, after: Rollout, now: number): RecordEntry[] {
  if (before.metadata.generation === after.metadata.generation) return [];
  const known = new Set(entriesOfRollout(before).map(({ id }) => id));
  return entriesOfRollout(after, timestamp(now)).filter(({ id }) => !known.has(id));
}
