import type { ApplicationSet } from '../api/application-set.js';
import type { ApplicationSetStatus, StepSummary } from '../api/application-set-status.js';
import { shortRevisions } from '../api/revisions.js';
import type { Pin, Rollout } from '../api/rollout.js';
import { lanesIn } from '../commands/lanes.js';
import { verdictOf } from '../commands/verdict.js';
import { formatDuration } from '../lib/time.js';
import { pauseOf } from '../rollout/gates/pause.js';
import { describeLane } from '../rollout/pipeline.js';
import { describeStep } from '../rollout/status/summary.js';
import { paintState } from './terminal.js';
import { columns, printable } from './text.js';

const LISTED = 20;

export function describePins(pins: Pin[] | undefined): string {
  const subject = pins?.length === 1 ? pins[0]?.subject : undefined;
  const revisions = shortRevisions((pins ?? []).slice(0, 3).map(({ revision }) => revision));
  return `${revisions}${(pins?.length ?? 0) > 3 ? ',…' : ''}${subject ? ` ${subject}` : ''}`;
}

export const ageOf = (time: string | undefined, now: number): string =>
  time ? formatDuration(now - Date.parse(time)) : '';

function stepTable(steps: StepSummary[], rollouts: readonly Rollout[]): string {
  return columns(
    ['STEP', 'ROLLOUT', 'PHASE', 'HEALTHY', 'IN FLIGHT', 'FAILED', 'REVISION'],
    steps.map((step) => [
      step.name,
      step.rollout,
      step.phase,
      `${step.healthy}/${step.total}${step.skipped > 0 ? ` (${step.skipped} skipped)` : ''}`,
      step.pending + step.progressing,
      `${step.failed}${step.unreachable > 0 ? ` (+${step.unreachable} unreachable)` : ''}`,
      describePins(rollouts.find(({ spec }) => spec.number === step.rollout)?.spec.pins),
    ]),
  );
}

/** Each wait with its cause, its age, and the command that moves it on. */
function waits(steps: StepSummary[], now: number, flags: string): string[] {
  return steps
    .filter(({ reason }) => reason !== undefined && reason !== 'AwaitingEarlierStep')
    .flatMap((step) => {
      const left = step.until ? ` (${formatDuration(Date.parse(step.until) - now)} left)` : '';
      return [
        `${describeStep(step)}, ${ageOf(step.since, now)}${left}`,
        ...(step.action ? [`  ${step.until ? 'to hurry it' : 'next'}: ${step.action}${flags}`] : []),
      ];
    });
}

function laneWaits({ lanes = [] }: ApplicationSetStatus, now: number, flags: string): string[] {
  return lanes.slice(0, LISTED).flatMap(({ name, state, reason, message, steps = [] }) => {
    const own = state === 'Stalled' && !steps.some((step) => step.reason === reason) ? [message] : [];
    return [...own, ...waits(steps, now, flags)].map((line) =>
      line.startsWith(' ') ? line : `${describeLane(name)}: ${line}`,
    );
  });
}

/** "#12 Soaking" */
function stepCell({ rollout, phase, reason, total, healthy }: StepSummary): string {
  if (reason === 'EmptyStep') return '';
  const word = phase === 'Waiting' && reason !== undefined && reason !== 'AwaitingEarlierStep' ? reason : phase;
  return `#${rollout ?? 0} ${word}${total > 0 && phase !== 'Waiting' && healthy < total ? ` ${healthy}/${total}` : ''}`;
}

/** Lanes as rows against steps, the troubled first. */
export function laneTable(set: ApplicationSet, rollouts: readonly Rollout[], wide = false): string {
  const lanes = lanesIn(set, rollouts);
  const shown = wide ? lanes : lanes.slice(0, LISTED);
  const names = (set.status?.steps ?? []).map(({ name }) => name);
  const rows = shown.map(({ name, history, set: own }) => {
    const { state, reason } = verdictOf(own);
    const cells = names.map((step) => own.status?.steps?.filter((one) => one.name === step).map(stepCell)[0]);
    return [name, state, reason, ...cells, describePins(history.newest?.spec.pins)];
  });
  const table = columns(['LANE', 'STATE', 'REASON', ...names.map((name) => name.toUpperCase()), 'REVISION'], rows);
  return shown.length < lanes.length
    ? `${table}\n… and ${lanes.length - shown.length} more; -o wide lists them all`
    : table;
}

function applicationTable({ applicationStatus = [], applications = 0 }: ApplicationSetStatus, wide: boolean): string {
  const shown = wide ? applicationStatus : applicationStatus.slice(0, LISTED);
  if (shown.length === 0) return '';
  const table = columns(
    ['APPLICATION', 'STEP', 'STATUS', 'REVISION', 'OPERATION', 'MESSAGE'],
    shown.map((one) => [
      one.application,
      one.step,
      one.status,
      shortRevisions(one.targetRevisions),
      one.operationId,
      one.message,
    ]),
  );
  return shown.length < applications ? `${table}\n… and ${applications - shown.length} more` : table;
}

export function renderStatus(
  set: ApplicationSet,
  rollouts: readonly Rollout[],
  { wide = false, now, flags = '', lane }: { wide?: boolean; now: number; flags?: string; lane?: string },
): string {
  const { status = {}, metadata } = set;
  const { state, reason, message } = verdictOf(set);
  const paused = pauseOf(set, lane, now);
  const { steps = [], warnings = [], heldDeletions } = status;
  const lines = (...texts: string[]): string => texts.filter(Boolean).map(printable).join('\n');
  return [
    `${metadata.namespace}/${metadata.name}${lane === undefined ? '' : `, ${describeLane(lane)}`}: ${paintState(state)} ${lines(`(${reason})`, message, paused && reason !== 'Paused' ? paused.message : '')}`,
    ...(status.laneCounts
      ? [laneTable(set, rollouts, wide), lines(...laneWaits(status, now, flags))]
      : [steps.length > 0 ? stepTable(steps, rollouts) : '', lines(...waits(steps, now, flags))]),
    applicationTable(status, wide),
    reason === 'DeletionsHeld' ? lines(`held deletions: ${heldDeletions?.applications.join(', ')}`) : '',
    lines(...warnings.map((warning) => `warning: ${warning}`)),
  ]
    .filter(Boolean)
    .join('\n\n');
}
