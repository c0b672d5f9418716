import type { Rollout, StepRecord } from '../../api/rollout.js';
import type { Check } from '../../api/step.js';
import type { Board } from '../app-index.js';
import { earliest, type Standing } from '../application/assessment.js';
import type { Sample } from '../gates/checks.js';
import { relapseOf } from '../gates/earlier-step.js';
import type { Wait } from '../gates/gate.js';
import { pauseOf } from '../gates/pause.js';
import { windowGate } from '../gates/windows.js';
import { recordOf, type History } from '../history/history.js';
import type { Situation, Stage } from '../snapshot.js';
import { recordsOf, statusWith } from '../status/rollout-phase.js';
import { decideStage, type StageVerdict } from './decide.js';
import { BATCH, CATCH_UP_CLAIMS, fillSlots, holdsClaim, type Slots, type Start } from './slots.js';
import { capOf } from './strategy.js';

export interface Moment {
  situation: Situation;
  board: Board;
  sampleOf(rollout: Rollout, step: string, check: string): Sample | undefined;
  now: number;
}

export interface Decision {
  /** The Rollouts with the statuses that they should now have. The same object if none changes. */
  history: History;
  /** By step name. */
  waits: Map<string, Wait>;
  /** The steps whose Rollouts' tickets may be written. */
  open: Set<string>;
  /** A Rollout whose own changes have failed a step, and how. */
  fault?: { rollout: Rollout; message: string };
  checksDue: { rollout: Rollout; step: string; check: Check }[];
  wakeAt?: number;
}

/** The brake. A step that has passed a Rollout and has failed on it since says so in its record, for the later steps. */
function withRelapse(moment: Moment, rollout: Rollout, record: StepRecord, decision: Decision): StepRecord {
  const { relapse, ownFault } = relapseOf({ ...moment, rollout }, record);
  if (ownFault) decision.fault ??= { rollout, message: `step ${record.name} degraded: ${relapse}` };
  return relapse === record.relapse ? record : { ...record, relapse };
}

/** One round of every step's decision. The caller repeats it until nothing changes, so a pass starts the next step. */
export function decide(moment: Moment): Decision {
  const { situation, board, now } = moment;
  const { history } = situation;
  const decision: Decision = { history, waits: new Map(), open: new Set(), checksDue: [] };
  const braked = history.with((rollout) => {
    const steps = rollout.status?.steps.map((record) => withRelapse(moment, rollout, record, decision));
    return rollout.status && steps && { ...rollout.status, steps };
  });
  if (braked !== history) return { ...decision, history: braked };

  const verdicts = new Map<string, StageVerdict>();
  for (const [name, { step, next: rollout }] of situation.stages) {
    if (!rollout) continue;
    const verdict = decideStage({
      situation,
      board,
      step,
      rollout,
      now,
      sampleOf: (check) => moment.sampleOf(rollout, name, check),
    });
    verdicts.set(`${rollout.spec.number} ${name}`, verdict);
    if (verdict.wait) decision.waits.set(name, verdict.wait);
    if (verdict.open) decision.open.add(name);
    if (verdict.atFault) decision.fault ??= { rollout, message: `step ${name} failed: ${verdict.wait?.message}` };
    decision.checksDue.push(...(verdict.checksDue ?? []).map((check) => ({ rollout, step: name, check })));
    decision.wakeAt = earliest(decision.wakeAt, verdict.wakeAt);
  }
  decision.history = history.with((rollout) => {
    const records = recordsOf(rollout).map(
      (record) => verdicts.get(`${rollout.spec.number} ${record.name}`)?.record ?? record,
    );
    return statusWith(history, rollout, records, now);
  });
  return decision;
}

export interface Admission {
  /** The Rollouts with the claims that must be written before the starts are. */
  history: History;
  starts: Start[];
  deletions: Standing[];
  evictions: Standing[];
  wakeAt?: number;
}

/** Whatever its Rollout waits for, a step brings back what was left behind, unless it is paused or its window is shut. */
function slotsOf(
  { situation, board, now }: Moment,
  { step, started }: Stage,
  open: boolean,
  cleared: ReadonlySet<string>,
): Slots & { wakeAt?: number } {
  const { history } = situation;
  const claimed = [...new Set(history.rollouts.flatMap((rollout) => recordOf(rollout, step.name).claims ?? []))];
  const cap = capOf(step, board.count(step.name, 'member'));
  const maxClaims = open ? undefined : Math.floor(CATCH_UP_CLAIMS / situation.stages.size);
  const request = { step: step.name, cap, claimed, maxClaims, cleared };
  const slots = fillSlots(board, { ...request, mode: started && !open ? 'restore' : 'issue' });
  if (open || slots.starts.length === 0) return slots;
  const closed = pauseOf(situation.set) ?? windowGate(step, undefined, now);
  return closed ? { ...fillSlots(board, request), wakeAt: closed.until } : slots;
}

/** Between Rollouts, a ticket for the released target is kept waiting only by another's operation. */
function isCatchingUp({ situation, board, now }: Moment, { step, started }: Stage): boolean {
  if (started || board.count(step.name, 'occupied') === 0) return false;
  return (pauseOf(situation.set) ?? windowGate(step, undefined, now)) === undefined;
}

/** Which applications start now, and which of the `cleared` leavers go. It is asked once the steps have settled. */
export function admit(moment: Moment, { open }: Decision, cleared: ReadonlySet<string>): Admission {
  const { situation, board } = moment;
  const { history, stages } = situation;
  const admission: Admission = { history, starts: [], deletions: [], evictions: [] };
  const claims = new Map<string, { keeper: Rollout | undefined; names: string[] }>();
  for (const [name, stage] of stages) {
    const slots = slotsOf(moment, stage, open.has(name), cleared);
    admission.starts.push(...slots.starts);
    admission.deletions.push(...slots.deletions);
    admission.wakeAt = earliest(admission.wakeAt, slots.wakeAt);
    if (open.has(name) || isCatchingUp(moment, stage)) admission.evictions.push(...board.list(name, 'occupied', BATCH));
    if (slots.claims) claims.set(name, { keeper: stage.started ? stage.next : history.newest, names: slots.claims });
  }
  if (!pauseOf(situation.set)) {
    const stepless = fillSlots(board, { step: '', cap: Infinity, claimed: [], mode: 'issue', cleared });
    admission.starts.push(...stepless.starts);
    admission.deletions.push(...stepless.deletions);
    admission.evictions.push(...board.list('', 'occupied', BATCH));
  }
  const claimsOf = (rollout: Rollout, { name, claims: before }: StepRecord): string[] | undefined => {
    const made = claims.get(name);
    if (made?.keeper === rollout) return made.names;
    // Spent claims are left for the next batch to overwrite, which saves a write for each batch.
    const spent =
      board.count(name, 'inFlight') === 0 && !before?.some((claim) => holdsClaim(board.get(claim), name, cleared));
    return spent ? undefined : before;
  };
  admission.history = history.with(
    (rollout) =>
      rollout.status && {
        ...rollout.status,
        steps: rollout.status.steps.map((record) => ({ ...record, claims: claimsOf(rollout, record) })),
      },
  );
  return admission;
}
