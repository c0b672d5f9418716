import type { Application } from '../../api/application.js';
import type { Operation } from '../../api/application-spec.js';
import type { ApplicationStatus } from '../../api/application-status.js';
import type { Metadata, Stored } from '../../api/object.js';
import { withoutStatusLogins, withStatusLogins } from '../../api/status-logins.js';
import { hasStatus } from '../../kube/api.js';
import { ChunkError } from '../../kube/chunks.js';
import { messageOf, sameJson } from '../../lib/json.js';
import { HealthNotes } from '../../sync/health/notes.js';
import { decodeInventory, decodeNotes, encodeInventory, type Inventory } from '../../sync/inventory.js';
import type { Context } from '../context.js';
import { requireWrite, WriteRefusedError } from '../require-write.js';
import type { AppState } from './state.js';

/** Someone else wrote the Application first. The reconcile ends, and the next starts from their version. */
export class ConflictError extends Error {}

export interface ApplicationChange {
  /** Members to set, or to remove if undefined. */
  status?: ApplicationStatus;
  metadata?: Partial<Metadata>;
  /** Null removes it. */
  operation?: Operation | null;
}

/** An Application and its inventory during one reconcile, and the engine's only way to write them. */
export class ApplicationStore {
  #application: Application;
  /** What the next write records. */
  inventory: Inventory = new Map();

  constructor(
    application: Application,
    private readonly appState: AppState,
    private readonly options: Pick<Context, 'applications' | 'chunks' | 'events' | 'log'> & { flow: string },
  ) {
    this.#application = withStatusLogins(application);
  }

  /** As last read or written. */
  get application(): Application {
    return this.#application;
  }

  /** Whether the inventory has entries that no write has recorded yet. */
  get hasUnsavedEntries(): boolean {
    return this.inventory !== this.appState.inventory?.entries;
  }

  /** Reads the inventory. Returns why it cannot be used, if a newer version of Fleetstep wrote it. */
  async loadInventory(): Promise<string | undefined> {
    const { application, appState, options } = this;
    const stored = application.status?.inventory;
    if (!appState.inventory || appState.inventory.digest !== stored?.digest) {
      try {
        const value = stored && (await options.chunks.get(application, stored));
        const entries = stored ? decodeInventory(value) : new Map();
        if (!entries) return 'status.inventory has a format that this Fleetstep cannot read; upgrade Fleetstep';
        appState.inventory = { digest: stored?.digest, entries };
        appState.notes = new HealthNotes(decodeNotes(value));
      } catch (error) {
        if (!(error instanceof ChunkError)) throw error;
        if (error.fault === 'format') return error.message;
        const message = `The inventory is rebuilt from tracking IDs: ${error.message}`;
        options.events.record(application, { type: 'Warning', reason: 'InventoryLost', message });
        appState.inventory = { digest: stored?.digest, entries: new Map() };
      }
    }
    this.inventory = appState.inventory.entries;
    return undefined;
  }

  /** For a deleted Application: chunks written now would be collected with it, so its new entries stay in memory. */
  keepStoredInventory(): void {
    if (this.appState.inventory) this.appState.inventory = { ...this.appState.inventory, entries: this.inventory };
  }

  /** Runs `read` as if this status had been written already. */
  async assuming<T>(status: ApplicationStatus, read: () => Promise<T>): Promise<T> {
    const { application } = this;
    this.#application = { ...application, status: { ...application.status, ...status } };
    return read().finally(() => (this.#application = application));
  }

  /** The write is guarded by the `resourceVersion`, and skipped if it would change nothing. */
  async save(change: ApplicationChange): Promise<void> {
    const { application, appState, options, inventory: entries } = this;
    const before = application.status?.inventory;
    const revised = appState.inventory !== undefined && (this.hasUnsavedEntries || appState.notes.changed);
    const inventory = revised ? await this.#storeInventory() : before;
    await this.#update(
      {
        ...application,
        metadata: { ...application.metadata, ...change.metadata },
        operation: change.operation === null ? undefined : (change.operation ?? application.operation),
        status: withoutStatusLogins({ ...application.status, ...change.status, inventory }),
      },
      application,
    );
    if (!revised) return;
    appState.inventory = { digest: inventory?.digest, entries };
    appState.notes.changed = false;
    if (!before?.chunks?.length || !inventory) return;
    // What a failed sweep leaves goes with the next, or with the Application.
    await options.chunks
      .sweep(application, [inventory])
      .catch((error: unknown) => options.log.warn({ error: messageOf(error) }, 'cannot delete old inventory chunks'));
  }

  async #update(next: Application, before: Application): Promise<void> {
    if (sameJson(next, { ...before, status: withoutStatusLogins(before.status) ?? {} })) return;
    try {
      this.#application = withStatusLogins(await this.options.applications.update(next, { flow: this.options.flow }));
    } catch (error) {
      throw hasStatus(error, 404, 409) ? new ConflictError(error.message) : error;
    }
  }

  /** After a refusal the reconcile goes on with the stored inventory, so that its next write can report the refusal. */
  async #storeInventory(): Promise<Stored> {
    const { application, appState, options, inventory } = this;
    try {
      const value = encodeInventory(inventory, appState.notes.toStored());
      return await requireWrite('the inventory', options.chunks.put(application, value));
    } catch (error) {
      if (error instanceof WriteRefusedError && appState.inventory) {
        this.inventory = appState.inventory.entries;
        appState.notes.changed = false;
      }
      throw error;
    }
  }
}
