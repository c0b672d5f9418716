/** Deletes the objects of a deleted Application. */
import { instanceOf } from '../../../api/instance.js';
import type { Manifest } from '../../../api/object.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { someOf } from '../../../lib/lists.js';
import { cascadeOf } from '../../../sync/finalizers.js';
import { holdsData } from '../../../sync/identity.js';
import { deletionOf, type Removal } from '../../../sync/removal.js';
import type { ActionResult } from '../../../sync/sequence.js';
import { marked } from '../../../sync/tracking.js';
import { addressOf, PARALLEL } from '../cluster/live-objects.js';
import { forbiddenReason } from '../cluster/permissions.js';
import type { SyncContext } from '../operation/context.js';
import { findPruneCandidates, type LiveLeftover, type PruneCandidates } from './candidates.js';
import { removeAll, waitIfUnknown } from './prune.js';

/** Marks shared objects as the other application's, so that it can prune them one day. */
async function handOver(
  { writer, liveObjects, context, tracking }: SyncContext,
  shared: PruneCandidates['shared'],
): Promise<void> {
  await mapLimit(shared, PARALLEL, async (found) => {
    const newOwner = context.applications.get(found.with);
    if (!newOwner) return;
    const { namespace = '' } = newOwner.spec.destination;
    const by = { ...tracking, instance: instanceOf(newOwner, context.namespace), namespace };
    const bare = { ...found.live, metadata: { name: found.ref.name } };
    const { labels, annotations } = marked(bare, found.ref, by).metadata;
    const merge = { metadata: { uid: found.live.metadata.uid, labels, annotations } };
    liveObjects.observe(found, await writer.patch<Manifest>(found.resource, addressOf(found), { merge }));
  });
}

/** Nothing else will tell of these once the Application has gone. What holds data is named first. */
function announceKept({ context, attempt, log, store: { application } }: SyncContext, kept: LiveLeftover[]): void {
  if (kept.length === 0) return;
  const ranked = kept.toSorted((a, b) => Number(holdsData(b.ref)) - Number(holdsData(a.ref)));
  const names = ranked.map(({ id, ref }) => {
    const why = attempt.objections.get(id);
    return `${ref.kind} ${ref.namespace && `${ref.namespace}/`}${ref.name}${why ? ` (${why})` : ''}`;
  });
  const message = `These stay after the Application: ${someOf(names, 10)}`;
  context.events.record(application, { type: 'Normal', reason: 'ResourcesKept', message });
  log.info({ objects: kept.length, kept: message }, 'objects kept');
}

export async function deleteAll(sync: SyncContext): Promise<ActionResult> {
  const candidates = await findPruneCandidates(sync);
  const wait = waitIfUnknown(sync, candidates);
  if (wait) return wait;
  await handOver(sync, candidates.shared);
  const removalOf = (found: LiveLeftover): Removal => {
    const why = forbiddenReason(sync, found.ref);
    return why === undefined ? deletionOf(found.live, sync.attempt.options) : { kind: 'keep', why };
  };
  const how = { removalOf, propagation: cascadeOf(sync.store.application), awaitLast: true };
  const result = await removeAll(sync, candidates.leftovers, how);
  if (result.kind === 'done') announceKept(sync, candidates.leftovers);
  return result;
}
