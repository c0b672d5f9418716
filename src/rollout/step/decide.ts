/** What one step does next with one Rollout. The rules that can hold it up are all in ../gates. */
import type { Reason } from '../../api/reasons.js';
import type { StepRecord } from '../../api/rollout.js';
import { timestamp } from '../../lib/time.js';
import { appMessage, type AppFlag } from '../application/assessment.js';
import { withSamples, type Sample } from '../gates/checks.js';
import type { GateResult, StepInput, Wait } from '../gates/gate.js';
import { askGates } from '../gates/gates.js';
import { isManual } from './strategy.js';

export interface StepDecision extends Omit<GateResult, 'record'> {
  record: StepRecord;
  /** Whether the Rollout's tickets may be written. */
  open?: boolean;
}

/** A step that cannot finish its Rollout as things stand takes a newer one as soon as there is one. */
const YIELDING = { phase: 'Waiting', yielding: true } as const;

/** Waits that a newer Rollout may end, and nothing else. */
const NEEDS_NEWER = new Set<Reason | undefined>(['AwaitingFormerLane', 'InputUnproven', 'DependencyCycle']);

const heldBy = (gate: GateResult, { record }: StepInput): StepDecision => ({
  ...gate,
  record: { ...record, ...(gate.record ?? YIELDING) },
});

/** A step with only deletions starts whatever its pause and windows say: each delete waits for those by itself. */
function decideStart(input: StepInput): StepDecision {
  const { pipeline, step, now } = input;
  const { yielding, ...record } = input.record;
  const hasWork = pipeline.apps.count(step.name, 'work') > 0;
  const wait =
    askGates({ ...input, action: 'start' }).wait ??
    (hasWork ? askGates({ ...input, action: 'update' }).wait : undefined);
  if (NEEDS_NEWER.has(wait?.reason)) return { record: { ...record, ...YIELDING }, wait };
  if (wait) return { record, wait, wakeAt: wait.until };
  return { record: { ...record, phase: 'Progressing', startedAt: timestamp(now) } };
}

/** The reasons of an application that say more than `Progressing` about its step. */
const TELLING_REASONS = [
  'OwnedByAnother',
  'WriteRefused',
  'AwaitingManualSync',
  'AwaitingChild',
  'WindowClosed',
  'ReconcileSkipped',
  'OperationInTheWay',
  'AwaitingDependency',
] as const;

/** The wait for the application that best explains why a step is not done. */
function blockingApp({ pipeline, step, rollout }: StepInput): Wait {
  const app = pipeline.apps.first(step.name, [
    'obstructed',
    'retrying',
    'Progressing',
    'Pending',
    'behindDependency',
    'awaitingOutcome',
  ]);
  if (!app) return { reason: 'Progressing', message: `rolling out rollout ${rollout.spec.number}` };
  const reason = TELLING_REASONS.find((known) => known === app.reason) ?? 'Progressing';
  const action = reason === 'AwaitingManualSync' ? `fleetstep sync ${app.name}` : undefined;
  return { reason, ...appMessage(app), action, until: reason === 'WriteRefused' ? undefined : app.wakeAt };
}

/** Whether a step that is under way can get no further with its Rollout, or would lose nothing by taking a newer one. */
function isYielding({ pipeline, step }: StepInput): boolean {
  const count = (flag: AppFlag): number => pipeline.apps.count(step.name, flag);
  // No person has acted on a manual step's tickets, so nothing is lost by giving it newer ones.
  const untouched = isManual(step) && count('syncedManually') === 0;
  // No deadline ends a wait at a child's gate, and the newer Rollout may be the revert of what waits there.
  const atChildGates = count('atChildGate') > 0 && count('atChildGate') >= count('inFlight');
  // Two lanes that each waited for the other's newer Rollout would wait for ever.
  const behind = count('inFlight') === 0 && count('behindDependency') >= count('awaitingOutcome');
  return count('retrying') + count('obstructed') > 0 || untouched || atChildGates || behind;
}

/** The gates are asked at every reconcile, so one that is added midway holds the applications that have not started. */
function decideInProgress(input: StepInput): StepDecision {
  const { pipeline, step, record } = input;
  const count = (flag: AppFlag): number => pipeline.apps.count(step.name, flag);
  const { wait: closed } = askGates({ ...input, action: 'update' });
  const unstarted = count('needsTicket') + count('needsRetryTicket') + count('replacesTicket') > 0;
  const stuck = NEEDS_NEWER.has(closed?.reason) || closed?.reason === 'EarlierStepDegraded';
  if (stuck || (closed?.reason === 'AwaitingApproval' && unstarted)) return heldBy({ wait: closed }, input);

  const yielding = isYielding(input) || undefined;
  const wait = (unstarted ? closed : undefined) ?? blockingApp(input);
  return { record: { ...record, phase: 'Progressing', yielding }, wait, open: !closed, wakeAt: closed?.until };
}

function decideStartedStep(input: StepInput): StepDecision {
  const { pipeline, step, record, now } = input;
  const halted = askGates({ ...input, action: 'continue' });
  if (halted.wait) {
    // An application that breaks the soak still gets its ticket.
    const open = halted.record?.phase === 'Soaking' && !askGates({ ...input, action: 'update' }).wait;
    return { ...heldBy(halted, input), open };
  }
  if (pipeline.apps.count(step.name, 'awaitingOutcome') > 0) return decideInProgress(input);

  const gates = askGates({ ...input, action: 'pass' });
  if (gates.wait) return heldBy(gates, input);
  const counts = pipeline.apps.counts(step.name);
  return {
    record: { ...record, ...gates.record, phase: 'Passed', finishedAt: timestamp(now), counts, claims: undefined },
  };
}

/** The record with the newest samples, and without what each decision derives anew. A retry starts soak and checks afresh. */
function carryOverRecord(
  { step, rollout, record: stored }: StepInput,
  sampleOf: (check: string) => Sample | undefined,
): StepRecord {
  const { yielding, message, ...record } = stored;
  const { retries } = rollout.spec;
  const kept = record.retries === retries ? record : { ...record, retries, soak: undefined, checks: undefined };
  const checks = withSamples(step.checks ?? [], kept.checks ?? [], sampleOf);
  return { ...kept, checks: checks.length > 0 ? checks : undefined };
}

/** `sampleOf` gives the latest answer to one of the step's checks. */
export function decideStep(input: StepInput, sampleOf: (check: string) => Sample | undefined): StepDecision {
  if (input.record.startedAt === undefined) return decideStart(input);
  return decideStartedStep({ ...input, record: carryOverRecord(input, sampleOf) });
}
