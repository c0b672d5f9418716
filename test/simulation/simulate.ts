import { writeFile } from 'node:fs/promises';
import { Command, InvalidArgumentError, Option } from 'commander';
import { PLANTS } from './plants.js';
import { buildSimulator } from './simulator.js';
import { inBrief } from './trace.js';
import type { Order, Report } from './worker.js';

function count(text: string) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.');
  return Number(text);
}

const options = new Command('npm run simulate --')
  .description('Runs the controller against a simulated cluster, and checks its promises.')
  .option('--seeds <count>', 'how many seeds to run', count, 1000)
  .option('--from <seed>', 'the first seed', count, 1)
  .option('--workers <count>', 'how many threads to use', count, 1)
  .option('--keep-going', 'list every seed that fails, instead of stopping at the first to shrink it')
  .option('--trace', 'print the trace of the first seed, as it is, and stop')
  .option('--record <file>', 'list every write there, to compare two versions of the code with diff')
  .addOption(new Option('--plant <fault>', 'put a known fault into the controller').choices(Object.keys(PLANTS)))
  .parse()
  .opts();

function tell({ scenario, trace, violation }: Report) {
  const { features, steps, fleet, lanes = {}, wiring = {} } = scenario!;
  const setting = Object.entries({ features, steps, fleet, lanes, wiring }).map(
    ([name, value]) => `${name}: ${inBrief(value)}`,
  );
  const verdict = violation ? `${violation.promise}: ${violation.message}` : 'Every promise was kept.';
  console.log([...setting, '', ...trace!, '', verdict, '', `As data: ${JSON.stringify(scenario)}`].join('\n'));
}

const totals = { passed: 0, steps: 0, writes: 0, span: 0 };
const failed: number[] = [];
const recordings: string[] = [];
let next = options.from;
let end = options.from + options.seeds;
// An interrupted run ends with its summary too.
process.once('SIGINT', () => (end = next));

function summary() {
  const { user, system } = process.cpuUsage();
  const each = (user + system) / 1000 / (totals.passed + failed.length);
  const work = `${totals.steps} steps, ${totals.writes} writes, ${(totals.span / 86_400_000).toFixed(1)} simulated days`;
  return `${totals.passed} seeds passed and ${failed.length} failed: ${work}, ${each.toFixed(1)} ms of CPU a seed`;
}

async function work(ask: (order: Order) => Promise<Report>) {
  while (next < end && (options.keepGoing || failed.length === 0)) {
    const seed = next++;
    const report = await ask({ scenario: seed, record: options.record !== undefined });
    recordings[seed - options.from] = (report.recording ?? []).map((write) => `${seed} ${write}\n`).join('');
    for (const key of ['steps', 'writes', 'span']) totals[key] += report[key];
    if (report.violation) {
      failed.push(seed);
      console.log(`seed ${seed}: ${report.violation.promise}: ${report.violation.message}`);
    } else if ((totals.passed += 1) % 1000 === 0 && next < end) console.log(summary());
  }
}

const simulator = await buildSimulator(PLANTS[options.plant]?.patches);
try {
  const threads = Array.from({ length: options.workers }, simulator.thread);
  if (options.trace) {
    const report = await threads[0]({ scenario: options.from, trace: true, record: options.record !== undefined });
    if (report.violation) failed.push(options.from);
    tell(report);
  } else {
    // Each thread has its next seed at hand, so it never waits for this one.
    await Promise.all([...threads, ...threads].map(work));
    console.log(summary());
    if (options.record) await writeFile(options.record, recordings.join(''));
    if (failed.length > 0 && !options.keepGoing) {
      console.log(`\nSeed ${failed[0]}, shrunk:`);
      tell(await threads[0]({ scenario: failed[0], trace: true, shrink: true }));
    }
  }
  process.exitCode = failed.length > 0 ? 1 : 0;
} finally {
  await simulator.close();
}
