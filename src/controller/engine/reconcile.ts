import { skipsReconcile } from '../../api/cluster.js';
import { revisionFields } from '../../api/source.js';
import { sameJson } from '../../lib/json.js';
import { automate } from '../../sync/automation.js';
import { COMPARISON_ERROR, SYNC_ERROR } from '../../sync/conditions.js';
import { including } from '../../sync/inventory.js';
import { isRunning } from '../../sync/operation-state.js';
import { NotStored } from '../require-write.js';
import { isTenant } from '../tenancy.js';
import { accessFor, invalid, type Access } from './cluster/access.js';
import { permissionOf, prohibition } from './cluster/permissions.js';
import {
  blindReport,
  changeFor,
  compare,
  comparedTo,
  namespaceChanged,
  noteRefresh,
  type Report,
} from './compare/status.js';
import { loadInventory, save, type ClusterPass, type Pass } from './context.js';
import { windowBlock } from './operation/advance.js';
import { releaseStrays } from './operation/hooks.js';
import { operate, saveRun, takeUp } from './operation/operation.js';
import { pruneConfirmed } from './prune/confirmed.js';
import { dismantle } from './prune/finalize.js';
import { OUTAGE_TOLERANCE } from './render/render.js';

/** Lets automated sync act on a comparison. Returns whether it has stored an operation. */
async function automateFrom(pass: ClusterPass, report: Report): Promise<boolean> {
  const { survey, revisions } = report;
  if (report.sync !== 'OutOfSync' || !survey || !revisions) return false;
  const now = pass.clock.now();
  const automation = automate(
    pass.application,
    { revisions, findings: survey.findings, namespaceChanged: namespaceChanged(pass) },
    now,
  );
  if (automation.kind === 'later') pass.later(automation.at - now);
  if (automation.kind === 'refuse') report.conditions.push({ type: SYNC_ERROR, message: automation.message });
  if (automation.kind !== 'start' || windowBlock(pass, { manual: false }) !== undefined) return false;
  const { operation } = automation;
  const run = takeUp(pass, operation);
  // Recording its revisions and its objects now spares the operation a write of its own.
  run.state.syncResult = { ...run.state.syncResult, ...revisionFields(pass.application.spec, revisions) };
  const permitted = report.desired?.targets.objects.filter(({ ref }) => prohibition(pass, ref) === undefined);
  pass.inventory = including(pass.inventory, permitted ?? []);
  await saveRun(pass, run, undefined, { ...changeFor(pass, report), operation });
  return true;
}

/** What an application without an operation no longer needs. */
function tidy({ memory, link, key, objects }: ClusterPass, { survey, desired }: Report): void {
  link.retain(key, objects.used);
  const uids = new Set([...(survey?.subjects.values() ?? [])].map(({ live }) => live.metadata.uid));
  for (const uid of memory.vitals.keys()) if (!uids.has(uid)) memory.vitals.delete(uid);
  for (const id of memory.verdicts.keys()) if (!desired?.targets.declared.has(id)) memory.verdicts.delete(id);
  memory.declared.clear();
}

/** Just after a start, an outage of the repository is no reason to take back what the last leader found. */
function standsDuringOutage(pass: Pass): boolean {
  const { memory, clock, application } = pass;
  const { status, comparedTo: compared } = application.status?.sync ?? {};
  if (status === 'Unknown' || !sameJson(compared, comparedTo(pass))) return false;
  return !memory.rendered && memory.refreshing === undefined && clock.now() - memory.since < OUTAGE_TOLERANCE;
}

async function rest(pass: ClusterPass): Promise<void> {
  const { memory } = pass;
  memory.polled = false;
  const report = await compare(pass);
  memory.polled ||= report?.sync !== 'Synced';
  if (!report || (report.outage && standsDuringOutage(pass))) return;
  memory.rendered ||= report.desired !== undefined;
  if (await automateFrom(pass, report)) return;
  await save(pass, changeFor(pass, report));
  if (!report.survey) return;
  await releaseStrays(pass, report.desired?.targets.hooks ?? []);
  await pruneConfirmed(pass, report);
  tidy(pass, report);
}

/** Whether a comparison is on its way. If not, the inventory is all that others can know of what it declares. */
function willCompare({ application: { metadata, operation, status } }: Pass, access: Access): boolean {
  if (metadata.deletionTimestamp || operation || isRunning(status?.operationState)) return false;
  return access.kind === 'pending' || access.problem === undefined;
}

async function act(pass: Pass, access: Access): Promise<void> {
  const { application, memory, key } = pass;
  noteRefresh(pass);
  if (await operate(pass, access)) return;
  if (application.metadata.deletionTimestamp) return dismantle(pass, access);
  memory.run = undefined;
  memory.link?.claims.update(key, { operation: undefined });
  if (access.kind === 'pending') return;
  if (access.problem) await save(pass, changeFor(pass, blindReport(access.problem)));
  else if (access.kind === 'open') await rest(access.pass);
}

/** One pass: reads the present, does what can be done now, and writes the Application if anything changed. */
export async function reconcile(pass: Pass): Promise<void> {
  const { application, memory, key } = pass;
  const unreadable = await loadInventory(pass);
  memory.link?.claims.update(key, { inventory: pass.inventory });
  const skipped = skipsReconcile(application);
  const access = unreadable === undefined ? accessFor(pass) : invalid(unreadable);
  // Without a project to ask, only the administrators' own applications keep their claims.
  if (access.kind === 'open') memory.link?.claims.permit(key, permissionOf(access.pass));
  else if (!isTenant(pass.context, application.metadata.namespace)) memory.link?.claims.permit(key, () => true);
  else if (access.kind === 'invalid') memory.link?.claims.permit(key, () => false);
  if (skipped || !willCompare(pass, access)) memory.link?.claims.heard(key);
  if (skipped) return;
  await act(pass, access).catch(async (error: unknown) => {
    if (error instanceof NotStored)
      await save(pass, changeFor(pass, blindReport({ type: COMPARISON_ERROR, message: error.message })));
    throw error;
  });
}
