import { BLOCKED_SINCE, OPERATION_ID, TICKET } from '../../api/annotations.js';
import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSpec, Operation } from '../../api/application-spec.js';
import { normaliseSpec } from '../../api/normal-spec.js';
import { controllerOf, type OwnerReference } from '../../api/object.js';
import { revisionFields } from '../../api/source.js';
import { TICKET_FORMAT, ticketOf, type Ticket } from '../../api/ticket.js';
import { reviseApplication } from '../../generate/revise.js';
import { digestOf, sameJson } from '../../lib/json.js';
import { instant } from '../../lib/time.js';
import { livePins } from '../desired.js';
import type { PipelineView } from '../pipeline.js';
import { mayDelete, mayUpdate } from '../policy.js';
import type { SetSnapshot } from '../snapshot.js';
import type { TicketRequest } from './assessment.js';

/* Each function here returns a whole Application to write. It keeps the `resourceVersion` of the one that it was made
 * from, so every write is guarded, and a decision taken on a stale read is refused. */

/** A ticket from before a restore counts if it has an outcome. An open one has lost its evidence with the status. */
export function ticketIn(
  { snapshot: { set }, history }: PipelineView,
  application: Application | undefined,
): Ticket | undefined {
  const ticket = application && ticketOf(application);
  if (!ticket || ticket.set === set.metadata.uid) return ticket;
  return ticket.outcome && history.wasMadeBy(ticket.set) ? ticket : undefined;
}

export function isOwned({ set }: SetSnapshot, application: Application): boolean {
  return controllerOf(application)?.uid === set.metadata.uid;
}

export function pinSpec(spec: ApplicationSpec, revisions: string[]): ApplicationSpec {
  if (spec.sources?.length) {
    return { ...spec, sources: spec.sources.map((source, index) => ({ ...source, targetRevision: revisions[index] })) };
  }
  return spec.source ? { ...spec, source: { ...spec.source, targetRevision: revisions[0] } } : spec;
}

type Automated = NonNullable<ApplicationSpec['syncPolicy']>['automated'];

export function withAutomated(spec: ApplicationSpec, automated: Automated): ApplicationSpec {
  return normaliseSpec({ ...spec, syncPolicy: { ...spec.syncPolicy, automated } });
}

/** Turns automated sync off, keeping its other settings: the operation and the engine still read them. */
export function withoutAutomation(spec: ApplicationSpec): ApplicationSpec {
  const automated = spec.syncPolicy?.automated;
  return automated ? withAutomated(spec, { ...automated, enabled: false }) : spec;
}

export function setAnnotations(application: Application, changes: Record<string, string | undefined>): Application {
  const entries = Object.entries({ ...application.metadata.annotations, ...changes });
  const annotations = Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
  return { ...application, metadata: { ...application.metadata, annotations } };
}

/** Since when, by our own clock, this cause has kept the set waiting. Undefined until `withBlock` has noted it. */
export function blockedSince({ metadata }: Application, cause: string): string | undefined {
  const [since = '', noted] = metadata.annotations?.[BLOCKED_SINCE]?.split(' ') ?? [];
  return noted === cause && !Number.isNaN(Date.parse(since)) ? since : undefined;
}

export function withBlock(application: Application, cause: string, now: number): Application {
  return setAnnotations(application, { [BLOCKED_SINCE]: `${instant(now)} ${cause}` });
}

export function withTicket(application: Application, ticket: Ticket): Application {
  return setAnnotations(application, { [TICKET]: JSON.stringify(ticket) });
}

function ownersOf({ set, owner, namespaceOwner }: SetSnapshot, live: Application | undefined): OwnerReference[] {
  if (!live) return mayDelete(set.spec) ? [owner] : [owner, namespaceOwner];
  return [owner, ...(live.metadata.ownerReferences ?? []).filter(({ uid }) => uid !== owner.uid)];
}

/** The Application as generated and owned, keeping what the set lets others change. */
export function asGenerated(
  snapshot: SetSnapshot,
  live: Application | undefined,
  wanted: GeneratedApplication,
): Application {
  const { set, apiVersion } = snapshot;
  const { metadata, spec } = live ? reviseApplication(live, wanted, set) : wanted;
  const { name, labels, annotations, finalizers } = metadata;
  const ownerReferences = ownersOf(snapshot, live);
  return {
    ...live,
    apiVersion,
    kind: 'Application',
    metadata: {
      ...live?.metadata,
      name,
      namespace: set.metadata.namespace,
      labels,
      annotations,
      finalizers,
      ownerReferences,
    },
    spec,
  };
}

/** The Application as generated, if the set may update it. Otherwise only its owners change. */
export function applyUpdatePolicy(
  snapshot: SetSnapshot,
  live: Application,
  wanted: GeneratedApplication | undefined,
): Application {
  if (wanted && mayUpdate(snapshot.set.spec)) return asGenerated(snapshot, live, wanted);
  return { ...live, metadata: { ...live.metadata, ownerReferences: ownersOf(snapshot, live) } };
}

/** The one comparison that decides whether an Application is written. Empty and absent are the same. */
export function differs(live: Application, wanted: Application): boolean {
  const view = ({
    metadata: { labels = {}, annotations = {}, finalizers = [], ownerReferences = [] },
    spec,
  }: Application): unknown => [
    labels,
    annotations,
    finalizers.toSorted(),
    ownerReferences.map(({ uid }) => uid).sort(),
    normaliseSpec(spec),
  ];
  return !sameJson(view(live), view(wanted));
}

function operationFor({ engine }: SetSnapshot, spec: ApplicationSpec, ticket: Ticket): Operation {
  const { automated, syncOptions, retry = engine.defaultRetry } = spec.syncPolicy ?? {};
  return {
    sync: { ...revisionFields(spec, ticket.revisions), prune: automated?.prune, syncOptions },
    // `refresh` would retry at the newest revision, and so undo the pin.
    retry: retry && { ...retry, refresh: undefined },
    info: [{ name: OPERATION_ID, value: ticket.operationId }],
    initiatedBy: { username: ticket.operationId, automated: true },
  };
}

/** A controller that crashes and issues a ticket again arrives at the same operation ID. */
export function newTicket(
  pipeline: PipelineView,
  live: Application | undefined,
  request: TicketRequest,
  now: number,
): Ticket {
  const { rollout, step, metadata, target } = request.assigned;
  const set = pipeline.snapshot.set.metadata.uid ?? '';
  const before = ticketIn(pipeline, live);
  const attempt = before?.rollout === rollout ? before.attempt + 1 : 1;
  return {
    format: TICKET_FORMAT,
    set,
    rollout,
    step,
    attempt,
    kind: request.kind,
    catchUp: request.catchUp || undefined,
    operationId: digestOf([set, rollout, metadata.name, attempt]).slice(0, 20),
    digest: target.digest,
    revisions: livePins(pipeline.desired, metadata.name, target),
    issuedAt: instant(now),
  };
}

/** The one write that starts an application: spec, pins, operation and ticket together, and no earlier result. */
export function startApplication(
  pipeline: PipelineView,
  live: Application | undefined,
  request: TicketRequest,
  now: number,
): Application {
  const { metadata, target } = request.assigned;
  const { snapshot } = pipeline;
  const ticket = newTicket(pipeline, live, request, now);
  const newest = pipeline.desired.applications.get(metadata.name)?.metadata ?? metadata;
  const wanted = { metadata: newest, spec: pinSpec(target.spec, ticket.revisions) };
  const base = live ? applyUpdatePolicy(snapshot, live, wanted) : asGenerated(snapshot, undefined, wanted);
  const spec = withoutAutomation(pinSpec(base.spec, ticket.revisions));
  return {
    ...withTicket(setAnnotations(base, { [BLOCKED_SINCE]: undefined }), ticket),
    spec,
    operation: request.kind === 'sync' ? operationFor(snapshot, spec, ticket) : undefined,
    status: live?.status && { ...live.status, operationState: undefined },
  };
}

/** The write that stops an application's operation, or undefined if it is stopping already. */
export function terminateOperation(application: Application): Application | undefined {
  const { status } = application;
  const state = status?.operationState;
  if (state?.phase === 'Terminating') return undefined;
  // An operation that the engine has not picked up can simply be withdrawn.
  if (state?.phase !== 'Running') return { ...application, operation: undefined };
  return { ...application, status: { ...status, operationState: { ...state, phase: 'Terminating' } } };
}
