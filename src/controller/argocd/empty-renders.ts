import type { Application } from '../../api/application.js';
import { revisionsOf, sourcesOf } from '../../api/source.js';
import { ticketOf, type Ticket } from '../../api/ticket.js';
import { settlesWithin } from '../../kube/clock.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { clip, messageOf } from '../../lib/json.js';
import { outcomeToStore, resume, send } from '../../rollout/application/machine.js';
import { withoutAutomation, withTicket } from '../../rollout/application/writes.js';
import { hookTypesOf } from '../../sync/hooks.js';
import type { PendingStart, SetContext, SetScope } from '../set/context.js';

/** How long a reconcile waits for renders. A start whose render takes longer keeps its claim, and is made later. */
const RENDER_WAIT = 5000;
const PARALLEL_RENDERS = 4;

const MESSAGE =
  'its sources render no objects, while the application has some. Set syncPolicy.automated.allowEmpty if that is meant';

/** Whether a start must be checked for an empty render. A plugin's output is known to Argo CD alone. */
function hasObjectsAtStake(live: Application, { operation, spec }: Application): boolean {
  if (!operation || spec.syncPolicy?.automated?.allowEmpty) return false;
  return (live.status?.resources ?? []).length > 0 && !sourcesOf(spec).some(({ plugin }) => plugin);
}

/** In place of a start: its ticket, already failed, on an Application that is otherwise as it was. */
export function refusedAsEmpty(
  live: Application,
  started: Application,
  retriesOf: (rollout: number) => number,
): Application {
  const ticket = ticketOf(started) as Ticket;
  const state = outcomeToStore(send(resume(ticket), { type: 'render is empty' }));
  const failure = { at: ticket.issuedAt, reason: 'EmptyRender', message: MESSAGE, retries: retriesOf(ticket.rollout) };
  const unsynced = { ...live, spec: withoutAutomation(live.spec), status: started.status };
  return withTicket(unsynced, { ...ticket, outcome: state && { state, ...failure } });
}

async function isEmptyAt(context: SetContext, application: Application, revisions: string[]): Promise<boolean> {
  const { manifests } = await context.sources.render(application, revisions, () => context.discovery.capabilities());
  return manifests.every((manifest) => hookTypesOf(manifest) !== undefined);
}

/** If what was last synced renders as nothing too, then the engine sees more in these sources than we do. */
async function turnsEmpty(context: SetContext, live: Application, started: Application): Promise<boolean> {
  const pins = sourcesOf(started.spec).map(({ targetRevision = '' }) => targetRevision);
  if (!(await isEmptyAt(context, started, pins))) return false;
  const last = live.status?.history?.at(-1);
  if (!last) return true;
  const earlier = { ...live, spec: { ...live.spec, source: last.source, sources: last.sources } };
  return !(await isEmptyAt(context, earlier, revisionsOf(last)).catch(() => false));
}

/** What we cannot render is the engine's to judge: it fails the operation, or it has a tool that we lack. */
async function checkRender({ context, set }: SetScope, live: Application, started: Application): Promise<boolean> {
  try {
    return await turnsEmpty(context, live, started);
  } catch (error) {
    const fields = { set: set.metadata.name, application: live.metadata.name, error: clip(messageOf(error)) };
    context.log.warn(fields, 'cannot render it, so it starts without the check for an empty render');
    return false;
  }
}

/**
 * Argo CD prunes everything when a render is empty. So an application whose render has turned empty
 * gets a failed ticket in place of its pin and its operation.
 */
export async function refuseEmptyRenders(scope: SetScope, starts: PendingStart[]): Promise<Application[]> {
  const { context, set } = scope;
  const writes: Application[] = [];
  let late = false;
  const checked = mapLimit(starts, PARALLEL_RENDERS, async ({ live, started }) => {
    if (late) return;
    const empty = live && hasObjectsAtStake(live, started) && (await checkRender(scope, live, started));
    const retries = (rollout: number): number =>
      context.rolloutsNamedFor(set).find(({ spec }) => spec.number === rollout)?.spec.retries ?? 0;
    writes.push(empty ? refusedAsEmpty(live, started, retries) : started);
  });
  late = !(await settlesWithin(context.clock, RENDER_WAIT, checked));
  // Renders are remembered, so the next reconcile finds the slow ones done.
  if (late) void checked.then(() => context.enqueue(set));
  return [...writes];
}
