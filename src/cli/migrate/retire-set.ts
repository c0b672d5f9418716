import { SET_REFRESH } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { controllerOf } from '../../api/object.js';
import { ROLLOUTS } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { ChunkStore } from '../../kube/chunks.js';
import { namespaceOwnerRef } from '../../kube/namespace-owner.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { sameJson } from '../../lib/json.js';
import { withNamespaceOwner } from '../../rollout/application/namespace-owner.js';
import { disarmed, rearmed } from './disarm.js';
import { withSpecs } from './hand-over.js';
import { saveJournal, type Journal } from './journal.js';
import { manifestFor } from './manifest.js';
import { changesEngine, listAll, MODES, ownedBy } from './modes.js';
import { refuseToEndStops } from './stops.js';
import { PARALLEL, type MigrationWriter } from './writer.js';

/** A set controller that has not answered a refresh by then is taken to be switched off. */
const ANSWER_TIME = 20_000;

/**
 * A reconcile of Argo CD's set controller that is in flight can put the deleted set back as an owner, and the garbage
 * collector would then delete the Application. It keeps one that has a living owner too: the namespace.
 */
async function addNamespaceOwner(writer: MigrationWriter, journal: Journal): Promise<void> {
  const { api, namespace } = writer.commands;
  const namespaceOwner = await namespaceOwnerRef(api, namespace);
  await mapLimit(journal.passengers, PARALLEL, ({ name }) =>
    writer.revise<Application>(MODES[journal.from].applications, name, (live) =>
      withNamespaceOwner(live, namespaceOwner),
    ),
  );
}

/** Changes the old set. A set has one reconcile at a time, so once a refresh is answered none is left that saw it before. */
export async function awaitFreshReconcile(
  writer: MigrationWriter,
  journal: Journal,
  change: (set: ApplicationSet) => ApplicationSet,
): Promise<void> {
  const { sets } = MODES[journal.from];
  const { metadata } = journal.manifest;
  await writer.revise<ApplicationSet>(sets, metadata.name, (set) => {
    const revised = change(set);
    const annotations = { ...revised.metadata.annotations, [SET_REFRESH]: 'true' };
    return { ...revised, metadata: { ...revised.metadata, annotations } };
  });
  const answered = async (): Promise<boolean> =>
    !(await writer.get(sets, metadata.name))?.metadata.annotations?.[SET_REFRESH];
  await writer.within(ANSWER_TIME, answered);
}

/** The set may have been edited since it was examined, and may have made more Applications. */
async function updated(writer: MigrationWriter, journal: Journal, set: ApplicationSet): Promise<Journal> {
  const { commands } = writer;
  const applications = ownedBy(journal.uid, await listAll<Application>(commands, MODES[journal.from].applications));
  const known = new Set(journal.passengers.map(({ name }) => name));
  const late = applications
    .filter(({ metadata }) => !known.has(metadata.name))
    .map(({ metadata: { name, finalizers } }) => ({ name, finalizers }));
  const { manifest } = manifestFor(rearmed(set, journal), journal.to);
  const byName = new Map(applications.map((live) => [live.metadata.name, live]));
  const apps = [...journal.passengers, ...late].map((migrated) =>
    withSpecs(migrated, byName.get(migrated.name), { ...journal, manifest }),
  );
  const revised = { ...journal, manifest, passengers: apps };
  refuseToEndStops(writer, revised, applications);
  if (!sameJson(revised, journal)) await saveJournal(commands, revised);
  return revised;
}

/** The old set's Rollouts and chunks were orphaned with its Applications, and nothing will read them again. */
async function clearRecords(writer: MigrationWriter, { manifest, uid }: Journal): Promise<void> {
  const rollouts = await listAll<Rollout>(writer.commands, ROLLOUTS);
  const orphans = rollouts.filter((rollout) => rollout.spec.set === manifest.metadata.name && !controllerOf(rollout));
  await mapLimit(orphans, PARALLEL, (rollout) => writer.deleteAlone(ROLLOUTS, rollout));
  await new ChunkStore(writer.commands.api).sweep({ ...manifest, metadata: { ...manifest.metadata, uid } }, []);
}

/** Deletes the old set, and leaves its Applications without a controller. Returns the journal as it now stands. */
export async function retireSet(writer: MigrationWriter, given: Journal): Promise<Journal> {
  const { sets } = MODES[given.from];
  const { name } = given.manifest.metadata;
  const oldSet = async (): Promise<ApplicationSet | undefined> => {
    const set = await writer.get<ApplicationSet>(sets, name);
    return set?.metadata.uid === given.uid ? set : undefined;
  };
  let journal = given;
  const existing = await oldSet();
  if (existing && !existing.metadata.deletionTimestamp && journal.from === 'argoproj') {
    journal = await updated(writer, journal, existing);
    await addNamespaceOwner(writer, journal);
    if (changesEngine(journal)) await awaitFreshReconcile(writer, journal, (set) => disarmed(set, journal));
  }
  await writer.until(`the old set ${name} to go; see its finalizers`, async () => {
    const set = await oldSet();
    if (!set) return true;
    // The delete is guarded by this version, so the journal holds the set as it last was.
    if (!set.metadata.deletionTimestamp) journal = await updated(writer, journal, set);
    const safe = disarmed(set, journal);
    const current = sameJson(safe, set) ? set : await writer.commands.api.update(sets, safe);
    if (!current.metadata.deletionTimestamp) await writer.deleteAlone(sets, current);
    return false;
  });
  await clearRecords(writer, journal);
  return journal;
}
