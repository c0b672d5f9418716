import { SET_REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { fromServer } from '../../api/argo-set.js';
import { controllerOf, keyOf, type Resource } from '../../api/object.js';
import { APPLICATION_SETS, ROLLOUTS } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { WatchCache, withoutManagedFields } from '../../kube/cache.js';
import { Discovery } from '../../kube/discovery.js';
import { WorkQueue, type Outcome } from '../../kube/queue.js';
import { ARGO_CD_DRIVER } from '../argocd/driver.js';
import { noteOtherWriter } from '../argocd/takeover.js';
import { createCheckSampler } from '../checks/sampler.js';
import { setResourcesOf, type Context, type Runnable } from '../context.js';
import { Notifier } from '../notify/notifier.js';
import { servedScope } from '../tenancy.js';
import { BUILTIN_DRIVER, type SetContext } from './context.js';
import { SetEvents } from './events.js';
import { registerSetGauges, type ObservedSet } from './gauges.js';
import { createGenerateReconciler } from './generate.js';
import { setWithHold } from './holds.js';
import { SetMetrics } from './metrics.js';
import { reconcileSet } from './reconcile.js';
import { SetState } from './state.js';

/** Secrets tend to come in bursts, and one generate run at the end of a burst makes one Rollout. */
const SETTINGS_DELAY = 200;

const setKeyOf = ({ metadata, spec }: Rollout): string => `${metadata.namespace}/${spec.set}`;
const ownerUids = (application: Application): string[] => [controllerOf(application)?.uid ?? ''];

/** The set controller: its caches, its two queues, and which event wakes which set. */
class SetController implements Runnable {
  readonly #context: SetContext;
  readonly #resource: Resource;
  readonly #metrics: SetMetrics;
  /** By the UID of the set. */
  readonly #states = new Map<string, SetState>();
  readonly #generateQueue: WorkQueue;
  readonly #reconcileQueue: WorkQueue;
  readonly #auditQueue: WorkQueue;
  readonly #subscriptions: (() => void)[] = [];

  constructor(base: Context, resource: Resource, metrics: SetMetrics, notifier: Notifier) {
    const { api, clock, log, registry } = base;
    const served = servedScope(base);
    const trim = (set: ApplicationSet): ApplicationSet => this.#trim(set);
    const sets = new WatchCache({ api, clock, log, ...served, resource, trim });
    const rollouts = new WatchCache<Rollout>({ api, clock, log, ...served, resource: ROLLOUTS });
    const byOwner = base.applications.index(ownerUids);
    const byHold = base.applications.index((application) => setWithHold(resource, application));
    const bySet = rollouts.index((rollout) => [setKeyOf(rollout)]);
    this.#resource = resource;
    this.#metrics = metrics;
    const context: SetContext = {
      ...base,
      driver: base.engine === 'argocd' ? ARGO_CD_DRIVER : BUILTIN_DRIVER,
      discovery: new Discovery({ api, clock }),
      sets,
      rollouts,
      setEvents: new SetEvents(base, this.#metrics, notifier, (set) =>
        bySet.get(keyOf(set)).filter((rollout) => controllerOf(rollout)?.uid === set.metadata.uid),
      ),
      sampleCheck: createCheckSampler(base),
      stateOf: (set) => this.#stateOf(set),
      ownedBy: (set) => byOwner.get(set.metadata.uid ?? '').map(({ metadata }) => metadata.name),
      withHolds: (key) => byHold.get(key),
      rolloutsNamedFor: (set) => bySet.get(keyOf(set)),
      enqueue: (set) => this.#reconcileQueue.add(keyOf(set)),
      enqueueGenerate: (set, depth) => this.#enqueueGenerate(set, depth),
    };
    this.#context = context;
    const prefix = resource === APPLICATION_SETS ? '' : 'argocd-';
    const queue = (name: string, concurrency: number, reconcile: (key: string) => Promise<Outcome>): WorkQueue =>
      new WorkQueue({ clock, log, registry, name: prefix + name, concurrency, reconcile });
    this.#generateQueue = queue('generate', 16, this.#timed(createGenerateReconciler(context)));
    this.#reconcileQueue = queue('set', 8, (key) => reconcileSet(context, key));
    this.#auditQueue = queue('audit', 1, () => this.#audit());
  }

  observed(): ObservedSet[] {
    const { sets } = this.#context;
    return sets
      .values()
      .map((set) => ({ set, apps: this.#stateOf(set).pipeline.apps, owned: this.#context.ownedBy(set).length }));
  }

  async start(): Promise<void> {
    const { sets, rollouts, applications, settings, pollInterval } = this.#context;
    await Promise.all([sets.start(), rollouts.start()]);
    this.#subscriptions.push(
      sets.onChange((_, before, after) => this.#setChanged(before, after)),
      rollouts.onChange((_, before, after) => this.#reconcileQueue.add(setKeyOf((after ?? before) as Rollout))),
      applications.onChange((_, before, after) => this.#applicationChanged(before, after)),
      settings.onChange((kind, name) => {
        if (kind !== 'config' || name.startsWith('argocd-')) this.#settingsChanged();
      }),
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
    await Promise.all([this.#reconcileQueue.stop(), this.#auditQueue.stop()]);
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

  #stateOf({ metadata: { uid = '', name, namespace } }: ApplicationSet): SetState {
    const state = this.#states.get(uid) ?? new SetState(`${namespace}/${name}`);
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
      this.#states.delete(before.metadata.uid ?? '');
      this.#metrics.forget(before);
    }
    this.#reconcileQueue.add(keyOf((after ?? before) as ApplicationSet));
    if (!after) return;
    if (replaced) this.#metrics.initSeries(after);
    const [asked, refresh] = [before, after].map((set) => set?.metadata.annotations?.[SET_REFRESH]);
    const edited = before?.metadata.generation !== after.metadata.generation;
    if (replaced || edited || (refresh !== undefined && refresh !== asked)) this.#enqueueGenerate(after, 'current');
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
    const concerned = (state: SetState, uid: string): boolean =>
      uid === was ||
      uid === is ||
      (state.key.startsWith(`${namespace}/`) && state.pipeline.apps.get(name) !== undefined);
    const states =
      owner && (was === is || !before)
        ? [owner]
        : [...this.#states].filter(([uid, state]) => concerned(state, uid)).map(([, state]) => state);
    for (const state of states) {
      state.markChanged(name);
      this.#reconcileQueue.add(state.key);
    }
  }

  #settingsChanged(): void {
    for (const set of this.#context.sets.values()) this.#enqueueGenerate(set, 'current', SETTINGS_DELAY);
  }

  /** A watch can lose an event without a sign, so each poll checks the caches against the server. */
  async #audit(): Promise<Outcome> {
    const { applications, sets, rollouts, settings, pollInterval } = this.#context;
    await Promise.all([applications.verify(), sets.verify(), rollouts.verify(), settings.verify()]);
    return { kind: 'again', after: pollInterval };
  }
}

export async function startSetController(context: Context): Promise<Runnable> {
  const { registry, metricLabels } = context;
  const [metrics, notifier] = [new SetMetrics(registry), new Notifier(context)];
  const controllers = setResourcesOf(context).map(
    (resource) => new SetController(context, resource, metrics, notifier),
  );
  registerSetGauges(registry, () => controllers.flatMap((one) => one.observed()), metricLabels);
  await Promise.all(controllers.map((controller) => controller.start()));
  return {
    async stop() {
      await Promise.all(controllers.map((controller) => controller.stop()));
      await notifier.stop();
    },
  };
}
