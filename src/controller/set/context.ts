/** What the steps of a set's reconcile are given. */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { HookReading } from '../../api/application-state.js';
import type { Rollout } from '../../api/rollout.js';
import type { WatchCache } from '../../kube/cache.js';
import type { Discovery } from '../../kube/discovery.js';
import { reportedAvailability, type Availability } from '../../rollout/application/relapse.js';
import { BUILTIN, type EngineTraits } from '../../rollout/engine.js';
import type { createCheckSampler } from '../checks/sampler.js';
import type { Context } from '../context.js';
import type { SetEvents } from './events.js';
import type { GenerationResult, SetState } from './state.js';

export interface SetContext extends Context {
  driver: EngineDriver;
  /** Of the controller's own cluster. */
  discovery: Discovery;
  sets: WatchCache<ApplicationSet>;
  rollouts: WatchCache<Rollout>;
  setEvents: SetEvents;
  sampleCheck: ReturnType<typeof createCheckSampler>;
  stateOf(set: ApplicationSet): SetState;
  /** The names of the Applications that a set controls. */
  ownedBy(set: ApplicationSet): string[];
  /** The Applications with a hold whose set has this key, even if that set has gone. */
  withHolds(key: string): Application[];
  /** Every Rollout that bears a set's name, those of an earlier set of that name included. */
  rolloutsNamedFor(set: ApplicationSet): Rollout[];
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
  /** The writes to make for these starts. */
  reviewStarts(scope: SetScope, starts: PendingStart[]): Promise<Application[]>;
  /** Starts, in the background, the reads that the answers above are waiting for. Returns when to call again. */
  probe(scope: SetScope): number | undefined;
}

/** The built-in engine says all that is needed in each Application's status. */
export const BUILTIN_DRIVER: EngineDriver = {
  traits: BUILTIN,
  availabilityOf: (_, live) => reportedAvailability(live),
  hooksOf: () => ({ kind: 'finished' }),
  reviewStarts: (_, starts) => Promise.resolve(starts.map(({ started }) => started)),
  probe: () => undefined,
};
