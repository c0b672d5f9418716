import { SET_REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { controllerOf } from '../../api/object.js';
import { ROLLOUTS } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { ChunkStore } from '../../kube/chunks.js';
import { readKeeper } from '../../kube/namespace-owner.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { sameJson } from '../../lib/json.js';
import { withKeeper } from '../../rollout/application/namespace-owner.js';
import { disarmed, rearmed } from './disarm.js';
import { withSpecs } from './hand-over.js';
import { saveJournal, type Journal } from './journal.js';
import { manifestFor } from './manifest.js';
import { changesEngine, HOMES, listAll, ownedBy } from './modes.js';
import { refuseToEndStops } from './stops.js';
import { PARALLEL, type Mover } from './writer.js';

/** A set controller that has not answered a refresh by then is taken to be switched off. */
const ANSWER_TIME = 20_000;

/**
 * A pass of Argo CD's set controller that is in flight can put the deleted set back as an owner, and the garbage
 * collector would then delete the Application. It keeps one that has a living owner too: the namespace.
 */
async function addKeeper(mover: Mover, journal: Journal): Promise<void> {
  const { api, namespace } = mover.desk;
  const keeper = await readKeeper(api, namespace);
  await mapLimit(journal.passengers, PARALLEL, ({ name }) =>
    mover.revise<Application>(HOMES[journal.from].applications, name, (live) => withKeeper(live, keeper)),
  );
}

/** Changes the old set. A set has one pass at a time, so once a refresh is answered none is left that saw it before. */
export async function awaitFreshPass(
  mover: Mover,
  journal: Journal,
  change: (set: ApplicationSet) => ApplicationSet,
): Promise<void> {
  const { sets } = HOMES[journal.from];
  const { metadata } = journal.manifest;
  await mover.revise<ApplicationSet>(sets, metadata.name, (set) => {
    const revised = change(set);
    const annotations = { ...revised.metadata.annotations, [SET_REFRESH]: 'true' };
    return { ...revised, metadata: { ...revised.metadata, annotations } };
  });
  const answered = async (): Promise<boolean> =>
    !(await mover.get(sets, metadata.name))?.metadata.annotations?.[SET_REFRESH];
  await mover.within(ANSWER_TIME, answered);
}

/** The set may have been edited since it was examined, and may have made more Applications. */
async function updated(mover: Mover, journal: Journal, set: ApplicationSet): Promise<Journal> {
  const { desk } = mover;
  const applications = ownedBy(journal.uid, await listAll<Application>(desk, HOMES[journal.from].applications));
  const known = new Set(journal.passengers.map(({ name }) => name));
  const late = applications
    .filter(({ metadata }) => !known.has(metadata.name))
    .map(({ metadata: { name, finalizers } }) => ({ name, finalizers }));
  const { manifest } = manifestFor(rearmed(set, journal), journal.to);
  const byName = new Map(applications.map((live) => [live.metadata.name, live]));
  const passengers = [...journal.passengers, ...late].map((passenger) =>
    withSpecs(passenger, byName.get(passenger.name), { ...journal, manifest }),
  );
  const revised = { ...journal, manifest, passengers };
  refuseToEndStops(mover, revised, applications);
  if (!sameJson(revised, journal)) await saveJournal(desk, revised);
  return revised;
}

/** The old set's Rollouts and chunks were orphaned with its Applications, and nothing will read them again. */
async function clearRecords(mover: Mover, { manifest, uid }: Journal): Promise<void> {
  const rollouts = await listAll<Rollout>(mover.desk, ROLLOUTS);
  const orphans = rollouts.filter((rollout) => rollout.spec.set === manifest.metadata.name && !controllerOf(rollout));
  await mapLimit(orphans, PARALLEL, (rollout) => mover.deleteAlone(ROLLOUTS, rollout));
  await new ChunkStore(mover.desk.api).sweep({ ...manifest, metadata: { ...manifest.metadata, uid } }, []);
}

/** Deletes the old set, and leaves its Applications without a controller. Returns the journal as it now stands. */
export async function retireSet(mover: Mover, given: Journal): Promise<Journal> {
  const { sets } = HOMES[given.from];
  const { name } = given.manifest.metadata;
  const oldSet = async (): Promise<ApplicationSet | undefined> => {
    const set = await mover.get<ApplicationSet>(sets, name);
    return set?.metadata.uid === given.uid ? set : undefined;
  };
  let journal = given;
  const standing = await oldSet();
  if (standing && !standing.metadata.deletionTimestamp && journal.from === 'argoproj') {
    journal = await updated(mover, journal, standing);
    await addKeeper(mover, journal);
    if (changesEngine(journal)) await awaitFreshPass(mover, journal, (set) => disarmed(set, journal));
  }
  await mover.until(`the old set ${name} to go; see its finalizers`, async () => {
    const set = await oldSet();
    if (!set) return true;
    // The delete is guarded by this version, so the journal holds the set as it last was.
    if (!set.metadata.deletionTimestamp) journal = await updated(mover, journal, set);
    const safe = disarmed(set, journal);
    const current = sameJson(safe, set) ? set : await mover.desk.api.update(sets, safe);
    if (!current.metadata.deletionTimestamp) await mover.deleteAlone(sets, current);
    return false;
  });
  await clearRecords(mover, journal);
  return journal;
}
