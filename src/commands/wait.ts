import { SET_REFRESH } from '../api/annotations.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { Pin, Rollout } from '../api/rollout.js';
import { isRollback, leftBehind, type History } from '../rollout/history/history.js';
import { describeLane } from '../rollout/pipeline.js';
import { hasLanes, laneNamed, lanesIn, type LaneView } from './lanes.js';
import { pending, verdictOf, type Verdict } from './verdict.js';

function includes(pins: Pin[] | undefined, revision: string): boolean {
  const abbreviated = /^[0-9a-f]{7,}$/.test(revision);
  const matches = (known: string): boolean =>
    known === revision ||
    (abbreviated && known.length >= 12 && (known.startsWith(revision) || revision.startsWith(known)));
  return (pins ?? []).some((pin) => [pin.revision, ...(pin.ancestors ?? [])].some(matches));
}

/** How a revision has fared. A later commit that replaced it counts for it; an earlier success never does. */
function verdictOn(revision: string, set: ApplicationSet, history: History): Verdict {
  const overall = verdictOf(set);
  const carriers = history.rollouts.filter((rollout) => !isRollback(rollout));
  const first = carriers.find(({ spec }) => includes(spec.pins, revision));
  if (!first) {
    // A commit that changes no application makes no Rollout, and fares as the set does.
    return includes(set.status?.sources, revision) ? overall : pending(`the controller has not seen ${revision} yet`);
  }
  const since = carriers.filter(({ spec }) => spec.number >= first.spec.number);
  const done = history.completed.findLast((rollout) => since.includes(rollout));
  const undone = history.rollouts.some(
    ({ spec }) => spec.number > (done?.spec.number ?? 0) && (spec.restores ?? Infinity) < first.spec.number,
  );
  if (done && done !== history.newest && !undone) {
    const left = leftBehind(done);
    const message = `rollout ${done.spec.number} passed every step${left > 0 ? `, leaving ${left} failed, held or skipped` : ''}`;
    return { state: 'Ready', reason: left > 0 ? 'CompletedWithExceptions' : 'RolloutComplete', message };
  }
  // A newer Rollout that has failed does not end the wait for an older one that is still moving.
  const moving = since.find(
    (rollout) => rollout !== history.newest && history.isAlive(rollout) && rollout.status?.phase === 'Progressing',
  );
  return overall.reason === 'BudgetExceeded' && moving
    ? pending(`rollout ${moving.spec.number} is under way`)
    : overall;
}

/** Status that lags behind a command, a refresh or a new Rollout ends no wait. */
function verdictOfLane({ set, history }: LaneView, revision?: string): Verdict {
  const { newest, rollbackRequest } = history;
  const { steps, rollout = 0, warnings = [] } = set.status ?? {};
  if (verdictOf(set).reason === 'InvalidSpec') return verdictOf(set);
  if (set.metadata.annotations?.[SET_REFRESH] !== undefined) return pending('a refresh is under way');
  if (verdictOf(set).state !== 'Stalled' && rollbackRequest === newest && newest && warnings.length === 0)
    return pending('a rollback has been asked for');
  if (newest && steps && newest.spec.number > rollout) return pending(`starting rollout ${newest.spec.number}`);
  return revision === undefined ? verdictOf(set) : verdictOn(revision, set, history);
}

/** A lane that a commit adds is not there before the controller has seen that commit. */
function isUpToDate(set: ApplicationSet, revision: string | undefined): boolean {
  const { metadata, status } = set;
  const current =
    status?.observedGeneration === metadata.generation && metadata.annotations?.[SET_REFRESH] === undefined;
  return current && (revision === undefined || includes(status?.sources, revision));
}

/** The worst of the lanes. A generation that is incomplete stalls the set even where it is no lane's. */
function verdictOfAll(set: ApplicationSet, lanes: LaneView[], revision: string | undefined): Verdict {
  const overall = verdictOf(set);
  if (overall.reason === 'InvalidSpec') return overall;
  if (!isUpToDate(set, undefined)) return pending('the controller has yet to look at the set');
  if (overall.reason === 'GenerationFailed' && isUpToDate(set, revision)) return overall;
  const verdicts = lanes.map((one) => {
    const verdict = verdictOfLane(one, revision);
    return { ...verdict, message: `${describeLane(one.name)}: ${verdict.message}` };
  });
  const [worst] = [
    ...verdicts.filter(({ state }) => state === 'Stalled'),
    ...verdicts.filter(({ state }) => state === 'Reconciling'),
    ...verdicts.filter(({ reason }) => reason === 'CompletedWithExceptions'),
  ];
  // A later commit may be under way, once the awaited one has passed everywhere.
  return worst ?? (overall.state === 'Ready' || revision === undefined ? overall : (verdicts[0] ?? overall));
}

/** Whether a wait for one lane, or for all, may end. */
export function awaitedVerdict(
  set: ApplicationSet,
  rollouts: readonly Rollout[],
  { revision, lane }: { revision?: string; lane?: string } = {},
): Verdict {
  const lanes = lanesIn(set, rollouts);
  if (lane === undefined)
    return hasLanes(set) ? verdictOfAll(set, lanes, revision) : verdictOfLane(lanes[0] as LaneView, revision);
  const isKnown = hasLanes(set) && lanes.some(({ name }) => name === lane);
  if (!isKnown && !isUpToDate(set, revision)) return pending(`the controller has not found lane ${lane} yet`);
  if (!isKnown && ['GenerationFailed', 'InvalidSpec'].includes(verdictOf(set).reason)) return verdictOf(set);
  return verdictOfLane(laneNamed(set, lanes, lane), revision);
}
