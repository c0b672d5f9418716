import type { ApplicationSet } from '../api/application-set.js';
import type { Rollout } from '../api/rollout.js';
import type { CommandClient } from '../commands/client.js';
import { messageOf } from '../lib/json.js';
import { isSkipped, type History } from '../rollout/history/history.js';

/** The target that is on its way to an application, or that it has reached. */
export interface NextTarget {
  rollout: number;
  step: string;
  digest: string;
  revisions: string[];
  skipped: boolean;
}

const RETRY_AFTER = 10_000;

type NextTargets = Map<string, Pick<NextTarget, 'step' | 'digest' | 'revisions'>>;

/**
 * A ticket cannot say that a newer target waits, and a set's status says so for 200 applications at most. For a larger
 * set this reads the plans that its steps stand on, and keeps their digests.
 */
export class TargetCache {
  /** Why a plan could not be read. */
  problem?: string;
  readonly #plans = new Map<string | undefined, NextTargets | undefined>();
  #newest?: Rollout;
  #ahead = new Map<string, Rollout>();
  #basis = '';
  #retryAt = Infinity;

  constructor(
    private readonly commands: CommandClient,
    private readonly onRead: () => void,
  ) {}

  /** Takes in a new state of the set. Returns whether that may have changed any application's aim. */
  follow(set: ApplicationSet, history: History): boolean {
    const { steps = [], applications = 0, applicationStatus = [] } = set.status ?? {};
    const newest = applications > applicationStatus.length ? history.newest : undefined;
    this.#newest = newest;
    this.#ahead = new Map(newest && steps.map(({ name }) => [name, history.next(name) ?? newest]));
    const needed = newest ? [newest, ...this.#ahead.values()] : [];
    this.#keep(set, needed);
    if (!newest) this.problem = undefined;
    const before = this.#basis;
    this.#basis = JSON.stringify(needed.map((one) => [one.metadata.uid, one.spec.skips, this.#targets(one)?.size]));
    return this.#basis !== before;
  }

  names(): string[] {
    return [...(this.#targets(this.#newest)?.keys() ?? [])];
  }

  of(name: string): NextTarget | undefined {
    const step = this.#targets(this.#newest)?.get(name)?.step;
    if (step === undefined) return undefined;
    const rollout = [this.#ahead.get(step), this.#newest].find((one) => this.#targets(one)?.has(name));
    const target = this.#targets(rollout)?.get(name);
    return rollout && target && { ...target, step, rollout: rollout.spec.number, skipped: isSkipped(rollout, name) };
  }

  #targets(rollout: Rollout | undefined): NextTargets | undefined {
    return rollout && this.#plans.get(rollout.metadata.uid);
  }

  #keep(set: ApplicationSet, needed: Rollout[]): void {
    const retry = this.commands.clock.now() >= this.#retryAt;
    if (retry) this.#retryAt = Infinity;
    for (const [uid, targets] of this.#plans) {
      if ((retry && !targets) || !needed.some(({ metadata }) => metadata.uid === uid)) this.#plans.delete(uid);
    }
    for (const rollout of needed) if (!this.#plans.has(rollout.metadata.uid)) void this.#read(set, rollout);
  }

  async #read(set: ApplicationSet, rollout: Rollout): Promise<void> {
    const { uid } = rollout.metadata;
    this.#plans.set(uid, undefined);
    try {
      const { applications } = await this.commands.plan(set, rollout);
      const targets: NextTargets = new Map();
      for (const [name, { step = '', target }] of applications) {
        if (target) targets.set(name, { step, digest: target.digest, revisions: target.revisions });
      }
      this.#plans.set(uid, targets);
      this.problem = undefined;
    } catch (error) {
      this.problem = `Some applications are shown by their last ticket alone, since the plan of rollout ${rollout.spec.number} cannot be read: ${messageOf(error)}`;
      this.#retryAt = this.commands.clock.now() + RETRY_AFTER;
    }
    this.onRead();
  }
}
