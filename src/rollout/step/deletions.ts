/** Which of the Applications that may be deleted go now, and what the others wait for. */
import { amountOf } from '../../api/step.js';
import { someOf } from '../../lib/lists.js';
import type { Board } from '../app-index.js';
import { authorityFor, leaverNamed } from '../application/assess-leaver.js';
import { about, earliest, type Mark, type Standing } from '../application/assessment.js';
import type { Wait } from '../gates/gate.js';
import { pauseOf } from '../gates/pause.js';
import { windowGate } from '../gates/windows.js';
import { deletesInReverse } from '../policy.js';
import type { Situation } from '../snapshot.js';

/** Why the unwanted applications may not go without a person's word, or undefined if they may. */
export function guardObjection({ set, desired }: Situation, unwanted: number): string | undefined {
  if (unwanted === 0) return undefined;
  const max = set.spec.syncPolicy?.deletionGuard?.max;
  const fleet = desired.applications.size + unwanted;
  if (desired.applications.size === 0) {
    const permitted = desired.mayBeEmpty || (max !== undefined && amountOf(max, fleet) >= fleet);
    return permitted ? undefined : 'the generators yield nothing';
  }
  const limit = max === undefined ? Math.max(3, amountOf('25%', fleet)) : amountOf(max, fleet);
  return unwanted > limit ? `the guard allows ${limit} of ${fleet}` : undefined;
}

/** The steps in the order that a reverse deletion empties them. Applications of no step come last, so they go first. */
export function reverseOrder(steps: Iterable<string>): string[] {
  return [...steps, ''].reverse();
}

/** The names of a step's applications with a mark, for a message. */
export function namesWith(board: Board, step: string, mark: Mark): string {
  return someOf(
    board.list(step, mark).map(({ name }) => name),
    5,
  );
}

/** With `deletionOrder: Reverse`, the step whose leavers must go before those of this one. */
function stepAhead({ set, stages }: Situation, board: Board, step: string): string | undefined {
  const order = deletesInReverse(set.spec) && stages.size > 0 ? reverseOrder(stages.keys()) : [];
  return order.slice(0, Math.max(0, order.indexOf(step))).find((name) => board.count(name, 'leaver') > 0);
}

function reverseGate(situation: Situation, board: Board, step: string): Wait | undefined {
  const ahead = stepAhead(situation, board, step);
  if (ahead === undefined) return undefined;
  return { reason: 'AwaitingDeletion', message: `${namesWith(board, ahead, 'leaver')} must go first` };
}

/** What keeps an authorised delete waiting. Whoever let its Rollout past the step's windows let the delete past too. */
function deletionGate(situation: Situation, { name, step }: Standing, now: number): Wait | undefined {
  const { set, stages } = situation;
  if (stages.size === 0) return undefined;
  const [own, leaver] = [stages.get(step)?.step, leaverNamed(situation, name)];
  return pauseOf(set) ?? (own && windowGate(own, leaver && authorityFor(situation, leaver), now));
}

/** The applications that only a slot, the guard and a fresh look still stand in front of. */
export function dueDeletions(situation: Situation, board: Board, now: number): { due: Standing[]; wakeAt?: number } {
  let wakeAt: number | undefined;
  const due = board.all('deletable').filter((standing) => {
    const gate = deletionGate(situation, standing, now);
    wakeAt = earliest(wakeAt, gate?.until);
    return gate === undefined && stepAhead(situation, board, standing.step) === undefined;
  });
  return { due, wakeAt };
}

/** What there is to say of the applications that leave a step, or with '' no step. Held ones keep nobody waiting. */
export function leaversWait(situation: Situation, board: Board, step: string, now: number): Wait | undefined {
  const leaving = board.list(step, 'leaving');
  const stuck = leaving.find(({ reason }) => reason === 'DeletionStuck');
  if (stuck) return { reason: 'DeletionStuck', message: stuck.message, since: stuck.since };
  if (leaving.length > 0) return { reason: 'BeingDeleted', message: `deleting ${namesWith(board, step, 'leaving')}` };
  const [deletable] = board.list(step, 'deletable', 1);
  if (deletable) {
    const names = namesWith(board, step, 'deletable');
    const gate = deletionGate(situation, deletable, now) ?? reverseGate(situation, board, step);
    return gate
      ? { ...gate, message: `the deletion of ${names} waits: ${gate.message}` }
      : { reason: 'AwaitingDeletion', message: `about to delete ${names}` };
  }
  const waiting = board.list(step, 'unwanted').find(({ reason }) => reason === 'WindowClosed');
  return waiting && { reason: 'WindowClosed', ...about(waiting), until: waiting.wakeAt };
}
