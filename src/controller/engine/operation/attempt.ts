import type { Operation } from '../../../api/application-spec.js';
import type { OperationState, Progress, ResourceResult } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { stringifyJson } from '../../../kube/wire.js';
import { clip } from '../../../lib/json.js';
import { oncePer } from '../../../lib/memo.js';
import { idOf, refFrom, statusFieldsOf, type Ref } from '../../../sync/identity.js';
import type { MappedObject, SyncObject, SyncObjects } from '../../../sync/objects.js';
import type { Wave } from '../../../sync/waves.js';
import type { BackgroundTask } from '../background-task.js';
import type { Ownership } from '../cluster/ownership-index.js';

/** The most objects that one reconcile writes, so that a termination is noticed soon whatever the application's size. */
export const PER_RECONCILE = 256;
const BYTES_PER_RECONCILE = 2 * 1024 * 1024;

const sizeOf = oncePer((manifest: Manifest) => stringifyJson(manifest).length);

/** The objects for one reconcile. Of large ones it takes few, so that status keeps up with them on a slow server. */
export function portionOf<T extends SyncObject>(due: readonly T[]): T[] {
  let room = BYTES_PER_RECONCILE;
  const last = due.findIndex(({ manifest }, index) => index + 1 >= PER_RECONCILE || (room -= sizeOf(manifest)) <= 0);
  return due.slice(0, last < 0 ? undefined : last + 1);
}

/** How far the present wave has got. It is not stored: after a restart the wave begins again, which is harmless. */
export interface WaveState {
  /** IDs of the objects that have been dealt with. */
  handled: Set<string>;
  /** Since when discovery has said that a kind is absent. */
  unserved: Map<string, number>;
  /** The objects whose health is still awaited. */
  awaited?: MappedObject[];
  failure?: string;
  /** By object ID, when a leftover last made way for it. */
  roomMadeAt?: Map<string, number>;
  /** When the server is next asked about objects that are being deleted. */
  absenceCheckAt?: number;
}

/** One attempt at a sync, or a deletion. `progress` and the results of hooks are stored before they matter. */
export class SyncAttempt {
  readonly results = new Map<string, ResourceResult>();
  waveState: WaveState = { handled: new Set(), unserved: new Map() };
  /** When it last got anywhere. */
  movedAt: number;
  savedAt: number;
  /** Transient errors in a row. */
  faults = 0;
  /** When it last wrote a CRD, whose new schema takes a moment to reach every API server. */
  crdWrittenAt: number;
  /** For each kind that it has created: whether a controller is expected to report on the objects. */
  readonly reporting = new Map<string, Promise<boolean>>();
  revisions?: BackgroundTask<string[]>;
  /** By object ID, the applications that are going to declare its leftovers. */
  moves?: { asked: ReadonlyMap<string, Ref>; task: BackgroundTask<ReadonlyMap<string, string>> };
  /** By object ID, why a Namespace or a CRD stays after all. */
  readonly objections = new Map<string, string>();
  /** For a deletion: no other set wants the Application. */
  noSuccessor = false;
  stabilized?: { rendered: SyncObjects; syncObjects: SyncObjects };
  planned?: { syncObjects: SyncObjects | undefined; waves: Wave[]; ownership: NonNullable<Ownership['operation']> };
  /** Its hooks have been cleaned up. */
  cleaned = false;
  readonly startedAt: string;
  /** When this process took it up. */
  readonly beganAt: number;
  /** Another process took it past its preflight. */
  readonly resumed: boolean;
  /** Another process began it, and may have made writes that it did not live to record. */
  inherited = false;
  /** It has passed its preflight without being stored. */
  unrecorded = false;

  constructor(
    readonly operation: Operation,
    public progress: Progress,
    stored: { startedAt: string; results?: ResourceResult[] },
    now: number,
  ) {
    this.startedAt = stored.startedAt;
    this.resumed = progress.stage !== 'Check';
    this.beganAt = this.movedAt = this.savedAt = this.crdWrittenAt = now;
    for (const result of stored.results ?? []) this.results.set(`${result.syncPhase} ${idOf(refFrom(result))}`, result);
  }

  get id(): string {
    return this.progress.run;
  }

  get options(): string[] {
    return this.operation.sync?.syncOptions ?? [];
  }

  get hooks(): ResourceResult[] {
    return [...this.results.values()].filter(({ hookType }) => hookType !== undefined);
  }

  moveTo(progress: Progress, now: number): void {
    const { stage, wave } = this.progress;
    this.progress = progress;
    if (stage === progress.stage && wave === progress.wave) return;
    this.waveState = { handled: new Set(), unserved: new Map() };
    this.movedAt = now;
  }

  resultOf(ref: Ref, syncPhase: string): ResourceResult | undefined {
    return this.results.get(`${syncPhase} ${idOf(ref)}`);
  }

  record(ref: Ref, syncPhase: string, result: ResourceResult): void {
    const message = result.message && clip(result.message, 256);
    this.results.set(`${syncPhase} ${idOf(ref)}`, { ...statusFieldsOf(ref), syncPhase, ...result, message });
  }
}

/** An attempt at an Application's `operation`. */
export class OperationAttempt extends SyncAttempt {
  constructor(
    /** Ahead of what is stored. */
    public operationState: OperationState,
    progress: Progress,
    now: number,
  ) {
    const { operation, startedAt, syncResult } = operationState;
    super(operation, progress, { startedAt, results: syncResult?.resources }, now);
  }
}

/** What an attempt syncs. Empty for a deletion. */
export function syncResultOf(attempt: SyncAttempt): NonNullable<OperationState['syncResult']> {
  return (attempt instanceof OperationAttempt && attempt.operationState.syncResult) || {};
}
