import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { SET_REFRESH } from '../../src/api/annotations.js';
import { APPLICATION_SETS, ROLLOUTS } from '../../src/api/resources.js';
import { createContext, startRunnables } from '../../src/controller/process/start.js';
import { startSetController } from '../../src/controller/set/start.js';
import type { KubeApi } from '../../src/kube/api.js';
import { systemClock } from '../../src/kube/clock.js';
import { queueMetrics } from '../../src/kube/metrics.js';
import { createSources } from '../../src/source/create.js';
import type { Sources } from '../../src/source/sources.js';
import { SET } from './large-set-server.js';

const WITHOUT_AUDIT = { write: (line: string) => JSON.parse(line).audit || process.stderr.write(line) };

/** Runs the real set controller in this process, for the set of a LargeSetServer. */
export class LargeSet {
  constructor(
    private readonly api: KubeApi,
    private readonly cacheDir: string,
  ) {}

  set = () => this.api.get(APPLICATION_SETS, SET);
  newestRollout = async () =>
    this.api.get(ROLLOUTS, { ...SET, name: `${SET.name}-${(await this.set()).status.rollout}` });

  /** With `connectCluster` the engine runs too. `longest` has the seconds of the longest look and pass. */
  startController({ connectCluster, withSources = (sources: Sources) => sources } = {}) {
    const [clock, log, registry] = [systemClock, pino({ level: 'error' }, WITHOUT_AUDIT), new Registry()];
    const longest = new Map<string, number>();
    queueMetrics(registry).work.observe = ({ queue }, seconds) =>
      void longest.set(queue, Math.max(longest.get(queue) ?? 0, seconds));
    const context = createContext({
      api: this.api,
      clock,
      log,
      namespace: SET.namespace,
      engine: 'builtin',
      pollInterval: 3_600_000,
      registry,
      connectCluster,
      createSources: (settings) => withSources(createSources({ cacheDir: this.cacheDir, settings, clock, log })),
    });
    const running = startRunnables(context, connectCluster ? undefined : [startSetController]);
    return { longest, context, stop: () => running.stop().then(() => context.sources.close()) };
  }

  async until(reached: (set) => unknown): Promise<void> {
    for (let set; !(await reached((set = await this.set()))); await sleep(100)) {
      const stall = set.status?.conditions?.find(({ type, status }) => type === 'Stalled' && status === 'True');
      if (stall && stall.reason !== 'Aborted') throw new Error(`the set stalled: ${stall.message}`);
    }
  }

  ready(): Promise<void> {
    return this.until(({ status }) => status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True'));
  }

  /** Resolves once the rollback has begun. */
  async rollBack(): Promise<void> {
    const { metadata, spec } = await this.newestRollout();
    await this.api.patch(ROLLOUTS, metadata, { merge: { spec: { rollback: { by: 'test' } } } });
    await this.until(async ({ status }) => status.rollout > spec.number && (await this.newestRollout()).status);
  }

  /** Resolves once a generate run and its reconcile have ended. */
  async refresh(): Promise<void> {
    await this.api.patch(APPLICATION_SETS, SET, { merge: { metadata: { annotations: { [SET_REFRESH]: 'true' } } } });
    await this.until(({ metadata }) => !metadata.annotations?.[SET_REFRESH]);
  }
}
