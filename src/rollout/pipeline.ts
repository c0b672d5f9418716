import type { Application } from '../api/application.js';
import type { StepSummary } from '../api/application-set-status.js';
import type { HookReading } from '../api/application-state.js';
import type { KnownClusters } from '../api/cluster.js';
import type { Plan } from '../api/plan.js';
import type { ProjectSpec } from '../api/project.js';
import { DEFAULT_LANE, type Rollout } from '../api/rollout.js';
import type { AppIndex } from './app-index.js';
import type { Availability } from './application/relapse.js';
import type { Desired, Neighbour } from './desired.js';
import { recordOf, type History } from './history/history.js';
import type { SetSnapshot } from './snapshot.js';
import { lanesOf, type NamedStep } from './step/strategy.js';

/** A step, and the Rollout that it works on or waits to start. */
export interface ActiveStep {
  step: NamedStep;
  next?: Rollout;
  started: boolean;
}

export interface LaneStep {
  lane: string;
  step: string;
}

/** What is known of single Applications. Whatever changes an answer has that application assessed again. */
export interface Observations {
  /** An assessment that asks about another application names it in `awaits`. */
  applicationNamed(this: void, name: string): Application | undefined;
  availabilityOf(application: Application): Availability;
  hooksOf(application: Application): HookReading;
  /** What is known of an Application that another depends on. `dependant` is assessed again when that changes. */
  dependencyNamed(this: void, name: string, dependant: string): Dependency;
  /** Since when a wait has had no end in sight. It begins anew for another `attempt`, or after a call without one. */
  stuckSince(name: string, attempt?: string): number;
  /** The Applications that depend on a leaver, and are leaving too. */
  leavingDependantsOf(name: string): string[];
  /** Whether dependencies keep a step of one of this set's lanes from passing before a step of another has started. */
  stepAwaits(waiting: LaneStep, awaited: LaneStep): boolean;
  /** The pipeline of the lane that an application of this set is in. */
  pipelineOf(name: string): Pipeline | undefined;
}

/** An Application of the namespace, as those that depend on it see it. */
export interface Dependency {
  name: string;
  live: Application | undefined;
  /** What the sources had for it at the dependant's last generation, if that is known. */
  wanted?: Neighbour;
  /** Present if a set generates or owns it. The rest is absent until that set has been reconciled. */
  set?: {
    name: string;
    rolling: boolean;
    /** The number of the set's newest Rollout. */
    newest?: number;
    pipeline?: Pipeline;
    /** Of its lane, as is `stalled`. */
    steps?: StepSummary[];
    stalled?: boolean;
    /** Why nothing at all is done for the set. */
    stall?: string;
  };
}

/** A lane: applications that go through a set's steps together, with Rollouts of their own. */
export interface Pipeline {
  snapshot: SetSnapshot;
  lane: string;
  projects: ReadonlyMap<string, ProjectSpec>;
  clusters: KnownClusters;
  /** Its applications as generated, and the problems that generation had with them. */
  desired: Desired;
  history: History;
  /** By step name, in order. Empty for a set without RollingSync. */
  steps: ReadonlyMap<string, ActiveStep>;
  /** `history.releases()`. */
  releases: Rollout[];
  /** By Rollout number: the plans of `plansInUse`. */
  plans: ReadonlyMap<number, Plan>;
  observed: Observations;
  apps: AppIndex;
  /** The path of a cycle that its dependencies are part of. */
  cycle?: string;
}

/** What one application is assessed against. It lacks the other assessments, so their order cannot matter. */
export type PipelineView = Omit<Pipeline, 'apps' | 'cycle'>;

/** All that is needed to tell what a lane has released. */
export type Releases = Pick<Pipeline, 'history' | 'releases' | 'plans'>;

/** The parts of a pipeline that follow from its Rollouts. */
export function progressOf(
  history: History,
  steps: NamedStep[],
  nextOf = (step: string) => history.next(step),
): Pick<Pipeline, 'history' | 'steps' | 'releases'> {
  const active = steps.map((step): [string, ActiveStep] => {
    const next = nextOf(step.name);
    return [step.name, { step, next, started: next !== undefined && !!recordOf(next, step.name).startedAt }];
  });
  return { history, steps: new Map(active), releases: history.releases() };
}

/** The Rollouts whose plans a reconcile reads. There are a few for each step, however many Rollouts wait. */
export function plansInUse(history: History, steps: NamedStep[]): Rollout[] {
  const byStep = steps.flatMap(({ name }) => [history.next(name), history.taken(name)]);
  const all = [history.newest, history.newestGenerated, ...history.releases(), ...byStep];
  return [...new Set(all)].filter((rollout) => rollout !== undefined);
}

/** How a command names a lane. A shell needs the quotes to pass the default lane's empty name. */
export const laneFlag = (lane: string): string => `--lane ${lane || "''"}`;

/** A command for this lane, as a person would type it. */
export function commandFor({ snapshot: { set }, lane }: Pick<Pipeline, 'snapshot' | 'lane'>, verb: string): string {
  return `fleetstep ${verb} ${set.metadata.name}${lanesOf(set.spec) ? ` ${laneFlag(lane)}` : ''}`;
}

export const describeLane = (lane: string): string => (lane === DEFAULT_LANE ? 'the default lane' : `lane ${lane}`);
