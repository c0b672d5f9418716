import type { Rollout, StepRecord } from '../../api/rollout.js';
import type { Check } from '../../api/step.js';
import type { AppIndex } from '../app-index.js';
import { earliest, type AppAssessment } from '../application/assessment.js';
import type { Sample } from '../gates/checks.js';
import { relapseOf } from '../gates/earlier-step.js';
import type { Wait } from '../gates/gate.js';
import { pauseOf } from '../gates/pause.js';
import { windowGate } from '../gates/windows.js';
import { recordOf, type History } from '../history/history.js';
import type { ActiveStep, Pipeline } from '../snapshot.js';
import { recordsOf, statusWith } from '../status/rollout-phase.js';
import { decideStage, type StageVerdict } from './decide.js';
import { BATCH, CATCH_UP_CLAIMS, fillSlots, holdsClaim, type Slots, type Start } from './slots.js';
import { capOf } from './strategy.js';

export interface Moment {
  pipeline: Pipeline;
  apps: AppIndex;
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
function withRelapse(input: Moment, rollout: Rollout, record: StepRecord, decision: Decision): StepRecord {
  const { relapse, ownFault } = relapseOf({ ...input, rollout }, record);
  if (ownFault) decision.fault ??= { rollout, message: `step ${record.name} degraded: ${relapse}` };
  return relapse === record.relapse ? record : { ...record, relapse };
}

/** One round of every step's decision. The caller repeats it until nothing changes, so a pass starts the next step. */
export function decide(input: Moment): Decision {
  const { pipeline, apps, now } = input;
  const { history } = pipeline;
  const decision: Decision = { history, waits: new Map(), open: new Set(), checksDue: [] };
  const braked = history.with((rollout) => {
    const steps = rollout.status?.steps.map((record) => withRelapse(input, rollout, record, decision));
    return rollout.status && steps && { ...rollout.status, steps };
  });
  if (braked !== history) return { ...decision, history: braked };

  const verdicts = new Map<string, StageVerdict>();
  for (const [name, { step, next: rollout }] of pipeline.steps) {
    if (!rollout) continue;
    const verdict = decideStage({
      pipeline,
      apps,
      step,
      rollout,
      now,
      sampleOf: (check) => input.sampleOf(rollout, name, check),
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
  deletions: AppAssessment[];
  preemptions: AppAssessment[];
  wakeAt?: number;
}

/** Whatever its Rollout waits for, a step brings back what was left behind, unless it is paused or its window is shut. */
function slotsOf(
  { pipeline, apps, now }: Moment,
  { step, started }: ActiveStep,
  open: boolean,
  cleared: ReadonlySet<string>,
): Slots & { wakeAt?: number } {
  const { history } = pipeline;
  const claimed = [...new Set(history.rollouts.flatMap((rollout) => recordOf(rollout, step.name).claims ?? []))];
  const cap = capOf(step, apps.count(step.name, 'member'));
  const maxClaims = open ? undefined : Math.floor(CATCH_UP_CLAIMS / pipeline.steps.size);
  const request = { step: step.name, cap, claimed, maxClaims, cleared };
  const slots = fillSlots(apps, { ...request, mode: started && !open ? 'restore' : 'request' });
  if (open || slots.starts.length === 0) return slots;
  const closed = pauseOf(pipeline.set) ?? windowGate(step, undefined, now);
  return closed ? { ...fillSlots(apps, request), wakeAt: closed.until } : slots;
}

/** Between Rollouts, a ticket for the released target is kept waiting only by another's operation. */
function isCatchingUp({ pipeline, apps, now }: Moment, { step, started }: ActiveStep): boolean {
  if (started || apps.count(step.name, 'blockedByOperation') === 0) return false;
  return (pauseOf(pipeline.set) ?? windowGate(step, undefined, now)) === undefined;
}

/** Which applications start now, and which of the `cleared` leavers go. It is asked once the steps have settled. */
export function admit(input: Moment, { open }: Decision, cleared: ReadonlySet<string>): Admission {
  const { pipeline, apps } = input;
  const { history, steps: activeSteps } = pipeline;
  const plan: Admission = { history, starts: [], deletions: [], preemptions: [] };
  const claims = new Map<string, { namespaceOwner: Rollout | undefined; names: string[] }>();
  for (const [name, activeStep] of activeSteps) {
    const slots = slotsOf(input, activeStep, open.has(name), cleared);
    plan.starts.push(...slots.starts);
    plan.deletions.push(...slots.deletions);
    plan.wakeAt = earliest(plan.wakeAt, slots.wakeAt);
    if (open.has(name) || isCatchingUp(input, activeStep))
      plan.preemptions.push(...apps.list(name, 'blockedByOperation', BATCH));
    if (slots.claims)
      claims.set(name, { namespaceOwner: activeStep.started ? activeStep.next : history.newest, names: slots.claims });
  }
  if (!pauseOf(pipeline.set)) {
    const stepless = fillSlots(apps, { step: '', cap: Infinity, claimed: [], mode: 'request', cleared });
    plan.starts.push(...stepless.starts);
    plan.deletions.push(...stepless.deletions);
    plan.preemptions.push(...apps.list('', 'blockedByOperation', BATCH));
  }
  const claimsOf = (rollout: Rollout, { name, claims: before }: StepRecord): string[] | undefined => {
    const made = claims.get(name);
    if (made?.namespaceOwner === rollout) return made.names;
    // Spent claims are left for the next batch to overwrite, which saves a write for each batch.
    const spent =
      apps.count(name, 'inFlight') === 0 && !before?.some((claim) => holdsClaim(apps.get(claim), name, cleared));
    return spent ? undefined : before;
  };
  plan.history = history.with(
    (rollout) =>
      rollout.status && {
        ...rollout.status,
        steps: rollout.status.steps.map((record) => ({ ...record, claims: claimsOf(rollout, record) })),
      },
  );
  return plan;
}
