import { RESOURCES_FINALIZER } from '../api/annotations.js';
import type { KubeObject } from '../api/object.js';
import type { SyncObject } from './objects.js';

/** On an Application while its operation has hooks, so that deleting it cannot strand one. */
export const OPERATION_FINALIZER = 'fleetstep.dev/operation';

const HOOK_FINALIZERS = {
  PreDelete: 'pre-delete-finalizer.argocd.argoproj.io',
  PostDelete: 'post-delete-finalizer.argocd.argoproj.io',
};

const familyOf = (finalizer: string): string => finalizer.split('/', 1)[0] ?? '';

export function isForHooks(finalizer: string): boolean {
  return Object.values(HOOK_FINALIZERS).includes(familyOf(finalizer));
}

export function isEngines(finalizer: string): boolean {
  return finalizer === OPERATION_FINALIZER || familyOf(finalizer) === RESOURCES_FINALIZER || isForHooks(finalizer);
}

/** How an Application's objects are deleted with it. Undefined if they stay. */
export function cascadeOf({ metadata }: KubeObject): 'Foreground' | 'Background' | undefined {
  const finalizer = metadata.finalizers?.find((name) => familyOf(name) === RESOURCES_FINALIZER);
  return finalizer === undefined ? undefined : finalizer.endsWith('/background') ? 'Background' : 'Foreground';
}

export function toggled(finalizers: string[] | undefined, name: string, present: boolean): string[] | undefined {
  if ((finalizers?.includes(name) ?? false) === present) return finalizers;
  const result = present ? [...(finalizers ?? []), name] : finalizers?.filter((other) => other !== name);
  return result?.length ? result : undefined;
}

/** An Application has Argo's finalizer for each type of deletion hook that its render holds. */
export function forHooks(finalizers: string[] | undefined, hooks: readonly SyncObject[]): string[] | undefined {
  return (['PreDelete', 'PostDelete'] as const).reduce(
    (result, type) =>
      toggled(
        result,
        HOOK_FINALIZERS[type],
        hooks.some(({ hookTypes }) => hookTypes.includes(type)),
      ),
    finalizers,
  );
}
