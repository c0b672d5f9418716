/**
 * `fleetstep.dev/depends-on` for an Application that syncs by itself. One with a ticket was ordered by its set. The
 * dependency may be of another replica's cluster, so all that is known of it comes from the API server.
 */
import { DEPENDS_ON, REFRESH, SET_REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { AWAITING_DEPENDENCY, DEPENDENCY_ERROR, type ApplicationCondition } from '../../api/application-status.js';
import { fromServer } from '../../api/argo-set.js';
import { dependenciesOf } from '../../api/dependencies.js';
import { apiVersionOf, controllerOf, type KubeObject, type Resource } from '../../api/object.js';
import { revisionsOf, sourcesOf } from '../../api/source.js';
import { ticketOf } from '../../api/ticket.js';
import { dependenciesProblem } from '../../generate/check-application.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { someOf } from '../../lib/lists.js';
import { cyclesAmong, vertexOf } from '../../rollout/dependencies/graph.js';
import {
  asObstacle,
  gravestOf,
  setHindrance,
  statusHindrance,
  ticketHindrance,
  type Hindrance,
  type Obstacle,
} from '../../rollout/dependencies/obstacle.js';
import { refKey } from '../../rollout/desired.js';
import { cycleMessage } from '../../rollout/gates/dependency-cycle.js';
import { deadlineOf } from '../../rollout/step/strategy.js';
import { PENDING, type ActionResult } from '../../sync/sequence.js';
import { setResourcesOf } from '../context.js';
import type { AppReconcile } from './context.js';

/** How often what no watch reports is read again: the status of a dependency's set, and the tip of a branch. */
const LOOK_INTERVAL = 5000;
/** `kubectl delete` of two Applications, like the garbage collector, reaches the second a moment after the first. */
const COMPANION_WAIT = 3000;

const liveNamed = ({ context, store }: AppReconcile, name: string): Application | undefined =>
  context.applications.get(`${store.application.metadata.namespace}/${name}`);

/** The cycle that an Application is on, among those that `counts`. */
function cycleThrough(
  reconcile: AppReconcile,
  counts: (live: Application) => boolean = () => true,
): string | undefined {
  const { metadata } = reconcile.store.application;
  const reached = new Map([[metadata.name, metadata]]);
  for (const one of reached.values()) {
    for (const live of dependenciesOf(one)
      .flatMap((name) => liveNamed(reconcile, name) ?? [])
      .filter(counts))
      if (!reached.has(live.metadata.name)) reached.set(live.metadata.name, live.metadata);
  }
  const cycles = cyclesAmong([...reached.values()].map((one) => vertexOf(undefined, one)));
  return cycles.find(({ dependants }) => dependants.some(({ name }) => name === metadata.name))?.path;
}

/** By `refKey`: the revisions that the dependant is about to be synced to. */
type Tips = ReadonlyMap<string, string | undefined>;

/** Has a dependency, or its set, look at the sources again. */
async function askToLook({ context }: AppReconcile, resource: Resource, { metadata }: KubeObject): Promise<void> {
  const key = resource === context.applicationResource ? REFRESH : SET_REFRESH;
  if (metadata.annotations?.[key] !== undefined) return;
  await context.api.patch(resource, metadata, { merge: { metadata: { annotations: { [key]: 'normal' } } } });
}

/** A dependency with a ticket is pinned, so only its set's status can say that a change is on its way to it. */
async function hindranceOfSet(reconcile: AppReconcile, live: Application, tips: Tips): Promise<Hindrance | undefined> {
  const owner = controllerOf(live);
  const resource = setResourcesOf(reconcile.context).find((one) => apiVersionOf(one) === owner?.apiVersion);
  const stored =
    owner &&
    resource &&
    (await reconcile.context.api.get<ApplicationSet>(resource, { ...live.metadata, name: owner.name }));
  if (!stored) return undefined;
  const found = setHindrance(fromServer(stored), live.metadata.name, tips);
  if (found?.unseen) await askToLook(reconcile, resource, stored);
  return found;
}

async function hindranceOf(reconcile: AppReconcile, name: string, tips: Tips): Promise<Hindrance | undefined> {
  const live = liveNamed(reconcile, name);
  if (!live) return { outlook: 'stuck', what: 'does not exist' };
  if (live.metadata.deletionTimestamp) return { outlook: 'stuck', what: 'is being deleted' };
  const ticket = ticketOf(live);
  if (ticket) return ticketHindrance(live, ticket) ?? hindranceOfSet(reconcile, live, tips);
  const compared = revisionsOf(live.status?.sync);
  const revisions = sourcesOf(live.spec).map((source, index) => tips.get(refKey(source)) ?? compared[index] ?? '');
  const found = statusHindrance(live, { revisions });
  if (found?.unseen) await askToLook(reconcile, reconcile.context.applicationResource, live);
  return found;
}

/** A restart begins the deadline again, unless it had passed. */
function isOverdue({ appState, clock, store }: AppReconcile, { outlook, message }: Obstacle): boolean {
  if (outlook !== 'stuck') return false;
  const had = store.application.status?.conditions?.some(
    (one) => one.type === DEPENDENCY_ERROR && one.message === message,
  );
  return had === true || clock.now() >= (appState.stuckSince ??= clock.now()) + deadlineOf(undefined);
}

/** The condition that says why an automated sync to these revisions may not start yet. It ends by itself with the cause. */
export async function dependencyCondition(
  reconcile: AppReconcile,
  revisions: string[],
): Promise<ApplicationCondition | undefined> {
  const {
    appState,
    clock,
    store: { application },
  } = reconcile;
  const { metadata, spec } = application;
  const names = dependenciesOf(metadata);
  if (names.length === 0 || ticketOf(application)) return undefined;
  const problem = dependenciesProblem(metadata);
  if (problem) return { type: DEPENDENCY_ERROR, message: `${DEPENDS_ON}: ${problem}` };
  const tips = new Map(sourcesOf(spec).map((source, index) => [refKey(source), revisions[index]]));
  const hindrances = await mapLimit(names, 1, (name) => hindranceOf(reconcile, name, tips));
  const obstacle = gravestOf(
    names.flatMap((name, index) => (hindrances[index] ? asObstacle(name, hindrances[index]) : [])),
  );
  const cycle = cycleThrough(reconcile);
  if (obstacle?.outlook !== 'stuck') appState.stuckSince = undefined;
  if (obstacle || cycle !== undefined) reconcile.requeueAfter(LOOK_INTERVAL);
  if (cycle !== undefined) return { type: DEPENDENCY_ERROR, message: cycleMessage(cycle) };
  if (!obstacle) return undefined;
  // It may be this one that is behind.
  if (obstacle.unseen && clock.now() >= appState.revisionsWantedAt + LOOK_INTERVAL) appState.recheck(clock.now());
  return { type: isOverdue(reconcile, obstacle) ? DEPENDENCY_ERROR : AWAITING_DEPENDENCY, message: obstacle.message };
}

/** Applications that are deleted together go in reverse, so this one keeps its objects until its dependants have gone. */
export function awaitDependants(reconcile: AppReconcile): ActionResult | undefined {
  const { appState, clock, store } = reconcile;
  const dependants = reconcile.dependants();
  const isLeaving = ({ metadata }: Application): boolean => metadata.deletionTimestamp !== undefined;
  if (dependants.length === 0 || cycleThrough(reconcile, isLeaving) !== undefined) return undefined;
  const leaving = dependants
    .filter(isLeaving)
    .map(({ metadata }) => metadata.name)
    .sort();
  if (leaving.length > 0)
    return {
      kind: 'wait',
      message: `Waiting: ${someOf(leaving)} must go first, depending on ${store.application.metadata.name}`,
      open: true,
    };
  const left = (appState.deletedAt ??= clock.now()) + COMPANION_WAIT - clock.now();
  if (left <= 0) return undefined;
  reconcile.requeueAfter(left);
  return PENDING;
}
