import { messageOf } from '../../../lib/json.js';
import { Roster, type RosterOptions } from './member-list.js';
import { ALL_SHARDS, SHARD_COUNT } from './shards.js';

async function noneClaimed(roster: Roster, { log }: RosterOptions): Promise<boolean> {
  try {
    await roster.vacateExpired();
    return roster.unclaimed(ALL_SHARDS).length === SHARD_COUNT && (await roster.uncontested()).size === SHARD_COUNT;
  } catch (error) {
    log.warn({ error: messageOf(error) }, 'cannot tell whether other replicas hold clusters');
    return false;
  }
}

/**
 * Holding the leader's Lease without sharing is a claim on every shard. This waits until replicas that share, as
 * during an upgrade, have seen that claim and given up their own, or have expired. It also ends when the signal aborts.
 */
export async function awaitEveryShard(options: RosterOptions, signal: AbortSignal): Promise<void> {
  const roster = new Roster(options);
  const stop = (): void => roster.stop();
  signal.addEventListener('abort', stop);
  try {
    await roster.start();
    while (!signal.aborted && !(await noneClaimed(roster, options))) await roster.news();
  } finally {
    signal.removeEventListener('abort', stop);
    stop();
  }
}
