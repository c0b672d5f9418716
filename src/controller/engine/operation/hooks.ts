import type { ResourceResult } from '../../../api/application-status.js';
import { apiVersionOf, type Manifest } from '../../../api/object.js';
import { ApiError, hasStatus } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { toggled } from '../../../sync/finalizers.js';
import { OWN_RULES, ownRuling } from '../../../sync/health/health.js';
import { HOOK_FINALIZER, isDeletedOn, isRecreated, type DeletePolicy } from '../../../sync/hooks.js';
import { CLAIM_KIND, groupKindOf, holdsData, idOf, nameOf, refFrom, refOf, type Ref } from '../../../sync/identity.js';
import type { MappedObject, ObjectLocation, SyncObject } from '../../../sync/objects.js';
import { DONE, type ActionResult } from '../../../sync/sequence.js';
import { runOf, TRACKING_ID, withRun } from '../../../sync/tracking.js';
import { noteWritten, refused, writeFor } from '../apply/apply.js';
import { applyManifest } from '../apply/write.js';
import { addressOf, PARALLEL } from '../cluster/live-objects.js';
import type { ClusterReconcile } from '../context.js';
import { assessHealth, type TimedHealth } from '../health/health.js';
import type { SyncAttempt } from './attempt.js';
import { blockerAmong, withFailureEntry, type ObjectResult, type SyncContext } from './context.js';

const ARGO_HOOK_FINALIZER = 'argocd.argoproj.io/hook-finalizer';

/** One manifest may be a hook of several stages, and is made anew for each. */
const markOf = (attempt: SyncAttempt, stage: string | undefined): string => `${attempt.id}/${stage}`;

/** Lifts the finalizer that held a hook until its outcome was read, Argo CD's included. */
export async function removeHookFinalizer(
  reconcile: ClusterReconcile,
  location: ObjectLocation,
  live: Manifest,
): Promise<void> {
  const held = live.metadata.finalizers ?? [];
  const json = [...held.entries()].reverse().flatMap(([index, value]) => {
    const path = `/metadata/finalizers/${index}`;
    const ours = value === HOOK_FINALIZER || value === ARGO_HOOK_FINALIZER;
    return ours
      ? [
          { op: 'test', path, value },
          { op: 'remove', path },
        ]
      : [];
  });
  if (json.length === 0) return;
  try {
    const same = { op: 'test', path: '/metadata/uid', value: live.metadata.uid };
    const patch = { json: [same, ...json] };
    const patched = await reconcile.writer.patch<Manifest>(location.resource, addressOf(location), patch);
    reconcile.liveObjects.observe(location, patched);
  } catch (error) {
    if (!hasStatus(error, 404, 422)) throw error;
    const present = await reconcile.liveObjects.read(location);
    const moved = present?.metadata.resourceVersion !== live.metadata.resourceVersion;
    if (!moved) throw error;
    if (present && present.metadata.uid === live.metadata.uid) await removeHookFinalizer(reconcile, location, present);
  }
}

/** Deletes what an earlier run left under the hook's name. Returns whether the server confirms that it is gone. */
async function deleteOldHook(sync: SyncContext, hook: MappedObject, old: Manifest): Promise<boolean> {
  const { liveObjects, writer } = sync;
  await removeHookFinalizer(sync, hook, old);
  // Its pods go first if it may still be running, so that two never run side by side.
  const running = ownRuling(old, true).health?.status === 'Progressing';
  if (!old.metadata.deletionTimestamp) {
    await liveObjects.remove(writer, hook, old, { propagation: running ? 'Foreground' : 'Background' });
  }
  return (await liveObjects.read(hook)) === undefined;
}

/** As in Helm, a claim is not waited for: it may be bound only once a later pod uses it. */
const isClaim = (ref: Ref): boolean => groupKindOf(ref) === CLAIM_KIND;

/** A hook of a kind with a rule in code, or a user's, has an outcome that must be read before the hook may go. */
function runsToAnEnd({ healthRules }: SyncContext, { ref, manifest }: MappedObject): boolean {
  if (isClaim(ref)) return false;
  const { health, rule } = ownRuling(manifest, true);
  return (rule === OWN_RULES.kind && health !== undefined) || healthRules(groupKindOf(ref)).length > 0;
}

/** Whether the application has an ordinary object of this name too, which no hook policy may delete. */
function isAlsoOrdinary({ store: { application, inventory } }: ClusterReconcile, id: string): boolean {
  return !application.metadata.deletionTimestamp && inventory.has(id);
}

function needsItsNameFree(sync: SyncContext, { id, ref, manifest }: MappedObject, runs: boolean): boolean {
  if (!sync.syncObjects?.declared.has(id)) return isRecreated(manifest, runs);
  return runs && !holdsData(ref);
}

/** Makes a hook, unless this attempt already has. Its entry in the results has been stored by now. */
export async function startHook(sync: SyncContext, hook: MappedObject): Promise<ObjectResult> {
  const { attempt, liveObjects } = sync;
  const { stage } = attempt.progress;
  const known = attempt.resultOf(hook.ref, stage);
  if (known?.uid !== undefined || known?.hookPhase !== 'Running') return DONE;
  try {
    let live = await liveObjects.read(hook);
    if (!live || runOf(live) !== markOf(attempt, stage)) {
      const runs = runsToAnEnd(sync, hook);
      const inTheWay =
        live && (live.metadata.deletionTimestamp || needsItsNameFree(sync, hook, runs)) ? live : undefined;
      if (inTheWay && !(await deleteOldHook(sync, hook, inTheWay))) {
        sync.requeueAfter(1000);
        return { kind: 'wait', message: `Waiting for the old hook ${nameOf(hook.ref)} to be deleted` };
      }
      const before = inTheWay ? undefined : live;
      const { metadata, ...marked } = withRun(hook.manifest, markOf(attempt, stage));
      const finalizers = toggled(metadata.finalizers, HOOK_FINALIZER, runs);
      const manifest = { ...marked, metadata: { ...metadata, finalizers } };
      live = await applyManifest(writeFor(sync, hook, before), manifest, before);
      await noteWritten(sync, hook, before, live);
      sync.metrics.objects.inc({ action: 'hook' });
      sync.log.info({ hook: nameOf(hook.ref), stage }, 'hook started');
    }
    return { ...DONE, entry: { ...known, syncPhase: stage, status: 'Synced', uid: live.metadata.uid } };
  } catch (error) {
    const result = refused(sync, hook, error, `(${stage} hook) cannot be created`);
    return withFailureEntry(result, { ...known, syncPhase: stage, hookPhase: 'Failed' });
  }
}

/** A container that crashes has started, and its Job decides how often to try. One that cannot start never will run. */
const neverStarted = (health: TimedHealth | undefined): boolean =>
  health?.stuck === true && !health.message?.includes('CrashLoopBackOff');

function outcomeOf(live: Manifest | undefined, health: TimedHealth = { status: 'Healthy' }): ResourceResult {
  const deleted = { hookPhase: 'Failed', message: 'it was deleted before it finished' };
  if (!live) return deleted;
  if (health.status === 'Healthy') return { hookPhase: 'Succeeded', message: undefined };
  const ended = health.stuck ? health.lasting && neverStarted(health) : /Degraded|Unknown/.test(health.status);
  if (ended) return { hookPhase: 'Failed', message: health.message ?? `it is ${health.status}` };
  if (live.metadata.deletionTimestamp) return deleted;
  return { hookPhase: 'Running', message: health.stuck ? health.message : undefined };
}

/** Reads the outcomes of a wave's hooks, by UID, and stores each before its finalizer is lifted. */
export async function awaitHooks(sync: SyncContext, hooks: MappedObject[]): Promise<ActionResult> {
  const { attempt, liveObjects } = sync;
  const { stage } = attempt.progress;
  const started = hooks.filter(({ ref }) => attempt.resultOf(ref, stage)?.uid !== undefined);
  const blocker = blockerAmong(sync, started);
  if (blocker) return blocker;
  const settled: [MappedObject, Manifest, boolean][] = [];
  await mapLimit(hooks, PARALLEL, async (hook) => {
    const known = attempt.resultOf(hook.ref, stage);
    if (known?.hookPhase !== 'Running' || known.uid === undefined) return;
    const watched = liveObjects.watched(hook);
    const found = watched?.metadata.uid === known.uid ? watched : await liveObjects.read(hook);
    const live = found?.metadata.uid === known.uid ? found : undefined;
    const [{ health } = {}] = await assessHealth(sync, live && !isClaim(hook.ref) ? [{ id: hook.id, live }] : [], true);
    const outcome = outcomeOf(live, health);
    attempt.record(hook.ref, stage, { ...known, ...outcome });
    if (live && outcome.hookPhase !== 'Running') settled.push([hook, live, neverStarted(health)]);
  });
  if (settled.length > 0) await sync.checkpoint();
  await mapLimit(settled, PARALLEL, async ([hook, live, abandoned]) => {
    await removeHookFinalizer(sync, hook, live);
    // Left alone, it could still start after its operation has failed.
    if (abandoned) await liveObjects.remove(sync.writer, hook, live);
  });

  const results = hooks.flatMap(({ ref }) => attempt.resultOf(ref, stage) ?? []);
  const describe = (result: ResourceResult): string => `${stage} hook ${nameOf(refFrom(result))}`;
  const running = results.find(({ hookPhase, uid }) => hookPhase === 'Running' && uid !== undefined);
  if (running) {
    const cause = running.message ? `: ${running.message}` : '';
    return { kind: 'wait', message: `Waiting for ${describe(running)}${cause}`, open: true };
  }
  const failed = results.find(({ hookPhase, uid }) => hookPhase === 'Failed' && uid !== undefined);
  return failed ? { kind: 'fail', message: `${describe(failed)} failed: ${failed.message}` } : DONE;
}

/** The object that this attempt made for a hook, if it is still there. */
async function madeFor(
  reconcile: ClusterReconcile,
  attempt: SyncAttempt,
  result: ResourceResult,
): Promise<[ObjectLocation, Manifest] | []> {
  const ref = refFrom(result);
  const answer = await reconcile.clusterCache.discovery.lookup(apiVersionOf(ref), ref.kind);
  if (answer.kind === 'unknown') throw new ApiError(503, 'ServiceUnavailable', answer.cause);
  if (answer.kind === 'absent') return [];
  const location = { id: idOf(ref), ref, resource: answer.resource };
  const found = await reconcile.liveObjects.read(location);
  // The attempt's ID comes from status, where whoever may edit this Application could put another's.
  const ours = found?.metadata.annotations?.[TRACKING_ID]?.startsWith(`${reconcile.tracking.instance}:`);
  return found && ours && runOf(found) === markOf(attempt, result.syncPhase) ? [location, found] : [];
}

async function cleanUpHook(
  reconcile: ClusterReconcile,
  attempt: SyncAttempt,
  result: ResourceResult,
  policy?: DeletePolicy,
): Promise<void> {
  const [location, live] = await madeFor(reconcile, attempt, result);
  const unfinished = result.hookPhase === 'Running';
  if (location && live) {
    await removeHookFinalizer(reconcile, location, live);
    const lasting = holdsData(location.ref) || isAlsoOrdinary(reconcile, location.id);
    const stopped = unfinished && (!lasting || live.metadata.finalizers?.includes(HOOK_FINALIZER));
    const due = policy !== undefined && isDeletedOn(live, policy) && !isAlsoOrdinary(reconcile, location.id);
    if (stopped || due) await reconcile.liveObjects.remove(reconcile.writer, location, live);
  }
  const message = live ? 'it was stopped with its operation' : 'it was not started';
  if (unfinished) attempt.record(refFrom(result), result.syncPhase ?? '', { ...result, hookPhase: 'Failed', message });
}

/** Stops the hooks that still run, and deletes those with the policy. It needs no render, so it works on every path. */
export async function cleanUpHooks(
  reconcile: ClusterReconcile,
  attempt: SyncAttempt,
  policy?: DeletePolicy,
): Promise<void> {
  await mapLimit(attempt.hooks, PARALLEL, (result) => cleanUpHook(reconcile, attempt, result, policy));
}

/**
 * Frees hooks that no operation accounts for, as when someone has erased `operationState` by hand. Those outside the
 * application's namespaces may belong to a namesake in another installation.
 */
export async function removeStrayFinalizers(
  reconcile: ClusterReconcile,
  declared: readonly SyncObject[],
): Promise<void> {
  const { instance, namespace } = reconcile.tracking;
  const namespaces = new Set([namespace, ...declared.map(({ ref }) => ref.namespace)]);
  for (const { cache, held } of reconcile.liveObjects.used) {
    const strays = held.get(instance).filter(({ metadata }) => namespaces.has(metadata.namespace ?? ''));
    await mapLimit(strays, PARALLEL, (live) => {
      const ref = refOf(live);
      return removeHookFinalizer(reconcile, { id: idOf(ref), ref, resource: cache.resource }, live);
    });
  }
}
