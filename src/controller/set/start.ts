import { SET_REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { fromServer } from '../../api/argo-set.js';
import { controllerOf, keyOf, type Resource } from '../../api/object.js';
import { APPLICATION_SETS, ROLLOUTS, STRATEGIES } from '../../api/resources.js';
import { laneOfRollout, type Rollout } from '../../api/rollout.js';
import type { RolloutStrategy } from '../../api/rollout-strategy.js';
import { WatchCache, withoutManagedFields } from '../../kube/cache.js';
import { Discovery } from '../../kube/discovery.js';
import { WorkQueue, type Outcome } from '../../kube/queue.js';
import { entriesAddedTo, entriesOfApplication, entriesOfRollout, entriesOfSet } from '../../rollout/record/entries.js';
import { resolveStrategy, strategyRefOf } from '../../rollout/step/shared-strategy.js';
import { lanesOf } from '../../rollout/step/strategy.js';
import { ARGO_CD_DRIVER } from '../argocd/driver.js';
import { noteOtherWriter } from '../argocd/takeover.js';
import { createChangesWorker, type ChangesWorker } from '../changes/worker.js';
import { createCheckSampler } from '../checks/sampler.js';
import { setResourcesOf, type Context, type Runnable } from '../context.js';
import { Notifier } from '../notify/notifier.js';
import type { SettingChange } from '../settings.js';
import { servedScope } from '../tenancy.js';
import { isConcerned } from './concerned.js';
import { BUILTIN_DRIVER, type SetContext, type SetScope } from './context.js';
import { stuckAccordingTo } from './dependencies.js';
import { Dependencies } from './dependency-tracker.js';
import { SetEvents } from './events.js';
import { registerSetGauges, type ObservedSet } from './gauges.js';
import { createGenerateReconciler } from './generate.js';
import { setWithHold } from './holds.js';
import { SetMetrics } from './metrics.js';
import { reconcileSet } from './reconcile.js';
import { announceLoneEntries, findEntries, noteEntries } from './record.js';
import { SourceReads } from './source-reads.js';
import { SetState } from './state.js';

/** Secrets tend to come in bursts, and one generate run at the end of a burst makes one Rollout. */
const SETTINGS_DELAY = 200;

/** A generate run that takes longer gives its place to the next, so that sets on a host that hangs hold up no other. */
const GENERATE_PATIENCE = 20;

const setKeyOf = ({ metadata, spec }: Rollout): string => `${metadata.namespace}/${spec.set}`;
const ownerUids = (application: Application): string[] => [controllerOf(application)?.uid ?? ''];

const isEdited = (before: ApplicationSet, after: ApplicationSet): boolean =>
  before.metadata.generation !== after.metadata.generation || strategyRefOf(before) !== strategyRefOf(after);

const laneKeysOf = (rollout: Rollout): string[] => [`${controllerOf(rollout)?.uid}/${laneOfRollout(rollout)}`];

/** What the controllers of both API groups have in common. */
interface Shared {
  metrics: SetMetrics;
  notifier: Notifier;
  strategies: WatchCache<RolloutStrategy>;
  dependencies: Dependencies;
}

/** The set controller: its caches, its queues, and which event wakes which set. */
class SetController implements Runnable {
  readonly #context: SetContext;
  readonly #resource: Resource;
  readonly #metrics: SetMetrics;
  readonly #dependencies: Dependencies;
  /** By the UID of the set. */
  readonly #states = new Map<string, SetState>();
  readonly #generateQueue: WorkQueue;
  readonly #reconcileQueue: WorkQueue;
  readonly #auditQueue: WorkQueue;
  readonly #changes: ChangesWorker;
  readonly #subscriptions: (() => void)[] = [];

  constructor(base: Context, resource: Resource, { metrics, notifier, strategies, dependencies }: Shared) {
    const { api, clock, log, registry } = base;
    const served = servedScope(base);
    const trim = (set: ApplicationSet): ApplicationSet => this.#trim(set);
    const sets = new WatchCache({ api, clock, log, ...served, resource, trim });
    const rollouts = new WatchCache<Rollout>({ api, clock, log, ...served, resource: ROLLOUTS });
    const byOwner = base.applications.index(ownerUids);
    const byHold = base.applications.index((application) => setWithHold(resource, application));
    const bySet = rollouts.index((rollout) => [setKeyOf(rollout)]);
    const byLane = rollouts.index(laneKeysOf);
    const byNamespace = sets.index(({ metadata }) => [metadata.namespace ?? '']);
    const byUid = sets.index(({ metadata }) => [metadata.uid ?? '']);
    this.#dependencies = dependencies;
    this.#resource = resource;
    this.#metrics = metrics;
    const context: SetContext = {
      ...base,
      driver: base.engine === 'argocd' ? ARGO_CD_DRIVER : BUILTIN_DRIVER,
      discovery: new Discovery({ api, clock }),
      sets,
      rollouts,
      strategies,
      dependencies,
      setEvents: new SetEvents(base, this.#metrics, notifier, (set, lane) => context.rolloutsOf(set, lane)),
      resolve: (set) => resolveStrategy(set, (name) => strategies.get(`${set.metadata.namespace}/${name}`)),
      sampleCheck: createCheckSampler(base),
      stateOf: (set) => this.#stateOf(set),
      applicationsOf: (set) => byOwner.get(set.metadata.uid ?? ''),
      withHolds: (key) => byHold.get(key),
      rolloutsNamedFor: (set) => bySet.get(keyOf(set)),
      rolloutsOf: (set, lane) => byLane.get(`${set.metadata.uid}/${lane}`),
      enqueue: (set) => this.#reconcileQueue.add(keyOf(set)),
      enqueueGenerate: (set, depth) => this.#enqueueGenerate(set, depth),
    };
    this.#context = context;
    const scopeOf = (set: ApplicationSet): SetScope => ({
      context,
      set: context.resolve(set).set,
      state: this.#stateOf(set),
    });
    dependencies.directories.push({
      withUid: (uid) => byUid.get(uid).map(scopeOf)[0],
      inNamespace: (namespace) => byNamespace.get(namespace).map(scopeOf),
    });
    const prefix = resource === APPLICATION_SETS ? '' : 'argocd-';
    const queue = (
      name: string,
      concurrency: number,
      reconcile: (key: string) => Promise<Outcome>,
      patience?: number,
    ): WorkQueue => new WorkQueue({ clock, log, registry, name: prefix + name, concurrency, reconcile, patience });
    this.#generateQueue = queue('generate', 16, this.#timed(createGenerateReconciler(context)), GENERATE_PATIENCE);
    this.#changes = createChangesWorker(context, `${prefix}changes`);
    this.#reconcileQueue = queue('set', 8, (key) => reconcileSet(context, key).finally(() => this.#changes.wake(key)));
    this.#auditQueue = queue('audit', 1, () => this.#audit());
  }

  observed(): ObservedSet[] {
    const { sets } = this.#context;
    return sets.values().map((set) => ({
      set,
      state: this.#stateOf(set),
      owned: this.#context.applicationsOf(set).length,
      now: this.#context.clock.now(),
    }));
  }

  async list(): Promise<void> {
    await Promise.all([this.#context.sets.start(), this.#context.rollouts.start()]);
  }

  /** Every cache must have been listed, those of the other API group too, since dependencies reach into them. */
  start(): void {
    const { sets, rollouts, strategies, applications, settings, pollInterval } = this.#context;
    this.#subscriptions.push(
      sets.onChange((_, before, after) => this.#setChanged(before, after)),
      rollouts.onChange((_, before, after) => this.#rolloutChanged(before, after)),
      strategies.onChange((key) => this.#strategyChanged(key)),
      applications.onChange((_, before, after) => this.#applicationChanged(before, after)),
      settings.onChange((change) => this.#settingChanged(change)),
    );
    for (const set of sets.values()) this.#setChanged(undefined, set);
    for (const application of applications.values()) this.#wakeForHold(application);
    this.#auditQueue.addAfter('caches', pollInterval);
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    this.#context.sets.stop();
    this.#context.rollouts.stop();
    // A generate run writes nothing, so there is no need to wait for a slow one.
    void this.#generateQueue.stop();
    this.#changes.stop();
    await Promise.all([this.#reconcileQueue.stop(), this.#auditQueue.stop()]);
    this.#context.setEvents.stop();
  }

  #timed(generate: (key: string) => Promise<Outcome>): (key: string) => Promise<Outcome> {
    const { clock, sets } = this.#context;
    return (key) => {
      const [set, began] = [sets.get(key), clock.now()];
      return generate(key).finally(() => set && this.#metrics.generated(set, clock.now() - began));
    };
  }

  /** A spec keeps its identity across status writes, so that what is known about it stays known. */
  #trim(set: ApplicationSet): ApplicationSet {
    const known = this.#context.sets.get(keyOf(set));
    const same = known?.metadata.uid === set.metadata.uid && known?.metadata.generation === set.metadata.generation;
    return noteOtherWriter(fromServer(withoutManagedFields(known && same ? { ...set, spec: known.spec } : set)), set);
  }

  #stateOf(set: ApplicationSet): SetState {
    const { uid = '' } = set.metadata;
    const known = this.#states.get(uid);
    if (known) return known;
    const state = new SetState(keyOf(set), new SourceReads(this.#context.clock, () => this.#context.enqueue(set)));
    for (const { metadata } of this.#context.applicationsOf(set)) state.markChanged(metadata.name);
    for (const [name, wait] of stuckAccordingTo(set)) state.stuck.set(name, wait);
    noteEntries(state, findEntries(this.#context, set), { found: true });
    if (this.#context.sets.get(state.key)?.metadata.uid === uid) this.#states.set(uid, state);
    return state;
  }

  #enqueueGenerate(set: ApplicationSet, depth: 'current' | 'fresh', delay = 0): void {
    const state = this.#stateOf(set);
    if (state.nextDepth !== 'fresh') state.nextDepth = depth;
    if (delay > 0) this.#generateQueue.addAfter(state.key, delay);
    else this.#generateQueue.add(state.key);
  }

  #setChanged(before: ApplicationSet | undefined, after: ApplicationSet | undefined): void {
    const replaced = before?.metadata.uid !== after?.metadata.uid;
    if (before && replaced) {
      const state = this.#states.get(before.metadata.uid ?? '');
      this.#states.delete(before.metadata.uid ?? '');
      this.#dependencies.forget(before, state);
      this.#metrics.forget(before);
    }
    this.#reconcileQueue.add(keyOf((after ?? before) as ApplicationSet));
    if (!after) return;
    if (replaced) this.#metrics.initSeries(after);
    else noteEntries(this.#stateOf(after), entriesOfSet(before, after, this.#context.clock.now()));
    const [asked, refresh] = [before, after].map((set) => set?.metadata.annotations?.[SET_REFRESH]);
    if (!before || replaced || isEdited(before, after) || (refresh !== undefined && refresh !== asked))
      this.#enqueueGenerate(after, 'current');
  }

  #rolloutChanged(before: Rollout | undefined, after: Rollout | undefined): void {
    const rollout = (after ?? before) as Rollout;
    const [was, is] = [before, after].map((one) => one && controllerOf(one)?.uid);
    for (const state of [was, is].flatMap((uid) => this.#states.get(uid ?? '') ?? [])) {
      state.lane(laneOfRollout(rollout)).touched = true;
      if (was !== is || before?.metadata.uid !== after?.metadata.uid) state.rolloutsVersion += 1;
    }
    const owner = this.#states.get(is ?? '');
    if (owner && after) {
      const found = !before || was !== is;
      const entries = found ? entriesOfRollout(after) : entriesAddedTo(before, after, this.#context.clock.now());
      noteEntries(owner, entries, { found });
    }
    this.#reconcileQueue.add(setKeyOf(rollout));
  }

  #strategyChanged(key: string): void {
    for (const set of this.#context.sets.values()) {
      if (`${set.metadata.namespace}/${strategyRefOf(set)}` !== key) continue;
      this.#reconcileQueue.add(keyOf(set));
      this.#enqueueGenerate(set, 'current');
    }
  }

  /** A hold needs a reconcile even if its set has gone. */
  #wakeForHold(application: Application): void {
    for (const key of setWithHold(this.#resource, application)) this.#reconcileQueue.add(key);
  }

  /** Wakes the set that owns an application. Only one with no owner, or one that goes, can concern other sets. */
  #applicationChanged(before: Application | undefined, after: Application | undefined): void {
    const { name, namespace } = ((after ?? before) as Application).metadata;
    if (after) this.#wakeForHold(after);
    const [was, is] = [before, after].map((application) => application && controllerOf(application)?.uid);
    const owner = this.#states.get(is ?? '');
    if (owner && after) this.#noteEntries(owner, was === is ? before : undefined, after);
    const concerned = (state: SetState, uid: string): boolean =>
      uid === was || uid === is || (state.key.startsWith(`${namespace}/`) && state.assessedBy.has(name));
    const states =
      owner && (was === is || !before)
        ? [owner]
        : [...this.#states].filter(([uid, state]) => concerned(state, uid)).map(([, state]) => state);
    for (const state of states) {
      state.markChanged(name);
      this.#reconcileQueue.add(state.key);
    }
  }

  /** Without `before`, the Application is new to the set, as after a restore, and all its signatures are looked at. */
  #noteEntries(state: SetState, before: Application | undefined, after: Application): void {
    const lanesBy = state.grouping && lanesOf(state.grouping.spec)?.by;
    const entries = entriesOfApplication(before, after, { now: this.#context.clock.now(), lanesBy });
    // The set's template may hold an operation of its own.
    const generated = state.generated?.desired.applications.get(after.metadata.name)?.operation;
    const byPeople = entries.filter(({ action, unsigned }) => !(generated && unsigned && action === 'sync'));
    noteEntries(state, byPeople, { found: !before });
  }

  #settingChanged(change: SettingChange): void {
    const context = this.#context;
    for (const set of context.sets.values())
      if (isConcerned({ context, set, state: this.#stateOf(set) }, change))
        this.#enqueueGenerate(set, 'current', SETTINGS_DELAY);
  }

  /** A watch can lose an event without a sign, so each poll checks the caches against the server. */
  async #audit(): Promise<Outcome> {
    const { applications, sets, rollouts, strategies, settings, pollInterval } = this.#context;
    await Promise.all([
      applications.verify(),
      sets.verify(),
      rollouts.verify(),
      strategies.verify(),
      settings.verify(),
    ]);
    return { kind: 'again', after: pollInterval };
  }
}

export async function startSetController(context: Context): Promise<Runnable> {
  const { api, clock, log, registry, metricLabels, applications } = context;
  const shared: Shared = {
    metrics: new SetMetrics(registry),
    notifier: new Notifier(context),
    strategies: new WatchCache<RolloutStrategy>({ api, clock, log, ...servedScope(context), resource: STRATEGIES }),
    dependencies: new Dependencies(applications),
  };
  const controllers = setResourcesOf(context).map((resource) => new SetController(context, resource, shared));
  await Promise.all([shared.strategies.start(), ...controllers.map((controller) => controller.list())]);
  registerSetGauges(registry, () => controllers.flatMap((one) => one.observed()), metricLabels);
  const unsubscribe = applications.onChange((_, before, after) => {
    shared.dependencies.applicationChanged(before, after);
    announceLoneEntries(context, before, after);
  });
  for (const controller of controllers) controller.start();
  return {
    async stop() {
      unsubscribe();
      shared.strategies.stop();
      await Promise.all(controllers.map((controller) => controller.stop()));
      await shared.notifier.stop();
    },
  };
}
