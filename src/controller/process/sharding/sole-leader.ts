import { messageOf } from '../../../lib/json.js';
import { MemberList, type MemberListOptions } from './member-list.js';
import { ALL_SHARDS, SHARD_COUNT } from './shards.js';

async function noneReserved(members: MemberList, { log }: MemberListOptions): Promise<boolean> {
  try {
    await members.vacateExpired();
    return members.unreserved(ALL_SHARDS).length === SHARD_COUNT && (await members.uncontested()).size === SHARD_COUNT;
  } catch (error) {
    log.warn({ error: messageOf(error) }, 'cannot tell whether other replicas hold clusters');
    return false;
  }
}

/**
 * Holding the leader's Lease without sharing reserves every shard. This waits until replicas that share, as
 * during an upgrade, have seen that and given up their own, or have expired. It also ends when the signal aborts.
 */
export async function awaitEveryShard(options: MemberListOptions, signal: AbortSignal): Promise<void> {
  const members = new MemberList(options);
  const stop = (): void => members.stop();
  signal.addEventListener('abort', stop);
  try {
    await members.start();
    while (!signal.aborted && !(await noneReserved(members, options))) await members.nextChange();
  } finally {
    signal.removeEventListener('abort', stop);
    stop();
  }
}
