import type { JSX } from 'preact';
import { shortRevisions } from '../../api/revisions.js';
import type { ApplicationRow, RolloutRow, SetRow, StepRow } from '../protocol.js';

/** Each tone has a shape of its own, so that no state is told by colour alone. */
const SHAPES = {
  good: 'M3.5 8.5l3 3 6-7',
  bad: 'M4 4l8 8M12 4l-8 8',
  busy: 'M3.5 4l4 4-4 4M9 4l4 4-4 4',
  queued: 'M6 4l4 4-4 4',
  person: 'M8 3v6M8 12.5v.1',
  paused: 'M5.5 4v8M10.5 4v8',
  timed: 'M4.5 3h7l-7 10h7z',
  idle: 'M8 3.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9',
  aside: 'M4 8h8',
};
export type Tone = keyof typeof SHAPES;

const WORDS: Record<Tone, string[]> = {
  good: ['Healthy', 'Ready', 'Passed', 'Completed', 'Succeeded', 'Synced'],
  bad: ['Failed', 'Failing', 'Stalled', 'Degraded', 'Error', 'SyncFailed'],
  busy: ['Progressing', 'Reconciling', 'Running', 'Terminating'],
  queued: ['Pending'],
  person: ['AwaitingApproval', 'AwaitingManualSync', 'OutOfSync', 'Missing', 'ToBeDeleted'],
  paused: ['Paused', 'Suspended', 'ReconcileSkipped'],
  timed: ['Soaking', 'WindowClosed', 'AwaitingDependency', 'AwaitingOtherLanes', 'AwaitingFormerLane'],
  idle: ['Waiting'],
  aside: ['Skipped', 'Superseded', 'Aborted'],
};
const TONES = new Map(Object.entries(WORDS).flatMap(([tone, words]) => words.map((word) => [word, tone as Tone])));

export const toneOf = (word: string): Tone => TONES.get(word) ?? 'idle';

/** A reason says more than a phase when it is a wait for a person or for the clock. */
const isWait = (reason: string | undefined): reason is string =>
  ['person', 'paused', 'timed'].includes(toneOf(reason ?? ''));

export const stepWord = ({ phase, reason, stalled }: StepRow): string => {
  if (stalled && phase !== 'Failed') return 'Stalled';
  return isWait(reason) ? reason : phase;
};

export const setWord = ({ verdict: { state, reason } }: Pick<SetRow, 'verdict'>): string =>
  state === 'Reconciling' && isWait(reason) ? reason : state;

/** One that waits is marked by what is wrong with it meanwhile, or by what it waits for being its deletion. */
export function applicationWord({ state, problem, leaving }: ApplicationRow): string {
  if (leaving && (state === 'Waiting' || state === 'Progressing')) return 'ToBeDeleted';
  return problem === undefined ? state : 'Failing';
}

/** "AwaitingApproval" as "Awaiting approval". */
export const spaced = (word: string): string =>
  word.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export function paceOf({ gates: { maxUpdate } }: StepRow): string {
  if (maxUpdate === undefined) return 'all at once';
  return parseInt(String(maxUpdate), 10) === 0 ? 'synced by hand' : `${maxUpdate} at a time`;
}

/** What an application runs, and what it waits to be given. */
export function revisionsOf({ revisions, awaited }: ApplicationRow): string {
  return awaited ? `${shortRevisions(revisions) || 'new'} → ${shortRevisions(awaited)}` : shortRevisions(revisions);
}

export function Icon({ tone }: { tone: Tone }): JSX.Element {
  return (
    <svg class={`icon ${tone}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[tone]} />
    </svg>
  );
}

export function Badge({ word }: { word: string }): JSX.Element {
  return (
    <span class={`badge ${toneOf(word)}`}>
      <Icon tone={toneOf(word)} />
      {spaced(word)}
    </span>
  );
}

/** A Rollout by its number, revision and commit subject. */
export function Release({ number, rollout }: { number: number; rollout: RolloutRow | undefined }): JSX.Element {
  const pins = rollout?.pins ?? [];
  const revisions = shortRevisions(pins.slice(0, 2).map(({ revision }) => revision));
  const subjects = [...new Set(pins.flatMap(({ subject }) => subject ?? []))].join('; ');
  const title = pins.map((pin) => `${pin.repoURL} ${pin.revision} ${pin.subject ?? ''}`).join('\n');
  return (
    <span class="release" title={title}>
      <b>#{number}</b> <code>{pins.length > 2 ? `${revisions},…` : revisions}</code>{' '}
      <bdi>{rollout?.restores === undefined ? subjects : `Back to #${rollout.restores}: ${subjects}`}</bdi>
    </span>
  );
}

/** A bar, and the same counts in words. */
export function Progress({ counts }: { counts: StepRow }): JSX.Element {
  const { waiting, skipped, waitingHealthy = 0, problems = 0 } = counts;
  const failingWaiters = Math.min(problems, waiting - waitingHealthy);
  const parts: [Tone, number, string][] = [
    ['good', counts.healthy, 'healthy'],
    ['busy', counts.progressing + counts.pending, 'in flight'],
    ['bad', counts.failed, 'failed'],
    ['bad', counts.unreachable, 'unreachable'],
    ['bad', problems, 'failing, not updated'],
    ['aside', skipped - (problems - failingWaiters), 'skipped'],
    ['idle', waitingHealthy, 'healthy and waiting'],
    ['idle', waiting - waitingHealthy - failingWaiters, 'waiting'],
  ];
  const present = parts.filter(([, count]) => count > 0);
  return (
    <div class="progress">
      <div class="bar" aria-hidden="true">
        {present.map(([tone, count]) => (
          <i class={tone} style={{ flexGrow: count }} />
        ))}
      </div>
      <span class="quiet">
        {present.map(([, count, word]) => `${count.toLocaleString('en')} ${word}`).join(' · ') || 'no applications'}
      </span>
    </div>
  );
}

export function Failure({ message }: { message: string }): JSX.Element {
  return (
    <p class="notice bad" role="alert">
      <Icon tone="bad" />
      <bdi>{message}</bdi>
    </p>
  );
}
