/**
 * A renamed object may need what the old one holds, such as a node port or an Ingress host. The prune would come too
 * late, so the old one goes first, but only if the server says that the new one is acceptable in its place.
 */
import type { ApiError } from '../../../kube/api.js';
import { groupKindOf, holdsData } from '../../../sync/identity.js';
import type { MappedObject } from '../../../sync/objects.js';
import { isHeldBy } from '../../../sync/refusal.js';
import { PENDING, type ActionResult } from '../../../sync/sequence.js';
import type { SyncContext } from '../operation/context.js';
import { prunable, prune, willBeDeleted } from '../prune/prune.js';
import { refusalInPlaceOf, type Write } from './write.js';

/** Each costs a dry run. */
const MAX_CANDIDATES = 20;
/** What the old object held may be free only a moment after it has gone. */
const FREEING_TIME = 5000;

/** Undefined if no leftover explains the refusal. */
export async function makeRoom(
  sync: SyncContext,
  object: MappedObject,
  write: Write,
  refusal: ApiError,
): Promise<ActionResult | undefined> {
  const { id, ref, manifest } = object;
  const candidates = (await prunable(sync)).leftovers.filter((old) => {
    if (groupKindOf(old.ref) !== groupKindOf(ref) || holdsData(ref) || !willBeDeleted(sync, old)) return false;
    return refusal.status === 422 ? isHeldBy(refusal, manifest, old.live) : old.ref.namespace === ref.namespace;
  });
  for (const old of candidates.slice(0, MAX_CANDIDATES)) {
    if (await refusalInPlaceOf(write, manifest, old.live)) continue;
    const result = await prune(sync, [old], true);
    (sync.attempt.waveState.roomMadeAt ??= new Map()).set(id, sync.clock.now());
    // It has been kept after all.
    return result.kind === 'done' ? undefined : result;
  }
  if (sync.clock.now() >= (sync.attempt.waveState.roomMadeAt?.get(id) ?? -Infinity) + FREEING_TIME) return undefined;
  sync.requeueAfter(250);
  return PENDING;
}
