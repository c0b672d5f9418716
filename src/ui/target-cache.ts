import type { ApplicationSet } from '../api/application-set.js';
import type { Rollout } from '../api/rollout.js';
import type { CommandClient } from '../commands/client.js';
import { hasLanes, type LaneView } from '../commands/lanes.js';
import { compareText, messageOf } from '../lib/json.js';
import { isSkipped } from '../rollout/history/history.js';
import { LISTED_APPLICATIONS } from '../rollout/status/summary.js';

/** The target that is on its way to an application, or that it has reached. */
export interface NextTarget {
  rollout: number;
  /** Present in a set with lanes. */
  lane?: string;
  step: string;
  digest: string;
  revisions: string[];
  skipped: boolean;
}

const RETRY_AFTER = 10_000;

type NextTargets = Map<string, Pick<NextTarget, 'step' | 'digest' | 'revisions'>>;

interface LanePlans {
  lane?: string;
  newest: Rollout;
  /** By step. */
  ahead: Map<string, Rollout>;
}

/**
 * A ticket cannot say that a newer target waits, and a set's status says so for 200 applications at most. For a larger
 * set this reads the plans that its steps stand on, and keeps their digests.
 */
export class TargetCache {
  /** Why a plan could not be read. */
  problem?: string;
  readonly #plans = new Map<string | undefined, NextTargets | undefined>();
  /** By the UID of a Rollout, as `#plans` is. */
  readonly #leavers = new Map<string | undefined, string[]>();
  #leaving = new Set<string>();
  #lanes: LanePlans[] = [];
  /** By the name of an application. */
  #laneOf = new Map<string, number>();
  #basis = '';
  #retryAt = Infinity;

  constructor(
    private readonly commands: CommandClient,
    private readonly onRead: () => void,
  ) {}

  /** Takes in a new state of the set. Returns whether that may have changed any application's aim. */
  follow(set: ApplicationSet, lanes: LaneView[]): boolean {
    const { steps = [], applications = 0, applicationStatus = [] } = set.status ?? {};
    const isCut = applications > applicationStatus.length || applicationStatus.length >= LISTED_APPLICATIONS;
    const planned = (isCut ? lanes : []).flatMap(({ name: lane, history }): LanePlans[] => {
      const { newest } = history;
      if (!newest) return [];
      const ahead = new Map(steps.map(({ name }) => [name, history.next(name) ?? newest]));
      return [{ lane: hasLanes(set) ? lane : undefined, newest, ahead }];
    });
    // Status reorders the lanes all the time.
    this.#lanes = planned.sort((a, b) => compareText(a.lane ?? '', b.lane ?? ''));
    const needed = this.#lanes.flatMap(({ newest, ahead }) => [newest, ...ahead.values()]);
    this.#keep(set, needed);
    if (needed.length === 0) this.problem = undefined;
    const before = this.#basis;
    this.#basis = JSON.stringify(needed.map((one) => [one.metadata.uid, one.spec.skips, this.#targets(one)?.size]));
    if (this.#basis === before) return false;
    this.#laneOf = new Map(
      this.#lanes.flatMap(({ newest }, index) =>
        [...(this.#targets(newest)?.keys() ?? [])].map((name) => [name, index]),
      ),
    );
    this.#leaving = new Set(this.#lanes.flatMap(({ newest }) => this.#leavers.get(newest.metadata.uid) ?? []));
    return true;
  }

  names(): string[] {
    return [...this.#laneOf.keys(), ...this.#leaving];
  }

  isLeaving(name: string): boolean {
    return this.#leaving.has(name);
  }

  of(name: string): NextTarget | undefined {
    const { lane, newest, ahead } = this.#lanes[this.#laneOf.get(name) ?? -1] ?? {};
    const step = this.#targets(newest)?.get(name)?.step;
    if (step === undefined) return undefined;
    const rollout = [ahead?.get(step), newest].find((one) => this.#targets(one)?.has(name));
    const target = this.#targets(rollout)?.get(name);
    return (
      rollout && target && { ...target, lane, step, rollout: rollout.spec.number, skipped: isSkipped(rollout, name) }
    );
  }

  #targets(rollout: Rollout | undefined): NextTargets | undefined {
    return rollout && this.#plans.get(rollout.metadata.uid);
  }

  #keep(set: ApplicationSet, needed: Rollout[]): void {
    const retry = this.commands.clock.now() >= this.#retryAt;
    if (retry) this.#retryAt = Infinity;
    const uids = new Set(needed.map(({ metadata }) => metadata.uid));
    for (const [uid, targets] of this.#plans) {
      if ((retry && !targets) || !uids.has(uid)) this.#plans.delete(uid);
    }
    for (const uid of this.#leavers.keys()) if (!uids.has(uid)) this.#leavers.delete(uid);
    for (const rollout of needed) if (!this.#plans.has(rollout.metadata.uid)) void this.#read(set, rollout);
  }

  async #read(set: ApplicationSet, rollout: Rollout): Promise<void> {
    const { uid } = rollout.metadata;
    this.#plans.set(uid, undefined);
    try {
      const { applications, leavers } = await this.commands.plan(set, rollout);
      const targets: NextTargets = new Map();
      for (const [name, { step = '', target }] of applications) {
        if (target) targets.set(name, { step, digest: target.digest, revisions: target.revisions });
      }
      this.#plans.set(uid, targets);
      this.#leavers.set(uid, [...leavers.keys()]);
      this.problem = undefined;
    } catch (error) {
      this.problem = `Some applications are shown by their last ticket alone, since the plan of rollout ${rollout.spec.number} cannot be read: ${messageOf(error)}`;
      this.#retryAt = this.commands.clock.now() + RETRY_AFTER;
    }
    this.onRead();
  }
}
