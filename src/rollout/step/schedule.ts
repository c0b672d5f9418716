/** Which applications start now, and which leavers are deleted. It is asked once the steps have decided. */
import type { Rollout, StepRecord } from '../../api/rollout.js';
import { earliest } from '../../lib/time.js';
import type { AppAssessment } from '../application/assessment.js';
import { askGates } from '../gates/gates.js';
import { recordOf, type History } from '../history/history.js';
import type { ActiveStep, Pipeline } from '../pipeline.js';
import { BATCH, CATCH_UP_CLAIMS, fillSlots, holdsClaim, type Slots, type Start } from './slots.js';
import { capOf, isManual, lanesOf } from './strategy.js';

export interface StartPlan {
  /** The Rollouts with the claims that must be written before the starts are. */
  history: History;
  starts: Start[];
  deletions: AppAssessment[];
  /** Those whose tickets wait for another's operation. */
  preemptions: AppAssessment[];
  wakeAt?: number;
}

export interface ScheduleInput {
  pipeline: Pipeline;
  /** The steps whose Rollouts' tickets may be written. */
  open: ReadonlySet<string>;
  /** The leavers whose deletes need nothing but a slot. */
  cleared: ReadonlySet<string>;
  /** The steps in which other lanes have taken every place. */
  full?: ReadonlySet<string>;
  now: number;
}

type StepPlan = Slots & Pick<StartPlan, 'preemptions' | 'wakeAt'>;

/** Whatever its Rollout waits for, a step catches up with what it has released, as far as the gates for that allow. */
function scheduleStep({ pipeline, open, cleared, full, now }: ScheduleInput, { step, started }: ActiveStep): StepPlan {
  if (full?.has(step.name)) return { starts: [], deletions: [], preemptions: [] };
  const { history, apps, steps } = pipeline;
  const claimed = [...new Set(history.rollouts.flatMap((rollout) => recordOf(rollout, step.name).claims ?? []))];
  const alwaysClaim = lanesOf(pipeline.snapshot.set.spec)?.maxConcurrent !== undefined && !isManual(step);
  const request = { step: step.name, cap: capOf(step, apps.count(step.name, 'member')), claimed, cleared, alwaysClaim };
  const blocked = apps.list(step.name, 'blockedByOperation', BATCH);
  if (open.has(step.name)) return { ...fillSlots(apps, { ...request, mode: 'request' }), preemptions: blocked };

  const catchUp = { ...request, maxClaims: Math.floor(CATCH_UP_CLAIMS / steps.size) };
  const slots = fillSlots(apps, { ...catchUp, mode: started ? 'restore' : 'request' });
  const preemptions = started ? [] : blocked;
  const { wait } =
    slots.starts.length + preemptions.length > 0 ? askGates({ action: 'catchUp', pipeline, step, now }) : {};
  if (!wait) return { ...slots, preemptions };
  return slots.starts.length > 0
    ? { ...fillSlots(apps, catchUp), preemptions: [], wakeAt: wait.until }
    : { ...slots, preemptions: [] };
}

/** Applications that match no step have no cap, and so need no claims. */
function scheduleStepless({ pipeline, cleared, now }: ScheduleInput): StepPlan {
  if (askGates({ action: 'catchUp', pipeline, step: undefined, now }).wait)
    return { starts: [], deletions: [], preemptions: [] };
  const slots = fillSlots(pipeline.apps, { step: '', cap: Infinity, claimed: [], mode: 'request', cleared });
  return { ...slots, preemptions: pipeline.apps.list('', 'blockedByOperation', BATCH) };
}

/** New claims go into the Rollout that their step works on, or else into the newest. */
function withClaims({ pipeline, cleared }: ScheduleInput, byStep: ReadonlyMap<string, StepPlan>): History {
  const { history, apps, steps } = pipeline;
  const claimsOf = (rollout: Rollout, { name, claims: before }: StepRecord): string[] | undefined => {
    const [made, active] = [byStep.get(name)?.claims, steps.get(name)];
    if (made && rollout === (active?.started ? active.next : history.newest)) return made;
    // Spent claims are left for the next batch to overwrite, which saves a write for each batch.
    const spent =
      apps.count(name, 'inFlight') === 0 && !before?.some((claim) => holdsClaim(apps.get(claim), name, cleared));
    return spent ? undefined : before;
  };
  return history.with((rollout) => {
    const records = rollout.status?.steps.map((record) => ({ ...record, claims: claimsOf(rollout, record) })) ?? [];
    return rollout.status && { ...rollout.status, steps: records };
  });
}

export function scheduleStarts(input: ScheduleInput): StartPlan {
  const byStep = new Map([...input.pipeline.steps].map(([name, active]) => [name, scheduleStep(input, active)]));
  const plans = [...byStep.values(), scheduleStepless(input)];
  return {
    history: withClaims(input, byStep),
    starts: plans.flatMap(({ starts }) => starts),
    deletions: plans.flatMap(({ deletions }) => deletions),
    preemptions: plans.flatMap(({ preemptions }) => preemptions),
    wakeAt: earliest(...plans.map(({ wakeAt }) => wakeAt)),
  };
}
