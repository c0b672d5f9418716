import type { Application } from '../../api/application.js';
import { confirmationOn } from '../../api/application-set.js';
import { heldList, type HeldDeletions } from '../../api/application-set-status.js';
import { ChunkError } from '../../kube/chunks.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { compareText, digestOf } from '../../lib/json.js';
import { earliest } from '../../lib/time.js';
import type { AppAssessment } from '../../rollout/application/assessment.js';
import type { Pipeline } from '../../rollout/pipeline.js';
import { dueDeletions, guardObjection } from '../../rollout/step/deletions.js';
import { BATCH } from '../../rollout/step/slots.js';
import { requireWrite } from '../require-write.js';
import type { SetContext, SetReconcile, SetScope } from './context.js';
import { disowned, wantedByOthers } from './hand-over.js';
import { changeEach } from './writer.js';

/** How long a generate run that used no cache counts as fresh. */
const FRESH_FOR = 60_000;
/** How often the absence of an application that is being deleted is checked with the server. */
export const ABSENCE_CHECK = 5000;

const uidOf = ({ live }: AppAssessment): string => live?.metadata.uid ?? '';

export interface Clearance {
  /** The names of the leavers whose deletes need nothing more but a slot. */
  cleared: ReadonlySet<string>;
  /** For status. It stays there while a confirmed list is being deleted, so that a restart finishes that list. */
  record?: HeldDeletions;
  /** Why the recorded list waits, if it does. */
  objection?: string;
  wakeAt?: number;
}

/** The UIDs that a person has confirmed for deletion, and those of the same list that are of other lanes than they named. */
async function confirmedUids({
  context,
  set,
  state,
}: SetReconcile): Promise<Record<'confirmed' | 'withheld', Set<string>>> {
  const record = set.status?.heldDeletions;
  const { token, lanes } = confirmationOn(set);
  const [confirmed, withheld] = [new Set<string>(), new Set<string>()];
  if (!record || token !== record.token) return { confirmed, withheld };
  const list = await context.chunks.get(set, record.list).catch((error: unknown) => {
    if (error instanceof ChunkError) return [];
    throw error;
  });
  for (const { name, uid } of heldList.parse(list)) {
    const isConfirmed = !lanes || lanes.some((lane) => lane === state.assessedBy.get(name)?.name);
    (isConfirmed ? confirmed : withheld).add(uid);
  }
  return { confirmed, withheld };
}

async function storeHeldDeletions({ context, set }: SetReconcile, unwanted: AppAssessment[]): Promise<HeldDeletions> {
  const list = unwanted.map((app) => ({ name: app.name, uid: uidOf(app) })).sort((a, b) => compareText(a.name, b.name));
  const before = set.status?.heldDeletions;
  if (before?.list.digest === digestOf(list)) return before;
  return {
    // A token serves once: the same list, held again another day, needs a new confirmation.
    token: digestOf([list, set.metadata.resourceVersion]).slice(0, 16),
    count: list.length,
    applications: list.slice(0, 200).map(({ name }) => name),
    list: await requireWrite('the list of held deletions', context.chunks.put(set, list)),
  };
}

/** A watch can lose a delete event, so whoever waits for an application to go asks the server. */
export async function confirmAbsence(context: SetContext, leaving: Application[]): Promise<void> {
  await mapLimit(leaving.slice(0, BATCH), 8, ({ metadata }) => context.applications.refresh(metadata));
}

/** Whether the last generate run is fresh. If not, it asks for one that is. */
function requireFreshGeneration({ context, set, state, generated }: SetReconcile): boolean {
  if (generated.fresh && context.clock.now() - generated.endedAt <= FRESH_FOR) return true;
  if (state.looking !== 'fresh') context.enqueueGenerate(set, 'fresh');
  return false;
}

/** One that another set generates is given up instead. Those that were deleted are announced even if a delete fails. */
export async function deleteEach(reconcile: SetScope, applications: Application[]): Promise<void> {
  const { context, set, state } = reconcile;
  const deleted: Application[] = [];
  const isWanted = wantedByOthers(context, set);
  const deleting = changeEach(reconcile, applications, async (application) => {
    state.fenced.delete(application.metadata.name);
    if (isWanted(application.metadata.name)) return void (await context.applications.update(disowned(application)));
    await context.applications.delete(application, { resourceVersion: application.metadata.resourceVersion });
    state.fenced.add(application.metadata.name);
    deleted.push(application);
  });
  await deleting.finally(() => context.setEvents.applicationsDeleted(set, deleted));
}

export async function deleteApplications(reconcile: SetReconcile, leavers: AppAssessment[]): Promise<void> {
  if (leavers.length === 0 || !requireFreshGeneration(reconcile)) return;
  const lives = leavers.flatMap(({ live }) => live ?? []);
  await deleteEach(reconcile, lives);
}

/** Returns when to check again. */
async function checkAbsence({ context, state }: SetReconcile): Promise<number | undefined> {
  const leaving = state.all('terminating', BATCH).flatMap(({ live }) => live ?? []);
  if (leaving.length === 0) return undefined;
  if (context.clock.now() >= state.absenceCheckedAt + ABSENCE_CHECK) {
    state.absenceCheckedAt = context.clock.now();
    await confirmAbsence(context, leaving);
  }
  return state.absenceCheckedAt + ABSENCE_CHECK;
}

/** Which of the due deletions the guard allows, and what it holds. */
async function applyDeletionGuard(
  reconcile: SetReconcile,
  due: AppAssessment[],
): Promise<Pick<Clearance, 'record' | 'objection'> & { permitted: AppAssessment[] }> {
  const { set, state, generated } = reconcile;
  const { confirmed, withheld } = await confirmedUids(reconcile);
  const unwanted = state.all('unwanted');
  const others = unwanted.filter((app) => !confirmed.has(uidOf(app)));
  const record = others.length < unwanted.length ? set.status?.heldDeletions : undefined;
  if (others.some((app) => withheld.has(uidOf(app)))) {
    const permitted = due.filter((app) => confirmed.has(uidOf(app)));
    return { permitted, record: set.status?.heldDeletions, objection: 'only other lanes have been confirmed' };
  }
  const objection = guardObjection(set, generated.desired, others.length);
  if (!objection) return { permitted: due, record };
  const permitted = due.filter((app) => confirmed.has(uidOf(app)));
  // Status has room for one list. While a confirmed one moves, the next waits; one that stands still is held anew.
  if (record && permitted.length + state.total('terminating') > 0) return { permitted, record };
  return { permitted: [], record: await storeHeldDeletions(reconcile, unwanted), objection };
}

/** The leavers that may be deleted now, as far as their steps, the guard and people allow. */
export async function clearDeletions(reconcile: SetReconcile, pipelines: Pipeline[]): Promise<Clearance> {
  const { context, set, state, generated } = reconcile;
  const none = { cleared: new Set<string>(), wakeAt: await checkAbsence(reconcile) };
  // An incomplete generation neither adds to a held list nor takes from it.
  if (generated.desired.problems.length > 0) return { ...none, record: set.status?.heldDeletions };
  if (state.total('unwanted') === 0) return none;
  const asked = pipelines.map((pipeline) => dueDeletions(pipeline, context.clock.now()));
  const wakeAt = earliest(...asked.map((one) => one.wakeAt));
  const { permitted, ...held } = await applyDeletionGuard(
    reconcile,
    asked.flatMap(({ due }) => due),
  );
  const cleared = permitted.length > 0 && requireFreshGeneration(reconcile) ? permitted.map(({ name }) => name) : [];
  return { ...held, cleared: new Set(cleared), wakeAt: earliest(none.wakeAt, wakeAt) };
}

/** A set without steps has no slots, so all that is cleared goes. */
export async function deleteUnwanted(reconcile: SetReconcile, pipelines: Pipeline[]): Promise<Clearance> {
  const clearance = await clearDeletions(reconcile, pipelines);
  const leavers = [...clearance.cleared].slice(0, BATCH).flatMap((name) => reconcile.state.assessmentOf(name) ?? []);
  await deleteApplications(reconcile, leavers);
  return clearance;
}
