import type { Logger } from 'pino';
import { Registry } from 'prom-client';
import type { Context } from '../../../src/controller/context.js';
import { startEngine } from '../../../src/controller/engine/start.js';
import { createContext, startRunnables } from '../../../src/controller/process/start.js';
import { startSetController } from '../../../src/controller/set/start.js';
import { clientOf } from '../cluster/client.js';
import { MAX_SKEW } from '../scenario.js';
import { MINUTE } from '../scheduler.js';
import { NAMESPACE, REMOTE } from './manifests.js';
import { wireOf, type Peer } from './network.js';
import { sourcesOf } from './sources.js';
import type { World } from './world.js';

export const POLL = 5 * MINUTE;

/** The controller logs an error only for a fault of its own. */
function logOf(world: World) {
  const silent = () => {};
  const log = {
    debug: silent,
    info: silent,
    warn: (fields: object, message: string) => world.trace?.(`  warning: ${message} ${JSON.stringify(fields)}`),
    error: (fields: object, message: string) => world.violate('Exception', `${message} ${JSON.stringify(fields)}`),
    child: () => log,
  };
  return log as unknown as Logger;
}

/** The two halves on different clocks, as when the engine is another program. */
async function startApart(context: Context, offset: number) {
  const { clock, settings, applications } = context;
  await Promise.all([settings.start(), applications.start()]);
  await startEngine({ ...context, clock: { ...clock, now: () => clock.now() + offset } });
  await startSetController(context);
}

/** Starts the real controller, as the leader, with a clock and connections of its own. */
export function startReplica(world: World): Peer {
  const { scheduler, noise } = world;
  const [skew, engineSkew] = [0, 0].map(() => (world.features.skew ? noise.between(-MAX_SKEW, MAX_SKEW) : 0));
  world.trace?.(
    `a controller starts${skew ? `, its clock off by ${Math.round(skew / 1000)}s and its engine's by ${Math.round(engineSkew / 1000)}s` : ''}`,
  );
  const peer: Peer = {
    alive: true,
    cuts: new Map(),
    clock: {
      now: () => scheduler.now() + skew,
      after: (delay, callback) => scheduler.after(delay, () => peer.alive && callback()),
    },
  };
  const [api, remote] = [world.home, world.destination].map((server) => clientOf(server, wireOf(world, peer, server)));
  const context = createContext({
    api,
    clock: peer.clock,
    log: logOf(world),
    namespace: NAMESPACE,
    engine: 'builtin',
    pollInterval: POLL,
    registry: new Registry(),
    connectCluster: ({ server }) => ({ api: server === REMOTE ? remote : api, close: async () => {} }),
    createSources: () => sourcesOf(world, peer.clock),
  });
  const started = engineSkew === skew ? startRunnables(context).started : startApart(context, engineSkew - skew);
  started.catch((error) => world.violate('Exception', `the controller did not start: ${error.stack}`));
  return peer;
}
