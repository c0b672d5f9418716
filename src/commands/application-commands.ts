import { HOLD } from '../api/annotations.js';
import { holdOn, type Hold } from '../api/hold.js';
import { controllerOf } from '../api/object.js';
import type { RecordEntry } from '../api/record.js';
import { APPLICATION_SETS } from '../api/resources.js';
import type { Rollout } from '../api/rollout.js';
import { hasStatus } from '../kube/api.js';
import { namespaceOwnerRef } from '../kube/namespace-owner.js';
import { clip } from '../lib/json.js';
import { timestamp } from '../lib/time.js';
import { withNamespaceOwner } from '../rollout/application/namespace-owner.js';
import { isSkipped } from '../rollout/history/history.js';
import { describeExpiry } from '../rollout/record/entries.js';
import { laneFor, lanesOf } from '../rollout/step/strategy.js';
import type { CommandClient } from './client.js';
import { hasLanes, lanesChosen, type LaneChoice } from './lanes.js';
import { rollingSet, type Rolling } from './set-commands.js';

/** The controller does this too, but it may not be running when the set is deleted. */
async function addNamespaceOwner(commands: CommandClient, name: string): Promise<void> {
  const found = await commands.application(name);
  if (controllerOf(found.object)?.kind !== APPLICATION_SETS.kind) return;
  try {
    const namespaceOwner = await namespaceOwnerRef(commands.api, commands.namespace);
    await commands.revise(found, (current) => ({
      metadata: { ownerReferences: withNamespaceOwner(current, namespaceOwner).metadata.ownerReferences },
    }));
  } catch (error) {
    // The hold stands. Someone who may not read the namespace leaves the rest to the controller.
    if (!hasStatus(error, 403)) throw error;
  }
}

/** An application has one hold, so a second one carries the first one's reason along. */
function withEarlierReason({ reason }: RecordEntry, earlier: Hold | undefined): string | undefined {
  if (!earlier?.reason || earlier.reason === reason) return reason;
  return clip(
    [reason, `held before${earlier.by ? ` by ${earlier.by}` : ''}: ${earlier.reason}`].filter(Boolean).join('; '),
  );
}

/** Leaves an application out of rollouts, self-heal and deletion. `until` is in milliseconds since the epoch. */
export async function hold(
  commands: CommandClient,
  name: string,
  { reason, until }: { reason?: string; until?: number },
): Promise<string> {
  if (until !== undefined && until <= commands.clock.now()) throw new Error(`${timestamp(until)} has passed already`);
  const found = await commands.application(name);
  const expiry = until === undefined ? undefined : timestamp(until);
  const entry = await commands.entryFor({ action: 'hold', reason, detail: describeExpiry(expiry) });
  await commands.annotateSigned(found, entry, (current) => {
    const reasons = withEarlierReason(entry, holdOn(current, commands.clock.now()));
    return { [HOLD]: JSON.stringify({ by: entry.by, at: entry.at, reason: reasons, until: expiry }) };
  });
  await addNamespaceOwner(commands, name);
  return `application ${name} held until ${expiry ?? `"fleetstep unhold ${name}"`}`;
}

export async function unhold(
  commands: CommandClient,
  name: string,
  { reason }: { reason?: string } = {},
): Promise<string> {
  const found = await commands.application(name);
  if (found.object.metadata.annotations?.[HOLD] === undefined) return `application ${name} is not held`;
  await commands.annotateSigned(found, await commands.entryFor({ action: 'unhold', reason }), () => ({ [HOLD]: null }));
  return `application ${name} is no longer held, and will catch up with its step`;
}

/** Only a plan tells the lane of an application that has not been created, so the likeliest lane is read first. */
async function rolloutAheadOf(
  commands: CommandClient,
  rolling: Rolling,
  name: string,
  choice: LaneChoice,
): Promise<Rollout | undefined> {
  const { set } = rolling;
  const live = hasLanes(set) ? await commands.application(name).catch(() => undefined) : undefined;
  const likely = laneFor(lanesOf(set.spec)?.by, live?.object.metadata.labels);
  for (const { history } of lanesChosen(rolling, choice).toSorted(
    (a, b) => Number(b.name === likely) - Number(a.name === likely),
  )) {
    const { newest } = history;
    const step = newest && (await commands.plan(set, newest)).applications.get(name)?.step;
    if (step !== undefined) return history.next(step) ?? newest;
  }
  return undefined;
}

/** Leaves an application out of the Rollout that its step works on, or will take next. */
export async function skip(
  commands: CommandClient,
  name: string,
  choice: { set?: string; lane?: string; reason?: string },
): Promise<string> {
  const owner = choice.set ?? controllerOf((await commands.application(name)).object)?.name;
  if (owner === undefined) throw new Error(`application ${name} belongs to no set; name one with --set`);
  const rollout = await rolloutAheadOf(commands, await rollingSet(commands, owner), name, choice);
  if (!rollout) throw new Error(`no step of set ${owner} has application ${name}`);
  const entry = { application: name, ...(await commands.signature(choice.reason)) };
  await commands.command(rollout, (current) =>
    isSkipped(current, name) ? {} : { skips: [...(current.spec.skips ?? []), entry] },
  );
  return `application ${name} skipped in rollout ${rollout.spec.number}`;
}
