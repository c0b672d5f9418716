import { apiVersionOf, ownerReferenceTo } from '../../api/object.js';
import { namespaceOwnerRef } from '../../kube/namespace-owner.js';
import { assess } from '../../rollout/application/assess.js';
import type { History } from '../../rollout/history/history.js';
import { outlineOf } from '../../rollout/outline.js';
import { plansInUse, progressOf, type Observations, type Pipeline } from '../../rollout/pipeline.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { SetReconcile, SetScope } from './context.js';
import { loadPlans } from './plans.js';

export function observationsOf(scope: SetScope): Observations {
  const { context, set } = scope;
  return {
    applicationNamed: (name) => context.applications.get(`${set.metadata.namespace}/${name}`),
    availabilityOf: (live) => context.driver.availabilityOf(scope, live),
    hooksOf: (live) => context.driver.hooksOf(scope, live),
  };
}

async function loadPipeline(reconcile: SetReconcile, history: History): Promise<Pipeline> {
  const { context, set, state, generated } = reconcile;
  const steps = stepsOf(set.spec) ?? [];
  const namespaceOwner = (state.namespaceOwner ??= await namespaceOwnerRef(context.api, set.metadata.namespace ?? ''));
  const plans = await loadPlans(reconcile, plansInUse(history, steps));
  const apiVersion = apiVersionOf(context.applicationResource);
  return {
    snapshot: { set, engine: context.driver.traits, apiVersion, owner: ownerReferenceTo(set), namespaceOwner },
    projects: context.settings.projects(),
    clusters: context.settings.clusters(),
    desired: generated.desired,
    ...progressOf(history, steps),
    plans,
    observed: observationsOf(reconcile),
    apps: state.pipeline.apps,
  };
}

function allNames({ context, set }: SetScope, { desired, history, plans, apps }: Pipeline): string[] {
  const planned = plans.get(history.newest?.spec.number ?? 0)?.applications.keys() ?? [];
  return [...desired.applications.keys(), ...planned, ...context.ownedBy(set), ...apps.names()];
}

/** The set's pipeline under a history, with its index up to date with the cached Applications and the time. */
export async function refreshAssessments(reconcile: SetReconcile, history: History): Promise<Pipeline> {
  const { context, state } = reconcile;
  const pipeline = await loadPipeline(reconcile, history);
  const { apps, observed } = pipeline;
  const now = context.clock.now();

  const basis = state.pipeline.viewOf(outlineOf(pipeline));
  const outdated = basis === state.pipeline.assessedWith ? [] : allNames(reconcile, pipeline);
  const names = new Set([...outdated, ...state.pipeline.changed, ...apps.dueBy(now)]);
  state.pipeline.assessedWith = basis;
  state.pipeline.changed.clear();

  const view = { ...basis, observed };
  for (const name of names) {
    for (const waiter of apps.waitersOn(name)) names.add(waiter);
    const input = { name, live: observed.applicationNamed(name), refusal: state.refusals.get(name) };
    apps.set(name, assess(view, input, now));
  }
  return pipeline;
}
