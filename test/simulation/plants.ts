import { GATE_PLANTS } from './gate-plants.js';
import type { Scenario } from './scenario.js';
import type { Patches } from './simulator.js';
import type { Broken } from './world/world.js';

export interface Plant {
  fault: string;
  /** The promise that it breaks. */
  breaks: Broken;
  /** Whether a scenario has what the fault needs to show. */
  needs(scenario: Scenario): unknown;
  patches: Patches;
}

const has = ({ actions }: Scenario, kind: string) => actions.some((action) => action.kind === kind);

/** Faults to put into the controller while it is bundled, to show that the simulation can fail. */
export const PLANTS: Record<string, Plant> = {
  F1: {
    fault: 'a sync counts by when it started, on whichever clock',
    breaks: 'Evidence',
    needs: (scenario) => scenario.features.skew,
    patches: {
      'src/rollout/application/evidence.ts': `
        const real = syncEvidence;
        syncEvidence = (application, ticket) =>
          Date.parse(application.status?.operationState?.startedAt) < Date.parse(ticket.issuedAt) - 1000
            ? real({ ...application, status: {} }, ticket)
            : real(application, ticket);`,
    },
  },
  F2: {
    fault: 'a hook is awaited by name, in a cache that may still hold the last one',
    breaks: 'Evidence',
    needs: (scenario) => scenario.features.preSync && !scenario.features.tidyHooks,
    patches: {
      'src/controller/engine/operation/hooks.ts': `
        const [start, wait, cached] = [startHook, awaitHooks, new WeakMap()];
        startHook = (sync, hook) => (cached.set(sync.attempt, sync.liveObjects.watched(hook)), start(sync, hook));
        awaitHooks = async (sync, hooks) =>
          hooks.length > 0 && cached.get(sync.attempt)?.status?.succeeded ? DONE : wait(sync, hooks);`,
    },
  },
  F3: {
    fault: 'objects of a kind that discovery omits count as no longer declared',
    breaks: 'Deletion',
    needs: (scenario) => scenario.features.widget && has(scenario, 'discoveryGap'),
    patches: {
      'src/sync/objects.ts': `
        const real = mapResources;
        mapResources = (manifests, kinds, ...rest) =>
          real(manifests.filter((one) => kinds.get(kindKey(refOf(one)))?.kind === 'served'), kinds, ...rest);`,
      'src/controller/engine/prune/candidates.ts': `void lookUpKind; lookUpKind = async (_, resource) => ({ resource });`,
    },
  },
  F4: {
    fault: 'the cache trusts its watch to report every deletion',
    breaks: 'Convergence',
    needs: ({ features, actions }) =>
      !features.cascade &&
      actions.slice(-1).some((last) => last.kind === 'deleteByHand' && last.unseen && last.wait >= 30_000),
    patches: {
      'src/kube/cache.ts': `
        const real = WatchCache.prototype.verify;
        WatchCache.prototype.verify = async function () {
          return this.resource.kind === 'Application' ? 0 : real.call(this);
        };`,
    },
  },
  F5: {
    fault: "an Application's status lists every object",
    breaks: 'Bounded',
    needs: (scenario) => scenario.features.bulk! > 100,
    patches: {
      'src/kube/chunks.ts': `
        ChunkStore.prototype.put = async (_, value) => {
          let inline = '';
          for await (const piece of canonicalPieces(value)) inline += piece;
          return { format: CHUNK_FORMAT, digest: digestOf(value), inline };
        };`,
      'src/sync/operation-state.ts': `void listedResults; listedResults = (results) => [...results];`,
    },
  },
  ...GATE_PLANTS,
  claims: {
    fault: 'a Namespace is deleted without a look at what is in it',
    breaks: 'Data',
    needs: ({ features, epilogue }) => features.data && features.cascade && epilogue === 'teardown',
    patches: { 'src/controller/engine/prune/contents.ts': `void objectionTo; objectionTo = async () => undefined;` },
  },
  passwords: {
    fault: 'a sync applies the password that its own render has made up',
    breaks: 'Data',
    needs: ({ features }) => features.data,
    patches: { 'src/sync/unstable/steady.ts': `void withLiveValues; withLiveValues = (objects) => objects;` },
  },
  maxConcurrent: {
    fault: 'any number of lanes start at once',
    breaks: 'Cap',
    needs: ({ lanes }) => lanes?.maxConcurrent === 1,
    patches: { 'src/rollout/lanes/concurrency.ts': `void lanesLeftOut; lanesLeftOut = () => new Set();` },
  },
  relane: {
    fault: 'a step forgets the applications that came before it until the lanes changed',
    breaks: 'Gates',
    needs: (scenario) => scenario.lanes && scenario.features.bases && has(scenario, 'moveLane'),
    patches: { 'src/rollout/gates/former-members.ts': `void formerMembersOf; formerMembersOf = () => undefined;` },
  },
  dependency: {
    fault: 'a dependant starts whatever the state of its dependency',
    breaks: 'Dependencies',
    needs: ({ wiring }) => wiring?.dependencies,
    patches: { 'src/rollout/dependencies/obstacle.ts': `void obstacleOf; obstacleOf = () => undefined;` },
  },
  prerequisite: {
    fault: 'a dependency that is Healthy on the last commit will do',
    breaks: 'Dependencies',
    needs: ({ wiring, lanes }) => wiring?.dependencies && lanes,
    patches: { 'src/rollout/dependencies/prerequisites.ts': `void prerequisiteOf; prerequisiteOf = () => [];` },
  },
  promotion: {
    fault: 'a promotion holds for every step',
    breaks: 'Order',
    needs: (scenario) => has(scenario, 'promote') && scenario.steps.length === 3,
    patches: {
      'src/rollout/history/history.ts': `void isPromoted; isPromoted = ({ spec }) => spec.promotions !== undefined;`,
    },
  },
  cap: {
    fault: 'a ticket holds no slot until the engine has picked it up',
    breaks: 'Cap',
    needs: () => true,
    patches: {
      'src/rollout/step/slots.ts': `
        const real = fillSlots;
        fillSlots = (apps, request) =>
          real(apps, { ...request, cap: request.cap + apps.count(request.step, 'Pending') });`,
    },
  },
};
