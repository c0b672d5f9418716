import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build, type Plugin } from 'esbuild';
import type { Order, Report } from './worker.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** A run that never yields, or never ends, can only be stopped from outside. In seconds. */
const HUNG_AFTER = 300;

/** By path from the root: code to put at the end of that source file. */
export type Patches = Record<string, string>;

function patching(patches: Patches): Plugin {
  return {
    name: 'patches',
    setup(bundler) {
      for (const [file, code] of Object.entries(patches)) {
        bundler.onLoad({ filter: new RegExp(`/${file}$`) }, async ({ path }) => ({
          contents: `${await readFile(path, 'utf8')}\n{${code}}`,
          loader: 'ts',
        }));
      }
    },
  };
}

const simulatedChecks: Plugin = {
  name: 'checks',
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/checks\/sampler\.js$/ }, () => ({
      path: join(ROOT, 'test/simulation/world/checks.ts'),
    })),
};

const REST = `function restOf(source, taken) {
  const rest = {};
  for (const key in source) if (!taken.includes(key)) rest[key] = source[key];
  return rest;
}`;

/** A spread that adds a key costs several times as much as `Object.assign`, which does the same here. So does a rest. */
const withPlainSpreads = (bundle: string) =>
  `${bundle.replace(/__spread(Values|Props)\(/g, 'Object.assign(').replaceAll('__objRest(', 'restOf(')}\n${REST}`;

/** A thread carries out its orders one after another. */
function ordersTo(worker: Worker) {
  const open: { order: Order; resolve: (report: Report) => void; reject: (error: Error) => void }[] = [];
  const fail = (error: Error) => open.splice(0).forEach(({ reject }) => reject(error));
  // Counted in ticks, so that a process which was suspended does not seem to have hung.
  let waited = 0;
  const watchdog = setInterval(() => {
    waited = open.length > 0 ? waited + 1 : 0;
    if (waited > HUNG_AFTER) fail(new Error(`${JSON.stringify(open[0].order)} hangs`));
  }, 1000);
  worker.on('exit', () => clearInterval(watchdog));
  worker.on('error', fail);
  worker.on('message', (report: Report) => {
    waited = 0;
    open.shift()?.resolve(report);
  });
  return (order: Order) =>
    new Promise<Report>((resolve, reject) => {
      open.push({ order, resolve, reject });
      worker.postMessage(order);
    });
}

/** Bundles the controller with the simulation, which then runs in threads, at the speed of built code. */
export async function buildSimulator(patches: Patches = {}) {
  // From here the bundle finds the packages.
  const cache = join(ROOT, 'node_modules/.cache');
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, 'simulation-'));
  const outfile = join(folder, 'worker.mjs');
  const entryPoints = [join(ROOT, 'test/simulation/worker.ts')];
  const { outputFiles } = await build({
    entryPoints,
    write: false,
    supported: { 'object-rest-spread': false },
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    packages: 'external',
    alias: { 'prom-client': join(ROOT, 'test/simulation/world/no-metrics.ts') },
    logLevel: 'error',
    plugins: [patching(patches), simulatedChecks],
  });
  await writeFile(outfile, withPlainSpreads(outputFiles[0].text));

  const workers: Worker[] = [];
  return {
    /** Starts a thread, and returns a function that gives it an order. */
    thread() {
      const worker = new Worker(outfile, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 48 } });
      workers.push(worker);
      return ordersTo(worker);
    },
    async close() {
      await Promise.all(workers.map((worker) => worker.terminate()));
      await rm(folder, { recursive: true });
    },
  };
}
