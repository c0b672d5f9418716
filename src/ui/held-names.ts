import { confirmationOn, type ApplicationSet } from '../api/application-set.js';
import { heldList } from '../api/application-set-status.js';
import type { Stored } from '../api/object.js';
import type { KubeApi } from '../kube/api.js';
import { ChunkStore } from '../kube/chunks.js';

/** The applications whose deletion the guard holds. A set's status names 200 of them, and refers to the whole list. */
export class HeldNames {
  names: ReadonlySet<string> = new Set();
  #digest?: string;

  constructor(
    private readonly api: KubeApi,
    private readonly onRead: () => void,
  ) {}

  follow(set: ApplicationSet): void {
    const held = set.status?.heldDeletions;
    const isConfirmed = held?.token === confirmationOn(set).token;
    const digest = isConfirmed ? undefined : held?.list.digest;
    if (digest === this.#digest) return;
    this.#digest = digest;
    this.names = new Set(digest === undefined ? [] : held?.applications);
    if (held && digest !== undefined && held.count > held.applications.length) void this.#read(set, held.list);
  }

  /** If the list cannot be read, those that status names remain. */
  async #read(set: ApplicationSet, list: Stored): Promise<void> {
    const value = await new ChunkStore(this.api).get(set, list).catch(() => undefined);
    const { data } = heldList.safeParse(value);
    if (!data || list.digest !== this.#digest) return;
    this.names = new Set(data.map(({ name }) => name));
    this.onRead();
  }
}
