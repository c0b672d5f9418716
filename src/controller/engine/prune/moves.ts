/**
 * A commit may move an object from one application to another that syncs later. The first must not delete it meanwhile,
 * so before anything is deleted, the applications that are still to get the commit are rendered as they will be.
 */
import { SET_LABEL } from '../../../api/annotations.js';
import type { Application } from '../../../api/application.js';
import { controllerOf, keyOf } from '../../../api/object.js';
import { storedPlan, type PlannedApplication } from '../../../api/plan.js';
import { ROLLOUTS } from '../../../api/resources.js';
import { setLabelOf, type Rollout } from '../../../api/rollout.js';
import { revisionsOf, sourcesOf } from '../../../api/source.js';
import { ticketOf } from '../../../api/ticket.js';
import { ChunkError } from '../../../kube/chunks.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { canonical, sameJson } from '../../../lib/json.js';
import { historiesOf } from '../../../rollout/history/history.js';
import { normalizeUrl } from '../../../source/address.js';
import { SourceError, type Renderable } from '../../../source/sources.js';
import { refOfId, type Ref } from '../../../sync/identity.js';
import { impersonationFor, objectProblem } from '../../../sync/project.js';
import { deniedTo } from '../cluster/permissions.js';
import { syncResultOf } from '../operation/attempt.js';
import type { SyncContext } from '../operation/context.js';
import { renderAndMap } from '../render/standalone.js';

/** Of the applications that deploy to other namespaces than the objects', this many are rendered. */
const MAX_ELSEWHERE = 50;

/** An application, and the revisions that it is yet to sync. */
interface Upcoming {
  application: Renderable;
  revisions: string[];
}

/** An object may move to an application of another lane, so the newest plan of each is read. */
async function newestPlansOf({ context }: SyncContext, application: Application): Promise<PlannedApplication[]> {
  const { namespace } = application.metadata;
  const set = controllerOf(application);
  if (!set) return [];
  const labelSelector = `${SET_LABEL}=${setLabelOf(set.name)}`;
  const { items } = await context.api.list<Rollout>(ROLLOUTS, { namespace, labelSelector });
  const histories = historiesOf(items.filter((one) => controllerOf(one)?.uid === set.uid));
  const owner = { ...set, metadata: { name: set.name, namespace, uid: set.uid } };
  const plans = await mapLimit(
    [...histories.values()].flatMap(({ newest }) => newest ?? []),
    8,
    async ({ spec }) => {
      const stored = await context.chunks.get(owner, spec.plan).catch((error: unknown) => {
        if (!(error instanceof ChunkError)) throw error;
      });
      return storedPlan.safeParse(stored).data?.applications ?? [];
    },
  );
  return plans.flat();
}

/** The members of the application's set that its newest Rollouts have yet to start. */
async function plannedPeers(sync: SyncContext): Promise<Upcoming[]> {
  const { context, clusterCache, attempt, clock } = sync;
  const { application } = sync.store;
  const ticket = ticketOf(application);
  if (!ticket) return [];
  const { namespace, deletionTimestamp } = application.metadata;
  // A leaver's ticket is older than the Rollout that lets it go.
  const age = { since: deletionTimestamp ? attempt.beganAt : 0, now: clock.now() };
  const planned = await clusterCache.plans.get(`${ticket.set} ${ticket.rollout}`, age, () =>
    newestPlansOf(sync, application),
  );
  return planned.flatMap(({ metadata, target }) => {
    const live = context.applications.get(`${namespace}/${metadata.name}`);
    const passed = live && ticketOf(live)?.digest === target?.digest && !live.operation;
    if (!target || passed) return [];
    return [{ application: { metadata: { ...metadata, namespace }, spec: target.spec }, revisions: target.revisions }];
  });
}

/** Other applications that read one of this operation's repositories, and are at another revision of it. */
function neighbours({ context, clusterCache, attempt, store: { application } }: SyncContext): Upcoming[] {
  const synced = syncResultOf(attempt);
  const ours = new Map(
    sourcesOf(synced).map(({ repoURL }, index) => [normalizeUrl(repoURL), revisionsOf(synced)[index]]),
  );
  return [...(ours.size > 0 ? clusterCache.users : [])].flatMap((key) => {
    const other = context.applications.get(key);
    if (!other || other.metadata.deletionTimestamp || other.metadata.namespace !== application.metadata.namespace)
      return [];
    // The plan speaks for the members of the same set.
    if (ticketOf(application) && ticketOf(application)?.set === ticketOf(other)?.set) return [];
    const present = revisionsOf(other.status?.sync);
    const revisions = sourcesOf(other.spec).map(
      ({ repoURL, chart }, index) => (chart ? undefined : ours.get(normalizeUrl(repoURL))) ?? present[index] ?? '',
    );
    return revisions.includes('') || sameJson(revisions, present) ? [] : [{ application: other, revisions }];
  });
}

/** The IDs of what it will declare and may touch. One that cannot be rendered takes nothing over. */
async function declaredBy(sync: SyncContext, { application, revisions }: Upcoming): Promise<ReadonlySet<string>> {
  const { context, clusterCache, config, clock } = sync;
  const { api, cluster, discovery } = clusterCache;
  const name = application.spec.project || 'default';
  const spec = context.settings.project(name);
  const render = async (): Promise<ReadonlySet<string>> => {
    const options = { namespace: context.namespace, sources: context.sources, config, cluster, api, discovery };
    const account = spec && impersonationFor({ name, spec }, application, cluster, config.requiresImpersonation);
    if (!spec || (account && 'problem' in account)) return new Set();
    const { syncObjects } = await renderAndMap(options, application, revisions);
    const denied = account && (await deniedTo(api.impersonating(account.user), syncObjects));
    const permitted = (id: string): boolean => !denied?.has(id) && !objectProblem({ name, spec }, cluster, refOfId(id));
    return new Set([...syncObjects.declared].filter(permitted));
  };
  const key = canonical([keyOf(application), application.spec, revisions]);
  return clusterCache.upcoming.get(key, { since: 0, now: clock.now() }, render).catch((error: unknown) => {
    if (error instanceof SourceError) return new Set<string>();
    throw error;
  });
}

/** By object ID, the application that is going to declare a leftover. */
export async function movesAmong(sync: SyncContext, leftovers: ReadonlyMap<string, Ref>): Promise<Map<string, string>> {
  const { context, clusterCache, key } = sync;
  const clusters = context.settings.clusters();
  const candidates = [...(await plannedPeers(sync)), ...neighbours(sync)].filter(({ application }) => {
    const cluster = clusters.find(application.spec.destination);
    return keyOf(application) !== key && 'server' in cluster && cluster.server === clusterCache.cluster.server;
  });
  const namespaces = new Set([...leftovers.values()].map((ref) => ref.namespace || ref.name));
  const isNear = ({ application }: Upcoming): boolean => namespaces.has(application.spec.destination.namespace ?? '');
  const asked = [...candidates.filter(isNear), ...candidates.filter((one) => !isNear(one)).slice(0, MAX_ELSEWHERE)];
  const moves = new Map<string, string>();
  await mapLimit(asked, 4, async (upcoming) => {
    const declared = await declaredBy(sync, upcoming);
    for (const id of leftovers.keys()) if (declared.has(id)) moves.set(id, upcoming.application.metadata.name);
  });
  return moves;
}
