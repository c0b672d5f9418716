/** Whether the hooks that another engine reports as succeeded have in fact run to their end. */
import type { Application } from '../../api/application.js';
import type { HookReading } from '../../api/application-state.js';
import type { Manifest } from '../../api/object.js';
import { isGeneratedName } from '../hooks.js';
import { groupKindOf, nameOf, refFrom, type Ref } from '../identity.js';
import { countsForHealth } from './availability.js';
import { KIND_RULES } from './kinds.js';
import { runsForever } from './pods.js';

const PLURALS: ReadonlyMap<string, string> = new Map([
  ['batch/Job', 'jobs'],
  ['/Pod', 'pods'],
  ['argoproj.io/Workflow', 'workflows'],
]);

/** The hooks that the last operation ran with success, under a name that an earlier run may have had. */
export function succeededHooks({ status }: Application): { ref: Ref; plural: string }[] {
  return (status?.operationState?.syncResult?.resources ?? []).flatMap((result) => {
    const ref = refFrom(result);
    const plural = PLURALS.get(groupKindOf(ref));
    if (!plural || result.hookType === undefined || result.hookPhase !== 'Succeeded') return [];
    return isGeneratedName(ref.name, result.hookType) ? [] : [{ ref, plural }];
  });
}

/** One that has gone was cleaned up by its delete policy or its time to live. */
export function readingOf(hook: Manifest | undefined, ref: Ref): HookReading {
  if (!hook || !countsForHealth(hook)) return { kind: 'finished' };
  // It has no end, and has succeeded by being Ready once.
  if (ref.kind === 'Pod' && runsForever(hook)) return { kind: 'finished' };
  const health = KIND_RULES.get(groupKindOf(ref))?.(hook, true);
  if (!health || health.status === 'Healthy') return { kind: 'finished' };
  const name = `hook ${nameOf(ref)}`;
  if (health.status === 'Degraded') {
    return { kind: 'failed', message: `the sync reports success, but ${name} failed: ${health.message}` };
  }
  return hook.metadata.deletionTimestamp
    ? { kind: 'failed', message: `the sync reports success, but ${name} was deleted before it finished` }
    : { kind: 'unfinished', message: `the sync reports success, but ${name} has not finished` };
}
