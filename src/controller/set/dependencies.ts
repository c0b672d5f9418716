/** What a set asks about dependencies, and the little that it does for their sake. */
import { REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { dependencyKeysOf } from '../../api/dependencies.js';
import { holdOn } from '../../api/hold.js';
import { controllerOf } from '../../api/object.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { oncePer } from '../../lib/memo.js';
import { cyclesAmong, laneKeyOf, stepsAwaitedBy, vertexOf } from '../../rollout/dependencies/graph.js';
import { lacks, type Neighbour } from '../../rollout/desired.js';
import type { Dependency, LaneStep, Observations } from '../../rollout/pipeline.js';
import { deletesInReverse, mayDelete } from '../../rollout/policy.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { SetReconcile, SetScope } from './context.js';
import { generatedDependants } from './dependency-tracker.js';

/** How often a dependency that has not seen the same commit is asked to look. */
const ASK_INTERVAL = 10_000;

/** It reads the generation that the reconcile began with. A newer one would be set against its dependant's older one. */
function wantedOf({ generated: { desired }, set }: SetReconcile, { name, live }: Dependency): Neighbour | undefined {
  const own = desired.applications.get(name);
  if (own) return { target: own.target };
  const leaves = live && controllerOf(live)?.uid === set.metadata.uid && lacks(desired, name);
  return leaves ? { leaves: 'yes' } : desired.neighbours?.get(name);
}

function isLeaving(scope: SetScope, live: Application): boolean {
  const { context, state } = scope;
  const { name, deletionTimestamp } = live.metadata;
  const owner = context.dependencies.ownerOf(live);
  if (deletionTimestamp || !owner || !mayDelete(owner.set.spec)) return deletionTimestamp !== undefined;
  if (owner.set.metadata.deletionTimestamp) return !holdOn(live, context.clock.now());
  // The other set may not have looked yet, so this one's own look at it comes first.
  const seen = owner.state === state ? undefined : state.generated?.desired.neighbours?.get(name);
  const { generated } = owner.state;
  return seen?.leaves !== undefined || (generated !== undefined && lacks(generated.desired, name));
}

/** The leavers that would wait for each other. They go in any order. A scope lasts for one reconcile. */
const tangledLeavers = oncePer((scope: SetScope): ReadonlySet<string> => {
  const { context, set } = scope;
  const dependants = context.dependencies.dependantsIn(set.metadata.namespace);
  const dependencies = dependants.flatMap(dependencyKeysOf).flatMap((key) => context.applications.get(key) ?? []);
  const vertices = [...new Set([...dependants, ...dependencies])]
    .filter((live) => isLeaving(scope, live))
    .map((live) => {
      const owner = context.dependencies.ownerOf(live)?.set;
      return vertexOf(owner && deletesInReverse(owner.spec) ? owner : undefined, live.metadata);
    });
  return new Set(cyclesAmong(vertices).flatMap((cycle) => cycle.dependants.map(({ name }) => name)));
});

export function leavingDependantsOf(scope: SetScope, name: string): string[] {
  const { context, set } = scope;
  const names = context.dependencies
    .dependantsOf(set.metadata.namespace, name)
    .filter((live) => isLeaving(scope, live))
    .map(({ metadata }) => metadata.name)
    .filter((dependant) => !tangledLeavers(scope).has(dependant));
  for (const dependant of names.sort().slice(0, 1)) context.dependencies.watch(scope, dependant, name);
  return names;
}

export function dependencyObservations(
  scope: SetReconcile,
): Pick<Observations, 'dependencyNamed' | 'stuckSince' | 'leavingDependantsOf' | 'stepAwaits'> {
  const { context, set, state } = scope;
  const awaitedSteps = new Map<string, ReadonlyMap<string | undefined, number>>();
  return {
    dependencyNamed(name, dependant) {
      const dependency = context.dependencies.watch(scope, name, dependant);
      return { ...dependency, wanted: wantedOf(scope, dependency) };
    },
    stuckSince(name, attempt) {
      const known = state.stuck.get(name);
      const since = known && (known.attempt ?? attempt) === attempt ? known.since : context.clock.now();
      if (attempt === undefined) state.stuck.delete(name);
      else state.stuck.set(name, { since, attempt });
      return since;
    },
    stepAwaits(waiting, awaited) {
      const indexOf = ({ step }: LaneStep): number => stepsOf(set.spec)?.findIndex(({ name }) => name === step) ?? -1;
      const from = { lane: laneKeyOf(set, waiting.lane), index: indexOf(waiting) };
      const key = `${from.index} ${from.lane}`;
      const steps =
        awaitedSteps.get(key) ?? stepsAwaitedBy(context.dependencies.verticesIn(set.metadata.namespace), from);
      awaitedSteps.set(key, steps);
      return (steps.get(laneKeyOf(set, awaited.lane)) ?? -1) >= indexOf(awaited);
    },
    leavingDependantsOf: (name) => leavingDependantsOf(scope, name),
  };
}

/** A dependant may have no Application to note its wait on, so status is what carries the deadline over a restart. */
export function stuckAccordingTo({ status }: ApplicationSet): [string, { since: number }][] {
  return (status?.applicationStatus ?? []).flatMap(({ application, reason, lastTransitionTime }) =>
    (reason === 'AwaitingDependency' || reason === 'DependencyFailed') && lastTransitionTime
      ? [[application, { since: Date.parse(lastTransitionTime) }] as [string, { since: number }]]
      : [],
  );
}

/** Whether the order in which its Applications are deleted matters to a dependency. Undefined until it has been generated. */
export function isEntangled({ context, set, state: { generated } }: SetScope): boolean | undefined {
  if (!generated) return undefined;
  if (generatedDependants(generated.desired).length > 0) return true;
  const isOwn = (live: Application | undefined): boolean =>
    live !== undefined && controllerOf(live)?.uid === set.metadata.uid;
  return context.dependencies
    .dependantsIn(set.metadata.namespace)
    .some((live) => isOwn(live) || dependencyKeysOf(live).some((key) => isOwn(context.applications.get(key))));
}

/** Has both sides look again where a dependency and this set may not see the same. Returns when to call again. */
export async function askForLooks({ context, set, state }: SetScope): Promise<number | undefined> {
  const names = new Set(state.all('awaitingDependency').flatMap(({ unseen }) => unseen ?? []));
  if (names.size === 0) return undefined;
  if (context.clock.now() < state.askedAt + ASK_INTERVAL) return state.askedAt + ASK_INTERVAL;
  state.askedAt = context.clock.now();
  context.enqueueGenerate(set, 'current');
  const lives = [...names].flatMap((name) => context.applications.get(`${set.metadata.namespace}/${name}`) ?? []);
  await mapLimit(
    lives.filter(({ metadata }) => metadata.annotations?.[REFRESH] === undefined),
    8,
    (live) => context.applications.patch(live, { merge: { metadata: { annotations: { [REFRESH]: 'normal' } } } }),
  );
  return state.askedAt + ASK_INTERVAL;
}
