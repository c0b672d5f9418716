import type { Application, Destination } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { HookReading } from '../api/application-state.js';
import type { OwnerReference } from '../api/object.js';
import type { Plan } from '../api/plan.js';
import type { ProjectSpec } from '../api/project.js';
import type { Rollout } from '../api/rollout.js';
import type { Availability } from './application/relapse.js';
import type { Desired } from './desired.js';
import type { EngineTraits } from './engine.js';
import { recordOf, type History } from './history/history.js';
import type { NamedStep } from './step/strategy.js';

/** A step, and the Rollout that it works on or waits to start. */
export interface ActiveStep {
  step: NamedStep;
  next?: Rollout;
  started: boolean;
}

/** All that decides what becomes of an application, except the application itself and the time. */
export interface Pipeline {
  set: ApplicationSet;
  desired: Desired;
  engine: EngineTraits;
  /** apiVersion of the engine's Applications. */
  apiVersion: string;
  /** The set, as the owner of each Application. */
  owner: OwnerReference;
  /** A second owner, for an Application that is to outlive the set. */
  namespaceOwner: OwnerReference;
  project(name: string): ProjectSpec | undefined;
  /** Why nothing may be written to a destination, if its cluster's Secret says so. */
  whySkipped(destination: Destination): string | undefined;
  /** What is the same for all destinations on one cluster. */
  clusterOf(this: void, destination: Destination): string;
  /** Another Application of the namespace. A standing that rests on one names it in `awaits`. */
  applicationNamed(this: void, name: string): Application | undefined;
  availabilityOf(application: Application): Availability;
  hooksOf(application: Application): HookReading;
  history: History;
  /** By step name, in order. Empty for a set without RollingSync. */
  steps: ReadonlyMap<string, ActiveStep>;
  /** `history.releases()`. */
  releases: Rollout[];
  /** By Rollout number: the plans of `plansInUse`. */
  plans: ReadonlyMap<number, Plan>;
}

export function activeStepsOf(history: History, steps: NamedStep[]): Map<string, ActiveStep> {
  return new Map(
    steps.map((step) => {
      const next = history.next(step.name);
      return [step.name, { step, next, started: next !== undefined && !!recordOf(next, step.name).startedAt }];
    }),
  );
}

/** The Rollouts whose plans a pass reads. There are a few for each step, however many Rollouts wait. */
export function plansInUse(history: History, steps: NamedStep[]): Rollout[] {
  const byStep = steps.flatMap(({ name }) => [history.next(name), history.taken(name)]);
  const all = [history.newest, history.newestGenerated, ...history.releases(), ...byStep];
  return [...new Set(all)].filter((rollout) => rollout !== undefined);
}
