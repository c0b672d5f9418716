import type { Application } from '../../api/application.js';
import { sourcesOf } from '../../api/source.js';
import { ticketOf, type Ticket } from '../../api/ticket.js';
import { withoutAutomation, withTicket } from './writes.js';

const MESSAGE =
  'its sources render no objects, while the application has some. Set syncPolicy.automated.allowEmpty if that is meant';

/** Whether a start must be checked for an empty render. A plugin's output is known to Argo CD alone. */
export function hasObjectsAtStake(live: Application, { operation, spec }: Application): boolean {
  if (!operation || spec.syncPolicy?.automated?.allowEmpty) return false;
  return (live.status?.resources ?? []).length > 0 && !sourcesOf(spec).some(({ plugin }) => plugin);
}

/** Such a ticket was never carried out, so its Application keeps the spec and the pins that it had. */
export const wasRefused = ({ outcome }: Ticket): boolean => outcome?.reason === 'EmptyRender';

/** In place of a start: its ticket, already failed, on an Application that is otherwise as it was. */
export function refusedAsEmpty(
  live: Application,
  started: Application,
  retriesOf: (rollout: number) => number,
): Application {
  const ticket = ticketOf(started) as Ticket;
  const failure = { state: 'Failed', at: ticket.issuedAt, reason: 'EmptyRender', message: MESSAGE } as const;
  return withTicket(
    { ...live, spec: withoutAutomation(live.spec), status: started.status },
    { ...ticket, outcome: { ...failure, retries: retriesOf(ticket.rollout) } },
  );
}
