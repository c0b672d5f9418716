import { unhealthyMessage } from '../../api/application-state.js';
import type { Rollout, SoakRecord } from '../../api/rollout.js';
import { earliest, instant, parseDuration, timestamp } from '../../lib/time.js';
import { appMessage, type AppAssessment, type AppFlag } from '../application/assessment.js';
import { isRollback } from '../history/history.js';
import { commandFor } from '../pipeline.js';
import { deadlineOf, type NamedStep } from '../step/strategy.js';
import { checksProgress } from './checks.js';
import { failStep, type Gate, type GateResult, type StepInput, type Wait } from './gate.js';
import { laterWork } from './inputs.js';

/** A step whose health keeps breaking would otherwise soak for ever, and keep the fix out. */
export const MAX_RELAPSES = 10;

/** Stands for the fingerprint while everything is healthy, but something else than the release runs. */
const DRIFTED = 'drifted';

export type Soak = { record: SoakRecord; until?: number } & (
  { state: 'soaking' | 'relapsed'; until: number } | { state: 'done' | 'failed' }
);

/** The step's soak, or a shorter one that a person has granted this Rollout. */
function soakDuration(step: NamedStep, rollout: Rollout): number {
  const granted = (rollout.spec.expedites ?? []).flatMap(({ step: name, soak }) =>
    name === step.name && soak ? [soak] : [],
  );
  return Math.min(...[step.soak ?? '0s', ...granted].map((written) => parseDuration(written) ?? Infinity));
}

/** `health` is a fingerprint that changes with any change of health. It is undefined while anything is not healthy. */
export function soakProgress(
  { step, rollout }: { step: NamedStep; rollout: Rollout },
  before: SoakRecord | undefined,
  health: string | undefined,
  now: number,
): Soak {
  if (before && before.relapses > MAX_RELAPSES) return { state: 'failed', record: before };
  const relapses = (before?.relapses ?? 0) + Number(before?.health !== undefined && before.health !== DRIFTED);
  const record = before && before.health === health ? before : { since: instant(now), health, relapses };
  const since = Date.parse(record.since);
  if (record.relapses > MAX_RELAPSES) return { state: 'failed', record };
  if (health === undefined) {
    const until = since + deadlineOf(step);
    return now < until ? { state: 'relapsed', record, until } : { state: 'failed', record };
  }
  const until = since + soakDuration(step, rollout);
  return now < until ? { state: 'soaking', record, until } : { state: 'done', record };
}

/** Adopted applications need no soak for themselves. But their release is new to a later step, and has had none. */
function needsSoak(input: StepInput): boolean {
  const { pipeline, step, rollout } = input;
  if (isRollback(rollout) || (step.soak === undefined && !step.checks?.length)) return false;
  const count = (flag: AppFlag): number => pipeline.apps.count(step.name, flag);
  return count('work') > 0 || (count('adopted') > 0 && !laterWork(input).next().done);
}

function soakMessage(unhealthy: AppAssessment | undefined): string {
  if (!unhealthy) return `its health or its sync broke more than ${MAX_RELAPSES} times`;
  return appMessage({ ...unhealthy, message: unhealthy.live?.status?.health?.message ?? 'it is not healthy' }).message;
}

/** Nothing is sampled or concluded while something other than the release runs. That time is no soak either. */
function driftWait({ pipeline, step }: StepInput): Wait | undefined {
  const [drifted] = pipeline.apps.list(step.name, 'drifted', 1);
  if (!drifted?.live) return undefined;
  const message = `${drifted.name} does not run the release that is to be observed: ${unhealthyMessage(drifted.live)}`;
  return { reason: 'AwaitingManualSync', message, action: `fleetstep sync ${drifted.name}` };
}

function observe(input: StepInput): GateResult {
  const { pipeline, step, now } = input;
  const unhealthy = pipeline.apps.first(step.name, ['unsettled', 'awaitingOutcome']);
  const drift = driftWait(input);
  const health = drift ? DRIFTED : pipeline.apps.healthFingerprint(step.name);
  const soak = soakProgress(input, input.record.soak, unhealthy ? undefined : health, now);
  const record = { phase: 'Soaking', soak: soak.record } as const;
  const { since } = soak.record;
  const { until } = soak;
  const message = soakMessage(unhealthy);
  if (soak.state === 'failed') return failStep(input, { reason: 'SoakFailed', message, since }, soak.record);
  if (soak.state === 'relapsed')
    return { record, wait: { reason: 'SoakBroken', message, since, until }, wakeAt: until };
  if (drift) return { record: { ...record, yielding: true }, wait: drift };

  const checks = checksProgress(step.checks ?? [], input.record.checks ?? [], since, now);
  if (soak.state === 'done' && checks.unproven.length === 0) return { record };
  const action = `${commandFor(pipeline, 'expedite')} --step ${step.name} --soak 0s`;
  const wait: Wait =
    until === undefined
      ? { reason: 'AwaitingChecks', message: `check ${checks.unproven.join(', ')} has not passed yet`, since }
      : { reason: 'Soaking', message: `soaking until ${timestamp(until)}`, since, until, action };
  return { record, wait, checksDue: checks.due, wakeAt: earliest(until, checks.wakeAt) };
}

/** The soak begins when all else would let the step pass. An application that loses its outcome after that breaks it. */
export const soakGate: Gate = {
  guards: ['continue', 'pass'],
  check(input) {
    const { action, pipeline, step, record } = input;
    const broken = record.soak !== undefined && pipeline.apps.count(step.name, 'awaitingOutcome') > 0;
    return (action === 'pass' ? needsSoak(input) : broken) ? observe(input) : undefined;
  },
};
