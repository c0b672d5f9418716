/** The dependencies of a namespace reach across its sets. This is how one set reads another, and hears of its changes. */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { dependenciesOf, dependencyKeysOf } from '../../api/dependencies.js';
import { controllerOf } from '../../api/object.js';
import type { WatchCache } from '../../kube/cache.js';
import type { Index } from '../../kube/store.js';
import { sameJson } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { cyclesAmong, vertexOf, type Vertex } from '../../rollout/dependencies/graph.js';
import { fingerprintOf } from '../../rollout/dependencies/obstacle.js';
import type { Desired } from '../../rollout/desired.js';
import type { Dependency } from '../../rollout/pipeline.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { DependencyTracker, SetScope } from './context.js';
import type { SetState } from './state.js';

/** The sets of one API group. */
export interface SetDirectory {
  withUid(uid: string): SetScope | undefined;
  inNamespace(namespace: string): SetScope[];
}

interface Watch {
  fingerprint: string;
  /** The names of the dependants, by their set's state. */
  dependants: Map<SetState, { scope: SetScope; names: Set<string> }>;
}

interface Graph {
  inputs: unknown[];
  cycles: ReadonlyMap<string, string>;
}

const NO_CYCLES: ReadonlyMap<string, string> = new Map();

/** The generated applications that have a dependency. */
export const generatedDependants = oncePer(({ applications }: Desired) =>
  [...applications.values()].filter(({ metadata }) => dependenciesOf(metadata).length > 0),
);

const hasDependants = ({ state: { generated } }: SetScope): boolean =>
  generated !== undefined && generatedDependants(generated.desired).length > 0;

export class Dependencies implements DependencyTracker {
  readonly directories: SetDirectory[] = [];
  readonly #byDependency: Index<Application>;
  readonly #byNamespace: Index<Application>;
  /** By namespace, then by name. A watch ends when it fires, and the next assessment makes another. */
  readonly #watches = new Map<string | undefined, Map<string, Watch>>();
  readonly #graphs = new Map<string | undefined, Graph>();

  constructor(private readonly applications: WatchCache<Application>) {
    this.#byDependency = applications.index(dependencyKeysOf);
    this.#byNamespace = applications.index(({ metadata }) =>
      dependenciesOf(metadata).length > 0 ? [metadata.namespace ?? ''] : [],
    );
  }

  setsIn(namespace = ''): SetScope[] {
    return this.directories.flatMap((directory) => directory.inNamespace(namespace));
  }

  ownerOf(live: Application): SetScope | undefined {
    const uid = controllerOf(live)?.uid;
    return uid === undefined ? undefined : this.directories.map((directory) => directory.withUid(uid)).find(Boolean);
  }

  dependantsOf(namespace: string | undefined, name: string): Application[] {
    return this.#byDependency.get(`${namespace}/${name}`);
  }

  dependantsIn(namespace = ''): Application[] {
    return this.#byNamespace.get(namespace);
  }

  watch(scope: SetScope, name: string, dependant: string): Dependency {
    const { namespace } = scope.set.metadata;
    this.review(namespace, [name]);
    const dependency = this.#describe(namespace, name);
    const watches = this.#watches.get(namespace) ?? new Map<string, Watch>();
    const watch = watches.get(name) ?? {
      fingerprint: fingerprintOf(dependency),
      dependants: new Map() as Watch['dependants'],
    };
    const names = watch.dependants.get(scope.state)?.names ?? new Set<string>();
    watch.dependants.set(scope.state, { scope, names: names.add(dependant) });
    this.#watches.set(namespace, watches.set(name, watch));
    return dependency;
  }

  review(namespace: string | undefined, names: Iterable<string>): void {
    const watches = this.#watches.get(namespace);
    if (!watches?.size) return;
    for (const name of names) {
      const watch = watches.get(name);
      if (!watch || watch.fingerprint === fingerprintOf(this.#describe(namespace, name))) continue;
      watches.delete(name);
      for (const { scope, names: dependants } of watch.dependants.values()) {
        for (const dependant of dependants) scope.state.markChanged(dependant);
        scope.context.enqueue(scope.set);
      }
    }
  }

  isWatching(namespace: string | undefined): boolean {
    return Boolean(this.#watches.get(namespace)?.size);
  }

  /** For a change of a whole set, such as its deletion or a spec that is not valid. */
  reviewAll(namespace: string | undefined): void {
    this.review(namespace, [...(this.#watches.get(namespace)?.keys() ?? [])]);
  }

  forget({ metadata: { namespace } }: ApplicationSet, state: SetState | undefined): void {
    const watches = this.#watches.get(namespace);
    for (const [name, { dependants }] of watches ?? []) {
      if (state && dependants.delete(state) && dependants.size === 0) watches?.delete(name);
    }
    this.#graphChanged(namespace);
    this.reviewAll(namespace);
  }

  applicationChanged(before: Application | undefined, after: Application | undefined): void {
    const application = (after ?? before) as Application;
    const { namespace, name } = application.metadata;
    this.review(namespace, [name]);
    const [was = [], is = []] = [before, after].map((one) => one && dependenciesOf(one.metadata));
    if (was.length + is.length === 0 || sameJson(was, is)) return;
    // A set that others depend on needs a finalizer, to go last.
    for (const dependency of [...was, ...is].flatMap((one) => this.applications.get(`${namespace}/${one}`) ?? [])) {
      const owner = this.ownerOf(dependency);
      owner?.context.enqueue(owner.set);
    }
    if (!this.ownerOf(application)?.state.generated) this.#graphChanged(namespace);
  }

  cyclesOf(scope: SetScope): ReadonlyMap<string, string> {
    const { namespace } = scope.set.metadata;
    const known = this.#graphs.get(namespace);
    if (!hasDependants(scope) && !known?.cycles.size) return NO_CYCLES;
    const sets = this.setsIn(namespace);
    const inputs = sets.flatMap(({ set, state }) => [set.spec, state.generated?.desired]);
    if (known?.inputs.length === inputs.length && known.inputs.every((input, index) => input === inputs[index]))
      return known.cycles;
    const found = cyclesAmong(this.verticesIn(namespace)).flatMap(({ path, dependants }) =>
      dependants.flatMap(({ lane }): [string, string][] => (lane === undefined ? [] : [[lane, path]])),
    );
    const cycles = new Map(found);
    if (!sameJson([...cycles], [...(known?.cycles ?? [])])) this.#graphChanged(namespace);
    this.#graphs.set(namespace, { inputs, cycles });
    return cycles;
  }

  #graphChanged(namespace: string | undefined): void {
    const known = this.#graphs.get(namespace);
    if (!known) return;
    known.inputs = [];
    for (const { context, set } of this.setsIn(namespace).filter(hasDependants)) context.enqueue(set);
  }

  /** What a set generates counts in place of its Applications, since that is what it is about to write. */
  verticesIn(namespace: string | undefined): Vertex[] {
    const sets = this.setsIn(namespace);
    const liveVertex = (live: Application | undefined): Vertex[] => {
      const owner = live && this.ownerOf(live);
      return live && !owner?.state.generated ? [vertexOf(owner?.set, live.metadata)] : [];
    };
    const dependants = [
      ...this.dependantsIn(namespace).flatMap(liveVertex),
      ...sets.flatMap(({ set, state: { generated } }) =>
        generated ? generatedDependants(generated.desired).map(({ metadata }) => vertexOf(set, metadata)) : [],
      ),
    ];
    const names = new Set(dependants.flatMap(({ dependsOn }) => dependsOn));
    for (const { name } of dependants) names.delete(name);
    const others = [...names].flatMap((name) => {
      const live = this.applications.get(`${namespace}/${name}`);
      const scope = this.#setOf(namespace, name, live);
      const generated = scope?.state.generated?.desired.applications.get(name);
      return generated ? [vertexOf(scope?.set, generated.metadata)] : liveVertex(live);
    });
    return [...dependants, ...others];
  }

  #setOf(namespace: string | undefined, name: string, live: Application | undefined): SetScope | undefined {
    if (live && controllerOf(live)) return this.ownerOf(live);
    return this.setsIn(namespace).find(({ state }) => state.generated?.desired.applications.has(name));
  }

  #describe(namespace: string | undefined, name: string): Dependency {
    const live = this.applications.get(`${namespace}/${name}`);
    const scope = this.#setOf(namespace, name, live);
    if (!scope) return { name, live };
    const { set, state } = scope;
    const { pipeline, report } = state.assessedBy.get(name) ?? {};
    const about = { name: set.metadata.name, rolling: stepsOf(set.spec) !== undefined, newest: state.newestRollout };
    return {
      name,
      live,
      set: { ...about, pipeline, steps: report?.steps, stalled: report?.state === 'Stalled', stall: state.stall },
    };
  }
}
