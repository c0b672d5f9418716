import { z } from 'zod';
import { count, flag, list, stored, text, texts } from './object.js';
import { record } from './record.js';
import { pin, stepCounts, stepPhase } from './rollout.js';

export const applicationState = z.enum(['Waiting', 'Pending', 'Progressing', 'Healthy', 'Failed', 'Skipped']);
export type ApplicationState = z.infer<typeof applicationState>;

export const condition = z.strictObject({
  type: z.string().describe('What the condition is about.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z.string().describe('Why, as one of a documented list.'),
  message: z.string().describe('Why, for people.'),
  lastTransitionTime: z.string().describe('When the status last changed.'),
  observedGeneration: count('The generation of the set that it describes.'),
});
export type Condition = z.infer<typeof condition>;

export const stepSummary = z.strictObject({
  name: z.string().describe('Name of the step.'),
  lane: text('In status.steps of a set with lanes: the lane that all but the counts speak of.'),
  rollout: count('The Rollout that it works on, waits to start, or last passed.'),
  released: count('The Rollout that it last passed.'),
  phase: stepPhase.describe('Where it stands with that Rollout.'),
  ...stepCounts.shape,
  waitingHealthy: count('Of the waiting, those that are healthy on what they run meanwhile.'),
  problems: count('Of the waiting and the skipped, those that are failing on what they run meanwhile.'),
  reason: text('What it waits for, or why it failed, as one of a documented list.'),
  message: text('The same for people, with the application and object at fault.'),
  since: text('When this began.'),
  until: text('When the wait ends by itself: a soak, a window or a deadline.'),
  action: text('The command that moves it on.'),
});
export type StepSummary = z.infer<typeof stepSummary>;

export const laneSummary = z.strictObject({
  name: z.string().describe('The value of the label. Empty for the applications that lack it.'),
  state: z.enum(['Ready', 'Reconciling', 'Stalled']).describe("What a set's conditions would say of this lane alone."),
  reason: z.string().describe('Why, as one of a documented list.'),
  message: z.string().describe('Why, for people.'),
  rollout: count('Number of its newest Rollout.'),
  applications: z.int().describe('How many applications it has.'),
  healthy: z.int().describe('How many of them are Healthy.'),
  waitingHealthy: count('How many others wait for a Rollout, and are healthy on what they run meanwhile.'),
  steps: list(stepSummary, 'Each step, in order. Only the first 50 lanes have this.'),
});
export type LaneSummary = z.infer<typeof laneSummary>;

export const laneCounts = z.strictObject({
  total: z.int().describe('Lanes in the set.'),
  ready: z.int().describe('Those that are Ready.'),
  reconciling: z.int().describe('Those that are Reconciling.'),
  stalled: z.int().describe('Those that are Stalled.'),
});
export type LaneCounts = z.infer<typeof laneCounts>;

export const applicationSummary = z.strictObject({
  application: z.string().describe('Name of the Application.'),
  step: z.string().describe('Name of its step. Empty if it matches none.'),
  lane: text('Its lane, in a set with lanes.'),
  status: applicationState.describe('Its state.'),
  reason: text('Why, as one of a documented list.'),
  message: z.string().describe('Why, for people.'),
  operationId: text('ID of the operation on its ticket.'),
  leaving: flag('The set no longer generates it.'),
  problem: text('For one that waits or is left out: what is wrong with what it runs meanwhile.'),
  revisions: texts('The revisions that it runs, one per source.'),
  targetRevisions: z.array(z.string()).describe('The revisions that it is to run, one per source.'),
  lastTransitionTime: text('When it entered this state.'),
});
export type ApplicationSummary = z.infer<typeof applicationSummary>;

export const heldDeletions = z.strictObject({
  token: z.string().describe('Put this in the annotation fleetstep.dev/confirm-deletion to release exactly this list.'),
  count: z.int().describe('How many applications are held.'),
  applications: z.array(z.string()).describe('The first 200 names.'),
  list: stored.describe('Name and UID of every held application.'),
});
export type HeldDeletions = z.infer<typeof heldDeletions>;

/** What `heldDeletions.list` holds. */
export const heldList = z.array(z.object({ name: z.string(), uid: z.string() }));

export const applicationSetStatus = z.strictObject({
  observedGeneration: count('The generation that this status describes.'),
  conditions: list(condition, "Ready, Reconciling and Stalled, beside Argo CD's conditions."),
  rollout: count('Number of the newest Rollout.'),
  applications: count('How many applications the set has.'),
  healthy: count('How many of them are Healthy, and so up to date.'),
  waitingHealthy: count('How many others wait for a Rollout, and are healthy on what they run meanwhile.'),
  failing: count('How many of them have failed, or are failing on what they run while they wait.'),
  sources: list(pin, 'The revision that each source had at the last look. At most 50.'),
  steps: list(stepSummary, 'Each step, in order. With lanes: the counts of all, and the wait of the most troubled.'),
  lanes: list(laneSummary, 'At most 200 lanes: the Stalled first, then the Reconciling.'),
  laneCounts: laneCounts.describe('Present if the set has lanes.').optional(),
  applicationStatus: list(applicationSummary, 'At most 200 applications, those not Healthy first.'),
  unmatched: count('How many applications match no step.'),
  lastCompleteGeneration: text('While generation is incomplete: when it last was complete.'),
  heldDeletions: heldDeletions.describe('Deletions that wait for a person.').optional(),
  record: record.describe('What people have done to the set, its applications and its Rollouts.').optional(),
  warnings: texts('What works, but outside the promises: inputs that cannot be pinned, lost pins, and the like.'),
});
export type ApplicationSetStatus = z.infer<typeof applicationSetStatus> & {
  /** Only on a set of argoproj.io, for Argo CD's UI. */
  resources?: object[];
};
