import { ApiError } from '../../../src/kube/api.js';
import type { Clock } from '../../../src/lib/time.js';
import type { Request, Wire } from '../cluster/client.js';
import { JOBS, unserved, WIDGETS } from '../cluster/kinds.js';
import type { Server } from '../cluster/server.js';
import type { Aim, Watched, WriteFault } from '../scenario.js';
import type { World } from './world.js';

/** The faults in force. Times are the scheduler's. */
export class Faults {
  gitDownUntil = 0;
  readonly downUntil = new Map<Server, number>();
  discoveryGap?: { until: number; status: number };
  /** Without `by`, the events are lost. */
  eventFaults: { of: Watched; until: number; by?: number }[] = [];
  /** `nth` counts down the writes until it strikes. */
  writeFaults: { nth: number; on?: Aim; fault: WriteFault; lasts: number }[] = [];
  onWriteFault?: () => void;
  /** When the last fault so far ends. */
  calmFrom = 0;
  /** The same for the faults that keep the controller from hearing of something. */
  blindUntil = -Infinity;
  /** At rest the engine checks its watches of workloads only once in ten polls. */
  lostWorkloadEvents = false;
}

/** One process, as the network sees it. */
export interface Peer {
  alive: boolean;
  /** Its timers, and so its replies, stop when it dies. */
  clock: Clock;
  /** For each of its watches, what breaks it. */
  cuts: Map<(error: Error) => void, Server>;
}

export const reset = () => new ApiError(0, 'Reset', 'cannot reach the server: the connection was reset');

function answerTo<T>({ faults, scheduler }: World, server: Server, request: Request, perform: () => T): T {
  if (scheduler.now() < (faults.downUntil.get(server) ?? 0))
    throw new ApiError(0, 'Unreachable', 'the connection was refused');
  const gap = faults.discoveryGap;
  if (!gap || scheduler.now() >= gap.until || request.name !== `/apis/${WIDGETS.group}/v1`) return perform();
  if (gap.status === 200) return { resources: [] } as T;
  throw gap.status === 404
    ? unserved()
    : new ApiError(503, 'ServiceUnavailable', 'the server is unable to handle the request');
}

function takeFault(world: World, request: Request) {
  if (!request.writes) return undefined;
  const { faults } = world;
  world.noteWrite(request);
  const { resource, name, object } = request;
  const isTicket = () => object?.operation?.['info'] !== undefined && !world.application(name!)?.operation;
  const concerned = faults.writeFaults.filter(
    ({ on }) => !on || on === resource!.kind || (on === 'ticket' && isTicket()),
  );
  for (const fault of concerned) fault.nth -= 1;
  const index = faults.writeFaults.findIndex((fault) => fault.nth <= 0 && concerned.includes(fault));
  if (index < 0) return undefined;
  const [due] = faults.writeFaults.splice(index, 1);
  world.trace?.(`fault: ${due.fault} at ${request.verb} ${request.resource!.kind} ${request.name}`);
  world.disturb(due.lasts);
  faults.onWriteFault?.();
  return due;
}

/**
 * Requests that are made at one moment leave in the order of their names. Otherwise a mere `await` more would swap
 * them, and with them their latencies, so that two versions of the code could not be compared.
 */
function inNameOrder({ scheduler }: World, send: Wire['send']): Wire['send'] {
  const batch: { key: string; leave: () => void }[] = [];
  const flush = () =>
    batch
      .splice(0)
      .sort((a, b) => a.key.localeCompare(b.key, 'en'))
      .forEach(({ leave }) => leave());
  return (request, perform) =>
    new Promise((resolve) => {
      const key = `${request.resource?.kind} ${request.name} ${request.verb}`;
      if (batch.push({ key, leave: () => resolve(send(request, perform)) }) === 1) scheduler.after(0, flush);
    });
}

/** The way from one process to one server, with random latencies and the faults in force. */
export function wireOf(world: World, peer: Peer, server: Server): Wire {
  const { scheduler, noise, faults } = world;
  const latency = () => (noise.chance(0.03) ? noise.span(10, 400) : noise.between(1, 8));

  function send<T>(request: Request, perform: () => T) {
    return new Promise<T>((resolve, reject) => {
      if (!peer.alive) return;
      const sentAt = scheduler.now();
      const { fault, lasts = 0 } = takeFault(world, request) ?? {};
      if (fault === 'refuse') {
        const status = noise.pick([429, 500]);
        return void peer.clock.after(latency(), () =>
          reject(new ApiError(status, '', `the server answered ${status}`)),
        );
      }
      if (fault === 'crashBefore') return world.crash(lasts);
      // Nothing can guard the creation of a hook, so only the Lease keeps that from landing under the next leader.
      const late = fault === 'landLate' && !(request.verb === 'apply' && request.resource!.kind === JOBS.kind);
      if (fault === 'landLate') world.crash(late ? 0 : 500);

      scheduler.after(late ? lasts : latency(), () => {
        let reply: () => void;
        world.origin = { request, sentAt, late: !peer.alive };
        try {
          const answer = answerTo(world, server, request, perform);
          reply = () => resolve(answer);
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          if (request.writes)
            world.trace?.(`  refused with ${error.status}: ${request.verb} ${request.resource!.kind} ${request.name}`);
          reply = () => reject(error);
        }
        world.origin = undefined;
        if (!peer.alive) return;
        if (fault === 'crashAfter') world.crash(lasts);
        else if (fault === 'loseReply') peer.clock.after(lasts / 2, () => reject(reset()));
        else if (noise.chance(0.5)) reply();
        else peer.clock.after(latency(), reply);
      });
    });
  }

  const stream: Wire['stream'] = ({ group, kind }, deliver, cut) => {
    const family = group === 'fleetstep.dev' ? kind : 'workloads';
    let last = 0;
    peer.cuts.set(cut, server);
    return (event) => {
      if (!peer.alive) return;
      const now = scheduler.now();
      const fault = faults.eventFaults.find(({ of, until }) => now < until && (of === 'all' || of === family));
      if (fault && fault.by === undefined) {
        faults.lostWorkloadEvents ||= family === 'workloads';
        return;
      }
      last = Math.max(last, now + (fault?.by ?? latency()));
      peer.clock.after(last - now, () => deliver(event));
    };
  };

  return { send: world.recording ? inNameOrder(world, send) : send, stream };
}
