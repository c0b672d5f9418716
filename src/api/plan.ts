import { z } from 'zod';
import { isObject } from '../lib/json.js';
import type { GeneratedApplication } from './application.js';
import type { ApplicationSpec } from './application-spec.js';
import { pin } from './rollout.js';

export const PLAN_FORMAT = 1;

/**
 * The version of each folder, file and chart that a render reads, by `<repository>//<path>`. A bare `<repository>` says
 * that the render may read anything there. A plan may lack this, and its inputs then all count as changed.
 */
const reads = z.record(z.string(), z.string()).optional();

const target = z.object({
  /** As generated, with branch names. It was checked when it was generated. */
  spec: z.custom<ApplicationSpec>(isObject),
  revisions: z.array(z.string()),
  digest: z.string(),
  reads,
});
export type Target = z.infer<typeof target>;

/** The step that last held an application. Its labels of that time find the step again once steps are renamed. */
const formerStep = z.object({ step: z.string(), labels: z.record(z.string(), z.string()).optional() });
export type FormerStep = z.infer<typeof formerStep>;

/** A change that a dependency had yet to get when its dependant's own change was planned. */
const prerequisite = z.object({
  name: z.string(),
  /** Of the dependency's target. Absent if that could not be read. */
  digest: z.string().optional(),
  /** Every Rollout of the dependency's lane that is numbered above this has that change, or a later one. */
  after: z.int(),
  /** The digest that it ran. To be back at that is a revert, and no later change. */
  ran: z.string().optional(),
});
export type Prerequisite = z.infer<typeof prerequisite>;

/** What an application has brought from another lane. It is kept until a Rollout of the new lane has completed. */
const arrival = z.object({
  /** The set's highest Rollout before the move. What the new lane released until then is not this application's. */
  after: z.int(),
  /** What its former lane had released to it, in which step and Rollout. */
  released: z.object({ rollout: z.int(), step: z.string().optional(), target }).optional(),
});
export type Arrival = z.infer<typeof arrival>;

export const plannedApplication = z.object({
  metadata: z.custom<GeneratedApplication['metadata']>(isObject),
  /** Absent if it matches no step. */
  step: z.string().optional(),
  /** For one that matches no step any more. */
  former: formerStep.optional(),
  /** Absent only for a frozen application that has never had one. */
  target: target.optional(),
  frozen: z
    .object({
      message: z.string(),
      /** Its sources could not be read, so it may be work: it blocks even a step with no other. */
      mayBeWork: z.boolean(),
    })
    .optional(),
  /** It came to a fleet that was there already, and has never been Healthy. */
  newcomer: z.literal(true).optional(),
  /** For a newcomer that needs no gates: what its step had released by then, in which Rollout. */
  joined: z.object({ rollout: z.int(), revisions: z.array(z.string()), digest: z.string(), reads }).optional(),
  /** Identifies the pull request that it was generated for. */
  pullRequest: z.string().optional(),
  arrival: arrival.optional(),
  prerequisites: z.array(prerequisite).optional(),
});
export type PlannedApplication = z.infer<typeof plannedApplication>;

/** An Application that exists, and that the set no longer generates. */
const leaver = z.object({
  name: z.string(),
  /** The last generated Rollout before it left. It tells one departure of a name from the next. */
  after: z.int(),
  /** Absent if no step held it, or that step is gone. */
  former: formerStep.optional(),
  /** It left because its pull request was closed. */
  closed: z.literal(true).optional(),
});
export type Leaver = z.infer<typeof leaver>;

/** An application that left its step, for another or for none, without having passed on its last target. */
const dropout = z.object({ name: z.string(), after: z.int(), former: formerStep, target });
export type Dropout = z.infer<typeof dropout>;

/** An application of an earlier step that a change of lanes has parted from this lane, before it had passed on `target`. */
const formerMember = z.object({ name: z.string(), step: z.string(), after: z.int(), target: target.optional() });
export type FormerMember = z.infer<typeof formerMember>;

/** What a Rollout's `spec.plan` holds. */
export const storedPlan = z.object({
  format: z.literal(PLAN_FORMAT, `this release reads plans of format ${PLAN_FORMAT}`),
  /** Digest of the set's templates. */
  template: z.string(),
  /** Whether the generation behind it was complete. */
  complete: z.boolean(),
  pins: z.array(pin),
  /** The commits that its Git generators read. */
  generatorPins: z.array(pin).optional(),
  /** Sorted by name, as are the other lists. */
  applications: z.array(plannedApplication),
  leavers: z.array(leaver).optional(),
  dropouts: z.array(dropout).optional(),
  /** The label that the set's lanes went by. */
  lanesBy: z.string().optional(),
  formerMembers: z.array(formerMember).optional(),
});
export type StoredPlan = z.infer<typeof storedPlan>;

export type Plan = Omit<StoredPlan, 'applications' | 'leavers'> & {
  applications: ReadonlyMap<string, PlannedApplication>;
  leavers: ReadonlyMap<string, Leaver>;
};

export function openPlan(stored: StoredPlan): Plan {
  return {
    ...stored,
    applications: new Map(stored.applications.map((entry) => [entry.metadata.name, entry])),
    leavers: new Map(stored.leavers?.map((entry) => [entry.name, entry])),
  };
}
