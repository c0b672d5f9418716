/**
 * A journal speaks for its set only while no other copy exists. While the old set stands, or once it has been created
 * again, it may be edited and deployed, so the move is undone and starts from what is there now.
 */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { someOf } from '../../lib/lists.js';
import { withKeeper } from '../../rollout/application/namespace-owner.js';
import { rearmed } from './disarm.js';
import { awake, specDigest } from './hand-over.js';
import { closeJournal, type Journal } from './journal.js';
import { changesEngine, HOMES, newSet, takeCensus } from './modes.js';
import { awaitFreshPass } from './retire-set.js';
import { PARALLEL, type Mover } from './writer.js';

/** A twin goes only if its original is there, and with nothing that it has deployed. */
async function restoreApplication(mover: Mover, name: string, journal: Journal): Promise<void> {
  const [from, to] = [HOMES[journal.from].applications, HOMES[journal.to].applications];
  if (changesEngine(journal) && (await mover.get(from, name))) {
    await mover.until(`the copy of application ${name} to go`, async () => {
      const twin = await mover.get<Application>(to, name);
      if (!twin) return true;
      const bare = await mover.desk.api.update(to, { ...twin, metadata: { ...twin.metadata, finalizers: [] } });
      await mover.discard(to, bare);
      return false;
    });
  }
  // Only a move from Argo CD adds a keeper. One that a set of Fleetstep's has given is meant.
  await mover.revise<Application>(from, name, (live) =>
    awake(journal.from === 'argoproj' ? withKeeper(live, undefined) : live),
  );
}

/** A set may have come and gone since the journal was written. The new set would then undo what that one deployed. */
export async function refuseIfOvertaken({ desk, options }: Mover, journal: Journal): Promise<void> {
  if (options.force || (await newSet(desk, journal))) return;
  const { applications } = await takeCensus(desk);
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
export async function abandonIfOutdated(mover: Mover, journal: Journal): Promise<boolean> {
  const { sets } = HOMES[journal.from];
  const old = await mover.get<ApplicationSet>(sets, journal.manifest.metadata.name);
  if (!old || old.metadata.deletionTimestamp || (await newSet(mover.desk, journal))) return false;
  await mapLimit(journal.passengers, PARALLEL, ({ name }) => restoreApplication(mover, name, journal));
  const rearm = (set: ApplicationSet): ApplicationSet => rearmed(set, journal);
  // Argo CD puts back the finalizers of the Applications, which the next examination expects.
  if (journal.from === 'argoproj' && rearm(old) !== old) await awaitFreshPass(mover, journal, rearm);
  else await mover.revise(sets, old.metadata.name, rearm);
  await closeJournal(mover.desk, journal);
  return true;
}
