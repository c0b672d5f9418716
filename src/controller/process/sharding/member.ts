import { Election } from '../../../kube/lease.js';
import { messageOf, sameJson } from '../../../lib/json.js';
import { deal, type Deal } from './assign.js';
import { claimantOf, dealOn, seatAnnotations } from './leases.js';
import { Roster, type RosterOptions } from './member-list.js';
import type { Holding } from './owned-shards.js';

/** How often the dealer weighs the shards again while the replicas stay the same. */
const REVIEW_EVERY = 15_000;
const NONE: ReadonlySet<number> = new Set();

export interface MemberOptions extends RosterOptions {
  holding: Holding;
  /** The number of applications in each shard that has any. */
  weigh: () => ReadonlyMap<number, number>;
  /** Makes the caches at least as new as the last write of a shard's former owner. */
  catchUp: () => Promise<void>;
}

/**
 * One of the replicas that share the clusters. It holds a seat, follows the deal of the replica in the lowest seat,
 * and deals if that is its own. The deal only spreads the work: what keeps two replicas off one shard is their claims.
 */
export class Member {
  readonly #options: MemberOptions;
  readonly #roster: Roster;
  #seat?: Election;
  /** What every write of the seat says. Its claims always cover the holding. */
  #annotations = seatAnnotations(NONE);
  /** Whether a write of them has been answered, so that no earlier one can still land. */
  #stored = true;
  #deal?: Deal;
  #dealt?: { to: string[]; at: number };

  constructor(options: MemberOptions) {
    this.#options = options;
    this.#roster = new Roster(options);
    options.holding.onChange(() => this.#roster.nudge());
  }

  /** Whether it may write. This ends five seconds before another replica can vacate its seat. */
  get seated(): boolean {
    return this.#seat?.leading ?? false;
  }

  /** Takes a seat, and begins to take shards. Resolves undefined if `stop()` comes first. */
  async join(): Promise<{ name: string; lost: Promise<string> } | undefined> {
    const roster = this.#roster;
    await roster.start();
    for (; !roster.stopped; await roster.news()) {
      const name = roster.vacantSeat();
      const seat = (this.#seat = new Election({ ...this.#options, name, annotations: () => this.#annotations }));
      if (await seat.acquire({ wait: false })) {
        void this.#follow(seat);
        return { name, lost: seat.lost };
      }
      seat.stop();
    }
    return undefined;
  }

  /** Stops, and frees its shards for the others. Call it only when no write of this replica is under way. */
  async release(): Promise<void> {
    this.#roster.stop();
    await this.#seat?.release();
  }

  /** The seat is left to expire. */
  stop(): void {
    this.#roster.stop();
    this.#seat?.stop();
  }

  async #follow(seat: Election): Promise<void> {
    const roster = this.#roster;
    for (; !roster.stopped && seat.leading; await roster.news()) {
      try {
        await roster.vacateExpired();
        await this.#step(seat);
      } catch (error) {
        if (!roster.stopped) this.#options.log.warn({ error: messageOf(error) }, 'cannot take over clusters yet');
      }
    }
  }

  async #step(seat: Election): Promise<void> {
    const { holding, identity, catchUp } = this.#options;
    const roster = this.#roster;
    const dealing = this.#updateDeal();
    const wanted = roster.soleLeader ? NONE : (this.#deal?.get(identity) ?? NONE);
    holding.keepOnly(wanted);

    const free = roster.unclaimed([...wanted].filter((shard) => !holding.shards.has(shard)));
    const annotations = seatAnnotations([...holding.shards, ...free], dealing ? this.#deal : undefined);
    if (!this.#stored || !sameJson(annotations, this.#annotations)) {
      this.#annotations = annotations;
      this.#stored = await seat.renew();
    }
    if (!this.#stored || free.length === 0) return;

    const uncontested = await roster.uncontested();
    const won = free.filter((shard) => uncontested.has(shard));
    if (won.length === 0) return;
    await catchUp();
    if (!roster.stopped) holding.take(won);
  }

  /** Reads the deal, or makes it. Returns whether this replica is the dealer. */
  #updateDeal(): boolean {
    const { clock, identity, weigh } = this.#options;
    const seats = this.#roster.seats();
    const claimants = seats.flatMap((lease) => claimantOf(lease) ?? []);
    if (!this.#dealt) this.#deal = seats.map(dealOn).find(Boolean) ?? this.#deal;
    if (claimants[0]?.identity !== identity) {
      this.#dealt = undefined;
      return false;
    }
    const to = claimants.map((claimant) => claimant.identity);
    if (this.#dealt && sameJson(to, this.#dealt.to) && clock.now() - this.#dealt.at < REVIEW_EVERY) return true;
    this.#deal = deal(to, weigh(), this.#deal ?? new Map(claimants.map((one) => [one.identity, one.shards])));
    this.#dealt = { to, at: clock.now() };
    return true;
  }
}
