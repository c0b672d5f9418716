import type { Rollout, SoakRecord } from '../../api/rollout.js';
import { instant, parseDuration } from '../../lib/time.js';
import { deadlineOf, type NamedStep } from '../step/strategy.js';

/** A step whose health keeps breaking would otherwise soak for ever, and keep the fix out. */
export const MAX_RELAPSES = 10;

/** Stands for the fingerprint while everything is healthy, but something else than the release runs. */
export const DRIFTED = 'drifted';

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
export function soakGate(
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
