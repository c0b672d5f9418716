import type { Application } from '../api/application.js';
import type { HookReading } from '../api/application-state.js';
import type { KnownClusters } from '../api/cluster.js';
import type { Plan } from '../api/plan.js';
import type { ProjectSpec } from '../api/project.js';
import type { Rollout } from '../api/rollout.js';
import type { AppIndex } from './app-index.js';
import type { Availability } from './application/relapse.js';
import type { Desired } from './desired.js';
import { recordOf, type History } from './history/history.js';
import type { SetSnapshot } from './snapshot.js';
import type { NamedStep } from './step/strategy.js';

/** A step, and the Rollout that it works on or waits to start. */
export interface ActiveStep {
  step: NamedStep;
  next?: Rollout;
  started: boolean;
}

/** What is known of single Applications. Whatever changes an answer has that application assessed again. */
export interface Observations {
  /** An assessment that asks about another application names it in `awaits`. */
  applicationNamed(this: void, name: string): Application | undefined;
  availabilityOf(application: Application): Availability;
  hooksOf(application: Application): HookReading;
}

/** Applications that go through a set's steps together, with Rollouts of their own. */
export interface Pipeline {
  snapshot: SetSnapshot;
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
}

/** What one application is assessed against. It lacks the other assessments, so their order cannot matter. */
export type PipelineView = Omit<Pipeline, 'apps'>;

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
