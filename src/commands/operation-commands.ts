import { COMMANDS, DELETION_APPROVED, DELETIONS_CONFIRMED } from '../api/annotations.js';
import type { Application } from '../api/application.js';
import type { Operation } from '../api/application-spec.js';
import type { OperationState } from '../api/application-status.js';
import { ARGO_GROUP } from '../api/object.js';
import { MAX_REASON, withSignature, type RecordEntry } from '../api/record.js';
import { revisionFields, sourcesOf } from '../api/source.js';
import { hasStatus } from '../kube/api.js';
import { pause } from '../kube/clock.js';
import { clip } from '../lib/json.js';
import { timestamp } from '../lib/time.js';
import { setAnnotations } from '../rollout/application/writes.js';
import { describeSync } from '../rollout/record/entries.js';
import { isRunning } from '../sync/operation-state.js';
import type { CommandClient } from './client.js';

const CONFLICT_TRIES = 20;
const INSIST_FOR = 30_000;
/** Not the operation ID, which says that a rollout supervises the operation and sets its deadline. */
const REQUEST_ID = 'fleetstep.dev/request-id';

export interface SyncRequest {
  /** One for each source. Default: each source's targetRevision. */
  revisions?: string[];
  resources?: NonNullable<Operation['sync']>['resources'];
  prune?: boolean;
  dryRun?: boolean;
  force?: boolean;
  confirm?: boolean;
  reason?: string;
}

/** One guarded write, decided again if another writer was first. */
async function revise(
  commands: CommandClient,
  name: string,
  change: (current: Application) => Application,
): Promise<Application> {
  for (let tries = 1; ; tries += 1) {
    const { resource, object } = await commands.application(name);
    try {
      return await commands.api.update(resource, change(object));
    } catch (error) {
      if (!hasStatus(error, 409) || tries === CONFLICT_TRIES) throw error;
    }
  }
}

const signedWith = (application: Application, entry: RecordEntry): Application =>
  setAnnotations(application, { [COMMANDS]: withSignature(application, entry) });

function operationFor({ spec }: Application, request: SyncRequest, username: string, id: string): Operation {
  const { revisions = [], resources, prune, dryRun, force, confirm } = request;
  const count = sourcesOf(spec).length;
  if (revisions.length > 0 && revisions.length !== count) {
    throw new Error(`the application has ${count} sources, so give one revision for each, in order`);
  }
  const sync = {
    resources,
    prune,
    dryRun,
    syncOptions: spec.syncPolicy?.syncOptions,
    ...(force && { syncStrategy: { hook: { force } } }),
  };
  return {
    sync: revisions.length > 0 ? { ...revisionFields(spec, revisions), ...sync } : sync,
    retry: spec.syncPolicy?.retry,
    info: [{ name: REQUEST_ID, value: id }, ...(confirm ? [{ name: DELETIONS_CONFIRMED, value: 'true' }] : [])],
    initiatedBy: { username },
  };
}

/** Asks for a sync, and returns a test for its operation. */
export async function requestSync(
  commands: CommandClient,
  name: string,
  request: SyncRequest,
): Promise<(operation?: Operation) => boolean> {
  const entry = await commands.entryFor({ action: 'sync', reason: request.reason });
  const { id, by = '' } = entry;
  await revise(commands, name, (current) => {
    if (current.metadata.deletionTimestamp) throw new Error(`application ${name} is being deleted`);
    if (current.operation || isRunning(current.status?.operationState)) {
      throw new Error(`application ${name} has an operation; wait for it, or run "fleetstep terminate ${name}"`);
    }
    const operation = operationFor(current, request, by, id);
    const detail = [describeSync(operation), request.confirm && 'deletions confirmed'].filter(Boolean).join(', ');
    const signed = request.dryRun
      ? current
      : signedWith(current, { ...entry, detail: clip(detail, MAX_REASON) || undefined });
    return { ...signed, operation, status: { ...current.status, operationState: undefined } };
  });
  return (operation) => operation?.info?.some((entry) => entry.name === REQUEST_ID && entry.value === id) ?? false;
}

/** Argo CD takes a confirmation only as a time. It gets the operation's own, so that no two clocks are compared. */
export async function confirmDeletions(
  commands: CommandClient,
  name: string,
  { startedAt }: OperationState,
): Promise<void> {
  const found = await commands.application(name);
  if (found.resource.group === ARGO_GROUP) await commands.annotate(found, DELETION_APPROVED, startedAt);
}

/** Shows each state of an operation until it ends. Returns the last, or undefined if it was withdrawn or replaced. */
export async function followOperation(
  commands: CommandClient,
  name: string,
  isIt: (operation?: Operation) => boolean,
  show: (state: OperationState | undefined) => Promise<void> | void,
): Promise<OperationState | undefined> {
  for (let round = 1; ; round += 1) {
    const { object } = await commands.application(name);
    const stored = object.status?.operationState;
    const state = isIt(stored?.operation) ? stored : undefined;
    if (state ? !isRunning(state) : !isIt(object.operation)) return state;
    await show(state);
    await pause(commands.clock, Math.min(50 * round, 500));
  }
}

/** A reconcile of Argo CD's that is in flight can put `Running` back, so the request is repeated until the operation ends. */
async function insist(commands: CommandClient, name: string, startedAt: string | undefined): Promise<void> {
  for (
    const deadline = commands.clock.now() + INSIST_FOR;
    commands.clock.now() < deadline;
    await pause(commands.clock, 250)
  ) {
    const { resource, object } = await commands.application(name);
    const state = object.status?.operationState;
    if (!isRunning(state) || state.startedAt !== startedAt) return;
    if (state.phase === 'Terminating') continue;
    const { resourceVersion } = object.metadata;
    const merge = { metadata: { resourceVersion }, status: { operationState: { phase: 'Terminating' } } };
    await commands.api.patch(resource, object.metadata, { merge }).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }
}

/** Asks the engine to stop an operation, or withdraws one that it has not picked up. */
export async function terminate(commands: CommandClient, name: string, reason?: string): Promise<string> {
  let outcome = '';
  const entry = await commands.entryFor({ action: 'terminate', reason });
  const written = await revise(commands, name, (unsigned) => {
    const current = signedWith(unsigned, entry);
    const { operation, status } = current;
    const state = status?.operationState;
    if (isRunning(state)) {
      outcome = `the operation of application ${name} is terminating`;
      return { ...current, status: { ...status, operationState: { ...state, phase: 'Terminating' } } };
    }
    if (!operation) throw new Error(`application ${name} has no operation`);
    outcome = `the operation of application ${name} had not started, and is withdrawn`;
    // A rollout that waits for this operation must learn that it has ended.
    const at = timestamp(commands.clock.now());
    const operationState = {
      operation,
      phase: 'Failed' as const,
      message: 'Operation terminated',
      startedAt: at,
      finishedAt: at,
    };
    return { ...current, operation: undefined, status: { ...status, operationState } };
  });
  if (written.apiVersion.startsWith(ARGO_GROUP))
    await insist(commands, name, written.status?.operationState?.startedAt);
  return outcome;
}
