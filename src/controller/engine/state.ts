import type { ApplicationSpec } from '../../api/application-spec.js';
import type { ApplicationCondition } from '../../api/application-status.js';
import type { Manifest } from '../../api/object.js';
import type { RenderedChart, Resolved } from '../../source/sources.js';
import type { Declared } from '../../sync/apply/declared.js';
import { HealthNotes, type HealthNote } from '../../sync/health/notes.js';
import type { Ref } from '../../sync/identity.js';
import type { Inventory } from '../../sync/inventory.js';
import type { SyncObjects } from '../../sync/objects.js';
import type { BackgroundTask } from './background-task.js';
import type { ClusterCache } from './cluster/cache.js';
import type { SyncAttempt } from './operation/attempt.js';

export interface Render {
  manifests: readonly Manifest[];
  again?: readonly Manifest[];
  warnings: ApplicationCondition[];
  byPlugin: boolean;
  charts?: RenderedChart[];
  hasArgoKinds: boolean;
  /** The manifests with their children's API group decided, and what that decision was made under. */
  decided?: { under: string; manifests: readonly Manifest[]; kinds: Map<string, Ref> };
  mapped?: { under: string; manifests: readonly Manifest[]; syncObjects: SyncObjects };
}

/** Whether a live object matches a manifest. */
export interface DriftResult {
  manifest: Manifest;
  live: Manifest;
  rules: string;
  /** With `needsDryRun` it looks different, but a webhook or a default may explain that. */
  state: 'synced' | 'needsDryRun' | 'modified';
  /** Why its dry run failed. */
  cause?: string;
  /** Fields that render differently from the same inputs, as a random password does. They are left as they are. */
  unstable?: string[];
  /** This very manifest has matched the cluster in full, so a difference now is not the render's doing. */
  matched?: boolean;
}

/** What has been seen of one generation of an object that is not healthy. Times are from the engine's own clock. */
export interface HealthHistory {
  generation?: number;
  firstSeen: number;
  /** When its pods are next listed. */
  checkAt: number;
  trouble?: { since: number; message: string };
  degradedSince?: number;
}

/** What the engine remembers of one Application between reconciles. All of it can be worked out again after a restart. */
export class AppState {
  clusterCache?: ClusterCache;
  /** Why it has no cluster, and whether that is because no Secret describes its cluster. */
  noCluster?: { problem: string; unknown: boolean };
  /** The inventory that status refers to by this digest. */
  inventory?: { digest: string | undefined; entries: Inventory };
  /** Stored with the inventory, and ahead of it until the next write. */
  notes = new HealthNotes();
  /** When this process first read each note. Another's clock is not ours, so a restart begins a wait again. */
  readonly notedAt = new WeakMap<HealthNote, number>();
  /** By object ID, the UIDs of objects that a watch has shown to succeed. A TTL may remove one before any reconcile sees it. */
  readonly succeeded = new Map<string, string | undefined>();
  /** What the spec's refs stand for. */
  resolvedRevisions?: BackgroundTask<Resolved[]>;
  /** Look-ups made before this time are too old for `resolvedRevisions`. */
  revisionsWantedAt = 0;
  readonly renders = new Map<string, BackgroundTask<Render>>();
  /** Objects that no watch covers, as last read. Null is an object that does not exist. */
  readonly reads = new Map<string, Manifest | null>();
  /** By object ID. */
  readonly drift = new Map<string, DriftResult>();
  /** By object ID, the fields of the manifest that this process last applied. The inventory learns them later. */
  readonly declared = new Map<string, Declared | undefined>();
  /** By UID. */
  readonly healthHistory = new Map<string, HealthHistory>();
  /** The IDs of the objects that the project's ServiceAccount may not write, as of a `revisionsWantedAt`. */
  denied?: { syncObjects: SyncObjects; at: number; ids: ReadonlySet<string> };
  attempt?: SyncAttempt;
  /** The `objections` of the last attempt that pruned, so that self-heal does not try again. */
  objections?: ReadonlyMap<string, string>;
  /** Deletes what the last operation left for a person to confirm. */
  confirmed?: SyncAttempt;
  /** The spec under which an operation that is not yet stored was taken up. */
  takenUpWith?: ApplicationSpec;
  /** The refresh request that is being served. */
  refreshing?: string;
  /** Since when its automated sync has waited for a dependency that is not on its way. */
  stuckSince?: number;
  /** When this process first saw that it is being deleted. */
  deletedAt?: number;
  /** Since when its comparisons have failed. */
  unreadableSince?: number;
  /** Whether this process has compared the application yet. */
  compared = false;
  /** Whether its status depends on something that no watch reports, such as a branch. */
  polled = false;

  /** Whether this process has had a render of it. */
  rendered = false;

  constructor(
    readonly uid: string | undefined,
    /** When this process first met the application. */
    readonly since: number,
  ) {}

  get hasFailedRender(): boolean {
    return [...this.renders.values()].some(({ failed }) => failed);
  }

  /** An attempt may still write objects. */
  get isSyncing(): boolean {
    return this.attempt !== undefined && !this.attempt.cleaned;
  }

  /** What was seen through another connection, perhaps of another cluster, no longer counts. */
  moveTo(clusterCache: ClusterCache | undefined, now: number): void {
    this.clusterCache = clusterCache;
    this.drift.clear();
    this.declared.clear();
    this.invalidateSources(now);
  }

  /** Has refs, failed renders and unwatched objects looked at again. */
  recheck(now: number): void {
    this.resolvedRevisions?.expire();
    this.revisionsWantedAt = now;
    for (const render of this.renders.values()) if (render.failed) render.expire();
    this.reads.clear();
  }

  /** Like `recheck`, but nothing is reported until the new answers are in. */
  invalidateSources(now: number): void {
    this.recheck(now);
    this.resolvedRevisions = undefined;
    this.renders.clear();
  }
}
