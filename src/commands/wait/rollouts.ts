import { SET_REFRESH } from '../../api/annotations.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { STALLS } from '../../api/reasons.js';
import type { Rollout } from '../../api/rollout.js';
import { isRollback, leftBehind, type History } from '../../rollout/history/history.js';
import { rollbackTarget, withAncestors } from '../../rollout/history/rollback.js';
import { describeLane } from '../../rollout/pipeline.js';
import { hasLanes, laneNamed, lanesIn, SET_STALLS, type LaneView } from '../lanes.js';
import { pending, verdictOf, type Verdict } from '../verdict.js';
import { includes, isRevision, unseen } from './sightings.js';

export interface WaitTarget {
  revision?: string;
  lane?: string;
  /** A parent applies the set from the same branch, so the commit may have changed the set's spec too. */
  throughParent?: boolean;
}

/**
 * The Rollouts that bring all that a commit does. The commit's manifests and its change of the set reach the controller by
 * different ways, and so may make one Rollout each.
 */
function carriersOf(history: History, revision: string, throughParent = false): Rollout[] {
  const generated = history.rollouts.filter((rollout) => !isRollback(rollout));
  const first = generated.findIndex(({ spec }) => includes(spec.pins, revision));
  const since = first < 0 ? [] : generated.slice(first);
  const isCompletedBy = ({ spec }: Rollout, { spec: later }: Rollout): boolean =>
    spec.incomplete === true ||
    (later.generation !== spec.generation &&
      (throughParent || (later.pins ?? []).some((pin) => isRevision(pin.revision, revision))));
  return since.filter((rollout, index) => !since.slice(index + 1).some((later) => isCompletedBy(rollout, later)));
}

/** Whether what keeps the set from being Ready may be no concern of this Rollout's. */
function isOvertaken(rollout: Rollout, set: ApplicationSet, history: History): boolean {
  const { incomplete, generation } = rollout.spec;
  if (verdictOf(set).reason !== 'GenerationFailed') return rollout !== history.newest;
  return !incomplete && (generation === set.metadata.generation || rollout !== history.newest);
}

/** How a revision has fared. A later commit that replaced it counts for it; an earlier success never does. */
function verdictOn(revision: string, { set, history }: LaneView, throughParent?: boolean): Verdict {
  const overall = verdictOf(set);
  const carriers = carriersOf(history, revision, throughParent);
  const [first] = carriers;
  if (!first) {
    // A commit that changes no application makes no Rollout, and fares as the set does.
    return includes(set.status?.sources, revision) ? overall : unseen(revision);
  }
  const done = history.completed.findLast((rollout) => carriers.includes(rollout));
  const undone = history.rollouts.some(
    ({ spec }) => spec.number > (done?.spec.number ?? 0) && (spec.restores ?? Infinity) < first.spec.number,
  );
  if (done && !undone && isOvertaken(done, set, history)) {
    const left = leftBehind(done);
    const message = `rollout ${done.spec.number} passed every step${left > 0 ? `, leaving ${left} failed, held or skipped` : ''}`;
    return { state: 'Ready', reason: left > 0 ? 'CompletedWithExceptions' : 'RolloutComplete', message };
  }
  // Whatever becomes of a later commit, it does not end the wait for one that is still moving.
  const isStuck = ({ spec }: Rollout): boolean =>
    set.status?.steps?.some(({ reason, rollout = 0 }) => STALLS.has(reason) && rollout <= spec.number) ?? false;
  const moving = carriers.find(
    (one) =>
      history.isAlive(one) && one.status?.phase === 'Progressing' && isOvertaken(one, set, history) && !isStuck(one),
  );
  return overall.state === 'Stalled' && !SET_STALLS.has(overall.reason) && moving
    ? pending(`rollout ${moving.spec.number} is under way`)
    : overall;
}

/** One that cannot be done is only a warning in status, and is not waited for. */
function isRollbackDue(history: History, rollouts: readonly Rollout[]): boolean {
  const from = history.rollbackRequest;
  return (
    from !== undefined && !('problem' in rollbackTarget(withAncestors(history, rollouts), from, from.spec.rollback?.to))
  );
}

/** Status that lags behind a command, a refresh or a new Rollout ends no wait. */
function verdictOfLane(lane: LaneView, rollouts: readonly Rollout[], { revision, throughParent }: WaitTarget): Verdict {
  const { set, history } = lane;
  const { newest } = history;
  const { steps, rollout = 0 } = set.status ?? {};
  const overall = verdictOf(set);
  if (overall.reason === 'InvalidSpec') return overall;
  if (set.metadata.annotations?.[SET_REFRESH] !== undefined) return pending('a refresh is under way');
  if (!SET_STALLS.has(overall.reason) && isRollbackDue(history, rollouts))
    return pending('a rollback has been asked for');
  if (newest && steps && newest.spec.number > rollout) return pending(`starting rollout ${newest.spec.number}`);
  // Until the controller has seen the present spec, the Rollout that it makes of it may be missing.
  if (revision === undefined || set.status?.observedGeneration !== set.metadata.generation) return overall;
  return verdictOn(revision, lane, throughParent);
}

/** A lane that a commit adds is not there before the controller has seen that commit. */
function isUpToDate(set: ApplicationSet, revision: string | undefined): boolean {
  const { metadata, status } = set;
  const current =
    status?.observedGeneration === metadata.generation && metadata.annotations?.[SET_REFRESH] === undefined;
  return current && (revision === undefined || includes(status?.sources, revision));
}

/** The worst of the lanes. A generation that is incomplete stalls the set even where it is no lane's. */
function verdictOfAll(set: ApplicationSet, rollouts: readonly Rollout[], awaited: WaitTarget): Verdict {
  const { revision } = awaited;
  const lanes = lanesIn(set, rollouts);
  const overall = verdictOf(set);
  if (overall.reason === 'InvalidSpec') return overall;
  if (!isUpToDate(set, undefined)) return pending('the controller has yet to look at the set');
  const wasGenerated = rollouts.some(
    ({ spec }) =>
      revision !== undefined &&
      includes(spec.pins, revision) &&
      !spec.incomplete &&
      spec.generation === set.metadata.generation,
  );
  if (overall.reason === 'GenerationFailed' && isUpToDate(set, revision) && !wasGenerated) return overall;
  const verdicts = lanes.map((one) => {
    const verdict = verdictOfLane(one, rollouts, awaited);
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
export function awaitedVerdict(set: ApplicationSet, rollouts: readonly Rollout[], awaited: WaitTarget = {}): Verdict {
  const { revision, lane } = awaited;
  const lanes = lanesIn(set, rollouts);
  if (lane === undefined)
    return hasLanes(set)
      ? verdictOfAll(set, rollouts, awaited)
      : verdictOfLane(lanes[0] as LaneView, rollouts, awaited);
  const isKnown = hasLanes(set) && lanes.some(({ name }) => name === lane);
  if (!isKnown && !isUpToDate(set, revision)) return pending(`the controller has not found lane ${lane} yet`);
  if (!isKnown && ['GenerationFailed', 'InvalidSpec'].includes(verdictOf(set).reason)) return verdictOf(set);
  return verdictOfLane(laneNamed(set, lanes, lane), rollouts, awaited);
}
