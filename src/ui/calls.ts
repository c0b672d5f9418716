import { z } from 'zod';
import { stepChanges } from '../commands/changes.js';
import { CommandClient } from '../commands/client.js';
import { pause, resume } from '../commands/pause.js';
import { retry } from '../commands/retry.js';
import { refusalsFor } from '../commands/rights.js';
import { previewRollback, requestRollback } from '../commands/rollback.js';
import { approve } from '../commands/set-commands.js';
import { systemClock } from '../kube/clock.js';
import type { HomeConnection } from '../kube/connect.js';
import { withoutLogins } from '../lib/mask.js';
import { Refusal } from '../lib/requests.js';
import { describeCounts } from '../rollout/changes/summary.js';
import { detailOf } from './detail.js';
import type { ChangesAnswer, DiffAnswer, RollbackAnswer, Session } from './protocol.js';

export interface UiContext {
  home: HomeConnection;
  /** Absent means every namespace. */
  namespace?: string;
  controllerNamespace?: string;
}

const objectName = z.string().regex(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/, 'is not a Kubernetes name');
const named = z.strictObject({ namespace: objectName, name: objectName });
const inLane = named.extend({ lane: z.string().max(63).optional() });
const number = z.int().min(1);
const reason = z.string().max(512).optional();

/** What the page may ask for. It is a closed list: nothing here passes a request on to the API server as it came. */
const REQUESTS = {
  session: z.strictObject({}),
  application: named,
  diff: named,
  refusals: named,
  changes: inLane.extend({ step: z.string().max(63), rollout: number.optional() }),
  previewRollback: inLane.extend({ to: number.optional() }),
  approve: inLane.extend({ step: z.string().max(63), rollout: number, reason }),
  pause: inLane.extend({ reason }),
  resume: inLane.extend({ reason }),
  retry: inLane,
  rollback: inLane.extend({ from: number, to: number, reason }),
};

export type CallName = keyof typeof REQUESTS;
export type Request<Name extends CallName> = z.infer<(typeof REQUESTS)[Name]>;
export type Answer<Name extends CallName> = Awaited<ReturnType<(typeof HANDLERS)[Name]>>;
type Handlers = { [Name in CallName]: (request: Request<Name>, context: UiContext) => Promise<unknown> };

function clientFor({ namespace }: { namespace: string }, context: UiContext): CommandClient {
  if (namespace !== (context.namespace ?? namespace)) {
    throw new Refusal(403, `this dashboard was started for namespace ${context.namespace}`);
  }
  return new CommandClient(context.home.api, namespace, systemClock);
}

const HANDLERS = {
  async session(_request, { home, namespace }): Promise<Session> {
    // The name is a courtesy. A server that is down is reported by the watches.
    const signature = await new CommandClient(home.api, '', systemClock).signature().catch(() => undefined);
    return { server: withoutLogins(home.endpoint.server), namespace, user: signature?.by };
  },
  application: async (request, context) =>
    detailOf((await clientFor(request, context).application(request.name)).object),
  async diff(request, context): Promise<DiffAnswer> {
    const warnings: string[] = [];
    const { namespace } = clientFor(request, context);
    // It brings the renderers with it, which nothing else here needs.
    const { diffNow } = await import('../commands/diff.js');
    const subject = { ...request, namespace, revisions: [], controllerNamespace: context.controllerNamespace };
    const diffs = await diffNow(context.home, subject, (warning) => warnings.push(warning));
    return { diffs, warnings };
  },
  refusals: (request, context) => refusalsFor(clientFor(request, context), request.name),

  async changes(request, context): Promise<ChangesAnswer | null> {
    const found = await stepChanges(clientFor(request, context), request.name, request);
    return found ? { ...found, effect: describeCounts(found.changes.counts) } : null;
  },

  async previewRollback(request, context): Promise<RollbackAnswer> {
    const { from, to, ...effects } = await previewRollback(clientFor(request, context), request.name, request);
    return { from: from.spec.number, to: to.spec.number, ...effects };
  },
  approve: (request, context) => approve(clientFor(request, context), request.name, request),
  pause: (request, context) => pause(clientFor(request, context), request.name, request),
  resume: (request, context) => resume(clientFor(request, context), request.name, request),
  retry: (request, context) => retry(clientFor(request, context), request.name, request),
  async rollback(request, context) {
    const commands = clientFor(request, context);
    const preview = await previewRollback(commands, request.name, request);
    const newest = preview.from.spec.number;
    if (newest !== request.from) {
      throw new Refusal(409, `rollout ${newest} has started since this preview, so nothing was changed; look again`);
    }
    return requestRollback(commands, preview, request.reason);
  },
} satisfies Handlers;

export function isCall(name: string): name is CallName {
  return Object.hasOwn(REQUESTS, name);
}

export function answerCall<Name extends CallName>(name: Name, body: unknown, context: UiContext): Promise<unknown> {
  const { data, error } = REQUESTS[name].safeParse(body);
  if (error) throw new Refusal(400, z.prettifyError(error));
  const handlers: Handlers = HANDLERS;
  return handlers[name](data as Request<Name>, context);
}
