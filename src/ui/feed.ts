import type { ApplicationSummary } from '../api/application-set-status.js';
import { controllerOf, keyOf, type KubeObject } from '../api/object.js';
import { CommandClient } from '../commands/client.js';
import { followOutage, outagesIn } from '../commands/controller-outage.js';
import { lanesIn } from '../commands/lanes.js';
import { sameJson } from '../lib/json.js';
import { resolveStrategy } from '../rollout/step/shared-strategy.js';
import { applicationRow, type Known } from './application-row.js';
import { HeldNames } from './held-names.js';
import type { ApplicationRow, RolloutRow, SetRow, Update } from './protocol.js';
import { rolloutRow, setRow } from './set-row.js';
import { Table } from './table.js';
import { TargetCache } from './target-cache.js';
import { createWatches, setKeyOf, type Watches, type WatchOptions } from './watches.js';

/** Changes are gathered for this long, so a busy fleet costs a page four updates a second at most. */
const GATHER = 250;
const LISTED_FAULTS = 3;

/** What a set says of its applications. It knows of some that have no Application yet. */
interface SetMembers {
  name: string;
  listed: Map<string, ApplicationSummary>;
  planned: string[];
  targetCache: TargetCache;
  held: HeldNames;
  /** `held.names` when its rows were last made. */
  shownHeld: ReadonlySet<string>;
}

function leavingOf(members: SetMembers | undefined, name: string): Known['leaving'] {
  if (members?.held.names.has(name)) return 'held';
  return members?.targetCache.isLeaving(name) ? 'due' : undefined;
}

const split = (key: string): [namespace: string, name: string] => {
  const [namespace = '', name = ''] = key.split('/');
  return [namespace, name];
};

/** The fleet as rows, kept current by watches. The work for a change does not grow with the fleet. */
export class Feed {
  readonly #watches: Watches;
  readonly #sets = new Table((key) => this.#setRow(key));
  readonly #rollouts = new Table((key) => this.#rolloutRow(key));
  readonly #applications = new Table((key) => this.#applicationRow(key));
  readonly #members = new Map<string, SetMembers>();
  /** The set that last named each application. */
  readonly #namedBy = new Map<string, string>();
  readonly #listeners = new Set<(update: Update) => void>();
  #problems: string[] = [];
  #outage?: string;
  #shownOutage?: string;
  #cancel?: () => void;
  readonly #stopped = new AbortController();

  constructor(private readonly world: WatchOptions & { controllerNamespace?: string }) {
    this.#watches = createWatches(world);
    const { sets, rollouts, strategies, applications } = this.#watches;
    strategies.onChange(() => {
      for (const key of this.#members.keys()) this.#touch(this.#sets, key);
    });
    sets.onChange((key, before, after) => {
      if (before?.metadata.uid !== after?.metadata.uid) {
        for (const rollout of rollouts.ofSet(key)) this.#rollouts.touch(keyOf(rollout));
        for (const application of applications.ofSet(key)) this.#applications.touch(keyOf(application));
      }
      this.#touch(this.#sets, key);
    });
    rollouts.onChange((key, before, after) => {
      for (const owner of [before, after].flatMap((one) => (one && setKeyOf(one)) ?? [])) this.#sets.touch(owner);
      this.#touch(this.#rollouts, key);
    });
    applications.onChange((key) => this.#touch(this.#applications, key));
    for (const watch of this.#kinds) watch.onHealth(() => this.#schedule());
  }

  /** Throws if the sets cannot be listed. Whatever else is wrong is shown on the page. */
  async start(): Promise<void> {
    await Promise.all(this.#kinds.map((watch) => watch.start()));
    const { problem } = this.#watches.sets;
    if (problem !== undefined) throw new Error(problem);
    this.#publish();
    const { api, clock, controllerNamespace } = this.world;
    const namespaces = (): string[] => [...this.#members.keys()].map((key) => controllerNamespace ?? split(key)[0]);
    const { signal } = this.#stopped;
    void followOutage(
      () => outagesIn(api, clock, namespaces()),
      { clock, signal },
      (outage) => {
        this.#outage = outage;
        this.#schedule();
      },
    );
  }

  stop(): void {
    this.#stopped.abort();
    for (const watch of this.#kinds) watch.stop();
    this.#cancel?.();
  }

  /** Calls the listener with every row at once, then with each change. Returns an unsubscribe function. */
  subscribe(listener: (update: Update) => void): () => void {
    listener({
      sets: this.#sets.all(),
      rollouts: this.#rollouts.all(),
      applications: this.#applications.all(),
      problems: this.#problems,
      outage: this.#shownOutage,
    });
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  get #kinds(): Watches[keyof Watches][] {
    const { sets, rollouts, strategies, applications } = this.#watches;
    return [sets, rollouts, strategies, applications];
  }

  #touch(table: Table<unknown>, key: string): void {
    table.touch(key);
    this.#schedule();
  }

  #schedule(): void {
    this.#cancel ??= this.world.clock.after(GATHER, () => this.#publish());
  }

  #publish(): void {
    this.#cancel?.();
    this.#cancel = undefined;
    // Sets come first, since their rosters touch applications.
    const changes = {
      sets: this.#sets.settle(),
      rollouts: this.#rollouts.settle(),
      applications: this.#applications.settle(),
    };
    const faults = [this.#sets, this.#rollouts, this.#applications].flatMap((table) => [...table.faults.values()]);
    const problems = [...this.#kinds.flatMap(({ problem }) => problem ?? []), ...faults.slice(0, LISTED_FAULTS)];
    const outage = this.#outage;
    const isSame = sameJson(problems, this.#problems) && outage === this.#shownOutage;
    if (isSame && Object.values(changes).every((rows) => rows.length === 0)) return;
    [this.#problems, this.#shownOutage] = [problems, outage];
    for (const listener of this.#listeners) listener({ ...changes, problems, outage });
  }

  /** A set that was deleted and made again does not inherit the old one's Rollouts. */
  #isCurrent(rollout: KubeObject): boolean {
    const set = this.#watches.sets.get(setKeyOf(rollout) ?? '');
    return set !== undefined && set.metadata.uid === controllerOf(rollout)?.uid;
  }

  #rolloutRow(key: string): RolloutRow | undefined {
    const rollout = this.#watches.rollouts.get(key);
    return rollout && this.#isCurrent(rollout) ? rolloutRow(rollout) : undefined;
  }

  #setRow(key: string): SetRow | undefined {
    const stored = this.#watches.sets.get(key);
    const members = this.#rosterOf(key);
    const listed = [...members.listed.keys()];
    if (!stored) {
      this.#members.delete(key);
      this.#mention(key, [...listed, ...members.planned], []);
      return undefined;
    }
    const { set } = resolveStrategy(stored, (name) =>
      this.#watches.strategies.get(`${stored.metadata.namespace}/${name}`),
    );
    const rollouts = this.#watches.rollouts.ofSet(key).filter((rollout) => this.#isCurrent(rollout));
    const lanes = lanesIn(set, rollouts);
    members.listed = new Map(set.status?.applicationStatus?.map((summary) => [summary.application, summary]));
    this.#mention(key, listed, [...members.listed.keys()]);
    if (members.targetCache.follow(set, lanes)) {
      const { planned } = members;
      members.planned = members.targetCache.names();
      this.#mention(key, planned, members.planned);
    }
    members.held.follow(set);
    if (members.held.names !== members.shownHeld) this.#mention(key, [...members.shownHeld, ...members.held.names], []);
    members.shownHeld = members.held.names;
    const row = setRow(set, lanes, rollouts, this.world.clock.now());
    return members.targetCache.problem === undefined
      ? row
      : { ...row, warnings: [...row.warnings, members.targetCache.problem] };
  }

  #rosterOf(key: string): SetMembers {
    const [namespace, name] = split(key);
    const { api, clock } = this.world;
    const members = this.#members.get(key) ?? {
      name,
      listed: new Map(),
      planned: [],
      held: new HeldNames(api, () => this.#touch(this.#sets, key)),
      shownHeld: new Set<string>(),
      targetCache: new TargetCache(new CommandClient(api, namespace, clock), () => this.#touch(this.#sets, key)),
    };
    this.#members.set(key, members);
    return members;
  }

  /** Notes that a set, which spoke of some applications, now speaks of others. */
  #mention(setKey: string, before: string[], after: string[]): void {
    const [namespace] = split(setKey);
    for (const name of after) this.#namedBy.set(`${namespace}/${name}`, setKey);
    for (const name of [...before, ...after]) this.#applications.touch(`${namespace}/${name}`);
  }

  #applicationRow(key: string): ApplicationRow | undefined {
    const [namespace, name] = split(key);
    const live = this.#watches.applications.get(key);
    const members = this.#members.get((live && setKeyOf(live)) ?? this.#namedBy.get(key) ?? '');
    const [listed, nextTarget] = [members?.listed.get(name), members?.targetCache.of(name)];
    if (!listed && !nextTarget) this.#namedBy.delete(key);
    const set = members && (listed ?? nextTarget ?? (live && setKeyOf(live))) ? members.name : '';
    return applicationRow(
      { namespace, name, set, live, listed, nextTarget, leaving: live && leavingOf(members, name) },
      this.world.clock.now(),
    );
  }
}
