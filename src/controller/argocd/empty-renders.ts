import type { Application } from '../../api/application.js';
import { revisionsOf, sourcesOf } from '../../api/source.js';
import { ticketOf, type Ticket } from '../../api/ticket.js';
import { FairSemaphore } from '../../lib/concurrency/fair-semaphore.js';
import { clip, digestOf, messageOf } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { outcomeToStore, resume, send } from '../../rollout/application/machine.js';
import { withoutAutomation, withTicket } from '../../rollout/application/writes.js';
import { hookTypesOf } from '../../sync/hooks.js';
import type { PendingStart, SetContext, SetScope } from '../set/context.js';
import type { SetState } from '../set/state.js';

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

const checksOf = oncePer<
  SetState,
  { slots: FairSemaphore; byName: Map<string, { question: string; empty?: boolean }> }
>(() => ({
  slots: new FairSemaphore(PARALLEL_RENDERS),
  byName: new Map(),
}));

/** Undefined until the render, which is made in the background, has woken the set. The start keeps its claim meanwhile. */
function verdictOn(scope: SetScope, live: Application, started: Application): boolean | undefined {
  const { slots, byName } = checksOf(scope.state);
  const [name, question] = [live.metadata.name, digestOf(started.spec)];
  const known = byName.get(name);
  if (known?.question === question) {
    if (known.empty !== undefined) byName.delete(name);
    return known.empty;
  }
  const check: { question: string; empty?: boolean } = { question };
  byName.set(name, check);
  void slots
    .use(() => checkRender(scope, live, started))
    .then((empty) => {
      check.empty = empty;
      scope.context.enqueue(scope.set);
    });
  return undefined;
}

/**
 * Argo CD prunes everything when a render is empty. So an application whose render has turned empty
 * gets a failed ticket in place of its pin and its operation.
 */
export function refuseEmptyRenders(scope: SetScope, starts: PendingStart[]): Application[] {
  const { context, set } = scope;
  const retries = (rollout: number): number =>
    context.rolloutsNamedFor(set).find(({ spec }) => spec.number === rollout)?.spec.retries ?? 0;
  return starts.flatMap(({ live, started }) => {
    if (!live || !hasObjectsAtStake(live, started)) return started;
    const empty = verdictOn(scope, live, started);
    return empty === undefined ? [] : empty ? refusedAsEmpty(live, started, retries) : started;
  });
}
