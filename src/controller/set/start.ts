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
import { ARGO_CD, BUILTIN } from '../../rollout/engine.js';
import { HookProbe } from '../argocd/hook-probe.js';
import { noteRival } from '../argocd/takeover.js';
import { WorkloadProbe } from '../argocd/workload-probe.js';
import { createCheckSampler } from '../checks/sampler.js';
import { setResourcesOf, type Context, type Part } from '../context.js';
import { Notifier } from '../notify/notifier.js';
import { servedScope } from '../tenancy.js';
import { Announcer } from './events.js';
import { registerSetGauges, type ObservedSet } from './gauges.js';
import { createLooker } from './generate.js';
import { setWithHold } from './holds.js';
import { SetMetrics } from './metrics.js';
import { reconcileSet } from './reconcile.js';
import { Fleet, type SetContext } from './state.js';

/** Secrets tend to come in bursts, and one look at the end of a burst makes one Rollout. */
const SETTINGS_DELAY = 200;

const setKeyOf = ({ metadata, spec }: Rollout): string => `${metadata.namespace}/${spec.set}`;
const ownerUids = (application: Application): string[] => [controllerOf(application)?.uid ?? ''];

/** The set controller: its caches, its two queues, and which event wakes which set. */
class SetController implements Part {
  readonly #context: SetContext;
  readonly #resource: Resource;
  readonly #metrics: SetMetrics;
  /** By the UID of the set. */
  readonly #fleets = new Map<string, Fleet>();
  readonly #looks: WorkQueue;
  readonly #passes: WorkQueue;
  readonly #audits: WorkQueue;
  readonly #subscriptions: (() => void)[] = [];

  constructor(base: Context, resource: Resource, metrics: SetMetrics, notifier: Notifier) {
    const { api, clock, log, registry } = base;
    const served = servedScope(base);
    const sets: WatchCache<ApplicationSet> = new WatchCache({
      api,
      clock,
      log,
      ...served,
      resource,
      trim: (set) => this.#trim(set),
    });
    const rollouts = new WatchCache<Rollout>({ api, clock, log, ...served, resource: ROLLOUTS });
    const byOwner = base.applications.index(ownerUids);
    const byHold = base.applications.index((application) => setWithHold(resource, application));
    const bySet = rollouts.index((rollout) => [setKeyOf(rollout)]);
    this.#resource = resource;
    this.#metrics = metrics;
    const context: SetContext = {
      ...base,
      traits: base.engine === 'argocd' ? ARGO_CD : BUILTIN,
      discovery: new Discovery({ api, clock }),
      sets,
      rollouts,
      announcer: new Announcer(base, this.#metrics, notifier, (set) =>
        bySet.get(keyOf(set)).filter((rollout) => controllerOf(rollout)?.uid === set.metadata.uid),
      ),
      workloadProbe: base.engine === 'argocd' ? new WorkloadProbe() : undefined,
      hookProbe: base.engine === 'argocd' ? new HookProbe() : undefined,
      sampleCheck: createCheckSampler(base),
      fleetOf: (set) => this.#fleetOf(set),
      ownedBy: (set) => byOwner.get(set.metadata.uid ?? '').map(({ metadata }) => metadata.name),
      withHolds: (key) => byHold.get(key),
      rolloutsNamedFor: (set) => bySet.get(keyOf(set)),
      requestPass: (set) => this.#passes.add(keyOf(set)),
      requestLook: (set, depth) => this.#requestLook(set, depth),
    };
    this.#context = context;
    const queue = { clock, log, registry };
    const prefix = resource === APPLICATION_SETS ? '' : 'argocd-';
    this.#looks = new WorkQueue({
      ...queue,
      name: `${prefix}generate`,
      concurrency: 16,
      reconcile: this.#timed(createLooker(context)),
    });
    this.#passes = new WorkQueue({
      ...queue,
      name: `${prefix}set`,
      concurrency: 8,
      reconcile: (key) => reconcileSet(context, key),
    });
    this.#audits = new WorkQueue({ ...queue, name: `${prefix}audit`, concurrency: 1, reconcile: () => this.#audit() });
  }

  observed(): ObservedSet[] {
    const { sets } = this.#context;
    return sets
      .values()
      .map((set) => ({ set, board: this.#fleetOf(set).board, owned: this.#context.ownedBy(set).length }));
  }

  async start(): Promise<void> {
    const { sets, rollouts, applications, settings, pollInterval } = this.#context;
    await Promise.all([sets.start(), rollouts.start()]);
    this.#subscriptions.push(
      sets.onChange((_, before, after) => this.#setChanged(before, after)),
      rollouts.onChange((_, before, after) => this.#passes.add(setKeyOf((after ?? before) as Rollout))),
      applications.onChange((_, before, after) => this.#applicationChanged(before, after)),
      settings.onChange((kind, name) => {
        if (kind !== 'config' || name.startsWith('argocd-')) this.#settingsChanged();
      }),
    );
    for (const set of sets.values()) this.#setChanged(undefined, set);
    for (const application of applications.values()) this.#wakeForHold(application);
    this.#audits.addAfter('caches', pollInterval);
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    this.#context.sets.stop();
    this.#context.rollouts.stop();
    // A look writes nothing, so there is no need to wait for a slow one.
    void this.#looks.stop();
    await Promise.all([this.#passes.stop(), this.#audits.stop()]);
  }

  #timed(look: (key: string) => Promise<Outcome>): (key: string) => Promise<Outcome> {
    const { clock, sets } = this.#context;
    return (key) => {
      const [set, began] = [sets.get(key), clock.now()];
      return look(key).finally(() => set && this.#metrics.looked(set, clock.now() - began));
    };
  }

  /** A spec keeps its identity across status writes, so that what is known about it stays known. */
  #trim(set: ApplicationSet): ApplicationSet {
    const known = this.#context.sets.get(keyOf(set));
    const same = known?.metadata.uid === set.metadata.uid && known?.metadata.generation === set.metadata.generation;
    return noteRival(fromServer(withoutManagedFields(known && same ? { ...set, spec: known.spec } : set)), set);
  }

  #fleetOf({ metadata: { uid = '', name, namespace } }: ApplicationSet): Fleet {
    const fleet = this.#fleets.get(uid) ?? new Fleet(`${namespace}/${name}`);
    if (this.#context.sets.get(fleet.key)?.metadata.uid === uid) this.#fleets.set(uid, fleet);
    return fleet;
  }

  #requestLook(set: ApplicationSet, depth: 'current' | 'fresh', delay = 0): void {
    const fleet = this.#fleetOf(set);
    if (fleet.wanted !== 'fresh') fleet.wanted = depth;
    if (delay > 0) this.#looks.addAfter(fleet.key, delay);
    else this.#looks.add(fleet.key);
  }

  #setChanged(before: ApplicationSet | undefined, after: ApplicationSet | undefined): void {
    const replaced = before?.metadata.uid !== after?.metadata.uid;
    if (before && replaced) {
      this.#fleets.delete(before.metadata.uid ?? '');
      this.#metrics.forget(before);
    }
    this.#passes.add(keyOf((after ?? before) as ApplicationSet));
    if (!after) return;
    if (replaced) this.#metrics.meet(after);
    const [asked, refresh] = [before, after].map((set) => set?.metadata.annotations?.[SET_REFRESH]);
    const edited = before?.metadata.generation !== after.metadata.generation;
    if (replaced || edited || (refresh !== undefined && refresh !== asked)) this.#requestLook(after, 'current');
  }

  /** A hold needs a pass even if its set has gone. */
  #wakeForHold(application: Application): void {
    for (const key of setWithHold(this.#resource, application)) this.#passes.add(key);
  }

  /** Wakes the set that owns an application. Only one with no owner, or one that goes, can concern other sets. */
  #applicationChanged(before: Application | undefined, after: Application | undefined): void {
    const { name, namespace } = ((after ?? before) as Application).metadata;
    if (after) this.#wakeForHold(after);
    const [was, is] = [before, after].map((application) => application && controllerOf(application)?.uid);
    const owner = this.#fleets.get(is ?? '');
    const concerned = (fleet: Fleet, uid: string): boolean =>
      uid === was || uid === is || (fleet.key.startsWith(`${namespace}/`) && fleet.board.get(name) !== undefined);
    const fleets =
      owner && (was === is || !before)
        ? [owner]
        : [...this.#fleets].filter(([uid, fleet]) => concerned(fleet, uid)).map(([, fleet]) => fleet);
    for (const fleet of fleets) {
      fleet.changed.add(name);
      this.#passes.add(fleet.key);
    }
  }

  #settingsChanged(): void {
    for (const set of this.#context.sets.values()) {
      // A project's windows are part of each standing.
      this.#fleetOf(set).assessed.clear();
      this.#requestLook(set, 'current', SETTINGS_DELAY);
    }
  }

  /** A watch can lose an event without a sign, so each poll checks the caches against the server. */
  async #audit(): Promise<Outcome> {
    const { applications, sets, rollouts, settings, pollInterval } = this.#context;
    await Promise.all([applications.verify(), sets.verify(), rollouts.verify(), settings.verify()]);
    return { kind: 'again', after: pollInterval };
  }
}

export async function startSetController(context: Context): Promise<Part> {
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
