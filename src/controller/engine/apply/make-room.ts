/**
 * A renamed object may need what the old one holds, such as a node port or an Ingress host. The prune would come too
 * late, so the old one goes first, but only if the server says that the new one is acceptable in its place.
 */
import type { ApiError } from '../../../kube/api.js';
import { groupKindOf, holdsData } from '../../../sync/identity.js';
import { isHeldBy } from '../../../sync/refusal.js';
import type { Placed } from '../compare/drift.js';
import { PENDING, type Advance } from '../operation/attempt.js';
import type { Work } from '../operation/context.js';
import { isDoomed, prunable, prune } from '../prune/prune.js';
import { refusalInPlaceOf, type Write } from './write.js';

/** Each costs a dry run. */
const MAX_CANDIDATES = 20;
/** What the old object held may be free only a moment after it has gone. */
const RELEASE_TIME = 5000;

/** Undefined if no leftover explains the refusal. */
export async function makeRoom(
  work: Work,
  target: Placed,
  write: Write,
  refusal: ApiError,
): Promise<Advance | undefined> {
  const { id, ref, manifest } = target;
  const candidates = (await prunable(work)).leftovers.filter((old) => {
    if (groupKindOf(old.ref) !== groupKindOf(ref) || holdsData(ref) || !isDoomed(work, old)) return false;
    return refusal.status === 422 ? isHeldBy(refusal, manifest, old.live) : old.ref.namespace === ref.namespace;
  });
  for (const old of candidates.slice(0, MAX_CANDIDATES)) {
    if (await refusalInPlaceOf(write, manifest, old.live)) continue;
    const advance = await prune(work, [old], true);
    (work.run.work.roomMadeAt ??= new Map()).set(id, work.clock.now());
    // It has been kept after all.
    return advance.kind === 'done' ? undefined : advance;
  }
  if (work.clock.now() >= (work.run.work.roomMadeAt?.get(id) ?? -Infinity) + RELEASE_TIME) return undefined;
  work.later(250);
  return PENDING;
}
