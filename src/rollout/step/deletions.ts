/** Which of the Applications that may be deleted go now, and what the others wait for. */
import type { ApplicationSet } from '../../api/application-set.js';
import { amountOf } from '../../api/step.js';
import { someOf } from '../../lib/lists.js';
import { earliest } from '../../lib/time.js';
import { authorizingRollout, leaverNamed } from '../application/assess-leaver.js';
import { appMessage, type AppAssessment } from '../application/assessment.js';
import type { Desired } from '../desired.js';
import type { Wait } from '../gates/gate.js';
import { askGates } from '../gates/gates.js';
import type { Pipeline } from '../pipeline.js';

/** Why the unwanted applications may not go without a person's word, or undefined if they may. */
export function guardObjection(set: ApplicationSet, desired: Desired, unwanted: number): string | undefined {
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

/** A delete needs the whole set's generation to be complete. And applications that leave together go in reverse. */
function orderWait({ observed, desired }: Pipeline, { name }: AppAssessment): Wait | undefined {
  if (desired.incompleteElsewhere)
    return { reason: 'AwaitingDeletion', message: 'the generation of another lane is incomplete' };
  const dependants = observed.leavingDependantsOf(name);
  if (dependants.length === 0) return undefined;
  return { reason: 'AwaitingDeletion', message: `${someOf(dependants)} must go first, depending on ${name}` };
}

/** What keeps an authorised delete waiting. A set without steps has no gates. */
function deletionWaitOf(pipeline: Pipeline, app: AppAssessment, now: number): Wait | undefined {
  if (pipeline.steps.size === 0) return orderWait(pipeline, app);
  const leaver = leaverNamed(pipeline, app.name);
  const rollout = leaver && authorizingRollout(pipeline, leaver);
  const step = pipeline.steps.get(app.step)?.step;
  return askGates({ action: 'delete', pipeline, step, rollout, now }).wait ?? orderWait(pipeline, app);
}

/** The leavers that need only a slot, the deletion guard's consent and a fresh generation. */
export function dueDeletions(pipeline: Pipeline, now: number): { due: AppAssessment[]; wakeAt?: number } {
  const asked = pipeline.apps.all('deletable').map((app) => ({ app, wait: deletionWaitOf(pipeline, app, now) }));
  return {
    due: asked.filter(({ wait }) => !wait).map(({ app }) => app),
    wakeAt: asked.reduce((first: number | undefined, { wait }) => earliest(first, wait?.until), undefined),
  };
}

/** What there is to say of the applications that leave a step, or with '' no step. Held ones keep nobody waiting. */
export function leaversWait(pipeline: Pipeline, step: string, now: number): Wait | undefined {
  const { apps } = pipeline;
  const leaving = apps.list(step, 'terminating');
  const stuck = leaving.find(({ reason }) => reason === 'DeletionStuck');
  if (stuck) return { reason: 'DeletionStuck', message: stuck.message, since: stuck.since };
  if (leaving.length > 0) return { reason: 'BeingDeleted', message: `deleting ${apps.describe(step, 'terminating')}` };
  const [deletable] = apps.list(step, 'deletable', 1);
  if (deletable) {
    const names = apps.describe(step, 'deletable');
    const gate = deletionWaitOf(pipeline, deletable, now);
    return gate
      ? { ...gate, message: `the deletion of ${names} waits: ${gate.message}` }
      : { reason: 'AwaitingDeletion', message: `about to delete ${names}` };
  }
  const waiting = apps.list(step, 'unwanted').find(({ reason }) => reason === 'WindowClosed');
  return waiting && { reason: 'WindowClosed', ...appMessage(waiting), until: waiting.wakeAt };
}
