import { availableParallelism, cpus } from 'node:os';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import * as kinds from '../../src/api/resources.js';
import { columns } from '../../src/cli/text.js';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { startGitServer } from '../../test/support/launchers/git-server.js';
import { SERVICES, World } from './world.js';

const [KIB, MIB] = [1024, 1024 ** 2];
const GOAL = 100_000;
/** The real engine runs at this size, for its heap and for a status to imitate. */
const SAMPLE_SIZE = 2000;
const STORED = [kinds.APPLICATION_SETS, kinds.ROLLOUTS, kinds.APPLICATIONS, kinds.CONTROLLER_REVISIONS, kinds.SECRETS];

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
  // A renewal is due every 2 s, and the lead is lost 10 s after the last.
  stall: ['Longest stall of the event loop, s', 8, true],
} as const;

function sizeArgument(text: string, earlier: number[] = []): number[] {
  if (/^[1-9]\d*$/.test(text) && Number(text) % SERVICES.length === 0) return [...earlier, Number(text)];
  throw new InvalidArgumentError(`Expected a multiple of ${SERVICES.length}.`);
}

const program = new Command('npm run ceiling --')
  .description('Runs the set controller on a simulated API server, and says which limit a growing set meets first')
  .argument('[sizes...]', 'numbers of applications (default: 10000 20000)', sizeArgument)
  .parse();
const sizes: number[] = program.processedArgs[0]?.length ? program.processedArgs[0] : [10_000, 20_000];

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

/** Rolls a commit through every application, and returns what the home server was given to store meanwhile. */
async function rollOut(world: World, engine: boolean) {
  const writes = { bytes: 0, largest: 0 };
  world.server.observers.push(({ after }) => {
    const bytes = after ? bytesOf(after) : 0;
    writes.bytes += bytes;
    writes.largest = Math.max(writes.largest, bytes);
  });
  await commit();
  const controller = world.startController({ engine });
  await world.ready();
  await controller.stop();
  return writes;
}

/** With the real engine. */
async function sample() {
  const world = new World(SAMPLE_SIZE, repository.url, cache.path);
  const { bytes } = await rollOut(world, true);
  const before = await heapUsed();
  const controller = world.startController({ engine: true });
  await world.refresh();
  const passes = controller.context.registry.getSingleMetric('fleetstep_reconciles_total');
  for (let last; last !== (last = JSON.stringify(await passes.get()));) await sleep(1000);
  const whole = (await heapUsed()) - before;
  await controller.stop();
  const [application] = world.server.all(kinds.APPLICATIONS);
  return { application, figures: { written: bytes / MIB, whole } };
}

/** A rollout through the whole fleet, a restart at rest, and the start of a commit that changes every application. */
async function measure(size: number, application) {
  const world = new World(size, repository.url, cache.path);
  const stopEngine = world.imitateEngine(application);
  const writes = await rollOut(world, false);
  stopEngine();
  const stored = STORED.flatMap((kind) => world.server.all(kind)).reduce((sum, object) => sum + bytesOf(object), 0);

  const before = await heapUsed();
  const delays = monitorEventLoopDelay();
  delays.enable();
  const controller = world.startController({ engine: false });
  await world.refresh();
  await sleep(50);
  const restartStall = delays.max;
  const heap = (await heapUsed()) - before;
  await commit();
  delays.reset();
  await world.refresh();
  await sleep(50);
  delays.disable();
  await controller.stop();
  const rollout = world.server.all(kinds.ROLLOUTS).at(-1);
  return {
    rows: size,
    largest: writes.largest / KIB,
    plan: bytesOf(await controller.context.chunks.get(rollout, rollout.spec.plan)) / MIB,
    stored: stored / MIB,
    heap,
    look: controller.longest.get('generate'),
    pass: controller.longest.get('set'),
    stall: Math.max(restartStall, delays.max) / 1e9,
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
