/** Pauses of one set or one lane, and freezes of many sets. No pause replaces another, and each is lifted by itself. */
import { PAUSED, PAUSES } from '../api/annotations.js';
import type { ApplicationSet } from '../api/application-set.js';
import { isArgoSet } from '../api/argo-set.js';
import { keyOf } from '../api/object.js';
import { describePause, listedPauses, pausesAnnotation, pausesOn, type Pause } from '../api/pause.js';
import { APPLICATION_SETS, ARGO_APPLICATION_SETS } from '../api/resources.js';
import { mapLimit } from '../lib/concurrency/map-limit.js';
import { messageOf, sameJson } from '../lib/json.js';
import { someOf } from '../lib/lists.js';
import { timestamp } from '../lib/time.js';
import { describeLane } from '../rollout/pipeline.js';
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

async function signedPause(commands: CommandClient, { lane, reason, until }: PauseChoice): Promise<Pause> {
  if (until !== undefined && until <= commands.clock.now()) throw new Error(`${timestamp(until)} has passed already`);
  return { ...(await commands.signature(reason)), lane, until: until === undefined ? undefined : timestamp(until) };
}

/** Rewrites the listed pauses, without those that have expired. Two people who do so at once both have their way. */
function revisePauses(
  commands: CommandClient,
  found: Found<ApplicationSet>,
  change: (pauses: Pause[]) => Pause[],
  also = {},
): Promise<void> {
  return commands.revise(found, (current) => ({
    metadata: {
      annotations: { [PAUSES]: pausesAnnotation(change(listedPauses(current, commands.clock.now()))), ...also },
    },
  }));
}

/** The same pause again only moves its expiry. */
const adding = (pause: Pause) => (pauses: Pause[]) => [
  ...pauses.filter((one) => one.lane !== pause.lane || one.selector !== pause.selector || one.reason !== pause.reason),
  pause,
];

const untilOf = ({ until }: Pause): string => (until ? ` until ${until}` : '');

export async function pause(commands: CommandClient, name: string, choice: PauseChoice = {}): Promise<string> {
  const { set, lanes } = await rollingSet(commands, name);
  if (choice.lane !== undefined) laneNamed(set, lanes, choice.lane);
  const entry = await signedPause(commands, choice);
  const found = await commands.set(name);
  if (entry.lane === undefined && entry.until === undefined)
    await commands.annotate(found, PAUSED, describePause(entry));
  else await revisePauses(commands, found, adding(entry));
  const what = entry.lane === undefined ? `set ${name}` : `${describeLane(entry.lane)} of set ${name}`;
  return `${what} paused${untilOf(entry)}: running operations finish, and no new one starts`;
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
  { lane }: Pick<PauseChoice, 'lane'> = {},
): Promise<string> {
  const found = await commands.set(name);
  const pauses = pausesOn(found.object, commands.clock.now());
  const left = pauses.filter((one) => one.lane !== lane && (lane === undefined || one.lane === undefined));
  const rest =
    left.length > 0 ? `; still paused: ${lane === undefined ? '' : 'the whole set, '}${describeAll(left)}` : '';
  const what = lane === undefined ? `set ${name}` : `${describeLane(lane)} of set ${name}`;
  if (!pauses.some((one) => one.lane === lane)) return `${what} is not paused${rest}`;
  await revisePauses(
    commands,
    found,
    (listed) => listed.filter((one) => one.lane !== lane),
    lane === undefined ? { [PAUSED]: null } : {},
  );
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
  const entry = { ...(await signedPause(commands, choice)), selector: selection.selector };
  return forEachSet(commands, selection, async (own, found) => {
    const { object: set } = found;
    if (!stepsOf(set.spec) && strategyRefOf(set) === undefined)
      throw new Error('NOT paused: it has no RollingSync strategy, so it goes on syncing');
    await revisePauses(own, found, adding(entry));
    return `${entry.lane === undefined ? '' : `${describeLane(entry.lane)} `}paused${untilOf(entry)}`;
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

export function liftFreeze(commands: CommandClient, selection: Selection, choice: PauseChoice): Promise<SetOutcome[]> {
  return forEachSet(commands, selection, async (own, found) => {
    const pauses = pausesOn(found.object, own.clock.now());
    const lifted = meantBy(selection, choice, pauses);
    if (lifted.length > 0)
      await revisePauses(own, found, (listed) => listed.filter((one) => !lifted.some((meant) => sameJson(meant, one))));
    const left = pauses.filter((one) => !lifted.includes(one));
    if (left.length > 0) return `still paused for another reason: ${describeAll(left)}`;
    return lifted.length > 0 ? 'resumed' : 'not paused';
  });
}
