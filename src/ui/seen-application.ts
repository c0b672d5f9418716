import { HOLD, TICKET } from '../api/annotations.js';
import type { Application } from '../api/application.js';
import { IN_CLUSTER_SERVER } from '../api/application-spec.js';
import { runningRevisions, runningVersions, unhealthyMessage } from '../api/application-state.js';
import type { KubeObject } from '../api/object.js';
import { revisionsOf, sourcesOf } from '../api/source.js';
import { ticketOf, type Ticket } from '../api/ticket.js';
import { getKey } from '../lib/json.js';
import { withoutLogins } from '../lib/mask.js';
import { stateFromStatus } from '../rollout/application/assess-all-at-once.js';
import { syncEvidence } from '../rollout/application/evidence.js';
import { resume, send, WAITING } from '../rollout/application/machine.js';
import { problemOf } from '../rollout/application/problem.js';
import { describeRelapse } from '../rollout/application/relapse.js';
import type { ApplicationRow } from './protocol.js';

export type Display = Pick<ApplicationRow, 'state' | 'reason' | 'message' | 'since'>;

/** Only what a row is made from: the cache holds 10,000 of these. */
export interface SeenApplication extends KubeObject {
  /** Where it stands by its ticket, or without one by its status. */
  display: Display;
  problem?: string;
  /** The revisions that its spec stood for at its last comparison. */
  compared: string[];
  facts: Pick<ApplicationRow, 'revisions' | 'images' | 'charts' | 'cluster' | 'service' | 'source'>;
}

const SERVICE_LABELS = ['service', 'app.kubernetes.io/name', 'app'];

function ticketDisplay(live: Application, ticket: Ticket): Display {
  const { kind, outcome, issuedAt, relapse, unhealthySince } = ticket;
  const stored = resume({ ...ticket, unavailableSince: undefined });
  if (relapse)
    return { ...stored, reason: relapse.reason, message: describeRelapse(relapse, live).message, since: relapse.since };
  if (unhealthySince)
    return { ...stored, reason: 'AwaitingHealth', message: unhealthyMessage(live), since: unhealthySince };
  if (outcome) return { ...stored, reason: outcome.reason, message: outcome.message ?? '', since: outcome.at };
  const { at, message } = syncEvidence(live, ticket);
  if (at.state === 'Pending') {
    const reason = kind === 'manual' ? 'AwaitingManualSync' : 'AwaitingEngine';
    return { ...at, reason, message: 'its sync has not started', since: issuedAt };
  }
  return at.node === 'Progressing.Verifying'
    ? { ...at, reason: 'AwaitingHealth', message: unhealthyMessage(live), since: issuedAt }
    : { ...at, reason: 'Progressing', message, since: issuedAt };
}

function displayOf(live: Application, ticket: Ticket | undefined): Display {
  const { deletionTimestamp: since } = live.metadata;
  if (since === undefined) return ticket ? ticketDisplay(live, ticket) : stateFromStatus(live);
  const message = live.status?.deletion?.message ?? 'it is being deleted, and waits for its finalizers';
  return { ...send(WAITING, { type: 'deleted' }), reason: 'BeingDeleted', message, since };
}

function factsOf(live: Application, ticket: Ticket | undefined): SeenApplication['facts'] {
  const { spec, metadata } = live;
  const { name, server = '' } = spec.destination ?? {};
  const running = runningRevisions(live);
  const source = sourcesOf(spec).find(({ chart, path }) => chart ?? path);
  return {
    revisions: running.length === 0 && ticket?.outcome?.state === 'Healthy' ? ticket.revisions : running,
    ...runningVersions(live),
    cluster: name || (server === IN_CLUSTER_SERVER ? 'in-cluster' : withoutLogins(server).replace(/^https?:\/\//, '')),
    service: SERVICE_LABELS.map((label) => getKey(metadata.labels, label)).find(Boolean),
    source: source?.chart ?? source?.path,
  };
}

export function seeApplication(live: Application): SeenApplication {
  const { apiVersion, kind, metadata, status } = live;
  const { name, namespace, uid, resourceVersion, ownerReferences } = metadata;
  const kept = Object.entries(metadata.annotations ?? {}).filter(([key]) => key === TICKET || key === HOLD);
  const ticket = ticketOf(live);
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, resourceVersion, ownerReferences, annotations: Object.fromEntries(kept) },
    display: displayOf(live, ticket),
    problem: problemOf(live, ticket),
    compared: revisionsOf(status?.sync),
    facts: factsOf(live, ticket),
  };
}
