/** What the steps of a set's reconcile are given. */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { HookReading } from '../../api/application-state.js';
import type { Rollout } from '../../api/rollout.js';
import type { RolloutStrategy } from '../../api/rollout-strategy.js';
import type { WatchCache } from '../../kube/cache.js';
import type { Discovery } from '../../kube/discovery.js';
import { reportedAvailability, type Availability } from '../../rollout/application/relapse.js';
import type { Vertex } from '../../rollout/dependencies/graph.js';
import { BUILTIN, type EngineTraits } from '../../rollout/engine.js';
import type { Grouping, Lane } from '../../rollout/lanes/grouping.js';
import type { Dependency } from '../../rollout/pipeline.js';
import type { ResolvedSet } from '../../rollout/step/shared-strategy.js';
import type { createCheckSampler } from '../checks/sampler.js';
import type { Context } from '../context.js';
import type { SetEvents } from './events.js';
import type { GenerationResult, LaneState, SetState } from './state.js';

/** What sets know of each other through dependencies. There is one for all the sets of a controller. */
export interface DependencyTracker {
  /** Every set of a namespace, of either API group. */
  setsIn(namespace: string | undefined): SetScope[];
  ownerOf(live: Application): SetScope | undefined;
  /** The Applications that name this one as a dependency. */
  dependantsOf(namespace: string | undefined, name: string): Application[];
  /** Every Application of a namespace that has a dependency. */
  dependantsIn(namespace: string | undefined): Application[];
  /** Tells of an Application, and has `dependant` assessed again when that changes. */
  watch(scope: SetScope, name: string, dependant: string): Dependency;
  /** Wakes whoever watches one of these Applications, if it has changed. */
  review(namespace: string | undefined, names: Iterable<string>): void;
  isWatching(namespace: string | undefined): boolean;
  reviewAll(namespace: string | undefined): void;
  /** The applications of a namespace that have a dependency, or are one. */
  verticesIn(namespace: string | undefined): Vertex[];
  /** By `laneKeyOf`: the path of a cycle. */
  cyclesOf(scope: SetScope): ReadonlyMap<string, string>;
}

export interface SetContext extends Context {
  driver: EngineDriver;
  /** Of the controller's own cluster. */
  discovery: Discovery;
  sets: WatchCache<ApplicationSet>;
  rollouts: WatchCache<Rollout>;
  strategies: WatchCache<RolloutStrategy>;
  dependencies: DependencyTracker;
  setEvents: SetEvents;
  sampleCheck: ReturnType<typeof createCheckSampler>;
  /** A set as it reads with its RolloutStrategy. */
  resolve(set: ApplicationSet): ResolvedSet;
  stateOf(set: ApplicationSet): SetState;
  /** The Applications that a set controls. */
  applicationsOf(set: ApplicationSet): Application[];
  /** The Applications with a hold whose set has this key, even if that set has gone. */
  withHolds(key: string): Application[];
  /** Every Rollout that bears a set's name, those of an earlier set of that name included. */
  rolloutsNamedFor(set: ApplicationSet): Rollout[];
  /** The set's own Rollouts of one lane. */
  rolloutsOf(set: ApplicationSet, lane: string): Rollout[];
  enqueue(set: ApplicationSet): void;
  enqueueGenerate(set: ApplicationSet, depth: 'current' | 'fresh'): void;
}

export interface SetScope {
  context: SetContext;
  set: ApplicationSet;
  state: SetState;
}

/** One reconcile of a set whose present spec has been generated. */
export interface SetReconcile extends SetScope {
  generated: GenerationResult;
}

/** The share of that reconcile which concerns one lane. */
export interface LaneReconcile extends SetReconcile {
  grouping: Grouping;
  share: Lane;
  lane: LaneState;
  /** The path of a cycle that its dependencies are part of. */
  cycle: string | undefined;
}

export interface PendingStart {
  live: Application | undefined;
  /** The write that would start it. */
  started: Application;
}

/** All that differs between the engines, for a set. */
export interface EngineDriver {
  traits: EngineTraits;
  availabilityOf(scope: SetScope, live: Application): Availability;
  hooksOf(scope: SetScope, live: Application): HookReading;
  /** The writes to make now for these starts. */
  reviewStarts(scope: SetScope, starts: PendingStart[]): Application[];
  /** Starts, in the background, the reads that the answers above are waiting for. Returns when to call again. */
  probe(scope: SetScope): number | undefined;
}

/** The built-in engine says all that is needed in each Application's status. */
export const BUILTIN_DRIVER: EngineDriver = {
  traits: BUILTIN,
  availabilityOf: (_, live) => reportedAvailability(live),
  hooksOf: () => ({ kind: 'finished' }),
  reviewStarts: (_, starts) => starts.map(({ started }) => started),
  probe: () => undefined,
};
