import type { Rollout } from '../../api/rollout.js';
import { instant } from '../../lib/time.js';
import type { Decision, SampleLookup } from '../../rollout/step/decide-all.js';
import { lanesOf } from '../../rollout/step/strategy.js';
import type { LaneReconcile } from './context.js';
import type { LaneState } from './state.js';

/** An answer belongs to one attempt of one step of one Rollout. */
const keyOf = ({ spec }: Rollout, step: string, check: string): string =>
  JSON.stringify([spec.number, spec.retries, step, check]);

export function sampleLookup({ samples }: LaneState): SampleLookup {
  return (rollout, step, check) => {
    const sample = samples.get(keyOf(rollout, step, check));
    return sample === 'asking' ? undefined : sample;
  };
}

/** The answers that are in. Once the decision that counted them is on record, they can be forgotten. */
export function answeredChecks(lane: LaneState): string[] {
  return [...lane.samples].filter(([, sample]) => sample !== 'asking').map(([key]) => key);
}

/** Asks the checks that are due, in the background. Each answer brings another reconcile, which records it. */
export function sampleChecks({ context, set, lane }: LaneReconcile, due: Decision['checksDue']): void {
  for (const { rollout, step, check } of due) {
    const key = keyOf(rollout, step, check.name);
    if (lane.samples.has(key)) continue;
    lane.samples.set(key, 'asking');
    const sampledAt = instant(context.clock.now());
    const subjects = check.perApplication
      ? lane.apps.list(step, 'proven').map(({ name, live }) => ({
          name,
          labels: live?.metadata.labels,
          namespace: live?.spec.destination.namespace,
        }))
      : undefined;
    void context
      .sampleCheck(check, subjects, set.metadata.namespace ?? '', lanesOf(set.spec) && lane.name)
      .then((answer) => {
        lane.samples.set(key, { ...answer, sampledAt });
        lane.touched = true;
        context.enqueue(set);
      });
  }
}
