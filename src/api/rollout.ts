import { z } from 'zod';
import { digestOf } from '../lib/json.js';
import { duration } from '../lib/time.js';
import { count, flag, list, stored, text, texts, type KubeObject } from './object.js';
import { MAX_STEPS } from './step.js';

export const ROLLOUT_FORMAT = 1;
/** How many pins a Rollout or a status lists. */
export const MAX_LISTED_PINS = 50;
/** A Rollout's approvals, promotions, expedites and skips together. The CRD enforces it, whoever writes them. */
export const MAX_COMMAND_BYTES = 32 * 1024;

/** How many applications a Rollout names as leaving. */
export const MAX_LISTED_LEAVERS = 20;
/** The fields of a Rollout's spec that people write. The controller writes all others, once. */
export const COMMAND_FIELDS = ['approvals', 'promotions', 'expedites', 'skips', 'retries', 'abort', 'rollback'];

export const pin = z.strictObject({
  repoURL: z.string().describe('The repository.'),
  chart: text('The chart, in a Helm repository.'),
  targetRevision: z.string().describe('The branch, tag or range that the set names.'),
  revision: z.string().describe('The commit, version or digest that it stood for.'),
  subject: text('First line of the commit message.'),
  committedAt: text('When the commit was made.'),
  ancestors: texts('The commits just before it, abbreviated, so that a wait for one of them knows it was replaced.'),
});
export type Pin = z.infer<typeof pin>;

/** Whether a commit is among the ancestors that a pin lists. */
export const comesAfter = ({ ancestors = [] }: Pin, revision: string): boolean =>
  ancestors.some((ancestor) => revision.startsWith(ancestor));

/** The `by` of a command that the controller has carried over from another Rollout. */
export const CONTROLLER_SIGNATURE = 'fleetstep';

const signed = {
  by: z.string().max(253).describe('Who asked: the Kubernetes user name.'),
  at: z.string().max(40).describe('When, in RFC 3339.').optional(),
  reason: z.string().max(512).describe('Why.').optional(),
};
const stepName = z.string().max(63).describe('Name of the step.');

export const rolloutSpec = z.strictObject({
  format: z.int().describe('Format version of this Rollout.'),
  set: z.string().max(253).describe('Name of its set.'),
  number: z.int().describe('Its number. Numbers rise across the lanes of a set, and are never reused.'),
  lane: z
    .string()
    .max(63)
    .describe('Its lane. Absent for the applications without the label, or a set without lanes.')
    .optional(),
  generation: count("The set's metadata.generation when it was made."),
  incomplete: flag('The generation behind it had a problem.'),
  regroups: flag('It brings no new target, and exists because applications have changed lanes.'),
  emptiesLane: flag('Its lane has no applications any more.'),
  follows: count(
    'For the first Rollout of a lane that was made of others: the one that a rollback can return to, or 0.',
  ),
  restores: count('For a rollback: the Rollout whose plan it releases again.'),
  cause: text('For a rollback: who or what asked for it.'),
  steps: z.array(stepName).max(MAX_STEPS).describe('Names of its steps, in the order of the set.'),
  supersedes: flag('The steps or their members changed, so no earlier Rollout goes any further.'),
  plan: stored.describe('The target and step of every application. It never changes.'),
  pins: list(pin, 'The revision of each source. At most 50; the plan holds them all.'),
  deletes: z
    .strictObject({
      count: z.int().describe('How many there are.'),
      applications: z.array(z.string().max(253)).max(MAX_LISTED_LEAVERS).describe('The first 20 names.'),
    })
    .describe('The applications that have left the set, and are deleted once their steps pass.')
    .optional(),
  approvals: z
    .array(z.strictObject({ step: stepName, ...signed }))
    .max(100)
    .describe('Steps that people have approved for this Rollout.')
    .optional(),
  promotions: z
    .array(
      z.strictObject({
        step: stepName,
        ...signed,
        reason: z.string().min(1).max(512).describe('Why.'),
        after: count(
          'If this Rollout was aborted or rolled back: the newest of its lane. A new one with the same targets follows that.',
        ),
      }),
    )
    .max(100)
    .describe('Steps that people have given this Rollout, though earlier steps had not passed it.')
    .optional(),
  expedites: z
    .array(
      z.strictObject({
        step: stepName,
        soak: duration.describe('A shorter soak.').optional(),
        ignoreWindows: flag("Start applications outside the step's windows."),
        ...signed,
      }),
    )
    .max(100)
    .describe('Gates that people have eased for this Rollout.')
    .optional(),
  skips: z
    .array(z.strictObject({ application: z.string().max(253).describe('Name of the Application.'), ...signed }))
    .max(100)
    .describe('Applications that people have left out of this Rollout.')
    .optional(),
  retries: z.int().min(0).describe('Raise this by one to try failed applications and checks again.').optional(),
  abort: z.strictObject(signed).describe('Set this to end the Rollout and void its passes.').optional(),
  rollback: z
    .strictObject({ to: count('The Rollout to return to. Default: the last good one.'), ...signed })
    .describe('Set this on the newest Rollout to abort what is unfinished and release an earlier plan.')
    .optional(),
});
export type RolloutSpec = z.infer<typeof rolloutSpec>;

export const stepPhase = z.enum(['Waiting', 'Progressing', 'Soaking', 'Passed', 'Failed', 'Superseded', 'Aborted']);
export type StepPhase = z.infer<typeof stepPhase>;

export const stepCounts = z.strictObject({
  total: z.int().describe('Applications in the step.'),
  waiting: z.int().describe('Without a ticket for their target.'),
  pending: z.int().describe('With a ticket that has not been picked up.'),
  progressing: z.int().describe('Syncing, or not yet healthy.'),
  healthy: z.int().describe('Proven healthy at their target.'),
  failed: z.int().describe('Failed, on a cluster that answers.'),
  unreachable: z.int().describe('Failed because their cluster does not answer.'),
  skipped: z.int().describe('Held or skipped by a person.'),
});
export type StepCounts = z.infer<typeof stepCounts>;

export const checkRecord = z.strictObject({
  name: z.string().describe('Name of the check.'),
  failures: z.int().describe('Failed samples so far.'),
  passed: z.boolean().describe('Whether the last sample passed.'),
  sampledAt: z.string().describe('When the last sample was started.'),
  message: z.string().describe('What the last sample found.'),
});
export type CheckRecord = z.infer<typeof checkRecord>;

export const soakRecord = z.strictObject({
  since: z.string().describe('When the present stretch of health, or of ill health, began.'),
  health: text('Fingerprint of the health being soaked. Absent during a relapse.'),
  relapses: z.int().describe('Times that the soak has been broken.'),
});
export type SoakRecord = z.infer<typeof soakRecord>;

export const stepRecord = z.strictObject({
  name: stepName,
  phase: stepPhase.describe('Where the step stands with this Rollout.'),
  startedAt: text('When it took this Rollout.'),
  finishedAt: text('When it passed.'),
  message: text('Why it failed, or what it left behind.'),
  yielding: flag('It cannot finish this Rollout as things stand, so it takes a newer one as soon as it may.'),
  relapse: text('It passed, then went over its budget on these targets, so later steps start nothing.'),
  claims: texts('Applications that hold a slot before their tickets exist.'),
  soak: soakRecord.describe('The soak so far.').optional(),
  checks: list(checkRecord, 'The checks so far.'),
  retries: count('The value of spec.retries that soak and checks belong to.'),
  counts: stepCounts.describe('Its applications when it passed.').optional(),
});
export type StepRecord = z.infer<typeof stepRecord>;

export const rolloutPhase = z.enum(['Progressing', 'Completed', 'Failed', 'Superseded', 'Aborted']);
export type RolloutPhase = z.infer<typeof rolloutPhase>;

export const rolloutStatus = z.strictObject({
  phase: rolloutPhase.describe('Completed once every step has passed.'),
  finishedAt: text('When it was completed, superseded or aborted.'),
  steps: z.array(stepRecord).describe('Each step, in the order of the set.'),
});
export type RolloutStatus = z.infer<typeof rolloutStatus>;

export interface Rollout extends KubeObject {
  spec: RolloutSpec;
  status?: RolloutStatus;
}

/** The lane of the applications that lack the label, and the only lane of a set without lanes. */
export const DEFAULT_LANE = '';

export const laneOfRollout = ({ spec }: Rollout): string => spec.lane ?? DEFAULT_LANE;

/** A set's name may be too long for a label, or for a name with a number after it. */
function shortened(name: string, limit: number): string {
  return name.length <= limit
    ? name
    : `${name.slice(0, limit - 9).replace(/[.-]+$/, '')}-${digestOf(name).slice(0, 8)}`;
}

export const setLabelOf = (set: string): string => shortened(set, 63);

export const rolloutNameOf = (set: string, number: number): string => `${shortened(set, 240)}-${number}`;
