/** On one cluster, applications that join together start in the order of their steps: an operator before its users. */
import { holdOn } from '../../api/hold.js';
import type { Plan, PlannedApplication, Target } from '../../api/plan.js';
import type { Reason } from '../../api/reasons.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';
import { lacks } from '../desired.js';
import { isSkipped, stepsBefore } from '../history/history.js';
import type { Pipeline } from '../snapshot.js';
import { ticketIn } from './writes.js';

type Clusters = Pick<Pipeline, 'clusterOf'>;

export function joinedTogether(
  { clusterOf }: Clusters,
  a: PlannedApplication,
  b: PlannedApplication | undefined,
): boolean {
  if (!a.newcomer || !b?.newcomer || !a.target || !b.target) return false;
  return clusterOf(a.target.spec.destination) === clusterOf(b.target.spec.destination);
}

/** A newcomer of an earlier step that keeps another from being created. */
export interface Predecessor {
  name: string;
  failed: boolean;
  reason: Reason;
  message: string;
}

function asPredecessor(
  pipeline: Pipeline,
  { metadata, step = '' }: PlannedApplication,
  now: number,
): Predecessor | undefined {
  const { history, desired, steps: activeSteps } = pipeline;
  const { name } = metadata;
  const live = pipeline.applicationNamed(name);
  const outcome = ticketIn(pipeline, live)?.outcome;
  const skipped = [activeSteps.get(step)?.next, history.released(step)].some((rollout) => isSkipped(rollout, name));
  if (outcome?.state === 'Healthy' || skipped || holdOn(live, now) || lacks(desired, name)) return undefined;
  const who = `${name} of step ${step}, which joined its cluster with it,`;
  if (outcome?.state !== 'Failed')
    return { name, failed: false, reason: 'AwaitingEarlierStep', message: `${who} has not passed yet` };
  const reason = outcome.reason === 'ClusterUnreachable' ? 'ClusterUnreachable' : 'EarlierStepFailed';
  return { name, failed: true, reason, message: `${who} has failed` };
}

const placeOf = ({ clusterOf }: Clusters, step: string | undefined, { spec }: Target): string =>
  `${clusterOf(spec.destination)} ${step}`;

const newcomersIn = oncePer((plan: Plan) => [...plan.applications.values()].filter(({ newcomer }) => newcomer));

/** A situation lasts for one survey, in which thousands of newcomers may ask about the same step on the same cluster. */
const placesIn = oncePer((pipeline: Pipeline) => {
  const plan = pipeline.plans.get(pipeline.history.newest?.spec.number ?? 0);
  return {
    newcomers: groupBy(plan ? newcomersIn(plan) : [], ({ step, target }) => target && placeOf(pipeline, step, target)),
    answers: new Map<string, Predecessor | undefined>(),
  };
});

/** A step works by name, so its last newcomer is mostly the last to pass, and waiting on that one wakes nobody in vain. */
function predecessorAt(pipeline: Pipeline, place: string, now: number): Predecessor | undefined {
  const { newcomers, answers } = placesIn(pipeline);
  if (!answers.has(place)) {
    const last = newcomers.get(place)?.findLast((entry) => asPredecessor(pipeline, entry, now));
    answers.set(place, last && asPredecessor(pipeline, last, now));
  }
  return answers.get(place);
}

/** Who a newcomer without an Application waits for. */
export function predecessorOf(pipeline: Pipeline, entry: PlannedApplication, now: number): Predecessor | undefined {
  const { newest } = pipeline.history;
  const { newcomer, target, step = '' } = entry;
  if (!newest || !newcomer || !target) return undefined;
  return stepsBefore(newest, step)
    .map((earlier) => predecessorAt(pipeline, placeOf(pipeline, earlier, target), now))
    .find(Boolean);
}
