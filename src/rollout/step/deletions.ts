/** Which of the Applications that may be deleted go now, and what the others wait for. */
import { amountOf } from '../../api/step.js';
import { someOf } from '../../lib/lists.js';
import type { AppIndex } from '../app-index.js';
import { authorizingRollout, leaverNamed } from '../application/assess-leaver.js';
import { appMessage, earliest, type AppAssessment, type AppFlag } from '../application/assessment.js';
import type { Wait } from '../gates/gate.js';
import { pauseOf } from '../gates/pause.js';
import { windowGate } from '../gates/windows.js';
import { deletesInReverse } from '../policy.js';
import type { Pipeline } from '../snapshot.js';

/** Why the unwanted applications may not go without a person's word, or undefined if they may. */
export function guardObjection({ set, desired }: Pipeline, unwanted: number): string | undefined {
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
export function namesWith(apps: AppIndex, step: string, flag: AppFlag): string {
  return someOf(
    apps.list(step, flag).map(({ name }) => name),
    5,
  );
}

/** With `deletionOrder: Reverse`, the step whose leavers must go before those of this one. */
function stepToDeleteFirst({ set, steps: activeSteps }: Pipeline, apps: AppIndex, step: string): string | undefined {
  const order = deletesInReverse(set.spec) && activeSteps.size > 0 ? reverseOrder(activeSteps.keys()) : [];
  return order.slice(0, Math.max(0, order.indexOf(step))).find((name) => apps.count(name, 'leaver') > 0);
}

function reverseGate(pipeline: Pipeline, apps: AppIndex, step: string): Wait | undefined {
  const ahead = stepToDeleteFirst(pipeline, apps, step);
  if (ahead === undefined) return undefined;
  return { reason: 'AwaitingDeletion', message: `${namesWith(apps, ahead, 'leaver')} must go first` };
}

/** What keeps an authorised delete waiting. Whoever let its Rollout past the step's windows let the delete past too. */
function deletionGate(pipeline: Pipeline, { name, step }: AppAssessment, now: number): Wait | undefined {
  const { set, steps: activeSteps } = pipeline;
  if (activeSteps.size === 0) return undefined;
  const [own, leaver] = [activeSteps.get(step)?.step, leaverNamed(pipeline, name)];
  return pauseOf(set) ?? (own && windowGate(own, leaver && authorizingRollout(pipeline, leaver), now));
}

/** The applications that only a slot, the guard and a fresh look still stand in front of. */
export function dueDeletions(
  pipeline: Pipeline,
  apps: AppIndex,
  now: number,
): { due: AppAssessment[]; wakeAt?: number } {
  let wakeAt: number | undefined;
  const due = apps.all('deletable').filter((app) => {
    const gate = deletionGate(pipeline, app, now);
    wakeAt = earliest(wakeAt, gate?.until);
    return gate === undefined && stepToDeleteFirst(pipeline, apps, app.step) === undefined;
  });
  return { due, wakeAt };
}

/** What there is to say of the applications that leave a step, or with '' no step. Held ones keep nobody waiting. */
export function leaversWait(pipeline: Pipeline, apps: AppIndex, step: string, now: number): Wait | undefined {
  const leaving = apps.list(step, 'terminating');
  const stuck = leaving.find(({ reason }) => reason === 'DeletionStuck');
  if (stuck) return { reason: 'DeletionStuck', message: stuck.message, since: stuck.since };
  if (leaving.length > 0)
    return { reason: 'BeingDeleted', message: `deleting ${namesWith(apps, step, 'terminating')}` };
  const [deletable] = apps.list(step, 'deletable', 1);
  if (deletable) {
    const names = namesWith(apps, step, 'deletable');
    const gate = deletionGate(pipeline, deletable, now) ?? reverseGate(pipeline, apps, step);
    return gate
      ? { ...gate, message: `the deletion of ${names} waits: ${gate.message}` }
      : { reason: 'AwaitingDeletion', message: `about to delete ${names}` };
  }
  const waiting = apps.list(step, 'unwanted').find(({ reason }) => reason === 'WindowClosed');
  return waiting && { reason: 'WindowClosed', ...appMessage(waiting), until: waiting.wakeAt };
}
