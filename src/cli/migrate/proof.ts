import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { isSettled, unhealthyMessage } from '../../api/application-state.js';
import { revisionsOf } from '../../api/source.js';
import { TICKET_FORMAT, ticketOf, type Ticket } from '../../api/ticket.js';
import { digestAt } from '../../controller/set/pinning.js';
import { instant } from '../../lib/time.js';
import { statusDescribes } from '../../rollout/application/evidence.js';
import type { DesiredApplication } from '../../rollout/desired.js';
import type { Sources } from '../../source/sources.js';

/** Either a ticket with which the new set adopts an application without an operation, or why it would be synced. */
export type Proof = { ticket?: Ticket } | { unrest: string };

const BEHIND = { unrest: 'its sources have moved on since its last sync' };

function syncReason(live: Application): string | undefined {
  const { phase, message } = live.status?.operationState ?? {};
  if (live.operation) return 'a sync is under way';
  if (phase === 'Failed' || phase === 'Error') return `its last sync failed: ${message}`;
  return isSettled(live) && statusDescribes(live, revisionsOf(live.status?.sync)) ? undefined : unhealthyMessage(live);
}

/** It goes by digest, so a later commit that left the application alone is no reason to sync it. */
export async function proofFor(
  sources: Sources,
  { set, wanted, live }: { set: ApplicationSet; wanted: DesiredApplication; live: Application },
  now: number,
): Promise<Proof> {
  const unrest = syncReason(live);
  if (unrest !== undefined) return { unrest };
  const { target } = wanted;
  if (!target) return { unrest: 'its sources cannot be read' };
  const revisions = revisionsOf(live.status?.sync);
  const running = await digestAt(sources, wanted, revisions).catch(() => undefined);
  if (running?.digest !== target.digest) return BEHIND;
  const held = ticketOf(live);
  if (held && held.outcome?.state !== 'Healthy') return { unrest: `it has not passed rollout ${held.rollout}` };
  const ticket: Ticket = {
    format: TICKET_FORMAT,
    set: set.metadata.uid ?? '',
    rollout: 0,
    step: '',
    attempt: 1,
    kind: 'adopted',
    operationId: '',
    digest: target.digest,
    revisions,
    issuedAt: instant(now),
    outcome: { state: 'Healthy', at: instant(now) },
  };
  return { ticket };
}
