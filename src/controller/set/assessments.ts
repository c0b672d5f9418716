/** Keeps each lane's assessments up to date. */
import { apiVersionOf, ownerReferenceTo } from '../../api/object.js';
import { namespaceOwnerRef } from '../../kube/namespace-owner.js';
import { forEachInTurns } from '../../lib/concurrency/turns.js';
import { assess } from '../../rollout/application/assess.js';
import type { History } from '../../rollout/history/history.js';
import { outlineOf } from '../../rollout/outline.js';
import { plansInUse, progressOf, type Observations, type Pipeline, type PipelineView } from '../../rollout/pipeline.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { LaneReconcile, SetReconcile } from './context.js';
import { dependencyObservations } from './dependencies.js';
import { laneOfApplication, routeChanges } from './lanes.js';
import { loadPlans } from './plans.js';

/** An assessment can change those of its dependants. A longer chain than this goes on in the next reconcile. */
const MAX_ROUNDS = 8;

export function observationsOf(scope: SetReconcile): Observations {
  const { context, set, state } = scope;
  return {
    applicationNamed: (name) => context.applications.get(`${set.metadata.namespace}/${name}`),
    availabilityOf: (live) => context.driver.availabilityOf(scope, live),
    hooksOf: (live) => context.driver.hooksOf(scope, live),
    pipelineOf: (name) => state.assessedBy.get(name)?.pipeline,
    ...dependencyObservations(scope),
  };
}

async function loadPipeline(reconcile: LaneReconcile, history: History): Promise<Pipeline> {
  const { context, set, state, share, lane, cycle } = reconcile;
  const steps = stepsOf(set.spec) ?? [];
  const namespaceOwner = (state.namespaceOwner ??= await namespaceOwnerRef(context.api, set.metadata.namespace ?? ''));
  const plans = await loadPlans(reconcile, lane.name, plansInUse(history, steps));
  const apiVersion = apiVersionOf(context.applicationResource);
  return {
    snapshot: { set, engine: context.driver.traits, apiVersion, owner: ownerReferenceTo(set), namespaceOwner },
    lane: lane.name,
    projects: context.settings.projects(),
    clusters: context.settings.clusters(),
    desired: share.desired,
    ...progressOf(history, steps),
    plans,
    observed: observationsOf(reconcile),
    apps: lane.apps,
    cycle,
  };
}

/** An Application that is in none of these has been marked as changed since the set's state was made. */
function allNames({ desired, history, plans, apps }: Pipeline): string[] {
  const planned = plans.get(history.newest?.spec.number ?? 0)?.applications.keys() ?? [];
  return [...desired.applications.keys(), ...planned, ...apps.names()];
}

/** What changes meanwhile is marked as changed, and so is assessed again in the next round. */
function assessEach(reconcile: LaneReconcile, view: PipelineView, names: Set<string>, now: number): Promise<void> {
  const { state, lane } = reconcile;
  return forEachInTurns(names, (name) => {
    for (const waiter of lane.apps.waitersOn(name)) names.add(waiter);
    const input = { name, live: view.observed.applicationNamed(name), refusal: state.refusals.get(name) };
    const own = laneOfApplication(reconcile, name) === lane.name;
    const app = own ? assess(view, input, now) : undefined;
    lane.apps.set(name, app);
    if (app) state.assessedBy.set(name, lane);
    else if (state.assessedBy.get(name) === lane) state.assessedBy.delete(name);
    if (own && !app?.flags.includes('awaitingDependency')) state.stuck.delete(name);
  });
}

/** A lane's pipeline under a history, with its index up to date with the cached Applications and the time. */
export async function refreshAssessments(reconcile: LaneReconcile, history: History): Promise<Pipeline> {
  const { context, set, lane } = reconcile;
  const pipeline = await loadPipeline(reconcile, history);
  const now = context.clock.now();
  const basis = lane.viewOf(outlineOf(pipeline));
  let due = new Set<string>();
  await forEachInTurns([...(basis === lane.assessedWith ? [] : allNames(pipeline)), ...lane.apps.dueBy(now)], (name) =>
    due.add(name),
  );
  lane.assessedWith = basis;
  lane.pipeline = pipeline;
  const view = { ...basis, observed: pipeline.observed };
  for (let round = 0; round < MAX_ROUNDS; round += 1) {
    routeChanges(reconcile);
    for (const name of lane.changed) due.add(name);
    if (due.size === 0) break;
    lane.changed.clear();
    lane.undecided = true;
    await assessEach(reconcile, view, due, now);
    context.dependencies.review(set.metadata.namespace, due);
    due = new Set();
  }
  return pipeline;
}
