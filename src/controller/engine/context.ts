import type { Logger } from 'pino';
import type { Application, Operation } from '../../api/application.js';
import type { ApplicationStatus } from '../../api/application-status.js';
import type { Metadata, Stored } from '../../api/object.js';
import { withoutStatusLogins, withStatusLogins } from '../../api/status-logins.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { ChunkError } from '../../kube/chunks.js';
import { messageOf, sameJson } from '../../lib/json.js';
import type { Clock } from '../../lib/time.js';
import type { Config } from '../../sync/config.js';
import { HealthNotes } from '../../sync/health/notes.js';
import type { UserRules } from '../../sync/health/user-rules.js';
import { decodeInventory, decodeNotes, encodeInventory, type Inventory } from '../../sync/inventory.js';
import type { Project } from '../../sync/project.js';
import type { Tracking } from '../../sync/tracking.js';
import type { Context } from '../context.js';
import { requireWrite, WriteRefusedError } from '../require-write.js';
import type { ClusterCache } from './cluster/cache.js';
import type { LiveObjects } from './cluster/live-objects.js';
import type { EngineMetrics } from './metrics.js';
import type { RenderLimiter } from './render/limiter.js';
import type { AppState } from './state.js';

/** Milliseconds. */
export interface Timings {
  /** How long a fault must persist to count: pods that cannot start, a Degraded object, a kind that is not served. */
  degradedAfter: number;
  /** How long a cluster or a watch may be silent before statuses say so. */
  grace: number;
  /** How long an operation that no rollout supervises may wait without getting anywhere. */
  stall: number;
}

export const TIMINGS: Timings = { degradedAfter: 30_000, grace: 3000, stall: 3_600_000 };

/** One look at one Application. */
export interface AppReconcile {
  context: Context;
  clock: Clock;
  timings: Timings;
  renderLimiter: RenderLimiter;
  metrics: EngineMetrics;
  log: Logger;
  config: Config;
  healthRules: UserRules;
  key: string;
  /** Where its requests and renders wait their turn. */
  flow: string;
  appState: AppState;
  /** As last read or written. */
  application: Application;
  /** What the next write records. */
  inventory: Inventory;
  /** Asks for another pass as soon as can be. */
  requeue(): void;
  requeueAfter(delay: number): void;
}

/** A pass whose project is known and whose cluster answers. */
export interface ClusterReconcile extends AppReconcile {
  clusterCache: ClusterCache;
  project: Project;
  tracking: Tracking;
  liveObjects: LiveObjects;
  /** The cluster, as the user that the project says to write as. */
  writer: KubeApi;
}

/** Someone else wrote the Application first. The pass ends, and the next starts from their version. */
export class ConflictError extends Error {}

export interface ApplicationChange {
  /** Members to set, or to remove if undefined. */
  status?: ApplicationStatus;
  metadata?: Partial<Metadata>;
  /** Null removes it. */
  operation?: Operation | null;
}

/** Reads the inventory. Returns why it cannot be used, if a newer version of Fleetstep wrote it. */
export async function loadInventory(reconcile: AppReconcile): Promise<string | undefined> {
  const { application, appState, context } = reconcile;
  const stored = application.status?.inventory;
  if (!appState.inventory || appState.inventory.digest !== stored?.digest) {
    try {
      const value = stored && (await context.chunks.get(application, stored));
      const entries = stored ? decodeInventory(value) : new Map();
      if (!entries) return 'status.inventory has a format that this Fleetstep cannot read; upgrade Fleetstep';
      appState.inventory = { digest: stored?.digest, entries };
      appState.notes = new HealthNotes(decodeNotes(value));
    } catch (error) {
      if (!(error instanceof ChunkError)) throw error;
      if (error.fault === 'format') return error.message;
      const message = `The inventory is rebuilt from tracking IDs: ${error.message}`;
      context.events.record(application, { type: 'Warning', reason: 'InventoryLost', message });
      appState.inventory = { digest: stored?.digest, entries: new Map() };
    }
  }
  reconcile.inventory = appState.inventory.entries;
  return undefined;
}

/** After a refusal the pass goes on with the stored inventory, so that its next write can report that. */
async function storeInventory(reconcile: AppReconcile): Promise<Stored> {
  const { application, context, appState, inventory } = reconcile;
  try {
    return await requireWrite(
      'the inventory',
      context.chunks.put(application, encodeInventory(inventory, appState.notes.toStored())),
    );
  } catch (error) {
    if (error instanceof WriteRefusedError && appState.inventory) {
      reconcile.inventory = appState.inventory.entries;
      appState.notes.changed = false;
    }
    throw error;
  }
}

function isInventoryRevised({ appState, inventory }: AppReconcile): boolean {
  return appState.inventory !== undefined && (inventory !== appState.inventory.entries || appState.notes.changed);
}

/** The engine's only write of an Application. It is guarded, and skipped if it would change nothing. */
export async function save(reconcile: AppReconcile, change: ApplicationChange): Promise<void> {
  const { application, context, appState, inventory: entries } = reconcile;
  const before = application.status?.inventory;
  const revised = isInventoryRevised(reconcile);
  const inventory = revised ? await storeInventory(reconcile) : before;
  const next: Application = {
    ...application,
    metadata: { ...application.metadata, ...change.metadata },
    operation: change.operation === null ? undefined : (change.operation ?? application.operation),
    status: withoutStatusLogins({ ...application.status, ...change.status, inventory }),
  };
  if (!sameJson(next, { ...application, status: withoutStatusLogins(application.status) ?? {} })) {
    try {
      reconcile.application = withStatusLogins(await context.applications.update(next, { flow: reconcile.flow }));
    } catch (error) {
      throw hasStatus(error, 404, 409) ? new ConflictError(error.message) : error;
    }
  }
  if (!revised) return;
  appState.inventory = { digest: inventory?.digest, entries };
  appState.notes.changed = false;
  if (!before?.chunks?.length || !inventory) return;
  // What a failed sweep leaves goes with the next, or with the Application.
  await context.chunks
    .sweep(application, [inventory])
    .catch((error: unknown) => reconcile.log.warn({ error: messageOf(error) }, 'cannot delete old inventory chunks'));
}
