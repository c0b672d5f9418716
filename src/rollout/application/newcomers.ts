/** On one cluster, applications that join together start in the order of their steps: an operator before its users. */
import type { KnownClusters } from '../../api/cluster.js';
import { holdOn } from '../../api/hold.js';
import type { Plan, PlannedApplication, Target } from '../../api/plan.js';
import type { Reason } from '../../api/reasons.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';
import { lacks } from '../desired.js';
import { isPromoted, isSkipped, stepsBefore } from '../history/history.js';
import type { PipelineView } from '../pipeline.js';
import { ticketIn } from './writes.js';

export function joinedTogether(
  clusters: KnownClusters,
  a: PlannedApplication,
  b: PlannedApplication | undefined,
): boolean {
  if (!a.newcomer || !b?.newcomer || !a.target || !b.target) return false;
  return clusters.identify(a.target.spec.destination) === clusters.identify(b.target.spec.destination);
}

/** A newcomer of an earlier step that keeps another from being created. */
export interface Predecessor {
  name: string;
  failed: boolean;
  reason: Reason;
  message: string;
}

function asPredecessor(
  pipeline: PipelineView,
  { metadata, step = '' }: PlannedApplication,
  now: number,
): Predecessor | undefined {
  const { history, desired, steps } = pipeline;
  const { name } = metadata;
  const live = pipeline.observed.applicationNamed(name);
  const outcome = ticketIn(pipeline, live)?.outcome;
  const skipped = [steps.get(step)?.next, history.released(step)].some((rollout) => isSkipped(rollout, name));
  if (outcome?.state === 'Healthy' || skipped || holdOn(live, now) || lacks(desired, name)) return undefined;
  const who = `${name} of step ${step}, which joined its cluster with it,`;
  if (outcome?.state !== 'Failed')
    return { name, failed: false, reason: 'AwaitingEarlierStep', message: `${who} has not passed yet` };
  const reason = outcome.reason === 'ClusterUnreachable' ? 'ClusterUnreachable' : 'EarlierStepFailed';
  return { name, failed: true, reason, message: `${who} has failed` };
}

const placeOf = (clusters: KnownClusters, step: string | undefined, { spec }: Target): string =>
  `${clusters.identify(spec.destination)} ${step}`;

const newcomersIn = oncePer((plan: Plan) => [...plan.applications.values()].filter(({ newcomer }) => newcomer));

/** A view lasts for one round of assessments, in which thousands of newcomers may ask about the same step on the same cluster. */
const placesIn = oncePer((pipeline: PipelineView) => {
  const plan = pipeline.plans.get(pipeline.history.newest?.spec.number ?? 0);
  return {
    newcomers: groupBy(
      plan ? newcomersIn(plan) : [],
      ({ step, target }) => target && placeOf(pipeline.clusters, step, target),
    ),
    answers: new Map<string, Predecessor | undefined>(),
  };
});

/** A step starts its applications in name order. Waiting for the last of them spares a new assessment at each earlier pass. */
function predecessorAt(pipeline: PipelineView, place: string, now: number): Predecessor | undefined {
  const { newcomers, answers } = placesIn(pipeline);
  if (!answers.has(place)) {
    const last = newcomers.get(place)?.findLast((entry) => asPredecessor(pipeline, entry, now));
    answers.set(place, last && asPredecessor(pipeline, last, now));
  }
  return answers.get(place);
}

/** Who a newcomer without an Application waits for. */
export function predecessorOf(pipeline: PipelineView, entry: PlannedApplication, now: number): Predecessor | undefined {
  const { newest } = pipeline.history;
  const { newcomer, target, step = '' } = entry;
  if (!newest || !newcomer || !target) return undefined;
  const promoted = [pipeline.steps.get(step)?.next, pipeline.history.released(step)].some(
    (one) => one && isPromoted(one, step) && pipeline.plans.get(one.spec.number)?.applications.has(entry.metadata.name),
  );
  return (promoted ? [] : stepsBefore(newest, step))
    .map((earlier) => predecessorAt(pipeline, placeOf(pipeline.clusters, earlier, target), now))
    .find(Boolean);
}
