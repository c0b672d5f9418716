import { keyOf } from '../../../api/object.js';
import { WorkQueue, type Outcome } from '../../../kube/queue.js';
import { sameVersion } from '../../../kube/store.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import type { Context, Runnable } from '../../context.js';
import { serverOf } from '../../engine/cluster/access.js';
import { servedScope } from '../../tenancy.js';
import type { OwnedShards } from './owned-shards.js';
import { shardOf } from './shards.js';

const PARALLEL_READS = 16;

export function applicationsByShard({ applications, settings }: Context): Map<number, number> {
  const counts = new Map<number, number>();
  for (const application of applications.values()) {
    const shard = shardOf(serverOf(application, settings.clusters()));
    counts.set(shard, (counts.get(shard) ?? 0) + 1);
  }
  return counts;
}

/**
 * A watch may lag, and an old version of an operation can list a hook as due that has run and been deleted since.
 * Unlike `verify`, this also reads what the watch changes meanwhile, which may still be older than the list.
 */
export async function catchUp(context: Context): Promise<void> {
  const { api, applications, applicationResource, settings } = context;
  const { scope, admits = () => true } = servedScope(context);
  await settings.verify();
  const { items } = await api.list(applicationResource, { ...scope, metadataOnly: true });
  const listed = new Set(items.map(keyOf));
  const gone = applications.values().filter((application) => !listed.has(keyOf(application)));
  const changed = items.filter((item) => admits(item) && !sameVersion(item, applications.get(keyOf(item))));
  await mapLimit([...gone, ...changed], PARALLEL_READS, ({ metadata }) => applications.refresh(metadata));
}

/** Logs the owned shards, and checks the caches each poll for as long as no set controller here does. */
export function startShardAudit(context: Context, ownedShards: OwnedShards, leading: () => boolean): Promise<Runnable> {
  const { clock, log, registry, applications, settings, pollInterval } = context;
  const unsubscribe = ownedShards.onChange(() => {
    const own = [...applicationsByShard(context)].filter(([shard]) => ownedShards.shards.has(shard));
    const count = own.reduce((total, [, weight]) => total + weight, 0);
    log.info({ shards: ownedShards.shards.size, applications: count }, 'share changed');
  });
  const reconcile = async (): Promise<Outcome> => {
    if (!leading()) await Promise.all([applications.verify(), settings.verify()]);
    return { kind: 'again', after: pollInterval };
  };
  const audits = new WorkQueue({ name: 'audit', clock, log, registry, concurrency: 1, reconcile });
  audits.addAfter('caches', pollInterval);
  return Promise.resolve({
    stop() {
      unsubscribe();
      return audits.stop();
    },
  });
}
