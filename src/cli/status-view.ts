import type { Application } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { ApplicationSetStatus, ApplicationSummary, StepSummary } from '../api/application-set-status.js';
import { runningVersions } from '../api/application-state.js';
import { shortRevisions } from '../api/revisions.js';
import type { Pin, Rollout } from '../api/rollout.js';
import { lanesIn } from '../commands/lanes.js';
import { shownVerdict, verdictOf } from '../commands/verdict.js';
import { formatDuration } from '../lib/time.js';
import { pauseOf } from '../rollout/gates/pause.js';
import { describeLane } from '../rollout/pipeline.js';
import { describeStep, healthyIn } from '../rollout/status/summary.js';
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

/** "7/7 (7 waiting)" */
function healthyCell(step: StepSummary): string {
  const aside = (['waiting', 'skipped'] as const).flatMap((count) =>
    step[count] > 0 ? `${step[count]} ${count}` : [],
  );
  return `${healthyIn(step)}/${step.total}${aside.length > 0 ? ` (${aside.join(', ')})` : ''}`;
}

function stepTable(steps: StepSummary[], rollouts: readonly Rollout[]): string {
  const pinsOf = (number: number | undefined): Pin[] | undefined =>
    rollouts.find(({ spec }) => spec.number === number)?.spec.pins;
  return columns(
    ['STEP', 'ROLLOUT', 'PHASE', 'HEALTHY', 'IN FLIGHT', 'FAILED', 'RELEASED', 'NEXT'],
    steps.map((step) => [
      step.name,
      step.rollout,
      step.phase,
      healthyCell(step),
      step.pending + step.progressing,
      `${step.failed + (step.problems ?? 0)}${step.unreachable > 0 ? ` (+${step.unreachable} unreachable)` : ''}`,
      describePins(pinsOf(step.released)),
      step.rollout === step.released ? '' : describePins(pinsOf(step.rollout)),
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
  const table = columns(['LANE', 'STATE', 'REASON', ...names.map((name) => name.toUpperCase()), 'NEWEST'], rows);
  return shown.length < lanes.length
    ? `${table}\n… and ${lanes.length - shown.length} more; -o wide lists them all`
    : table;
}

/** Red for one that waits and is broken, as for one that has failed. */
function stateCell({ status, problem, leaving }: ApplicationSummary): string {
  if (leaving && status === 'Waiting') return 'Leaving';
  return problem === undefined ? status : 'Failing';
}

function versionCells(live: Application | undefined): string[] {
  const { images = [], charts = [] } = live ? runningVersions(live) : {};
  return [charts.join(','), images.join(',')];
}

/** With `live`, it is the wide table. */
function applicationTable(
  { applicationStatus = [], applications = 0 }: ApplicationSetStatus,
  live?: ReadonlyMap<string, Application>,
): string {
  const shown = live ? applicationStatus : applicationStatus.slice(0, LISTED);
  if (shown.length === 0) return '';
  const table = columns(
    [
      'APPLICATION',
      'STEP',
      'STATUS',
      'RUNNING',
      'WANTED',
      ...(live ? ['CHARTS', 'IMAGES'] : []),
      'OPERATION',
      'MESSAGE',
    ],
    shown.map((one) => [
      one.application,
      one.step,
      stateCell(one),
      shortRevisions(one.revisions ?? []),
      shortRevisions(one.targetRevisions),
      ...(live ? versionCells(live.get(one.application)) : []),
      one.operationId,
      [one.problem, one.message].filter(Boolean).join('; '),
    ]),
  );
  return shown.length < applications ? `${table}\n… and ${applications - shown.length} more` : table;
}

export interface StatusView {
  /** For the wide form, which says what each runs. */
  applications?: ReadonlyMap<string, Application>;
  now: number;
  flags?: string;
  lane?: string;
}

export function renderStatus(
  set: ApplicationSet,
  rollouts: readonly Rollout[],
  { applications, now, flags = '', lane }: StatusView,
): string {
  const { status = {}, metadata } = set;
  const { state, reason, message } = shownVerdict(set);
  const paused = pauseOf(set, lane, now);
  const { steps = [], warnings = [], heldDeletions } = status;
  const lines = (...texts: string[]): string => texts.filter(Boolean).map(printable).join('\n');
  return [
    `${metadata.namespace}/${metadata.name}${lane === undefined ? '' : `, ${describeLane(lane)}`}: ${paintState(state)} ${lines(`(${reason})`, message, paused && reason !== 'Paused' ? paused.message : '')}`,
    ...(status.laneCounts
      ? [laneTable(set, rollouts, applications !== undefined), lines(...laneWaits(status, now, flags))]
      : [steps.length > 0 ? stepTable(steps, rollouts) : '', lines(...waits(steps, now, flags))]),
    applicationTable(status, applications),
    reason === 'DeletionsHeld' ? lines(`held deletions: ${heldDeletions?.applications.join(', ')}`) : '',
    lines(...warnings.map((warning) => `warning: ${warning}`)),
  ]
    .filter(Boolean)
    .join('\n\n');
}
