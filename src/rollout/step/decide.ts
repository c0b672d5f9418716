import { ailment } from '../../api/application-state.js';
import type { Rollout, StepCounts, StepRecord } from '../../api/rollout.js';
import type { Check } from '../../api/step.js';
import { timestamp } from '../../lib/time.js';
import type { Board } from '../app-index.js';
import { about, earliest, type Mark, type Standing } from '../application/assessment.js';
import { releasedFor } from '../application/targets.js';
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
import type { Situation } from '../snapshot.js';
import { namesWith } from './deletions.js';
import { isManual, type NamedStep } from './strategy.js';

/** One step with one Rollout, at one moment. */
export interface Scene {
  situation: Situation;
  board: Board;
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

export function countsOf(board: Board, step: string): StepCounts {
  const count = (mark: Mark): number => board.count(step, mark);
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
function consentGate({ board, step, rollout }: Scene): Wait | undefined {
  const leavers = board.count(step.name, 'departing');
  if (leavers + board.count(step.name, 'work') === 0) return undefined;
  const wait = brakeGate(step.name, rollout) ?? approvalGate(step, rollout);
  if (!wait || leavers === 0) return wait;
  return { ...wait, message: `${wait.message}; it deletes ${namesWith(board, step.name, 'departing')}` };
}

/** The gates in front of a step's tickets. They are asked on every pass, so one that is added midway holds the rest. */
function entryGate(scene: Scene): Wait | undefined {
  const { situation, board, step, rollout, now } = scene;
  return (
    consentGate(scene) ??
    pauseOf(situation.set) ??
    windowGate(step, rollout, now) ??
    (board.count(step.name, 'work') > 0 ? doubtGate(scene, step.name) : undefined)
  );
}

/** A change whose application has left the fleet has passed no gate. A pass would release it, should that come back. */
function departedWork({ situation, board, step, rollout }: Scene): Wait | undefined {
  const plan = situation.plans.get(rollout.spec.number);
  for (const entry of plan && !isRollback(rollout) ? membersOf(plan, step.name) : []) {
    const { name } = entry.metadata;
    const standing = board.get(name);
    if (standing?.step === step.name && standing.marks.includes('member')) continue;
    if (entry.target?.digest === releasedFor(situation, entry, standing?.ticket)?.target.digest) continue;
    return { reason: 'Progressing', message: `${name} has left the step, which waits for a rollout without it` };
  }
  return undefined;
}

/** The application that best explains why a step is not done. */
function busyWith({ board, step, rollout }: Scene): Wait {
  const marks: Mark[] = ['obstructed', 'retrying', 'Progressing', 'Pending', 'open'];
  const [example] = marks.flatMap((mark) => board.list(step.name, mark, 1));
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
  return { reason, ...about(example), action, until: reason === 'WriteRefused' ? undefined : example.wakeAt };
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

function passed({ board, step, now }: Scene, record: StepRecord): StageVerdict {
  const counts = countsOf(board, step.name);
  return { record: { ...record, phase: 'Passed', finishedAt: timestamp(now), counts, claims: undefined } };
}

function underWay(scene: Scene, record: StepRecord): StageVerdict {
  const { board, step } = scene;
  const gate = entryGate(scene);
  const count = (mark: Mark): number => board.count(step.name, mark);
  const unissued = count('due') + count('dueAgain') + count('dueInPlace') > 0;
  if (gate?.reason === 'EarlierStepDegraded' || (gate?.reason === 'AwaitingApproval' && unissued))
    return stuck(record, gate);
  const wait = (unissued ? gate : undefined) ?? busyWith(scene);
  // No person has acted on a manual step's tickets, so nothing is lost by giving it newer ones.
  const untouched = isManual(step) && count('touched') === 0;
  // No deadline ends a wait at a child's gate, and the newer Rollout may be the revert of what waits there.
  const atChildGates = count('atChildGate') > 0 && count('atChildGate') >= count('inFlight');
  const yielding = count('retrying') + count('obstructed') > 0 || untouched || atChildGates || undefined;
  return { record: { ...record, phase: 'Progressing', yielding }, wait, open: gate === undefined, wakeAt: gate?.until };
}

function troubleWith(ailing: Standing | undefined): string {
  if (!ailing) return `its health or its sync broke more than ${MAX_RELAPSES} times`;
  return about({ ...ailing, message: ailing.live?.status?.health?.message ?? 'it is not healthy' }).message;
}

/** Nothing is sampled or concluded while something else than the release runs. That time is no soak either. */
function driftWait({ board, step }: Scene): Wait | undefined {
  const [drifted] = board.list(step.name, 'drifted', 1);
  if (!drifted?.live) return undefined;
  const message = `${drifted.name} does not run the release that is to be observed: ${ailment(drifted.live)}`;
  return { reason: 'AwaitingManualSync', message, action: `fleetstep sync ${drifted.name}` };
}

/** Soak and checks, once every application has an outcome. */
function observing(scene: Scene, before: StepRecord): StageVerdict {
  const { board, step, rollout, now } = scene;
  const [ailing] = [...board.list(step.name, 'unsettled', 1), ...board.list(step.name, 'open', 1)];
  const drift = driftWait(scene);
  const health = drift ? DRIFTED : board.healthFingerprint(step.name);
  const soak = soakGate(scene, before.soak, ailing ? undefined : health, now);
  const record: StepRecord = { ...before, phase: 'Soaking', soak: soak.record };
  const { since } = soak.record;
  const message = troubleWith(ailing);
  if (soak.state === 'failed') return failed(scene, record, { reason: 'SoakFailed', message, since });
  if (soak.state === 'relapsed') {
    return { record, wait: { reason: 'SoakBroken', message, since, until: soak.until }, wakeAt: soak.until };
  }
  if (drift) return { record: { ...record, yielding: true }, wait: drift };
  const checks = checksGate(step.checks ?? [], record.checks ?? [], since, now);
  if (soak.state === 'done' && checks.unproven.length === 0) return passed(scene, record);
  const action = `fleetstep expedite ${rollout.spec.set} --step ${step.name} --soak 0s`;
  const wait: Wait =
    soak.until === undefined
      ? { reason: 'AwaitingChecks', message: `check ${checks.unproven.join(', ')} has not passed yet`, since }
      : { reason: 'Soaking', message: `soaking until ${timestamp(soak.until)}`, since, until: soak.until, action };
  return { record, wait, checksDue: checks.due, wakeAt: earliest(soak.until, checks.wakeAt) };
}

/** A step whose applications all have outcomes within its budget. */
function concluding(scene: Scene, record: StepRecord): StageVerdict {
  const { board, step, rollout } = scene;
  const hasWork = board.count(step.name, 'work') > 0;
  const [frozen] = board.list(step.name, hasWork ? 'frozen' : 'frozenWork', 1);
  if (frozen) return stuck(record, { reason: 'Frozen', ...about(frozen) });
  const departed = hasWork ? undefined : departedWork(scene);
  if (departed) return stuck(record, departed);
  if (isRollback(rollout)) return passed(scene, record);
  const closed = inputGate(scene) ?? consentGate(scene);
  if (closed) return stuck(record, closed);
  if (hasWork && !board.list(step.name, 'proven').some(({ marks }) => marks.includes('work'))) {
    const message = 'none of its changed applications is Healthy: all are held, skipped or failed';
    return stuck(record, { reason: 'NothingProven', message, action: `fleetstep retry ${rollout.spec.set}` });
  }
  const observes = (step.soak !== undefined || step.checks?.length) && (hasWork || vouchesByAdoption(scene));
  return observes ? observing(scene, record) : passed(scene, record);
}

/** Adopted applications need no gates for themselves. But their release is new to a later step, and has had no soak. */
function vouchesByAdoption(scene: Scene): boolean {
  return scene.board.count(scene.step.name, 'adopted') > 0 && !laterWork(scene).next().done;
}

/** Unavailability is not the Rollout's fault, until it has broken a soak for as long as the soak allows. */
function overBudget(scene: Scene, record: StepRecord, { example, brought, ownFault }: Overrun): StageVerdict {
  const wait: Wait = { reason: 'BudgetExceeded', ...about(example) };
  if (ownFault || !brought || !record.soak) return failed(scene, record, wait, ownFault);
  const soak = soakGate(scene, record.soak, undefined, scene.now);
  const broken = { ...record, soak: soak.record };
  if (soak.state === 'failed') return failed(scene, broken, { ...wait, reason: 'SoakFailed' });
  return { ...failed(scene, broken, wait, false), wakeAt: soak.until };
}

/** The record without what this pass derives anew. A retry starts soak and checks afresh. */
function carried({ step, rollout, ...scene }: Scene): StepRecord {
  const { yielding, message, ...record } = recordOf(rollout, step.name);
  const { retries } = rollout.spec;
  const kept = record.retries === retries ? record : { ...record, retries, soak: undefined, checks: undefined };
  const checks = withSamples(step.checks ?? [], kept.checks ?? [], (check) => scene.sampleOf(check));
  return { ...kept, checks: checks.length > 0 ? checks : undefined };
}

function working(scene: Scene): StageVerdict {
  const { situation, board, step, rollout } = scene;
  const record = carried(scene);
  const overrun = budgetGate(situation, board, step, rollout);
  if (overrun) return overBudget(scene, record, overrun);
  const check = failedCheck(step.checks ?? [], record.checks ?? []);
  if (check) {
    return failed(scene, record, {
      reason: 'CheckFailed',
      message: `check ${check.name}: ${check.message}`,
      since: check.sampledAt,
    });
  }
  const empty = emptinessGate(situation, board, step, rollout);
  if (empty) return stuck(record, empty);
  if (board.count(step.name, 'open') === 0) return concluding(scene, record);
  if (!record.soak) return underWay(scene, record);
  // An application that needs attention during the soak breaks it, and still gets its ticket.
  const soaking = observing(scene, record);
  return { ...soaking, open: soaking.record.phase === 'Soaking' && entryGate(scene) === undefined };
}

/** What a step does next with the Rollout that it works on or waits to start. */
export function decideStage(scene: Scene): StageVerdict {
  const { situation, board, step, rollout, now } = scene;
  const record = recordOf(rollout, step.name);
  if (record.startedAt !== undefined) return working(scene);
  // A delete waits for pauses and windows by itself, after the pass.
  const gate = board.count(step.name, 'work') > 0 ? entryGate : consentGate;
  const wait = emptinessGate(situation, board, step, rollout) ?? gate(scene);
  if (wait) return { record, wait, wakeAt: wait.until };
  return { record: { ...record, phase: 'Progressing', startedAt: timestamp(now) } };
}
