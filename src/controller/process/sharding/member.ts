import { Election } from '../../../kube/lease.js';
import { messageOf, sameJson } from '../../../lib/json.js';
import { assignShards, type ShardAssignment } from './assign.js';
import { assignmentOn, memberAnnotations, shardHolderOf } from './leases.js';
import { MemberList, type MemberListOptions } from './member-list.js';
import type { OwnedShards } from './owned-shards.js';

/** How often the shards are weighed again while the replicas stay the same. */
const REVIEW_EVERY = 15_000;
const NONE: ReadonlySet<number> = new Set();

export interface MemberOptions extends MemberListOptions {
  ownedShards: OwnedShards;
  /** The number of applications in each shard that has any. */
  weigh: () => ReadonlyMap<number, number>;
  /** Makes the caches at least as new as the last write of a shard's former owner. */
  catchUp: () => Promise<void>;
}

/**
 * One of the replicas that share the clusters. It holds a member Lease and follows the assignment on the lowest such
 * Lease, whose holder makes it. The assignment only spreads the work. What keeps two replicas off one shard is that each
 * reserves its shards on its own Lease first.
 */
export class ShardMember {
  readonly #options: MemberOptions;
  readonly #members: MemberList;
  #election?: Election;
  /** What every write of the member Lease says. It always reserves at least the owned shards. */
  #annotations = memberAnnotations(NONE);
  /** Whether a write of them has been answered, so that no earlier one can still land. */
  #stored = true;
  #assignment?: ShardAssignment;
  #assigned?: { to: string[]; at: number };

  constructor(options: MemberOptions) {
    this.#options = options;
    this.#members = new MemberList(options);
    options.ownedShards.onChange(() => this.#members.nudge());
  }

  /** Whether it may write. This ends five seconds before another replica can vacate its member Lease. */
  get holdsLease(): boolean {
    return this.#election?.leading ?? false;
  }

  /** Takes a member Lease, and begins to take shards. Resolves undefined if `stop()` comes first. */
  async join(): Promise<{ name: string; lost: Promise<string> } | undefined> {
    const members = this.#members;
    await members.start();
    for (; !members.stopped; await members.nextChange()) {
      const name = members.vacantLeaseName();
      const election = new Election({ ...this.#options, name, annotations: () => this.#annotations });
      this.#election = election;
      if (await election.acquire({ wait: false })) {
        void this.#follow(election);
        return { name, lost: election.lost };
      }
      election.stop();
    }
    return undefined;
  }

  /** Stops, and frees its shards for the others. Call it only when no write of this replica is under way. */
  async resign(): Promise<void> {
    this.#members.stop();
    await this.#election?.resign();
  }

  /** The member Lease is left to expire. */
  stop(): void {
    this.#members.stop();
    this.#election?.stop();
  }

  async #follow(election: Election): Promise<void> {
    const members = this.#members;
    for (; !members.stopped && election.leading; await members.nextChange()) {
      try {
        await members.vacateExpired();
        await this.#reconcile(election);
      } catch (error) {
        if (!members.stopped) this.#options.log.warn({ error: messageOf(error) }, 'cannot take over clusters yet');
      }
    }
  }

  async #reconcile(election: Election): Promise<void> {
    const { ownedShards, identity, catchUp } = this.#options;
    const members = this.#members;
    const assigning = this.#updateAssignment();
    const wanted = members.soleLeader ? NONE : (this.#assignment?.get(identity) ?? NONE);
    ownedShards.keepOnly(wanted);

    const free = members.unreserved([...wanted].filter((shard) => !ownedShards.shards.has(shard)));
    const annotations = memberAnnotations([...ownedShards.shards, ...free], assigning ? this.#assignment : undefined);
    if (!this.#stored || !sameJson(annotations, this.#annotations)) {
      this.#annotations = annotations;
      this.#stored = await election.renew();
    }
    if (!this.#stored || free.length === 0) return;

    const uncontested = await members.uncontested();
    const won = free.filter((shard) => uncontested.has(shard));
    if (won.length === 0) return;
    await catchUp();
    if (!members.stopped) ownedShards.take(won);
  }

  /** Reads the assignment, or makes it. Returns whether this replica is the one that makes it. */
  #updateAssignment(): boolean {
    const { clock, identity, weigh } = this.#options;
    const leases = this.#members.leases();
    const holders = leases.flatMap((lease) => shardHolderOf(lease) ?? []);
    if (!this.#assigned) this.#assignment = leases.map(assignmentOn).find(Boolean) ?? this.#assignment;
    if (holders[0]?.identity !== identity) {
      this.#assigned = undefined;
      return false;
    }
    const to = holders.map((holder) => holder.identity);
    if (this.#assigned && sameJson(to, this.#assigned.to) && clock.now() - this.#assigned.at < REVIEW_EVERY)
      return true;
    const before = this.#assignment ?? new Map(holders.map((one) => [one.identity, one.shards]));
    this.#assignment = assignShards(to, weigh(), before);
    this.#assigned = { to, at: clock.now() };
    return true;
  }
}
