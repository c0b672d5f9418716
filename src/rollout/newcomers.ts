/** On one cluster, applications that join together start in the order of their steps: an operator before its users. */
import { holdOn } from '../api/hold.js';
import { groupBy } from '../api/lists.js';
import { oncePer } from '../api/memo.js';
import type { Plan, PlannedApplication } from '../api/plan.js';
import type { Reason } from '../api/reasons.js';
import { isSkipped, stepsBefore } from './history.js';
import { lacks } from './desired.js';
import type { Situation } from './situation.js';
import { ticketIn } from './writes.js';

type Clusters = Pick<Situation, 'clusterOf'>;

export function joinedTogether(
  { clusterOf }: Clusters,
  a: PlannedApplication,
  b: PlannedApplication | undefined,
): boolean {
  if (!a.newcomer || !b?.newcomer || !a.target || !b.target) return false;
  return clusterOf(a.target.spec.destination) === clusterOf(b.target.spec.destination);
}

const newcomersByStep = oncePer((plan: Plan) =>
  groupBy(
    [...plan.applications.values()].filter(({ newcomer }) => newcomer),
    ({ step }) => step,
  ),
);

/** A newcomer of an earlier step that keeps another from being created. */
export interface Predecessor {
  name: string;
  failed: boolean;
  reason: Reason;
  message: string;
}

function asPredecessor(
  situation: Situation,
  { metadata, step = '' }: PlannedApplication,
  now: number,
): Predecessor | undefined {
  const { history, desired, stages } = situation;
  const { name } = metadata;
  const live = situation.applicationNamed(name);
  const outcome = ticketIn(situation, live)?.outcome;
  const skipped = [stages.get(step)?.next, history.released(step)].some((rollout) => isSkipped(rollout, name));
  if (outcome?.state === 'Healthy' || skipped || holdOn(live, now) || lacks(desired, name)) return undefined;
  const who = `${name} of step ${step}, which joined its cluster with it,`;
  if (outcome?.state !== 'Failed')
    return { name, failed: false, reason: 'AwaitingEarlierStep', message: `${who} has not passed yet` };
  const reason = outcome.reason === 'ClusterUnreachable' ? 'ClusterUnreachable' : 'EarlierStepFailed';
  return { name, failed: true, reason, message: `${who} has failed` };
}

/** Who a newcomer without an Application waits for. A step works by name, so its last is mostly the last to pass. */
export function predecessorOf(situation: Situation, entry: PlannedApplication, now: number): Predecessor | undefined {
  const { newest } = situation.history;
  const plan = newest && entry.newcomer ? situation.plans.get(newest.spec.number) : undefined;
  if (!newest || !plan) return undefined;
  for (const step of stepsBefore(newest, entry.step ?? '')) {
    for (const other of newcomersByStep(plan).get(step)?.toReversed() ?? []) {
      const found = joinedTogether(situation, entry, other) ? asPredecessor(situation, other, now) : undefined;
      if (found) return found;
    }
  }
  return undefined;
}
