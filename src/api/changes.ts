/** What a step would receive with a Rollout. The controller works it out, since an approver may read no source. */
import { z } from 'zod';
import { SECTION_NAMES } from './change-sections.js';

export const CHANGES_FORMAT = 1;

const change = z.object({
  name: z.string(),
  action: z.enum(['create', 'update', 'delete']),
  /** One revision per source. Empty for one that is created, as `to` is for one that is deleted. */
  from: z.array(z.string()),
  to: z.array(z.string()),
});
export type ChangedApplication = z.infer<typeof change>;

const commit = z.object({
  repoURL: z.string(),
  revision: z.string(),
  author: z.string(),
  subject: z.string(),
  link: z.url({ protocol: /^https?$/ }).optional(),
  /** The step has it now, and the Rollout does not. */
  withdrawn: z.literal(true).optional(),
});
export type ChangedCommit = z.infer<typeof commit>;

/** Something that is the same for one or more applications. `applications` may name fewer than `count`. */
const shared = z.object({ text: z.string(), count: z.int(), applications: z.array(z.string()) });
export type SharedChange = z.infer<typeof shared>;

const changes = z.object({
  counts: z.object({ create: z.int(), update: z.int(), delete: z.int() }),
  /** Deletions first. */
  applications: z.array(change),
  /** Newest first. */
  commits: z.array(commit),
  sections: z.partialRecord(z.enum(SECTION_NAMES), z.array(shared)),
  /** What has been left out for lack of room, for people. */
  cut: z.array(z.string()),
});
export type Changes = z.infer<typeof changes>;

export const storedChanges = z.object({
  format: z.literal(CHANGES_FORMAT),
  /** Digest of the Rollout's plan. */
  plan: z.string(),
  /** The Rollout that the step had taken before. */
  follows: z.int().optional(),
  /** Digest of all that it was worked out from. A reader that arrives at another does not take it for current. */
  basis: z.string(),
  /** A later try may close its gaps. */
  provisional: z.boolean(),
  changes,
});
export type StoredChanges = z.infer<typeof storedChanges>;
