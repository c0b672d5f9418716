/** Leaving is work: an Application that the set no longer generates goes through the gates of its last step. */
import type { Application } from '../api/application.js';
import { expiryOf, holdOn } from '../api/hold.js';
import type { Leaver } from '../api/plan.js';
import type { Rollout } from '../api/rollout.js';
import { heldBy } from './assess-member.js';
import { lacks } from './desired.js';
import { projectWindow } from './gates/windows.js';
import { mayDelete } from './policy.js';
import type { Situation } from './situation.js';
import { marksOf, type Standing } from './standing.js';

type Leaving = Pick<Standing, 'state' | 'reason' | 'message' | 'marks' | 'wakeAt'>;

/** What the newest generated plan says of an Application's departure. */
export function leaverNamed({ plans, history }: Situation, name: string): Leaver | undefined {
  return plans.get(history.newestGenerated?.spec.number ?? 0)?.leavers.get(name);
}

function lists({ plans }: Situation, rollout: Rollout | undefined, { name, after, former }: Leaver): boolean {
  const listed = plans.get(rollout?.spec.number ?? 0)?.leavers.get(name);
  return listed?.after === after && listed.former?.step === former?.step;
}

/** The Rollout that authorises a delete: the one that its step, or with no step the last, has passed with it. */
export function authorityFor(situation: Situation, leaver: Leaver): Rollout | undefined {
  const { history, stages } = situation;
  // A closed pull request needs no person, so it does not wait behind changes that do.
  const rollout = leaver.closed
    ? history.newest
    : history.released(leaver.former?.step ?? [...stages.keys()].at(-1) ?? '');
  return rollout && !history.isAborted(rollout) && lists(situation, rollout, leaver) ? rollout : undefined;
}

/** An Application that a complete generation lacks, and that has not been deleted yet. */
function unwanted(situation: Situation, live: Application, leaver: Leaver | undefined, now: number): Leaving {
  const waiting = (reason: string, why: string, wakeAt?: number): Leaving => ({
    state: 'Waiting',
    reason,
    message: `it has left the set, and is to be deleted: ${why}`,
    marks: [],
    wakeAt,
  });
  const hold = holdOn(live, now);
  if (hold) {
    const message = `it has left the set, but is ${heldBy(hold).message}`;
    return { state: 'Skipped', reason: 'Held', message, marks: ['spared'], wakeAt: expiryOf(hold) };
  }
  const due: Leaving = { ...waiting('AwaitingDeletion', 'its turn has not come'), marks: ['deletable'] };
  if (situation.stages.size === 0) return due;
  if (!leaver || !authorityFor(situation, leaver)) {
    const who = leaver?.former ? `step ${leaver.former.step}` : 'the last step';
    return waiting('AwaitingGate', `${who} has not passed a rollout without it`);
  }
  const window = projectWindow(situation, live, now);
  return 'reason' in window ? waiting(window.reason, window.message, window.wakeAt) : { ...due, wakeAt: window.wakeAt };
}

/** Where the departure of an owned Application stands. Undefined if it is not leaving. */
export function leavingOf(situation: Situation, live: Application, now: number): Leaving | undefined {
  const { set, desired, stages } = situation;
  const { name, deletionTimestamp } = live.metadata;
  const leaver = leaverNamed(situation, name);
  const lacking = lacks(desired, name);
  if (!mayDelete(set.spec) || !(leaver || lacking)) return undefined;
  if (deletionTimestamp) {
    const message = 'it has left the set, and is being deleted';
    return { state: 'Progressing', reason: 'BeingDeleted', message, marks: ['leaver', 'leaving'] };
  }
  const frozen = 'it has left the set, but nothing is deleted while generation is incomplete';
  const leaving: Leaving = lacking
    ? unwanted(situation, live, leaver, now)
    : { state: 'Waiting', reason: 'Frozen', message: frozen, marks: [] };
  const next = stages.get(leaver?.former?.step ?? '')?.next;
  const marks = marksOf({
    leaver: true,
    unwanted: lacking,
    unlisted: stages.size > 0 && !leaver,
    departing: leaver && !leaver.closed && lists(situation, next, leaver) && !authorityFor(situation, leaver),
  });
  return { ...leaving, marks: [...leaving.marks, ...marks] };
}
