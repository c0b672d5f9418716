import { operationIdOf, type Application } from '../api/application.js';
import type { Operation, Retry } from '../api/application-spec.js';
import type { HistoryEntry, OperationState, Progress, ResourceResult } from '../api/application-status.js';
import { revisionsOf, sourcesOf, type Source } from '../api/source.js';
import { canonical, clip, digestOf } from '../lib/json.js';
import { parseDuration, timestamp } from '../lib/time.js';

export const PROGRESS_FORMAT = 1;
const MAX_RESULTS = 100;
/** History holds whole sources, and inline Helm values can be large. */
const MAX_HISTORY_BYTES = 48 * 1024;

export interface SourceFields {
  source?: Source;
  sources?: Source[];
}

/** Argo's shape: `sources` if there are any, else `source`. */
export function sourceFieldsOf({ source, sources }: SourceFields): SourceFields {
  return sources?.length ? { sources } : { source };
}

export function isRunning(
  state: OperationState | undefined,
): state is OperationState & { phase: 'Running' | 'Terminating' } {
  return state?.phase === 'Running' || state?.phase === 'Terminating';
}

/** The first position of an attempt. `seed` must differ between any two attempts. */
export function startOf({ metadata, spec }: Application, seed: unknown): Progress {
  const run = digestOf([metadata.uid, seed]).slice(0, 16);
  return { format: PROGRESS_FORMAT, run, destination: spec.destination, stage: 'Check', wave: 0 };
}

/** Fixes an operation's inputs. Only its revisions are still to be resolved. */
export function begin(application: Application, operation: Operation, now: number): OperationState {
  const { spec, metadata } = application;
  const overridden = operation.sync !== undefined && sourcesOf(operation.sync).length > 0;
  return {
    operation,
    phase: 'Running',
    startedAt: timestamp(now),
    progress: startOf(application, [operationIdOf(operation), metadata.resourceVersion]),
    syncResult: {
      ...sourceFieldsOf(overridden ? (operation.sync ?? {}) : spec),
      managedNamespaceMetadata: spec.syncPolicy?.managedNamespaceMetadata,
    },
  };
}

/** The operation's sources, each at the revision that it asks for. */
export function requestedSources({ operation, syncResult = {} }: OperationState): Source[] | { problem: string } {
  const sources = sourcesOf(syncResult);
  const asked = revisionsOf(operation.sync);
  if (asked.length > 0 && asked.length !== sources.length) {
    return { problem: `the operation gives ${asked.length} revisions for ${sources.length} sources` };
  }
  return sources.map((source, index) => ({ ...source, targetRevision: asked[index] || source.targetRevision }));
}

function millisecondsIn(text: string | undefined, fallback: number): number {
  if (!text) return fallback;
  return /^\d+$/.test(text) ? Number(text) * 1000 : (parseDuration(text) ?? fallback);
}

export function retryProblem({ backoff }: Retry = {}): string | undefined {
  const bad = [backoff?.duration, backoff?.maxDuration].find((text) => Number.isNaN(millisecondsIn(text || '0', NaN)));
  return bad === undefined ? undefined : `retry.backoff holds "${bad}", which is not a duration such as 5s or 3m`;
}

/** When an operation that waits for a retry carries on. */
export function retryAt({ operation, finishedAt = '', retryCount = 0 }: OperationState): number {
  const { duration, factor = 2, maxDuration } = operation.retry?.backoff ?? {};
  const wait = millisecondsIn(duration, 5000) * Math.max(factor, 1) ** Math.min(retryCount, 64);
  return Date.parse(finishedAt) + Math.min(wait, millisecondsIn(maxDuration, 180_000));
}

export interface Ending {
  phase: 'Succeeded' | 'Failed' | 'Error';
  message: string;
}

/** The state after an attempt: final, or Running with `finishedAt` while a retry is due. */
export function afterAttempt(state: OperationState, ending: Ending, now: number): OperationState {
  const { retryCount = 0 } = state;
  const limit = state.operation.retry?.limit ?? 0;
  const finishedAt = timestamp(now);
  if (ending.phase !== 'Succeeded' && state.phase === 'Running' && (limit < 0 || retryCount < limit)) {
    const waiting = { ...state, finishedAt, retryCount: retryCount + 1 };
    const next = `Retry ${retryCount + 1} starts at ${timestamp(retryAt(waiting))}`;
    return { ...waiting, message: `${clip(ending.message)}. ${next}` };
  }
  const retried = retryCount > 0 ? ` (retried ${retryCount === 1 ? 'once' : `${retryCount} times`})` : '';
  return { ...state, phase: ending.phase, message: clip(ending.message) + retried, finishedAt };
}

/** Whether the next attempt resolves its revisions anew. A rollout's operation never does. */
export function refreshesOnRetry(operation: Operation): boolean {
  return operation.retry?.refresh === true && operationIdOf(operation) === undefined;
}

export function nextAttempt(application: Application, state: OperationState): OperationState {
  const { finishedAt, message, ...kept } = state;
  const { resources, ...inputs } = state.syncResult ?? {};
  const { revision, revisions, ...unpinned } = inputs;
  const start = startOf(application, [state.progress?.run, state.retryCount]);
  return {
    ...kept,
    progress: { ...start, destination: state.progress?.destination ?? start.destination },
    syncResult: refreshesOnRetry(state.operation) ? unpinned : inputs,
  };
}

export function isSelfHeal(operation: Operation): boolean {
  return operation.sync?.autoHealAttemptsCount !== undefined;
}

export function isFullSync(operation: Operation): boolean {
  return !operation.sync?.dryRun && !operation.sync?.resources?.length && !isSelfHeal(operation);
}

function historyEntryFor(state: OperationState, id: number): HistoryEntry {
  const { resources, managedNamespaceMetadata, ...applied } = state.syncResult ?? {};
  const hooks = (resources ?? []).flatMap(({ hookType, kind, name }) =>
    hookType ? `${hookType} ${kind}/${name}` : [],
  );
  return {
    id,
    ...applied,
    deployStartedAt: state.startedAt,
    deployedAt: state.finishedAt ?? state.startedAt,
    initiatedBy: state.operation.initiatedBy,
    hooks: hooks.length > 0 ? hooks.slice(0, 10) : undefined,
  };
}

export function historyAfter({ spec, status }: Application, state: OperationState): HistoryEntry[] | undefined {
  const history = status?.history;
  if (state.phase !== 'Succeeded' || !isFullSync(state.operation)) return history;
  const entry = historyEntryFor(state, (history?.at(-1)?.id ?? -1) + 1);
  const limit = spec.revisionHistoryLimit ?? 10;
  if (limit <= 0) return undefined;
  const kept = [...(history ?? []), entry].slice(-limit);
  while (kept.length > 1 && canonical(kept).length > MAX_HISTORY_BYTES) kept.shift();
  return kept;
}

/** Every hook, since those entries are progress, and then as many others as fit, problems first. */
export function listedResults(results: Iterable<ResourceResult>): ResourceResult[] | undefined {
  const all = [...results];
  const others = all.filter(({ hookType }) => hookType === undefined);
  const ranked = ['SyncFailed', 'PruneSkipped', 'Pruned', 'Synced'].flatMap((wanted) =>
    others.filter(({ status }) => status === wanted).slice(0, MAX_RESULTS),
  );
  const listed = [...all.filter(({ hookType }) => hookType !== undefined), ...ranked.slice(0, MAX_RESULTS)];
  return listed.length > 0 ? listed : undefined;
}

/** A rollout or automated sync has started it, and no person. */
export const isUnattended = (operation: Operation): boolean =>
  operationIdOf(operation) !== undefined || operation.initiatedBy?.automated === true;
