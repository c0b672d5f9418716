import type { ConfigMap, KubeObject, Resource } from '../../api/object.js';
import { CONFIG_MAPS } from '../../api/resources.js';
import type { CommandClient } from '../../commands/client.js';
import { hasStatus } from '../../kube/api.js';
import { ChunkStore } from '../../kube/chunks.js';
import { pause } from '../../kube/clock.js';
import { sameJson } from '../../lib/json.js';
import { formatDuration } from '../../lib/time.js';
import { lazy } from '../../source/memo.js';
import type { Destinations } from '../destinations.js';

export const PARALLEL = 8;

/** The few kinds of write that a move is made of. Each can be repeated, and none deletes with a cascade. */
export class MigrationWriter {
  readonly controllerNamespace: string;

  /** The data of argocd-cm, read once. */
  readonly config = lazy(async () => {
    const address = { namespace: this.controllerNamespace, name: 'argocd-cm' };
    return (await this.commands.api.get<ConfigMap>(CONFIG_MAPS, address))?.data;
  });

  constructor(
    readonly commands: CommandClient,
    readonly destinations: Destinations,
    /** `timeout` is for each wait, in milliseconds. */
    readonly options: { timeout: number; force?: boolean; controllerNamespace?: string },
  ) {
    this.controllerNamespace = options.controllerNamespace ?? commands.namespace;
  }

  get<T extends KubeObject>(resource: Resource, name: string): Promise<T | undefined> {
    return this.commands.api.get<T>(resource, { namespace: this.commands.namespace, name });
  }

  /** Repeats an attempt until it gives true. A conflict counts as false. Returns false when the time is up. */
  async within(time: number, attempt: () => Promise<boolean>): Promise<boolean> {
    const { clock } = this.commands;
    for (let round = 1, deadline = clock.now() + time; ; round += 1) {
      try {
        if (await attempt()) return true;
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
      }
      if (clock.now() >= deadline) return false;
      await pause(clock, Math.min(25 * round, 1000));
    }
  }

  async until(what: string, attempt: () => Promise<boolean>): Promise<void> {
    if (await this.within(this.options.timeout, attempt)) return;
    throw new Error(`gave up after ${formatDuration(this.options.timeout)} of waiting for ${what}`);
  }

  /** A guarded update, if the object exists and would change. */
  revise<T extends KubeObject>(resource: Resource, name: string, change: (live: T) => T): Promise<void> {
    return this.until(`a write to ${resource.kind} ${name}`, async () => {
      const live = await this.get<T>(resource, name);
      const revised = live && change(live);
      if (revised && !sameJson(revised, live)) await this.commands.api.update(resource, revised);
      return true;
    });
  }

  async createIfAbsent(resource: Resource, object: KubeObject): Promise<void> {
    if (!(await this.commands.api.get(resource, object.metadata))) await this.commands.api.create(resource, object);
  }

  /** Deletes an Application, and its chunks, once a write has left it no finalizer that could reach its workloads. */
  async discard(resource: Resource, bare: KubeObject): Promise<void> {
    await new ChunkStore(this.commands.api).sweep(bare, []);
    if (!bare.metadata.finalizers?.length) await this.deleteAlone(resource, bare);
  }

  /** Deletes exactly this version of an object, and nothing that it owns. */
  async deleteAlone(resource: Resource, { metadata }: KubeObject): Promise<void> {
    const { uid = '', resourceVersion } = metadata;
    await this.commands.api.delete(resource, metadata, { uid, resourceVersion, propagation: 'Orphan' });
  }
}
