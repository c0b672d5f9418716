import type { Logger } from 'pino';
import type { KubeObject } from '../api/object.js';
import { LEASES } from '../api/resources.js';
import { messageOf } from '../lib/json.js';
import { formatDuration, type Clock } from '../lib/time.js';
import { hasStatus, type KubeApi } from './api.js';
import { WatchCache } from './cache.js';
import { pause } from './clock.js';

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface ElectionOptions {
  /** A connection of its own, so that a renewal never waits behind other requests. */
  api: KubeApi;
  /** Must not step: see `steadyClock`. */
  clock: Clock;
  log: Logger;
  namespace: string;
  name: string;
  /** Unique to this process. */
  identity: string;
  /** In milliseconds, and whole seconds. Default: 15 s. */
  duration?: number;
  /** Read at each write of the Lease, whose annotations they replace. */
  annotations?: () => Record<string, string>;
}

export const LEASE_DURATION = 15_000;

/** A Lease's times need six fractional digits. */
const microTime = (time: number): string => new Date(time).toISOString().replace('Z', '000Z');

/**
 * Leader election on a Lease. The times in the Lease are for people. A standby counts a whole duration on its own clock
 * from when it last saw the Lease change; the leader counts two thirds of it from before it sent that change.
 */
export class Election {
  /** Resolves, with the cause, if the lead is lost. It is never won again. */
  readonly lost: Promise<string>;
  readonly #options: ElectionOptions;
  readonly #duration: number;
  readonly #cache: WatchCache<Lease>;
  readonly #ended = new AbortController();
  #announceLoss: (cause: string) => void = () => undefined;
  /** Aborts to cut a standby's wait short. */
  #news = new AbortController();
  #rival?: { identity: string; expires: number };
  #leadsUntil = -Infinity;
  #cancelExpiry?: () => void;
  #renewing?: Promise<void>;
  #lastRenewal = Promise.resolve(true);

  constructor(options: ElectionOptions) {
    const { api, clock, log, namespace, name } = options;
    this.#options = options;
    this.#duration = options.duration ?? LEASE_DURATION;
    this.lost = new Promise((resolve) => (this.#announceLoss = resolve));
    const scope = { namespace, fieldSelector: `metadata.name=${name}` };
    this.#cache = new WatchCache({ api, clock, log, resource: LEASES, scope });
    this.#cache.onChange((_key, _before, lease) => this.#observe(lease));
  }

  /** It reads the clock, so it is right even when the process wakes from a stall and its timers have yet to fire. */
  get leading(): boolean {
    return this.#options.clock.now() < this.#leadsUntil;
  }

  /** The other replica that holds the Lease. */
  get rival(): string | undefined {
    return this.#rival?.identity;
  }

  /** Waits for the lead. Resolves false if `stop()` comes first or, without `wait`, if another holds the Lease. */
  async acquire({ wait: patient = true } = {}): Promise<boolean> {
    const { clock } = this.#options;
    await this.#cache.start();
    while (!this.#ended.signal.aborted && (patient || !this.#rival)) {
      this.#news = new AbortController();
      const wait = (this.#rival?.expires ?? -Infinity) - clock.now();
      if (wait <= 0 && (await this.#writeLease())) {
        this.#renewing = this.#keepRenewing();
        return !this.#ended.signal.aborted;
      }
      await pause(clock, wait > 0 ? wait : this.#duration / 15, this.#news.signal);
    }
    return false;
  }

  /** Writes the Lease as soon as no other renewal is under way. Resolves to whether it was stored. */
  renew(): Promise<boolean> {
    return (this.#lastRenewal = this.#lastRenewal.then(() => this.leading && this.#writeLease()));
  }

  /** Stops leading or waiting. The Lease is left to expire. */
  stop(): void {
    this.#leadsUntil = -Infinity;
    this.#cancelExpiry?.();
    this.#ended.abort();
    this.#news.abort();
    this.#cache.stop();
  }

  /** Stops, and frees the Lease for a standby. Call it only when no write of this replica is under way. */
  async resign(): Promise<void> {
    this.stop();
    await Promise.all([this.#renewing, this.#lastRenewal]);
    // After a conflict the cache holds the live Lease, so a second try is enough.
    for (let tries = 2; tries > 0; tries -= 1) {
      const lease = this.#lease;
      if (lease?.spec?.holderIdentity !== this.#options.identity) return;
      try {
        await this.#cache.update({ ...lease, spec: { ...lease.spec, holderIdentity: undefined } });
      } catch (error) {
        this.#complain('cannot release the Lease', error);
      }
    }
  }

  get #lease(): Lease | undefined {
    return this.#cache.get(`${this.#options.namespace}/${this.#options.name}`);
  }

  #observe(lease: Lease | undefined): void {
    const { clock, identity, log } = this.#options;
    const holder = lease?.spec?.holderIdentity;
    if (holder && holder !== identity) {
      if (holder !== this.rival) log.info({ leader: holder }, 'another replica leads');
      const seconds = lease.spec?.leaseDurationSeconds;
      this.#rival = { identity: holder, expires: clock.now() + (seconds ? seconds * 1000 : this.#duration) };
    } else if (lease) {
      // A Lease that was deleted, rather than given up, is waited out: its holder may not know yet.
      this.#rival = undefined;
    }
    if (this.leading && holder !== identity) this.#lose(holder ? `${holder} took it` : 'it was cleared or deleted');
    this.#news.abort();
  }

  /** Takes or renews the Lease, guarded by the version last seen. */
  async #writeLease(): Promise<boolean> {
    const { clock, namespace, name, identity } = this.#options;
    const sent = clock.now();
    const lease = this.#lease;
    const taken = lease?.spec?.holderIdentity !== identity && {
      holderIdentity: identity,
      acquireTime: microTime(sent),
      leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0,
    };
    const spec = { ...lease?.spec, ...taken, leaseDurationSeconds: this.#duration / 1000, renewTime: microTime(sent) };
    const annotations = this.#options.annotations?.() ?? lease?.metadata.annotations;
    const metadata = { ...lease?.metadata, namespace, name, annotations };
    const next = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec };
    try {
      await (lease ? this.#cache.update(next) : this.#cache.create(next));
    } catch (error) {
      this.#complain('cannot write the Lease', error);
      return false;
    }
    return this.#extend(sent);
  }

  #extend(from: number): boolean {
    const { clock, identity } = this.#options;
    const term = (this.#duration * 2) / 3;
    const left = from + term - clock.now();
    if (this.#ended.signal.aborted || left <= 0 || this.#lease?.spec?.holderIdentity !== identity) return false;
    this.#leadsUntil = from + term;
    this.#cancelExpiry?.();
    this.#cancelExpiry = clock.after(left, () => this.#lose(`it could not be renewed for ${formatDuration(term)}`));
    return true;
  }

  async #keepRenewing(): Promise<void> {
    const { signal } = this.#ended;
    for (let renewed = true; ; renewed = await this.renew()) {
      await pause(this.#options.clock, this.#duration / (renewed ? 7.5 : 30), signal);
      if (!this.leading) return;
    }
  }

  #lose(cause: string): void {
    this.stop();
    this.#announceLoss(cause);
  }

  #complain(message: string, error: unknown): void {
    this.#options.log[hasStatus(error, 409) ? 'debug' : 'warn']({ error: messageOf(error) }, message);
  }
}
