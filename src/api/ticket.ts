import { z } from 'zod';
import { oncePer } from '../lib/memo.js';
import { TICKET } from './annotations.js';
import type { KubeObject } from './object.js';

export const TICKET_FORMAT = 1;

const outcome = z.object({
  state: z.enum(['Healthy', 'Failed', 'Skipped']),
  at: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
  /** The Rollout's `spec.retries` at the time, so that a retry applies only to failures that came before it. */
  retries: z.int().optional(),
  /** The sync that was judged. Only a different one can turn Failed into Healthy. */
  sync: z.string().optional(),
});
export type Outcome = z.infer<typeof outcome>;

/** It has passed, and counts as a failure all the same. */
const relapse = z.object({
  since: z.string(),
  reason: z.enum(['Degraded', 'Unavailable', 'Unhealthy', 'ClusterUnreachable']),
  message: z.string(),
  /** The last `retry` that came while it was not Healthy. Only a later one ends the relapse. */
  retry: z.string().optional(),
  /** Since when it has been Healthy again, and the health's `lastTransitionTime` then. */
  recovery: z.object({ since: z.string(), health: z.string() }).optional(),
});
export type Relapse = z.infer<typeof relapse>;

const ticket = z.object({
  format: z.literal(TICKET_FORMAT),
  /** UID of the set. */
  set: z.string(),
  rollout: z.int(),
  step: z.string(),
  attempt: z.int(),
  /** `manual` has no operation and no deadline; `adopted` was found already running its target. */
  kind: z.enum(['sync', 'manual', 'adopted']),
  /** It brings the application to a target that its step had released before, so no gate waits on it. */
  catchUp: z.literal(true).optional(),
  operationId: z.string(),
  digest: z.string(),
  revisions: z.array(z.string()),
  /** Every time in a ticket is from the set controller's own clock. */
  issuedAt: z.string(),
  degradedSince: z.string().optional(),
  /** A child has waited at a gate. The deadline stands still until `passedAt`, and then counts from it. */
  childGate: z.object({ passedAt: z.string().optional() }).optional(),
  /** After its pass: since when a workload has had no pod available, and since when it has not been Healthy. */
  unavailableSince: z.string().optional(),
  unhealthySince: z.string().optional(),
  relapse: relapse.optional(),
  /** The refresh that confirms health after a sync, for an engine whose health can lag. */
  confirmation: z.object({ sync: z.string(), seenAt: z.string(), asked: z.boolean() }).optional(),
  /** When the Application was last written only to make the engine look at it again. */
  remindedAt: z.string().optional(),
  /** Latched here, since a later self-heal erases `operationState`. */
  outcome: outcome.optional(),
});
export type Ticket = z.infer<typeof ticket>;

function parseTicket(text: string | undefined): Ticket | undefined {
  if (text === undefined) return undefined;
  try {
    return ticket.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

const ticketAmong = oncePer((annotations: Record<string, string>) => parseTicket(annotations[TICKET]));

/** The ticket on an Application. One that cannot be read proves nothing, and so counts as none. */
export function ticketOf({ metadata: { annotations } }: KubeObject): Ticket | undefined {
  return annotations ? ticketAmong(annotations) : undefined;
}

/** The application has passed on this target, and has not relapsed. */
export function hasPassedOn(ticket: Ticket | undefined, digest: string): boolean {
  return ticket?.digest === digest && ticket.outcome?.state === 'Healthy' && !ticket.relapse;
}
