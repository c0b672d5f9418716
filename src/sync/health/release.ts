/**
 * Health is about the release. Whichever rule has judged an object, a status from before our write proves nothing,
 * and what ended before our write holds nothing up.
 */
import type { Manifest } from '../../api/object.js';
import { digestOf } from '../../lib/json.js';
import { groupKindOf, refOf } from '../identity.js';
import { childCurrency, isChild } from './children.js';
import { isCustomGroup, ownRuling } from './health.js';
import type { HealthNote } from './notes.js';
import { currencyOf, type Currency } from './reader/conditions.js';
import { operatorRuleFor } from './reader/operators.js';
import type { Followed } from './reader/reader.js';
import {
  at,
  conditionsOf,
  progressing,
  reportsStatus,
  textAt,
  UNOBSERVED,
  UNREPORTED,
  type Health,
} from './verdict.js';

const currency = (object: Manifest): Currency => childCurrency(object) ?? currencyOf(object);
const statusDigest = ({ status }: Manifest): string => digestOf(reportsStatus({ status }) ? status : null);

/** Whether only a later write of its status can show that an object's controller has seen a change. */
export const hidesGeneration = (object: Manifest): boolean =>
  isCustomGroup(refOf(object).group) && currency(object) === 'untold';

export function unreportedNote(written: Manifest): HealthNote {
  return { kind: 'unreported', uid: written.metadata.uid ?? '', status: statusDigest(written) };
}

export function followedBy(object: Manifest): Followed | undefined {
  return operatorRuleFor(groupKindOf(refOf(object)))?.follows?.(object);
}

/** For a CronJob whose last run has not succeeded. */
export function earlierRunNote(live: Manifest): HealthNote | undefined {
  const scheduledAt = textAt(live, 'status', 'lastScheduleTime');
  const open =
    groupKindOf(refOf(live)) === 'batch/CronJob' && textAt(live, 'status', 'lastSuccessfulTime') < scheduledAt;
  return open ? { kind: 'earlierRun', uid: live.metadata.uid ?? '', scheduledAt } : undefined;
}

/** A Job or a Pod that has failed will not recover. */
export function failsForGood(live: Manifest): boolean {
  return live.kind === 'Job' || (live.kind === 'Pod' && textAt(live, 'status', 'phase') === 'Failed');
}

/** For an object that was Degraded before the release. */
export function earlierFailureNote(live: Manifest): HealthNote | undefined {
  const { uid = '', generation } = live.metadata;
  return failsForGood(live) ? undefined : { kind: 'earlierFailure', uid, generation };
}

const TTL_FIELDS = [
  ['ttlSecondsAfterFinished'],
  ['runPolicy', 'ttlSecondsAfterFinished'],
  ['ttlStrategy'],
  ['timeToLiveSeconds'],
];

/** A Job, a Workflow or the like that has succeeded, and that its controller will remove. */
export function expiresAfterSuccess(object: Manifest): boolean {
  if (!TTL_FIELDS.some((path) => at(object, 'spec', ...path) !== undefined)) return false;
  const phase = textAt(object, 'status', 'phase') || textAt(object, 'status', 'applicationState', 'state');
  const ended = conditionsOf(object)
    .filter(({ status }) => status === 'True')
    .map(({ type }) => type);
  const succeeded = [phase, ...ended].some((word) => /^(Succeeded|Completed?)$/i.test(word));
  return succeeded && ownRuling(object, true).health?.status === 'Healthy';
}

export const EXPIRED: Health = { status: 'Healthy', message: 'it succeeded, and its TTL removed it' };

/** Whether a note is still about the object as it is now. */
export function noteHolds(note: HealthNote, live: Manifest): boolean {
  if (note.uid !== live.metadata.uid) return false;
  switch (note.kind) {
    case 'unreported':
      return note.status === statusDigest(live);
    case 'earlierRun':
      return note.scheduledAt === textAt(live, 'status', 'lastScheduleTime');
    case 'earlierFailure':
      return note.generation === live.metadata.generation;
    case 'finished':
      return true;
  }
}

export interface Circumstances {
  /** One that holds. */
  note: HealthNote | undefined;
  /** Its manifest, judged alone, is Suspended. */
  declaredIdle: boolean;
  /** A hook's outcome stands even once it is being deleted, as a Job with a short TTL is. */
  hook: boolean;
}

/** A verdict that rests on a status about an older spec. A rule's own failure is not hidden. */
function staleness(live: Manifest, health: Health | undefined): Health | undefined {
  if (health && health.status !== 'Healthy' && health.status !== 'Degraded') return undefined;
  const described = currency(live);
  if (described === 'behind') return UNOBSERVED;
  if (described !== 'partly' || health?.status === 'Degraded') return undefined;
  return isChild(live) ? ownRuling(live).health : UNOBSERVED;
}

function notedHealth(live: Manifest, health: Health | undefined, note: HealthNote): Health | undefined {
  if (note.kind === 'unreported')
    return reportsStatus(live) ? progressing('its controller has not reported since the change') : UNREPORTED;
  if (health?.status !== 'Degraded') return undefined;
  if (note.kind === 'earlierFailure') return progressing(`as before this release: ${health.message ?? 'Degraded'}`);
  if (note.kind !== 'earlierRun') return undefined;
  return { status: 'Healthy', message: `the run of ${note.scheduledAt} failed, but began before this release` };
}

/** What a rule's verdict on a live object means for the release. */
export function releaseHealth(
  live: Manifest,
  health: Health | undefined,
  { note, declaredIdle, hook }: Circumstances,
): Health | undefined {
  const deleted = live.metadata.deletionTimestamp !== undefined && !hook;
  if (deleted) return note?.kind === 'finished' ? EXPIRED : progressing('it is being deleted');
  if (declaredIdle)
    return { status: 'Healthy', message: `idle, as its manifest says: ${health?.message ?? 'Suspended'}` };
  return (note && notedHealth(live, health, note)) ?? staleness(live, health) ?? health;
}

export const UNCLAIMED: Health = { status: 'Healthy', message: 'it binds when its first pod is scheduled' };

/** The storage class of a Pending claim for which no pod has been scheduled. */
export function classOfUnusedClaim(live: Manifest): string | undefined {
  if (live.apiVersion !== 'v1' || live.kind !== 'PersistentVolumeClaim') return undefined;
  const wanted = live.metadata.annotations?.['volume.kubernetes.io/selected-node'] ?? at(live, 'spec', 'volumeName');
  const unused = textAt(live, 'status', 'phase') === 'Pending' && !wanted && !live.metadata.deletionTimestamp;
  return (unused && textAt(live, 'spec', 'storageClassName')) || undefined;
}
