/** Pauses of one set or one lane, and freezes of many sets. No pause replaces another, and each is lifted by itself. */
import { PAUSED, PAUSES } from '../api/annotations.js';
import type { ApplicationSet } from '../api/application-set.js';
import { isArgoSet } from '../api/argo-set.js';
import { keyOf } from '../api/object.js';
import { describePause, listedPauses, pausesAnnotation, pausesOn, type Pause } from '../api/pause.js';
import type { RecordEntry } from '../api/record.js';
import { APPLICATION_SETS, ARGO_APPLICATION_SETS } from '../api/resources.js';
import { mapLimit } from '../lib/concurrency/map-limit.js';
import { clip, messageOf, sameJson } from '../lib/json.js';
import { someOf } from '../lib/lists.js';
import { timestamp } from '../lib/time.js';
import { describeLane } from '../rollout/pipeline.js';
import { describeExpiry } from '../rollout/record/entries.js';
import { strategyRefOf } from '../rollout/step/shared-strategy.js';
import { stepsOf } from '../rollout/step/strategy.js';
import { CommandClient, type Found } from './client.js';
import { laneNamed } from './lanes.js';
import { listSets } from './list-sets.js';
import { rollingSet } from './set-commands.js';

export interface PauseChoice {
  lane?: string;
  reason?: string;
  /** In milliseconds since the epoch. */
  until?: number;
}

/** The sets that a freeze is of. An empty selector stands for all. */
export interface Selection {
  selector: string;
  allNamespaces?: boolean;
}

/** A pause, and the entry that puts it on the record. */
async function signedPause(
  commands: CommandClient,
  { lane, reason, until: end }: PauseChoice,
  selector?: string,
): Promise<{ pause: Pause; entry: RecordEntry }> {
  if (end !== undefined && end <= commands.clock.now()) throw new Error(`${timestamp(end)} has passed already`);
  const until = end === undefined ? undefined : timestamp(end);
  const detail = [describeFreeze(selector), describeExpiry(until)].filter(Boolean).join(', ') || undefined;
  const entry = await commands.entryFor({ action: 'pause', reason, lane, detail });
  return { pause: { by: entry.by, at: entry.at, reason, lane, until, selector }, entry };
}

const describeFreeze = (selector: string | undefined): string | undefined =>
  selector === undefined ? undefined : `a freeze of ${clip(selector, 256) || 'all sets'}`;

/** The listed pauses after a change, without those that have expired. */
function revisedPauses(
  { clock }: CommandClient,
  set: ApplicationSet,
  change: (pauses: Pause[]) => Pause[],
): Record<string, string | null> {
  return { [PAUSES]: pausesAnnotation(change(listedPauses(set, clock.now()))) };
}

function isRepeatedBy(pause: Pause, one: Pause): boolean {
  const isSame = one.lane === pause.lane && one.selector === pause.selector && one.reason === pause.reason;
  return isSame && (one.reason !== undefined || one.by === pause.by);
}

/** The same pause again, by the same person or for the same reason, only moves its expiry. */
const adding = (pause: Pause) => (pauses: Pause[]) => [...pauses.filter((one) => !isRepeatedBy(pause, one)), pause];

const untilOf = ({ until }: Pause): string => (until ? ` until ${until}` : '');

export async function pause(commands: CommandClient, name: string, choice: PauseChoice = {}): Promise<string> {
  const { set, lanes } = await rollingSet(commands, name);
  if (choice.lane !== undefined) laneNamed(set, lanes, choice.lane);
  const { pause: added, entry } = await signedPause(commands, choice);
  await commands.annotateSigned(await commands.set(name), entry, (current) => {
    // The plain annotation has room for one pause, so a second goes into the list.
    const isFree = (current.metadata.annotations?.[PAUSED] ?? 'false') === 'false';
    return isFree && added.lane === undefined && added.until === undefined
      ? { [PAUSED]: describePause(added) }
      : revisedPauses(commands, current, adding(added));
  });
  const what = added.lane === undefined ? `set ${name}` : `${describeLane(added.lane)} of set ${name}`;
  return `${what} paused${untilOf(added)}: running operations finish, and no new one starts`;
}

const describeAll = (pauses: Pause[]): string =>
  someOf(
    pauses.map(
      (one) =>
        [one.lane !== undefined && describeLane(one.lane), describePause(one)].filter(Boolean).join(' ') ||
        'no reason given',
    ),
  );

/** Lifts every pause of a set as a whole, a freeze included, or every pause of one lane. */
export async function resume(
  commands: CommandClient,
  name: string,
  { lane, reason }: Omit<PauseChoice, 'until'> = {},
): Promise<string> {
  const found = await commands.set(name);
  const pauses = pausesOn(found.object, commands.clock.now());
  const left = pauses.filter((one) => one.lane !== lane && (lane === undefined || one.lane === undefined));
  const rest =
    left.length > 0 ? `; still paused: ${lane === undefined ? '' : 'the whole set, '}${describeAll(left)}` : '';
  const what = lane === undefined ? `set ${name}` : `${describeLane(lane)} of set ${name}`;
  if (!pauses.some((one) => one.lane === lane)) return `${what} is not paused${rest}`;
  await commands.annotateSigned(found, await commands.entryFor({ action: 'resume', reason, lane }), (current) => ({
    ...revisedPauses(commands, current, (listed) => listed.filter((one) => one.lane !== lane)),
    ...(lane === undefined && { [PAUSED]: null }),
  }));
  return `${what} resumed${rest}`;
}

/** What became of one set of many. */
export interface SetOutcome {
  set: string;
  message: string;
  failed?: boolean;
}

/** One set that refuses does not keep the others from being frozen. */
async function forEachSet(
  commands: CommandClient,
  { selector, allNamespaces }: Selection,
  act: (commands: CommandClient, found: Found<ApplicationSet>) => Promise<string>,
): Promise<SetOutcome[]> {
  const { api, clock } = commands;
  const { sets } = await listSets(api, allNamespaces ? undefined : commands.namespace, selector || undefined);
  const where = allNamespaces ? 'any namespace' : `namespace ${commands.namespace}`;
  if (sets.length === 0)
    throw new Error(selector ? `no set in ${where} matches ${selector}` : `there is no set in ${where}`);
  return mapLimit(sets, 8, async (object) => {
    const set = allNamespaces ? keyOf(object) : object.metadata.name;
    const found = { resource: isArgoSet(object) ? ARGO_APPLICATION_SETS : APPLICATION_SETS, object };
    return act(new CommandClient(api, object.metadata.namespace ?? '', clock), found).then(
      (message) => ({ set, message }),
      (error: unknown) => ({ set, message: messageOf(error), failed: true }),
    );
  });
}

export async function freeze(
  commands: CommandClient,
  selection: Selection,
  choice: PauseChoice,
): Promise<SetOutcome[]> {
  const { pause: added, entry } = await signedPause(commands, choice, selection.selector);
  return forEachSet(commands, selection, async (own, found) => {
    const { object: set } = found;
    if (!stepsOf(set.spec) && strategyRefOf(set) === undefined)
      throw new Error('NOT paused: it has no RollingSync strategy, so it goes on syncing');
    await own.annotateSigned(found, entry, (current) => revisedPauses(own, current, adding(added)));
    return `${added.lane === undefined ? '' : `${describeLane(added.lane)} `}paused${untilOf(added)}`;
  });
}

/**
 * The freezes that a `resume` of many sets means: those with the reason that it gives, or else those that were put on
 * the same selection. A selector may also take its sets out of a freeze of all.
 */
function meantBy({ selector }: Selection, { lane, reason }: PauseChoice, pauses: Pause[]): Pause[] {
  const freezes = pauses.filter((one) => one.selector !== undefined && one.lane === lane);
  if (reason !== undefined) return freezes.filter((one) => one.reason === reason);
  const same = freezes.filter((one) => one.selector === selector);
  const meant = same.length > 0 ? same : freezes.filter((one) => one.selector === '');
  if (meant.length > 1)
    throw new Error(`still paused by ${meant.length} freezes (${describeAll(meant)}); choose one with --reason`);
  return meant;
}

export async function liftFreeze(
  commands: CommandClient,
  selection: Selection,
  choice: PauseChoice,
): Promise<SetOutcome[]> {
  const { reason, lane } = choice;
  const entry = await commands.entryFor({ action: 'resume', reason, lane, detail: describeFreeze(selection.selector) });
  return forEachSet(commands, selection, async (own, found) => {
    const pauses = pausesOn(found.object, own.clock.now());
    const lifted = meantBy(selection, choice, pauses);
    const lifting = (listed: Pause[]): Pause[] => listed.filter((one) => !lifted.some((meant) => sameJson(meant, one)));
    if (lifted.length > 0) await own.annotateSigned(found, entry, (current) => revisedPauses(own, current, lifting));
    const left = pauses.filter((one) => !lifted.includes(one));
    if (left.length > 0) return `still paused for another reason: ${describeAll(left)}`;
    return lifted.length > 0 ? 'resumed' : 'not paused';
  });
}
