/**
 * A held Application outlives its set. The chart's policy stops the garbage collector from deleting one that has the
 * annotation, until the controller has made its Namespace a second owner here. That needs no valid set, nor any set at all.
 */
import { HOLD } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import { holdOn } from '../../api/hold.js';
import { controllerOf, type Resource } from '../../api/object.js';
import { namespaceOwnerRef } from '../../kube/namespace-owner.js';
import { isNamespaceOwner, withNamespaceOwner } from '../../rollout/application/namespace-owner.js';
import { setAnnotations } from '../../rollout/application/writes.js';
import type { SetContext } from './context.js';

/** The key of the set of this API group that controls an Application, if that has a hold, be it an expired one. */
export function setWithHold({ group, kind }: Resource, application: Application): string[] {
  const { namespace, annotations, deletionTimestamp } = application.metadata;
  const owner = controllerOf(application);
  const ours = owner?.kind === kind && owner.apiVersion.startsWith(`${group}/`);
  return ours && annotations?.[HOLD] !== undefined && !deletionTimestamp ? [`${namespace}/${owner.name}`] : [];
}

export async function keepHeld(context: SetContext, key: string): Promise<void> {
  const set = context.sets.get(key)?.metadata;
  for (const live of context.withHolds(key)) {
    const { namespace = '', ownerReferences = [] } = live.metadata;
    const abandoned = set?.uid !== controllerOf(live)?.uid || set?.deletionTimestamp !== undefined;
    if (!holdOn(live, context.clock.now())) {
      // The policy cannot tell the time, so an expired hold has to go before its Application can.
      if (abandoned) await context.applications.update(setAnnotations(live, { [HOLD]: undefined }));
    } else if (!ownerReferences.some(isNamespaceOwner)) {
      await context.applications.update(withNamespaceOwner(live, await namespaceOwnerRef(context.api, namespace)));
    }
  }
}
