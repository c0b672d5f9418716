/**
 * A journal speaks for its set only while no other copy exists. While the old set stands, or once it has been created
 * again, it may be edited and deployed, so the move is undone and starts from what is there now.
 */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { someOf } from '../../lib/lists.js';
import { withNamespaceOwner } from '../../rollout/application/namespace-owner.js';
import { rearmed } from './disarm.js';
import { awake, specDigest } from './hand-over.js';
import { closeJournal, type Journal } from './journal.js';
import { changesEngine, listNamespace, MODES, newSet } from './modes.js';
import { awaitFreshReconcile } from './retire-set.js';
import { PARALLEL, type MigrationWriter } from './writer.js';

/** A twin goes only if its original is there, and with nothing that it has deployed. */
async function restoreApplication(writer: MigrationWriter, name: string, journal: Journal): Promise<void> {
  const [from, to] = [MODES[journal.from].applications, MODES[journal.to].applications];
  if (changesEngine(journal) && (await writer.get(from, name))) {
    await writer.until(`the copy of application ${name} to go`, async () => {
      const twin = await writer.get<Application>(to, name);
      if (!twin) return true;
      const bare = await writer.commands.api.update(to, { ...twin, metadata: { ...twin.metadata, finalizers: [] } });
      await writer.discard(to, bare);
      return false;
    });
  }
  // Only a move from Argo CD adds the Namespace as an owner. Where a set of Fleetstep's has added it, it stays.
  await writer.revise<Application>(from, name, (live) =>
    awake(journal.from === 'argoproj' ? withNamespaceOwner(live, undefined) : live),
  );
}

/** A set may have come and gone since the journal was written. The new set would then undo what that one deployed. */
export async function refuseIfOvertaken({ commands, options }: MigrationWriter, journal: Journal): Promise<void> {
  if (options.force || (await newSet(commands, journal))) return;
  const { applications } = await listNamespace(commands);
  // An original replaces its twin here.
  const both = [...applications[journal.to], ...applications[journal.from]];
  const digests = new Map(both.map((live) => [live.metadata.name, specDigest(live)]));
  const changed = journal.passengers.filter(({ name, specs }) => specs && !specs.includes(digests.get(name) ?? ''));
  if (changed.length === 0) return;
  throw new Error(
    `${someOf(changed.map(({ name }) => name))} changed after the move of set ${journal.manifest.metadata.name} was cut off. Apply the old set as it should be now and run this again, or go on from the stored set with --force`,
  );
}

/** Returns whether the journal was outdated, and is now gone. */
export async function abandonIfOutdated(writer: MigrationWriter, journal: Journal): Promise<boolean> {
  const { sets } = MODES[journal.from];
  const old = await writer.get<ApplicationSet>(sets, journal.manifest.metadata.name);
  if (!old || old.metadata.deletionTimestamp || (await newSet(writer.commands, journal))) return false;
  await mapLimit(journal.passengers, PARALLEL, ({ name }) => restoreApplication(writer, name, journal));
  const rearm = (set: ApplicationSet): ApplicationSet => rearmed(set, journal);
  // Argo CD puts back the finalizers of the Applications, which the next examination expects.
  if (journal.from === 'argoproj' && rearm(old) !== old) await awaitFreshReconcile(writer, journal, rearm);
  else await writer.revise(sets, old.metadata.name, rearm);
  await closeJournal(writer.commands, journal);
  return true;
}
