/** What becomes of an application after its pass: when it counts as a failure again, and when that stops. */
import type { Application } from '../../api/application.js';
import { unhealthyMessage } from '../../api/application-state.js';
import type { Relapse, Ticket } from '../../api/ticket.js';
import { clip, sameJson } from '../../lib/json.js';
import { earliest, formatDuration, instant, timestamp } from '../../lib/time.js';
import type { EngineTraits } from '../engine.js';
import { hasDrifted } from './evidence.js';
import { outcomeToStore, resume, send, type MachineState } from './machine.js';

/** How long Degraded must last to count. An autoscaler is often Degraded for a few seconds after a change. */
export const DEGRADED_GRACE = 15_000;
/** How long a workload may have no pod available. The only pod of a drained node is mostly back by then. */
export const UNAVAILABLE_GRACE = 30_000;
/** The unbroken health that ends a relapse. A pod that crash-loops is Ready for a moment at each start. */
export const RECOVERY_TIME = 120_000;

/** Whether each workload that wants pods has one available. */
export type Availability = { kind: 'available' | 'unknown' } | { kind: 'unavailable'; message: string };

/** What the built-in engine says. It watches the workloads anyway. */
export function reportedAvailability({ status }: Application): Availability {
  return status?.unavailable === undefined
    ? { kind: 'available' }
    : { kind: 'unavailable', message: status.unavailable };
}

export interface HealthInput {
  application: Application;
  ticket: Ticket;
  engine: EngineTraits;
  availability: Availability;
  /** The step's `progressDeadline`. */
  deadline: number;
  /** Identifies the last `retry` of its step, if there has been one. */
  retry?: string;
  now: number;
}

interface HealthEvaluation extends MachineState {
  reason?: string;
  message: string;
  /** The same object if nothing is to be written. */
  ticket: Ticket;
  wakeAt?: number;
}

type Symptoms = Pick<Ticket, 'degradedSince' | 'unavailableSince' | 'unhealthySince'>;

/** Since when each symptom has lasted, by our own clock. What is not known at this moment stays as it was. */
function symptomsOf({ application, ticket, availability, now }: HealthInput): Symptoms {
  const health = application.status?.health?.status;
  const since = (field: keyof Symptoms, present: boolean | undefined): string | undefined =>
    present === undefined ? ticket[field] : present ? (ticket[field] ?? instant(now)) : undefined;
  const unavailable = availability.kind === 'unknown' ? undefined : availability.kind === 'unavailable';
  return {
    degradedSince: since('degradedSince', health && health === 'Degraded'),
    unavailableSince: since('unavailableSince', unavailable),
    unhealthySince: since(
      'unhealthySince',
      health && health !== 'Healthy' && application.status?.childGate === undefined,
    ),
  };
}

interface Alarm {
  reason: Relapse['reason'];
  message: string;
  since: string;
  countsAt: number;
}

/** The symptoms that are present, gravest first. */
function alarmsOf({ application, availability, engine, deadline }: HealthInput, symptoms: Symptoms): Alarm[] {
  const alarm = (reason: Alarm['reason'], since: string | undefined, grace: number, message: string): Alarm[] =>
    since === undefined ? [] : [{ reason, message, since, countsAt: Date.parse(since) + grace }];
  const cause = unhealthyMessage(application);
  const outage = availability.kind === 'unavailable' ? availability.message : undefined;
  return [
    ...alarm('Degraded', symptoms.degradedSince, DEGRADED_GRACE, cause),
    ...alarm('Unavailable', symptoms.unavailableSince, UNAVAILABLE_GRACE, outage ?? cause),
    ...alarm(
      engine.isUnreachable(application) ? 'ClusterUnreachable' : 'Unhealthy',
      symptoms.unhealthySince,
      deadline,
      `not Healthy for ${formatDuration(deadline)}: ${cause}`,
    ),
  ];
}

/** A relapse keeps its beginning, and stays Degraded once it has been that. A retry that comes now is spent. */
function ongoing({ ticket: { relapse }, retry }: HealthInput, due: Alarm | undefined): Relapse | undefined {
  const graver = due && (!relapse || (due.reason === 'Degraded' && relapse.reason !== 'Degraded'));
  const cause = graver ? { reason: due.reason, message: clip(due.message, 300) } : relapse;
  return cause && { since: (relapse ?? due)?.since ?? '', reason: cause.reason, message: cause.message, retry };
}

/** Since when an application that is Healthy now has been so without a break. Health after a change by hand is no recovery. */
function recoveryOf({ application, ticket, now }: HealthInput): Relapse['recovery'] {
  if (hasDrifted(application)) return undefined;
  // A new `lastTransitionTime` shows a break in health that came and went unseen.
  const health = application.status?.health?.lastTransitionTime ?? '';
  const known = ticket.relapse?.recovery;
  return known?.health === health ? known : { since: instant(now), health };
}

/** Tells the machine how the symptoms stand. `relapse` is what the ticket is to hold. */
function followSymptoms(
  input: HealthInput,
  symptoms: Symptoms,
  alarms: Alarm[],
): { at: MachineState; relapse?: Relapse } {
  const { application, ticket, retry, now } = input;
  const unhealthy = symptoms.unhealthySince ?? symptoms.unavailableSince;
  const seen = send(resume(ticket), { type: unhealthy ? 'turned unhealthy' : 'symptoms gone' });
  if (!ticket.relapse || alarms.length > 0 || !isHealthy(application)) {
    const due = alarms.find(({ countsAt }) => countsAt <= now);
    return { at: due ? send(seen, { type: 'stayed unhealthy' }) : seen, relapse: ongoing(input, due) };
  }
  const recovery = recoveryOf(input);
  const at = send(seen, {
    type: 'healthy again',
    lasted: recovery !== undefined && now >= Date.parse(recovery.since) + RECOVERY_TIME,
    retried: retry !== undefined && retry !== ticket.relapse.retry,
  });
  return { at, relapse: outcomeToStore(at) ? undefined : { ...ticket.relapse, recovery } };
}

const isHealthy = ({ status }: Application): boolean => status?.health?.status === 'Healthy';

/** True of nearly every application, nearly always. */
function isUntroubled({ application, availability, ticket }: HealthInput): boolean {
  const noted = ticket.relapse ?? ticket.degradedSince ?? ticket.unavailableSince ?? ticket.unhealthySince;
  return noted === undefined && isHealthy(application) && availability.kind !== 'unavailable';
}

/** How a relapse reads in status, and when it ends if health holds. */
export function describeRelapse(
  { message, recovery }: Relapse,
  live: Application,
): { message: string; endsAt?: number } {
  if (hasDrifted(live)) return { message: `Healthy, but ${unhealthyMessage(live)}, after: ${message}` };
  if (!recovery) return { message };
  const endsAt = Date.parse(recovery.since) + RECOVERY_TIME;
  return { message: `Healthy again, but counts as failed until ${timestamp(endsAt)}, after: ${message}`, endsAt };
}

/** Evaluates a ticket whose outcome is Healthy. A relapse counts at once, and ends only when the ticket has dropped it. */
export function evaluatePassed(input: HealthInput): HealthEvaluation {
  const { application, ticket, now } = input;
  if (isUntroubled(input)) return { ...resume(ticket), message: '', ticket };
  const symptoms = symptomsOf(input);
  const alarms = alarmsOf(input, symptoms);
  const { at, relapse } = followSymptoms(input, symptoms, alarms);
  const revised = { ...ticket, ...symptoms, relapse };
  const noted = sameJson(revised, ticket) ? ticket : revised;
  const nextAlarm = earliest(...alarms.map(({ countsAt }) => (countsAt > now ? countsAt : undefined)));

  const counting = relapse ?? ticket.relapse;
  if (!counting) {
    const reason = at.node === 'Healthy' ? undefined : 'AwaitingHealth';
    return { ...at, reason, message: alarms[0]?.message ?? '', ticket: noted, wakeAt: nextAlarm };
  }
  const { message, endsAt } = describeRelapse(counting, application);
  const due = alarms.find(({ countsAt }) => countsAt <= now);
  const { reason } = counting;
  const wakeAt = earliest(nextAlarm, relapse && endsAt);
  return { ...at, reason, message: due?.reason === reason ? due.message : message, ticket: noted, wakeAt };
}
