import { keyOf } from '../../api/object.js';
import type { Pin, Rollout } from '../../api/rollout.js';
import type { CommitState, CommitStatus } from '../../source/hosts/commit-status.js';
import type { Milestone, Notice } from './notice.js';

/** A stall may have nothing to do with the commit, so only a failed step counts against it. */
const STATES: Partial<Record<Milestone, CommitState>> = {
  RolloutStarted: 'running',
  StepPassed: 'running',
  ApprovalNeeded: 'running',
  StepFailed: 'failed',
  RollbackStarted: 'failed',
  RolloutCompleted: 'succeeded',
  RolloutAborted: 'cancelled',
  RolloutSuperseded: 'cancelled',
};

const holds = ({ spec }: Rollout, { repoURL, revision }: Pin): boolean =>
  spec.pins?.some((pin) => pin.repoURL === repoURL && pin.revision === revision) ?? false;

const isCompleted = ({ status }: Rollout): boolean => status?.phase === 'Completed';

/** What a rollback takes out of production. The Rollouts that it aborts speak for themselves. */
function withdrawn(rollback: Rollout, history: readonly Rollout[]): Pin[] {
  const { number, restores = 0 } = rollback.spec;
  return history
    .filter((other) => isCompleted(other) && other.spec.number > restores && other.spec.number < number)
    .flatMap(({ spec }) => spec.pins ?? [])
    .filter((pin) => !holds(rollback, pin));
}

/** Rollouts share commits. The newest that holds one speaks for it, until one of them has completed. */
function spokenFor(rollout: Rollout, history: readonly Rollout[]): Pin[] {
  const { number, pins = [] } = rollout.spec;
  const others = history.filter(({ spec }) => spec.number !== number);
  const isLeft = (pin: Pin): boolean =>
    others.some((other) => holds(other, pin) && (other.spec.number > number || isCompleted(other)));
  return pins.filter((pin) => !isLeft(pin));
}

/** The statuses that a milestone puts on commits. `history` is the lane's Rollouts at that moment. */
export function commitStatusesOf(notice: Notice, history: readonly Rollout[]): CommitStatus[] {
  const { set, milestone, message, rollout, before } = notice;
  const state = STATES[milestone];
  if (!rollout || !state) return [];
  // The failure says more than the abort or the fix that followed it.
  if (state === 'cancelled' && before?.status?.phase === 'Failed') return [];
  // The last step's pass comes in the same write as the Rollout's end, and another step may have failed it.
  if (milestone === 'StepPassed' && rollout.status?.phase !== 'Progressing') return [];
  const pins = milestone === 'RollbackStarted' ? withdrawn(rollout, history) : spokenFor(rollout, history);
  const commits = pins.filter(({ chart, revision }) => !chart && /^[0-9a-f]{40,64}$/.test(revision));
  const distinct = new Map(commits.map((pin) => [`${pin.repoURL} ${pin.revision}`, pin]));
  return [...distinct.values()].map(({ repoURL, revision }) => ({
    repoURL,
    commit: revision,
    state,
    name: `fleetstep/${keyOf(set)}${rollout.spec.lane ? `/${rollout.spec.lane}` : ''}`,
    description: message,
  }));
}
