import { z } from 'zod';
import { CONFIRM_DELETION } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { HeldDeletions } from '../../api/application-set-status.js';
import { ChunkError } from '../../kube/chunks.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { compareText, digestOf } from '../../lib/json.js';
import { earliest, type Standing } from '../../rollout/application/assessment.js';
import type { Situation } from '../../rollout/snapshot.js';
import { dueDeletions, guardObjection } from '../../rollout/step/deletions.js';
import { BATCH } from '../../rollout/step/slots.js';
import { storing } from '../require-write.js';
import { givenUp, wantedByOthers } from './hand-over.js';
import type { Pass, SetContext } from './state.js';
import { changeEach } from './writer.js';

/** How long a look that went past every cache counts as fresh. */
const FRESH_FOR = 60_000;
/** How often the absence of an application that is being deleted is checked with the server. */
export const ABSENCE_CHECK = 5000;

export const heldList = z.array(z.object({ name: z.string(), uid: z.string() }));
const uidOf = ({ live }: Standing): string => live?.metadata.uid ?? '';

export interface Clearance {
  /** The names of the leavers whose deletes need nothing more but a slot. */
  cleared: ReadonlySet<string>;
  /** For status. It stays there while a confirmed list is being deleted, so that a restart finishes that list. */
  record?: HeldDeletions;
  /** Why the recorded list waits, if it does. */
  objection?: string;
  wakeAt?: number;
}

/** The UIDs that a person has released for deletion. */
async function confirmedUids({ context, set }: Pass): Promise<Set<string>> {
  const record = set.status?.heldDeletions;
  if (!record || set.metadata.annotations?.[CONFIRM_DELETION] !== record.token) return new Set();
  try {
    return new Set(heldList.parse(await context.chunks.get(set, record.list)).map(({ uid }) => uid));
  } catch (error) {
    if (error instanceof ChunkError) return new Set();
    throw error;
  }
}

async function hold({ context, set }: Pass, unwanted: Standing[]): Promise<HeldDeletions> {
  const list = unwanted
    .map((standing) => ({ name: standing.name, uid: uidOf(standing) }))
    .sort((a, b) => compareText(a.name, b.name));
  const before = set.status?.heldDeletions;
  if (before?.list.digest === digestOf(list)) return before;
  return {
    // A token serves once: the same list, held again another day, needs a new confirmation.
    token: digestOf([list, set.metadata.resourceVersion]).slice(0, 16),
    count: list.length,
    applications: list.slice(0, 200).map(({ name }) => name),
    list: await storing('the list of held deletions', context.chunks.put(set, list)),
  };
}

/** A watch can lose a delete event, so whoever waits for an application to go asks the server. */
export async function confirmAbsence(context: SetContext, leaving: Application[]): Promise<void> {
  await mapLimit(leaving.slice(0, BATCH), 8, ({ metadata }) => context.applications.refresh(metadata));
}

/** Asks for a fresh look if the last is not one. */
function requireFreshLook({ context, set, fleet, look }: Pass): boolean {
  if (look.fresh && context.clock.now() - look.endedAt <= FRESH_FOR) return true;
  if (!fleet.lookingAfresh) context.requestLook(set, 'fresh');
  return false;
}

/** One that another set generates is given up instead. Those that were deleted are announced even if a delete fails. */
export async function deleteEach(pass: Omit<Pass, 'look'>, applications: Application[]): Promise<void> {
  const { context, set, fleet } = pass;
  const deleted: Application[] = [];
  const isWanted = wantedByOthers(context, set);
  const deleting = changeEach(pass, applications, async (application) => {
    fleet.fenced.delete(application.metadata.name);
    if (isWanted(application.metadata.name)) return void (await context.applications.update(givenUp(application)));
    await context.applications.delete(application, { resourceVersion: application.metadata.resourceVersion });
    fleet.fenced.add(application.metadata.name);
    deleted.push(application);
  });
  await deleting.finally(() => context.announcer.applicationsDeleted(set, deleted));
}

export async function deleteApplications(pass: Pass, leavers: Standing[]): Promise<void> {
  if (leavers.length === 0 || !requireFreshLook(pass)) return;
  await deleteEach(
    pass,
    leavers.flatMap(({ live }) => live ?? []),
  );
}

/** Returns when to check again. */
async function checkAbsence({ context, fleet }: Pass): Promise<number | undefined> {
  const leaving = fleet.board.all('leaving', BATCH).flatMap(({ live }) => live ?? []);
  if (leaving.length === 0) return undefined;
  if (context.clock.now() >= fleet.absenceCheckedAt + ABSENCE_CHECK) {
    fleet.absenceCheckedAt = context.clock.now();
    await confirmAbsence(context, leaving);
  }
  return fleet.absenceCheckedAt + ABSENCE_CHECK;
}

/** Which of the due deletions the guard lets pass, and what it holds. */
async function guard(
  pass: Pass,
  situation: Situation,
  due: Standing[],
): Promise<Pick<Clearance, 'record' | 'objection'> & { permitted: Standing[] }> {
  const { set, fleet } = pass;
  const confirmed = await confirmedUids(pass);
  const unwanted = fleet.board.all('unwanted');
  const others = unwanted.filter((standing) => !confirmed.has(uidOf(standing)));
  const record = others.length < unwanted.length ? set.status?.heldDeletions : undefined;
  const objection = guardObjection(situation, others.length);
  if (!objection) return { permitted: due, record };
  const permitted = due.filter((standing) => confirmed.has(uidOf(standing)));
  // Status has room for one list. While a confirmed one moves, the next waits; one that stands still is held anew.
  if (record && permitted.length + fleet.board.total('leaving') > 0) return { permitted, record };
  return { permitted: [], record: await hold(pass, unwanted), objection };
}

/** The leavers that may be deleted now, as far as their steps, the guard and people allow. */
export async function clearDeletions(pass: Pass, situation: Situation): Promise<Clearance> {
  const { context, set, fleet, look } = pass;
  const none = { cleared: new Set<string>(), wakeAt: await checkAbsence(pass) };
  // An incomplete generation neither adds to a held list nor takes from it.
  if (look.desired.problems.length > 0) return { ...none, record: set.status?.heldDeletions };
  if (fleet.board.total('unwanted') === 0) return none;
  const { due, wakeAt } = dueDeletions(situation, fleet.board, context.clock.now());
  const { permitted, ...held } = await guard(pass, situation, due);
  const cleared = permitted.length > 0 && requireFreshLook(pass) ? permitted.map(({ name }) => name) : [];
  return { ...held, cleared: new Set(cleared), wakeAt: earliest(none.wakeAt, wakeAt) };
}

/** A set without steps has no slots, so all that is cleared goes. */
export async function deleteUnwanted(pass: Pass, situation: Situation): Promise<Clearance> {
  const clearance = await clearDeletions(pass, situation);
  const leavers = [...clearance.cleared].slice(0, BATCH).flatMap((name) => pass.fleet.board.get(name) ?? []);
  await deleteApplications(pass, leavers);
  return clearance;
}
