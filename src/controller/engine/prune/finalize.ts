import type { ApplicationCondition } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { clip } from '../../../lib/json.js';
import { someOf } from '../../../lib/lists.js';
import { conditionsFrom, DELETION_ERROR } from '../../../sync/conditions.js';
import { cascadeOf, isEngines, isForHooks } from '../../../sync/finalizers.js';
import { holdsData, nameOf } from '../../../sync/identity.js';
import { including } from '../../../sync/inventory.js';
import { startOf } from '../../../sync/operation-state.js';
import { deletionOf, deletionOptions, type Removal } from '../../../sync/removal.js';
import { instanceOf, marked } from '../../../sync/tracking.js';
import { planDeletion, stepAfter, stepFrom, type Step } from '../../../sync/waves.js';
import type { Access } from '../cluster/access.js';
import { addressOf, PARALLEL } from '../cluster/live-objects.js';
import { prohibition } from '../cluster/permissions.js';
import { judgingFor } from '../compare/drift.js';
import { withoutRefresh } from '../compare/status.js';
import { save, type ClusterPass, type Pass } from '../context.js';
import { advancePermitted, CLEANUP, planned } from '../operation/actions.js';
import { faultOf } from '../operation/advance.js';
import { DONE, PENDING, Run, type Advance } from '../operation/attempt.js';
import type { Work } from '../operation/context.js';
import { cleanUpHooks } from '../operation/hooks.js';
import { place, renderOf, tipOf, type Desired } from '../render/render.js';
import { findRemains, type Found, type Remains } from './candidates.js';
import { doubtAbout, removeAll } from './prune.js';
import { awaitSuccessor } from './successor.js';

const HOW_TO_GO_ON = 'Refresh the Application to try again, or remove its finalizers to leave its objects';

/** Chunks written now would be collected with the Application, so the stored inventory is left as it is. */
function keepStoredInventory(pass: Pass): void {
  if (pass.memory.inventory) pass.memory.inventory = { ...pass.memory.inventory, entries: pass.inventory };
}

async function letGo(pass: Pass): Promise<void> {
  keepStoredInventory(pass);
  await save(pass, {
    metadata: { finalizers: pass.application.metadata.finalizers?.filter((name) => !isEngines(name)) },
  });
}

async function abandon(pass: Pass, cause: string): Promise<void> {
  const names = [...pass.inventory.values()].map(({ ref }) => nameOf(ref));
  const message = `Deleted without its ${names.length} objects (${someOf(names, 10)}): ${cause}`;
  await letGo(pass);
  pass.context.events.record(pass.application, { type: 'Warning', reason: 'ResourcesAbandoned', message });
  pass.log.warn({ objects: names.length, cause: message }, 'objects abandoned');
}

async function saveDeletion(pass: Pass, run: Run, message?: string, problem?: ApplicationCondition): Promise<void> {
  const { status } = pass.application;
  const { hooks } = run;
  const deletion = {
    progress: run.progress,
    message: message && clip(message),
    hooks: hooks.length > 0 ? hooks : undefined,
  };
  const conditions = conditionsFrom(problem ? [problem] : [], status?.conditions, pass.clock.now());
  const health = {
    ...status?.health,
    status: 'Progressing' as const,
    message: deletion.message ?? 'It is being deleted',
  };
  keepStoredInventory(pass);
  await save(pass, { metadata: { annotations: withoutRefresh(pass) }, status: { deletion, conditions, health } });
  run.savedAt = pass.clock.now();
}

/** A refresh starts a failed deletion again. */
function currentRun({ application, memory, clock }: Pass): Run {
  const { metadata, spec, status } = application;
  const stored = status?.deletion;
  const again = stored?.progress.failure !== undefined && memory.refreshing !== undefined;
  const fresh = startOf(application, ['deletion', stored?.progress.run]);
  const stage = stored?.progress.stage ?? 'PreDelete';
  const progress = stored && !again ? stored.progress : { ...fresh, stage, wave: Number.MIN_SAFE_INTEGER };
  if (memory.run?.id === progress.run) return memory.run;
  const operation = { sync: { syncOptions: deletionOptions(application, spec.syncPolicy?.syncOptions) } };
  const record = { startedAt: metadata.deletionTimestamp ?? '', results: again ? [] : stored?.hooks };
  return (memory.run = new Run(operation, progress, record, clock.now()));
}

/** Marks shared objects as the other application's, so that it can prune them one day. */
async function handOver({ writer, objects, context, tracking }: Work, shared: Remains['shared']): Promise<void> {
  await mapLimit(shared, PARALLEL, async (found) => {
    const heir = context.applications.get(found.with);
    if (!heir) return;
    const by = {
      ...tracking,
      instance: instanceOf(heir, context.namespace),
      namespace: heir.spec.destination.namespace ?? '',
    };
    const { labels, annotations } = marked(
      { ...found.live, metadata: { name: found.ref.name } },
      found.ref,
      by,
    ).metadata;
    const merge = { metadata: { uid: found.live.metadata.uid, labels, annotations } };
    objects.observe(found, await writer.patch<Manifest>(found.resource, addressOf(found), { merge }));
  });
}

/** Nothing else will tell of these once the Application has gone. What holds data is named first. */
function announceKept({ context, application, run, log }: Work, kept: Found[]): void {
  if (kept.length === 0) return;
  const ranked = kept.toSorted((a, b) => Number(holdsData(b.ref)) - Number(holdsData(a.ref)));
  const names = ranked.map(({ id, ref }) => {
    const why = run.objections.get(id);
    return `${ref.kind} ${ref.namespace && `${ref.namespace}/`}${ref.name}${why ? ` (${why})` : ''}`;
  });
  const message = `These stay after the Application: ${someOf(names, 10)}`;
  context.events.record(application, { type: 'Normal', reason: 'ResourcesKept', message });
  log.info({ objects: kept.length, kept: message }, 'objects kept');
}

async function advanceDelete(work: Work): Promise<Advance> {
  const remains = await findRemains(work);
  const doubt = doubtAbout(work, remains);
  if (doubt) return doubt;
  await handOver(work, remains.shared);
  const removalOf = (found: Found): Removal => {
    const why = prohibition(work, found.ref);
    return why === undefined ? deletionOf(found.live, work.run.options) : { kind: 'keep', why };
  };
  const how = { removalOf, propagation: cascadeOf(work.application), awaitLast: true };
  const advance = await removeAll(work, remains.leftovers, how);
  if (advance.kind === 'done') announceKept(work, remains.leftovers);
  return advance;
}

/** The render, if the deletion needs one: for its hooks, or in place of a lost inventory. */
async function desiredFor(
  pass: ClusterPass,
  problem: string | undefined,
): Promise<{ desired?: Desired; revision?: string } | Advance> {
  const hooked = pass.application.metadata.finalizers?.some(isForHooks);
  if (!hooked && (pass.inventory.size > 0 || problem !== undefined)) return {};
  if (problem !== undefined) return { kind: 'wait', message: `Its deletion hooks cannot run: ${problem}` };
  const tip = tipOf(pass);
  const render = tip.kind === 'ready' ? renderOf(pass, pass.application.spec, tip.value) : tip;
  if (render.kind === 'pending') return PENDING;
  if (render.kind === 'ready')
    return { desired: await place(pass, render.value), revision: tip.kind === 'ready' ? tip.value[0] : '' };
  if (hooked) return { kind: 'wait', message: `Its deletion hooks cannot be rendered: ${render.message}` };
  return render.passing ? { kind: 'wait', message: `Waiting: ${render.message}` } : {};
}

async function advanceSteps(work: Work, steps: Step[]): Promise<Advance> {
  const { run, clock } = work;
  for (let step = stepFrom(steps, run.progress); step; step = stepAfter(steps, step)) {
    run.moveTo(step, clock.now());
    const advance = await (step.stage === 'Delete'
      ? advanceDelete(work)
      : advancePermitted(work, step, () => Promise.resolve('health')));
    if (advance.kind !== 'done') return advance;
  }
  run.moveTo(CLEANUP, clock.now());
  if (run.hooks.length > 0) await work.checkpoint();
  await cleanUpHooks(work, run, 'HookSucceeded');
  return DONE;
}

async function advanceDeletion(pass: ClusterPass, run: Run, problem: string | undefined): Promise<Advance> {
  if (run.progress.failure !== undefined) return { kind: 'fail', message: run.progress.failure };
  const rendered = (await awaitSuccessor(pass, run)) ?? (await desiredFor(pass, problem));
  if ('kind' in rendered) return rendered;
  const { targets, answers = new Map() } = rendered.desired ?? {};
  if (pass.inventory.size === 0)
    pass.inventory = including(pass.inventory, targets?.objects.filter(({ ref }) => !prohibition(pass, ref)) ?? []);
  keepStoredInventory(pass);
  pass.link.claims.update(pass.key, { inventory: pass.inventory, leaving: true });
  const checkpoint = (): Promise<void> => saveDeletion(pass, run, pass.application.status?.deletion?.message);
  const work = Object.assign(pass, { run, targets, answers, judging: judgingFor(pass, false, targets), checkpoint });
  const naming = { revision: rendered.revision ?? '', startedAt: run.startedAt };
  const hooks = pass.application.metadata.finalizers?.some(isForHooks) ? (targets?.hooks ?? []) : [];
  const advance = await advanceSteps(
    work,
    planned(work, () => planDeletion(hooks, cascadeOf(pass.application) !== undefined, naming)),
  );
  if (advance.kind !== 'fail') return advance;
  run.progress = { ...run.progress, failure: advance.message };
  await checkpoint();
  await cleanUpHooks(pass, run, 'HookFailed');
  return advance;
}

async function settle(pass: Pass, run: Run, advance: Advance): Promise<void> {
  if (advance.kind === 'pending') return;
  if (advance.kind === 'done') return letGo(pass);
  const { message } = advance;
  if (advance.kind === 'fail') {
    pass.memory.polled = true;
    return saveDeletion(pass, run, message, { type: DELETION_ERROR, message: `${message}. ${HOW_TO_GO_ON}` });
  }
  if (advance.kind === 'more') pass.wake();
  // Most waits for the garbage collector are over before they would be worth a write.
  const due = advance.kind === 'wait' && advance.open ? 0 : run.savedAt + 1000 - pass.clock.now();
  if (due > 0) pass.later(due);
  else await saveDeletion(pass, run, message);
}

/** Carries out what the finalizers of a deleted Application ask for, and lifts them. Its operation has ended by now. */
export async function dismantle(pass: Pass, access: Access): Promise<void> {
  const { application, memory } = pass;
  const finalizers = application.metadata.finalizers ?? [];
  if (!finalizers.some(isEngines)) return;
  if (cascadeOf(application) === undefined && !finalizers.some(isForHooks)) return letGo(pass);
  if (memory.unlinked?.unknown) return abandon(pass, memory.unlinked.problem);
  if (access.kind === 'pending') return;
  const run = currentRun(pass);
  if (access.kind !== 'open') {
    const problem = access.kind === 'invalid' ? { ...access.problem, type: DELETION_ERROR } : access.problem;
    return saveDeletion(pass, run, `Waiting: ${problem.message}`, problem);
  }
  const advancing = advanceDeletion(access.pass, run, access.problem?.message);
  await settle(pass, run, await advancing.catch((error: unknown) => faultOf(access.pass, run, error)));
}
