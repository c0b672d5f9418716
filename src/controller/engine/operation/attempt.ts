import type { Operation } from '../../../api/application.js';
import type { OperationState, Progress, ResourceResult } from '../../../api/application-status.js';
import { clip } from '../../../lib/json.js';
import { idOf, refFrom, statusFieldsOf, type Ref } from '../../../sync/identity.js';
import type { SyncObjects } from '../../../sync/objects.js';
import type { Position, Wave } from '../../../sync/waves.js';
import type { BackgroundTask } from '../background-task.js';
import type { Ownership } from '../cluster/ownership-index.js';
import type { MappedObject } from '../compare/drift.js';

/** The most objects that one pass writes, so that a termination is noticed soon whatever the application's size. */
export const PER_RECONCILE = 256;

/** What one pass made of a step. */
export type StepResult =
  | { kind: 'done' }
  /** There is more to do at once. */
  | { kind: 'more'; message: string }
  /** `open` marks a wait for a person, a window or a hook, which the engine does not time. */
  | { kind: 'wait'; message: string; open?: boolean }
  /** Something that takes moments, and is not worth a write. */
  | { kind: 'pending' }
  | { kind: 'fail'; message: string };

export const DONE: StepResult = { kind: 'done' };
export const PENDING: StepResult = { kind: 'pending' };

/** How far the present step has got. It is not stored: after a restart the step begins again, which is harmless. */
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
  /** Passing faults in a row. */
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
  planned?: { syncObjects: SyncObjects | undefined; waves: Wave[]; ownership?: Ownership['operation'] };
  /** The operation's state, ahead of what is stored. */
  operationState?: OperationState;
  /** Its hooks have been cleaned up. */
  cleaned = false;
  readonly startedAt: string;
  /** When this process took it up. */
  readonly beganAt: number;
  /** Another process took it past its check. */
  readonly resumed: boolean;
  /** Another process began it, and may have made writes that it did not live to record. */
  inherited = false;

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

  moveTo({ stage, wave }: Position, now: number): void {
    if (stage === this.progress.stage && wave === this.progress.wave) return;
    this.progress = { ...this.progress, stage, wave };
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
