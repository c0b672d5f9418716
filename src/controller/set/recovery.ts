import { COMPLETED_AT } from '../../api/annotations.js';
import { ownerReferenceTo } from '../../api/object.js';
import type { History } from '../../rollout/history/history.js';
import { completedAt, orphansAmong, recoveredStatus } from '../../rollout/history/recovery.js';
import { holdersOf } from '../changes/store.js';
import type { SetReconcile } from './context.js';
import { confirmOwner } from './owner.js';

/** Takes back the Rollouts that a restore or an orphaning deletion left without an owner, and with them their commands. */
export async function adoptRollouts(reconcile: SetReconcile): Promise<void> {
  const { context, set } = reconcile;
  const named = context.rolloutsNamedFor(set);
  const orphans = orphansAmong(named, set.metadata.uid);
  if (orphans.length > 0) await confirmOwner(reconcile);
  for (const orphan of orphans) {
    const status = orphan.status ? undefined : recoveredStatus(orphan, named, context.clock.now());
    const rollout = status ? await context.rollouts.update({ ...orphan, status }, { subresource: 'status' }) : orphan;
    await context.chunks.adopt(set, rollout.spec.plan);
    await context.chunks.adopt(set, holdersOf(rollout));
    // The owner comes last, so that an adoption that is cut short is made again.
    const { resourceVersion, ownerReferences: others = [] } = rollout.metadata;
    const ownerReferences = [ownerReferenceTo(set), ...others];
    await context.rollouts.patch(rollout, { merge: { metadata: { resourceVersion, ownerReferences } } });
  }
}

/** Backups drop status, so an annotation says which Rollouts a rollback may return to. */
export async function noteCompletions({ context }: SetReconcile, { completed }: History): Promise<void> {
  for (const rollout of completed.filter((one) => completedAt(one) === undefined)) {
    const annotations = { [COMPLETED_AT]: rollout.status?.finishedAt ?? '' };
    await context.rollouts.patch(rollout, { merge: { metadata: { uid: rollout.metadata.uid, annotations } } });
  }
}
