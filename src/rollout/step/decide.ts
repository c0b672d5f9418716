import { unhealthyMessage } from '../../api/application-state.js';
import type { Rollout, StepCounts, StepRecord } from '../../api/rollout.js';
import type { Check } from '../../api/step.js';
import { timestamp } from '../../lib/time.js';
import type { AppIndex } from '../app-index.js';
import { appMessage, earliest, type AppAssessment, type AppFlag } from '../application/assessment.js';
import { releasedTargetOf } from '../application/targets.js';
import { approvalGate } from '../gates/approval.js';
import { budgetGate, type Overrun } from '../gates/budget.js';
import { checksGate, failedCheck, withSamples, type Sample } from '../gates/checks.js';
import { brakeGate, doubtGate } from '../gates/earlier-step.js';
import { emptinessGate } from '../gates/empty-step.js';
import type { Wait } from '../gates/gate.js';
import { inputGate, laterWork } from '../gates/inputs.js';
import { pauseOf } from '../gates/pause.js';
import { DRIFTED, MAX_RELAPSES, soakGate } from '../gates/soak.js';
import { windowGate } from '../gates/windows.js';
import { isRollback, recordOf } from '../history/history.js';
import { membersOf } from '../history/plan.js';
import type { Pipeline } from '../snapshot.js';
import { namesWith } from './deletions.js';
import { isManual, type NamedStep } from './strategy.js';

/** One step with one Rollout, at one moment. */
export interface Scene {
  pipeline: Pipeline;
  apps: AppIndex;
  step: NamedStep;
  rollout: Rollout;
  /** The latest answer to one of the step's checks. */
  sampleOf(check: string): Sample | undefined;
  now: number;
}

export interface StageVerdict {
  record: StepRecord;
  wait?: Wait;
  /** Whether the Rollout's tickets may be written. */
  open?: boolean;
  /** The Rollout's own changes made the step fail. */
  atFault?: boolean;
  checksDue?: Check[];
  wakeAt?: number;
}

export function countsOf(apps: AppIndex, step: string): StepCounts {
  const count = (flag: AppFlag): number => apps.count(step, flag);
  return {
    total: count('member'),
    waiting: count('Waiting'),
    pending: count('Pending'),
    progressing: count('Progressing'),
    healthy: count('Healthy'),
    failed: count('Failed'),
    unreachable: count('Unreachable'),
    skipped: count('Skipped'),
  };
}

/** What a pass needs that releases anything, be it a change or a deletion. */
function consentGate({ apps, step, rollout }: Scene): Wait | undefined {
  const leavers = apps.count(step.name, 'departing');
  if (leavers + apps.count(step.name, 'work') === 0) return undefined;
  const wait = brakeGate(step.name, rollout) ?? approvalGate(step, rollout);
  if (!wait || leavers === 0) return wait;
  return { ...wait, message: `${wait.message}; it deletes ${namesWith(apps, step.name, 'departing')}` };
}

/** The gates in front of a step's tickets. They are asked on every pass, so one that is added midway holds the rest. */
function entryGate(input: Scene): Wait | undefined {
  const { pipeline, apps, step, rollout, now } = input;
  return (
    consentGate(input) ??
    pauseOf(pipeline.set) ??
    windowGate(step, rollout, now) ??
    (apps.count(step.name, 'work') > 0 ? doubtGate(input, step.name) : undefined)
  );
}

/** A change whose application has left the fleet has passed no gate. A pass would release it, should that come back. */
function departedWork({ pipeline, apps, step, rollout }: Scene): Wait | undefined {
  const plan = pipeline.plans.get(rollout.spec.number);
  for (const entry of plan && !isRollback(rollout) ? membersOf(plan, step.name) : []) {
    const { name } = entry.metadata;
    const app = apps.get(name);
    if (app?.step === step.name && app.flags.includes('member')) continue;
    if (entry.target?.digest === releasedTargetOf(pipeline, entry, app?.ticket)?.target.digest) continue;
    return { reason: 'Progressing', message: `${name} has left the step, which waits for a rollout without it` };
  }
  return undefined;
}

/** The application that best explains why a step is not done. */
function busyWith({ apps, step, rollout }: Scene): Wait {
  const flags: AppFlag[] = ['obstructed', 'retrying', 'Progressing', 'Pending', 'awaitingOutcome'];
  const [example] = flags.flatMap((flag) => apps.list(step.name, flag, 1));
  if (!example) return { reason: 'Progressing', message: `rolling out rollout ${rollout.spec.number}` };
  const reasons = [
    'OwnedByAnother',
    'WriteRefused',
    'AwaitingManualSync',
    'AwaitingChild',
    'WindowClosed',
    'ReconcileSkipped',
    'OperationInTheWay',
  ] as const;
  const reason = reasons.find((known) => known === example.reason) ?? 'Progressing';
  const action = reason === 'AwaitingManualSync' ? `fleetstep sync ${example.name}` : undefined;
  return { reason, ...appMessage(example), action, until: reason === 'WriteRefused' ? undefined : example.wakeAt };
}

const stuck = (record: StepRecord, wait: Wait): StageVerdict => ({
  record: { ...record, phase: 'Waiting', yielding: true },
  wait,
});

function failed({ rollout }: Scene, record: StepRecord, wait: Wait, atFault = true): StageVerdict {
  const action = `fleetstep retry ${rollout.spec.set}`;
  return {
    record: { ...record, phase: 'Failed', yielding: true, message: wait.message },
    wait: { ...wait, action },
    atFault,
  };
}

function passed({ apps, step, now }: Scene, record: StepRecord): StageVerdict {
  const counts = countsOf(apps, step.name);
  return { record: { ...record, phase: 'Passed', finishedAt: timestamp(now), counts, claims: undefined } };
}

function underWay(input: Scene, record: StepRecord): StageVerdict {
  const { apps, step } = input;
  const gate = entryGate(input);
  const count = (flag: AppFlag): number => apps.count(step.name, flag);
  const unissued = count('needsTicket') + count('needsRetryTicket') + count('replacesTicket') > 0;
  if (gate?.reason === 'EarlierStepDegraded' || (gate?.reason === 'AwaitingApproval' && unissued))
    return stuck(record, gate);
  const wait = (unissued ? gate : undefined) ?? busyWith(input);
  // No person has acted on a manual step's tickets, so nothing is lost by giving it newer ones.
  const untouched = isManual(step) && count('syncedManually') === 0;
  // No deadline ends a wait at a child's gate, and the newer Rollout may be the revert of what waits there.
  const atChildGates = count('atChildGate') > 0 && count('atChildGate') >= count('inFlight');
  const yielding = count('retrying') + count('obstructed') > 0 || untouched || atChildGates || undefined;
  return { record: { ...record, phase: 'Progressing', yielding }, wait, open: gate === undefined, wakeAt: gate?.until };
}

function troubleWith(ailing: AppAssessment | undefined): string {
  if (!ailing) return `its health or its sync broke more than ${MAX_RELAPSES} times`;
  return appMessage({ ...ailing, message: ailing.live?.status?.health?.message ?? 'it is not healthy' }).message;
}

/** Nothing is sampled or concluded while something else than the release runs. That time is no soak either. */
function driftWait({ apps, step }: Scene): Wait | undefined {
  const [drifted] = apps.list(step.name, 'drifted', 1);
  if (!drifted?.live) return undefined;
  const message = `${drifted.name} does not run the release that is to be observed: ${unhealthyMessage(drifted.live)}`;
  return { reason: 'AwaitingManualSync', message, action: `fleetstep sync ${drifted.name}` };
}

/** Soak and checks, once every application has an outcome. */
function observing(input: Scene, before: StepRecord): StageVerdict {
  const { apps, step, rollout, now } = input;
  const [ailing] = [...apps.list(step.name, 'unsettled', 1), ...apps.list(step.name, 'awaitingOutcome', 1)];
  const drift = driftWait(input);
  const health = drift ? DRIFTED : apps.healthFingerprint(step.name);
  const soak = soakGate(input, before.soak, ailing ? undefined : health, now);
  const record: StepRecord = { ...before, phase: 'Soaking', soak: soak.record };
  const { since } = soak.record;
  const message = troubleWith(ailing);
  if (soak.state === 'failed') return failed(input, record, { reason: 'SoakFailed', message, since });
  if (soak.state === 'relapsed') {
    return { record, wait: { reason: 'SoakBroken', message, since, until: soak.until }, wakeAt: soak.until };
  }
  if (drift) return { record: { ...record, yielding: true }, wait: drift };
  const checks = checksGate(step.checks ?? [], record.checks ?? [], since, now);
  if (soak.state === 'done' && checks.unproven.length === 0) return passed(input, record);
  const action = `fleetstep expedite ${rollout.spec.set} --step ${step.name} --soak 0s`;
  const wait: Wait =
    soak.until === undefined
      ? { reason: 'AwaitingChecks', message: `check ${checks.unproven.join(', ')} has not passed yet`, since }
      : { reason: 'Soaking', message: `soaking until ${timestamp(soak.until)}`, since, until: soak.until, action };
  return { record, wait, checksDue: checks.due, wakeAt: earliest(soak.until, checks.wakeAt) };
}

/** A step whose applications all have outcomes within its budget. */
function concluding(input: Scene, record: StepRecord): StageVerdict {
  const { apps, step, rollout } = input;
  const hasWork = apps.count(step.name, 'work') > 0;
  const [frozen] = apps.list(step.name, hasWork ? 'frozen' : 'frozenWork', 1);
  if (frozen) return stuck(record, { reason: 'Frozen', ...appMessage(frozen) });
  const departed = hasWork ? undefined : departedWork(input);
  if (departed) return stuck(record, departed);
  if (isRollback(rollout)) return passed(input, record);
  const closed = inputGate(input) ?? consentGate(input);
  if (closed) return stuck(record, closed);
  if (hasWork && !apps.list(step.name, 'proven').some(({ flags }) => flags.includes('work'))) {
    const message = 'none of its changed applications is Healthy: all are held, skipped or failed';
    return stuck(record, { reason: 'NothingProven', message, action: `fleetstep retry ${rollout.spec.set}` });
  }
  const observes = (step.soak !== undefined || step.checks?.length) && (hasWork || vouchesByAdoption(input));
  return observes ? observing(input, record) : passed(input, record);
}

/** Adopted applications need no gates for themselves. But their release is new to a later step, and has had no soak. */
function vouchesByAdoption(input: Scene): boolean {
  return input.apps.count(input.step.name, 'adopted') > 0 && !laterWork(input).next().done;
}

/** Unavailability is not the Rollout's fault, until it has broken a soak for as long as the soak allows. */
function overBudget(input: Scene, record: StepRecord, { example, brought, ownFault }: Overrun): StageVerdict {
  const wait: Wait = { reason: 'BudgetExceeded', ...appMessage(example) };
  if (ownFault || !brought || !record.soak) return failed(input, record, wait, ownFault);
  const soak = soakGate(input, record.soak, undefined, input.now);
  const broken = { ...record, soak: soak.record };
  if (soak.state === 'failed') return failed(input, broken, { ...wait, reason: 'SoakFailed' });
  return { ...failed(input, broken, wait, false), wakeAt: soak.until };
}

/** The record without what this pass derives anew. A retry starts soak and checks afresh. */
function carried({ step, rollout, ...input }: Scene): StepRecord {
  const { yielding, message, ...record } = recordOf(rollout, step.name);
  const { retries } = rollout.spec;
  const kept = record.retries === retries ? record : { ...record, retries, soak: undefined, checks: undefined };
  const checks = withSamples(step.checks ?? [], kept.checks ?? [], (check) => input.sampleOf(check));
  return { ...kept, checks: checks.length > 0 ? checks : undefined };
}

function working(input: Scene): StageVerdict {
  const { pipeline, apps, step, rollout } = input;
  const record = carried(input);
  const overrun = budgetGate(pipeline, apps, step, rollout);
  if (overrun) return overBudget(input, record, overrun);
  const check = failedCheck(step.checks ?? [], record.checks ?? []);
  if (check) {
    return failed(input, record, {
      reason: 'CheckFailed',
      message: `check ${check.name}: ${check.message}`,
      since: check.sampledAt,
    });
  }
  const empty = emptinessGate(pipeline, apps, step, rollout);
  if (empty) return stuck(record, empty);
  if (apps.count(step.name, 'awaitingOutcome') === 0) return concluding(input, record);
  if (!record.soak) return underWay(input, record);
  // An application that needs attention during the soak breaks it, and still gets its ticket.
  const soaking = observing(input, record);
  return { ...soaking, open: soaking.record.phase === 'Soaking' && entryGate(input) === undefined };
}

/** What a step does next with the Rollout that it works on or waits to start. */
export function decideStage(input: Scene): StageVerdict {
  const { pipeline, apps, step, rollout, now } = input;
  const record = recordOf(rollout, step.name);
  if (record.startedAt !== undefined) return working(input);
  // A delete waits for pauses and windows by itself, after the pass.
  const gate = apps.count(step.name, 'work') > 0 ? entryGate : consentGate;
  const wait = emptinessGate(pipeline, apps, step, rollout) ?? gate(input);
  if (wait) return { record, wait, wakeAt: wait.until };
  return { record: { ...record, phase: 'Progressing', startedAt: timestamp(now) } };
}
