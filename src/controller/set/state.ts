import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { OwnerReference } from '../../api/object.js';
import type { Plan } from '../../api/plan.js';
import type { Rollout } from '../../api/rollout.js';
import type { WatchCache } from '../../kube/cache.js';
import type { Discovery } from '../../kube/discovery.js';
import { AppIndex } from '../../rollout/app-index.js';
import type { WriteRefusal } from '../../rollout/application/assessment.js';
import type { Desired } from '../../rollout/desired.js';
import type { EngineTraits } from '../../rollout/engine.js';
import type { Sample } from '../../rollout/gates/checks.js';
import type { HookProbe } from '../argocd/hook-probe.js';
import type { TakeoverState } from '../argocd/takeover.js';
import type { WorkloadProbe } from '../argocd/workload-probe.js';
import type { createCheckSampler } from '../checks/sampler.js';
import type { Context } from '../context.js';
import type { SetEvents } from './events.js';

/** The outcome of one look at a set's generators and sources. */
export interface GenerationResult {
  /** The generation of the set that was looked at. */
  generation: number | undefined;
  endedAt: number;
  /** It went past every cache. Only such a look authorises a deletion. */
  fresh: boolean;
  /** The value of the refresh annotation that it answers. */
  refresh: string | undefined;
  /** When a look last found no problem. */
  completeAt: number | undefined;
  desired: Desired;
}

/** What the controller holds in memory about one set. None of it is needed after a restart. */
export class SetState {
  readonly apps = new AppIndex();
  /** Applications that have changed since the board last saw them. */
  readonly changed = new Set<string>();
  /** By step, with '' for the whole set: what the board was last assessed against. */
  readonly assessed = new Map<string, unknown[]>();
  /** By digest. */
  readonly plans = new Map<string, Plan>();
  readonly refusals = new Map<string, WriteRefusal>();
  /** Applications whose last write by this process succeeded, so that no earlier write can still land. */
  readonly fenced = new Set<string>();
  /** The latest answer to each check, or `asking` while one is awaited. */
  readonly samples = new Map<string, Sample | 'asking'>();
  generated?: GenerationResult;
  namespaceOwner?: OwnerReference;
  /** Set while another controller may be writing the set. */
  takeover?: TakeoverState;
  /** How thorough the next look has to be. */
  nextDepth: 'poll' | 'current' | 'fresh' = 'current';
  /** The generation and the Rollout that were last found to call for no new Rollout, or for one too large to store. */
  compared?: { basis: readonly unknown[]; oversized?: Error };
  /** A look that goes past every cache is under way. */
  uncachedRunActive = false;
  /** When this process first saw that the set is being deleted. */
  deletedAt?: number;
  statusWrittenAt = -Infinity;
  absenceCheckedAt = -Infinity;

  /** `key` is the set's key in caches and queues. */
  constructor(readonly key: string) {}
}

/** The set controller's view of the world, shared by its parts. */
export interface SetContext extends Context {
  traits: EngineTraits;
  /** Of the controller's own cluster. */
  discovery: Discovery;
  sets: WatchCache<ApplicationSet>;
  rollouts: WatchCache<Rollout>;
  setEvents: SetEvents;
  /** For an engine whose status does not say whether workloads have pods. */
  workloadProbe?: WorkloadProbe;
  /** For an engine that can report a hook's success before the hook has finished. */
  hookProbe?: HookProbe;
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

/** One pass over one set. */
export interface SetReconcile {
  context: SetContext;
  set: ApplicationSet;
  state: SetState;
  generated: GenerationResult;
}
