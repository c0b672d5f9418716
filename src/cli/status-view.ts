import type { ApplicationSet } from '../api/application-set.js';
import type { ApplicationSetStatus, StepSummary } from '../api/application-set-status.js';
import { shortRevisions } from '../api/revisions.js';
import type { Pin } from '../api/rollout.js';
import { verdictOf } from '../commands/wait.js';
import { formatDuration } from '../lib/time.js';
import { pauseOf } from '../rollout/gates/pause.js';
import type { History } from '../rollout/history/history.js';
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

export function stepTable(steps: StepSummary[], history: History): string {
  return columns(
    ['STEP', 'ROLLOUT', 'PHASE', 'HEALTHY', 'IN FLIGHT', 'FAILED', 'REVISION'],
    steps.map((step) => [
      step.name,
      step.rollout,
      step.phase,
      `${step.healthy}/${step.total}${step.skipped > 0 ? ` (${step.skipped} skipped)` : ''}`,
      step.pending + step.progressing,
      `${step.failed}${step.unreachable > 0 ? ` (+${step.unreachable} unreachable)` : ''}`,
      describePins(history.numbered(step.rollout ?? 0)?.spec.pins),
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
  history: History,
  { wide = false, now, flags = '' }: { wide?: boolean; now: number; flags?: string },
): string {
  const { status = {}, metadata } = set;
  const { state, reason, message } = verdictOf(set);
  const paused = pauseOf(set);
  const { steps = [], warnings = [], heldDeletions } = status;
  const lines = (...texts: string[]): string => texts.filter(Boolean).map(printable).join('\n');
  return [
    `${metadata.namespace}/${metadata.name}: ${paintState(state)} ${lines(`(${reason})`, message, paused && reason !== 'Paused' ? paused.message : '')}`,
    steps.length > 0 ? stepTable(steps, history) : '',
    lines(...waits(steps, now, flags)),
    applicationTable(status, wide),
    reason === 'DeletionsHeld' ? lines(`held deletions: ${heldDeletions?.applications.join(', ')}`) : '',
    lines(...warnings.map((warning) => `warning: ${warning}`)),
  ]
    .filter(Boolean)
    .join('\n\n');
}
