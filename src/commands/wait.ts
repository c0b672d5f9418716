import { SET_REFRESH } from '../api/annotations.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { Pin } from '../api/rollout.js';
import { isRollback, leftBehind, type History } from '../rollout/history/history.js';

export interface Verdict {
  state: 'Ready' | 'Reconciling' | 'Stalled';
  reason: string;
  message: string;
}

const pending = (message: string): Verdict => ({ state: 'Reconciling', reason: 'Progressing', message });

/** What a set's conditions say, if they describe the set as it is now. */
export function verdictOf({ metadata, status }: ApplicationSet): Verdict {
  const current = status?.observedGeneration === metadata.generation ? status?.conditions : undefined;
  for (const state of ['Stalled', 'Ready', 'Reconciling'] as const) {
    const condition = current?.find(({ type, status: holds }) => type === state && holds === 'True');
    if (condition) return { state, reason: condition.reason, message: condition.message };
  }
  return pending('no controller has looked at this version of the set yet');
}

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

/** Whether a wait may end. Status that lags behind a command, a refresh or a new Rollout ends none. */
export function awaitedVerdict(set: ApplicationSet, history: History, revision?: string): Verdict {
  const { newest, rollbackRequest } = history;
  if (verdictOf(set).reason === 'InvalidSpec') return verdictOf(set);
  if (set.metadata.annotations?.[SET_REFRESH] !== undefined) return pending('a refresh is under way');
  if (verdictOf(set).state !== 'Stalled' && rollbackRequest === newest && newest && !set.status?.warnings?.length)
    return pending('a rollback has been asked for');
  if (newest && set.status?.steps && newest.spec.number !== set.status.rollout)
    return pending(`starting rollout ${newest.spec.number}`);
  return revision === undefined ? verdictOf(set) : verdictOn(revision, set, history);
}
