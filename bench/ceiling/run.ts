import { availableParallelism, cpus } from 'node:os';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import { APPLICATIONS } from '../../src/api/resources.js';
import { columns } from '../../src/cli/text.js';
import { readChanges } from '../../src/controller/changes/store.js';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { LargeSet } from '../../test/support/large-set.js';
import { LargeSetServer, SERVICES } from '../../test/support/large-set-server.js';
import { startGitServer } from '../../test/support/launchers/git-server.js';
import { startServer } from './remote.js';

const [KIB, MIB] = [1024, 1024 ** 2];
const GOAL = 100_000;
/** The real engine runs at this size, for its heap and for a status to imitate. */
const SAMPLE_SIZE = 2000;

/** Each figure's limit, and whether it grows with the fleet. */
const FIGURES = {
  rows: ['Generated rows', 200_000, true],
  largest: ['Largest object, KiB (etcd takes 1536)', 256, false],
  plan: ['One plan before compression, MiB', 256, true],
  stored: ['All stored objects, MiB', 2048, true],
  written: ['Written by one rollout, MiB', 2048, true],
  heap: ['Heap of the set controller at rest, MiB', undefined, true],
  whole: ['Heap with the engine, MiB', undefined, true],
  look: ['Longest look, s', undefined, true],
  pass: ['Longest pass, s', undefined, true],
  first: ['Longest stall in the first rollout, ms', 250, false],
  restart: ['Longest stall at a restart, ms', 250, false],
  change: ['Longest stall at a commit to all, ms', 250, false],
  rollback: ['Longest stall at its rollback, ms', 250, false],
} as const;

function sizeArgument(text: string, earlier: number[] = []): number[] {
  if (/^[1-9]\d*$/.test(text) && Number(text) % SERVICES.length === 0) return [...earlier, Number(text)];
  throw new InvalidArgumentError(`Expected a multiple of ${SERVICES.length}.`);
}

const program = new Command('npm run ceiling --')
  .description('Runs the set controller on a simulated API server, and says which limit a growing set meets first')
  .argument('[sizes...]', 'numbers of applications (default: 100000)', sizeArgument)
  .option('--lanes', 'give each of the 200 services a lane')
  .parse();
const sizes: number[] = program.processedArgs[0]?.length ? program.processedArgs[0] : [GOAL];

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

async function heapUsed(): Promise<number> {
  await sleep(200);
  globalThis.gc();
  return process.memoryUsage().heapUsed / MIB;
}

const git = await startGitServer();
const repository = await git.createRepository();
const cache = await scratchFolder('ceiling');
let version = 0;

function commit(): Promise<string> {
  const data = { version: String(++version) };
  const manifest = (name: string) => JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
  return repository.commit(Object.fromEntries(SERVICES.map((name) => [`${name}/all.json`, manifest(name)])));
}

async function rollOut(world: LargeSet, options = {}): Promise<void> {
  await commit();
  const controller = world.startController(options);
  await world.ready();
  await controller.stop();
}

/** With the real engine. */
async function sample() {
  const { server, api, connectCluster } = new LargeSetServer(SAMPLE_SIZE, repository.url);
  const world = new LargeSet(api, cache.path);
  let bytes = 0;
  server.observers.push(({ after }) => (bytes += after ? bytesOf(after) : 0));
  await rollOut(world, { connectCluster });
  const before = await heapUsed();
  const controller = world.startController({ connectCluster });
  await world.refresh();
  const passes = controller.context.registry.getSingleMetric('fleetstep_reconciles_total');
  for (let last; last !== (last = JSON.stringify(await passes.get()));) await sleep(1000);
  const whole = (await heapUsed()) - before;
  await controller.stop();
  const [application] = server.all(APPLICATIONS);
  return { application, figures: { written: bytes / MIB, whole } };
}

/** The result of some work, and the longest stall of the event loop meanwhile, in milliseconds. */
async function watching<T>(work: () => Promise<T>): Promise<[T, number]> {
  const delays = monitorEventLoopDelay();
  delays.enable();
  await sleep(50);
  const result = await work();
  await sleep(50);
  delays.disable();
  return [result, delays.max / 1e6];
}

/** A rollout through the whole fleet, a restart at rest, a commit that changes every application, and its rollback. */
async function measure(size: number, application) {
  const server = startServer();
  await server.ask('start', size, repository.url, program.opts(), application);
  const world = new LargeSet(server.api, cache.path);
  const [, first] = await watching(() => rollOut(world));
  const { largest, stored } = await server.ask('stopEngine');

  const before = await heapUsed();
  const [controller, restart] = await watching(async () => {
    const started = world.startController();
    await world.refresh();
    await started.context.applications.verify();
    await started.context.registry.metrics();
    return started;
  });
  const heap = (await heapUsed()) - before;
  await commit();
  const [, change] = await watching(async () => {
    await world.refresh();
    const last = { rollout: await world.newestRollout(), step: 'prod' };
    while (!(await readChanges(controller.context.api, last))) await sleep(500);
  });
  const [, rollback] = await watching(() => world.rollBack());
  await controller.stop();
  const rollout = await world.newestRollout();
  const plan = bytesOf(await controller.context.chunks.get(rollout, rollout.spec.plan));
  server.stop();
  return {
    rows: size,
    largest: largest / KIB,
    plan: plan / MIB,
    stored: stored / MIB,
    heap,
    look: controller.longest.get('generate'),
    pass: controller.longest.get('set'),
    first,
    restart,
    change,
    rollback,
  };
}

try {
  const { application, figures } = await sample();
  const runs = new Map<number, object>([[SAMPLE_SIZE, figures]]);
  for (const size of sizes.toSorted((a, b) => a - b)) {
    runs.set(size, { ...runs.get(size), ...(await measure(size, application)) });
    console.error(`${size}: ${JSON.stringify(runs.get(size))}`);
  }
  const shown = (value?: number) => (value === undefined ? '' : String(Number(value.toPrecision(3))));
  const rows = Object.entries(FIGURES).map(([key, [title, limit, grows]]) => {
    const [size, last] = [...runs].findLast(([, run]) => key in run);
    const each = last[key] / size;
    const goal = !grows || runs.get(GOAL)?.[key] !== undefined ? '' : shown(each * GOAL);
    const met = grows && limit ? shown(limit / each) : '';
    return [title, ...[...runs.values()].map((run) => shown(run[key])), goal, shown(limit), met];
  });
  console.log(`${availableParallelism()} cores (${cpus()[0]?.model}), Node ${process.version}`);
  console.log(`The last columns go on in a straight line from the largest size measured.\n`);
  console.log(columns(['FIGURE', ...[...runs.keys()].map(String), `${GOAL} (EST.)`, 'LIMIT', 'MET AT (EST.)'], rows));
} finally {
  await Promise.all([git.stop(), cache.remove()]);
}
