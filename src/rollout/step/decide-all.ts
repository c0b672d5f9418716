import type { Rollout } from '../../api/rollout.js';
import type { Check } from '../../api/step.js';
import { groupBy } from '../../lib/lists.js';
import { earliest } from '../../lib/time.js';
import type { Sample } from '../gates/checks.js';
import { regressionOf } from '../gates/earlier-step.js';
import type { Wait } from '../gates/gate.js';
import { recordOf, type History } from '../history/history.js';
import type { Pipeline } from '../pipeline.js';
import { statusWith } from '../status/rollout-phase.js';
import { decideStep } from './decide.js';

export type SampleLookup = (rollout: Rollout, step: string, check: string) => Sample | undefined;

export interface Decision {
  /** The Rollouts with the statuses that they should now have. The same object if none changes. */
  history: History;
  /** By step name. */
  waits: ReadonlyMap<string, Wait>;
  /** The steps whose Rollouts' tickets may be written. */
  open: ReadonlySet<string>;
  /** A Rollout whose own changes have failed a step, and how. */
  fault?: { rollout: Rollout; step: string; message: string };
  checksDue: { rollout: Rollout; step: string; check: Check }[];
  wakeAt?: number;
}

/** A step that has passed a Rollout, and has failed on it since, says so in its record for the later steps to see. */
function recordRegressions(pipeline: Pipeline): Pick<Decision, 'history' | 'fault'> {
  const found = pipeline.history.rollouts.flatMap((rollout) =>
    (rollout.status?.steps ?? []).map((record) => ({ rollout, record, ...regressionOf(pipeline, rollout, record) })),
  );
  const byRollout = groupBy(found, ({ rollout }) => rollout);
  const history = pipeline.history.with((rollout) => {
    const steps = (byRollout.get(rollout) ?? []).map(({ record, relapse }) =>
      relapse === record.relapse ? record : { ...record, relapse },
    );
    return rollout.status && { ...rollout.status, steps };
  });
  const own = found.find(({ ownFault }) => ownFault);
  const fault = own && {
    rollout: own.rollout,
    step: own.record.name,
    message: `step ${own.record.name} degraded: ${own.relapse}`,
  };
  return { history, fault };
}

/** One round of every step's decision. The caller repeats it until nothing changes, so one step's pass starts the next. */
export function decideSteps(pipeline: Pipeline, sampleOf: SampleLookup, now: number): Decision {
  const { history } = pipeline;
  const regressions = recordRegressions(pipeline);
  if (regressions.history !== history) return { ...regressions, waits: new Map(), open: new Set(), checksDue: [] };

  const decided = [...pipeline.steps].flatMap(([name, { step, next: rollout }]) => {
    if (!rollout) return [];
    const input = { pipeline, step, rollout, record: recordOf(rollout, name), now };
    return [{ name, rollout, ...decideStep(input, (check) => sampleOf(rollout, name, check)) }];
  });
  const failed = decided.find(({ atFault }) => atFault);
  return {
    history: history.with((rollout) => {
      const own = decided.filter((one) => one.rollout === rollout);
      const records = rollout.spec.steps.map(
        (step) => own.find(({ name }) => name === step)?.record ?? recordOf(rollout, step),
      );
      return statusWith(history, rollout, records, now);
    }),
    waits: new Map(decided.flatMap(({ name, wait }) => (wait ? [[name, wait]] : []))),
    open: new Set(decided.filter(({ open }) => open).map(({ name }) => name)),
    fault:
      regressions.fault ??
      (failed && {
        rollout: failed.rollout,
        step: failed.name,
        message: `step ${failed.name} failed: ${failed.wait?.message}`,
      }),
    checksDue: decided.flatMap(({ name, rollout, checksDue = [] }) =>
      checksDue.map((check) => ({ rollout, step: name, check })),
    ),
    wakeAt: earliest(...decided.map(({ wakeAt }) => wakeAt)),
  };
}
