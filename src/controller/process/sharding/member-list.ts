import { keyOf } from '../../../api/object.js';
import { LEASES } from '../../../api/resources.js';
import { hasStatus } from '../../../kube/api.js';
import { WatchCache } from '../../../kube/cache.js';
import { pause } from '../../../kube/clock.js';
import { LEASE_DURATION, type ElectionOptions, type Lease } from '../../../kube/lease.js';
import { LEASE_NAME, memberLeaseName, memberNumber, shardHolderOf, type ShardHolder } from './leases.js';

export type MemberListOptions = Omit<ElectionOptions, 'name' | 'annotations'>;

const CHECK_EVERY = 1000;

/** The Leases of all replicas, as one of them sees them. Expiry is counted on its own clock, as in an election. */
export class MemberList {
  readonly #options: MemberListOptions;
  readonly #cache: WatchCache<Lease>;
  readonly #expiries = new Map<string, number>();
  /** Holders of Leases that were deleted rather than given up. They may not know yet, so they are waited out. */
  #deletedHolders: (ShardHolder & { expires: number })[] = [];
  #changed = new AbortController();
  #stopped = false;

  constructor(options: MemberListOptions) {
    const { api, clock, log, namespace } = options;
    this.#options = options;
    this.#cache = new WatchCache({
      api,
      clock,
      log,
      resource: LEASES,
      scope: { namespace },
      admits: ({ metadata: { name } }) => name === LEASE_NAME || memberNumber(name) !== undefined,
    });
    this.#cache.onChange((key, before, after) => this.#observe(key, before, after));
  }

  start(): Promise<void> {
    return this.#cache.start();
  }

  stop(): void {
    this.#stopped = true;
    this.#cache.stop();
    this.nudge();
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  /** Resolves when a Lease has changed since the last call, at a nudge, or when one may have expired. */
  async nextChange(): Promise<void> {
    await pause(this.#options.clock, CHECK_EVERY, this.#changed.signal);
    this.#changed = new AbortController();
  }

  nudge(): void {
    this.#changed.abort();
  }

  /** The member Leases that are held, lowest first. */
  leases(): Lease[] {
    const number = ({ metadata }: Lease): number => memberNumber(metadata.name) ?? -1;
    const held = this.#cache.values().filter((lease) => number(lease) >= 0 && lease.spec?.holderIdentity);
    return held.sort((a, b) => number(a) - number(b));
  }

  vacantLeaseName(): string {
    const held = new Set(this.leases().map(({ metadata }) => metadata.name));
    for (let number = 0; ; number += 1) if (!held.has(memberLeaseName(number))) return memberLeaseName(number);
  }

  /** The leader, if it is another replica and does not share. */
  get soleLeader(): string | undefined {
    const lease = this.#cache.get(`${this.#options.namespace}/${LEASE_NAME}`);
    return lease && shardHolderOf(lease)?.identity;
  }

  /** Those of these shards that no other replica reserves, as far as the watch has told. */
  unreserved(shards: Iterable<number>, listed: Lease[] = []): number[] {
    const { clock, identity } = this.#options;
    this.#deletedHolders = this.#deletedHolders.filter(({ expires }) => clock.now() < expires);
    const holders = [...listed, ...this.#cache.values()].flatMap((lease) => shardHolderOf(lease) ?? []);
    const others = [...holders, ...this.#deletedHolders].filter((holder) => holder.identity !== identity);
    return [...shards].filter((shard) => !others.some((other) => other.shards.has(shard)));
  }

  /**
   * Asks the server which shards this replica reserves and no other does. Each replica stores its reservation before it asks,
   * so of two that reserve one shard at least one sees the other.
   */
  async uncontested(): Promise<Set<number>> {
    const { api, namespace, identity } = this.#options;
    const { items } = await api.list<Lease>(LEASES, { namespace });
    for (const lease of items) this.#cache.observe(lease);
    const own = items.flatMap((lease) => shardHolderOf(lease) ?? []).filter((holder) => holder.identity === identity);
    return new Set(own.flatMap(({ shards }) => this.unreserved(shards, items)));
  }

  /** Frees the member Leases of replicas that have died. The write is guarded, so it fails if the watch has missed a renewal. */
  async vacateExpired(): Promise<void> {
    const { clock, log, identity } = this.#options;
    for (const lease of this.leases()) {
      const replica = lease.spec?.holderIdentity;
      if (replica === identity || clock.now() < (this.#expiries.get(keyOf(lease)) ?? Infinity)) continue;
      if (this.#cache.get(keyOf(lease)) !== lease) continue;
      try {
        await this.#cache.update({ ...lease, spec: { ...lease.spec, holderIdentity: undefined } });
        log.warn({ replica }, 'a replica stopped renewing its Lease');
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
      }
    }
  }

  #observe(key: string, before: Lease | undefined, after: Lease | undefined): void {
    const holder = before && before.metadata.uid !== after?.metadata.uid ? shardHolderOf(before) : undefined;
    const expiry = ({ spec }: Lease): number =>
      this.#options.clock.now() + (spec?.leaseDurationSeconds ? spec.leaseDurationSeconds * 1000 : LEASE_DURATION);
    if (before && holder) this.#deletedHolders.push({ ...holder, expires: expiry(before) });
    if (after) this.#expiries.set(key, expiry(after));
    else this.#expiries.delete(key);
    this.nudge();
  }
}
