import { availableParallelism, cpus, loadavg } from 'node:os';
import { Command, Option } from 'commander';
import { columns } from '../src/cli/text.js';
import { scratchFolder } from '../src/sandbox/cleanup.js';
import { buildCommit } from '../test/support/build-commit.js';
import { median } from './fleet.js';
import { openRig, type Contender } from './rig.js';
import { WORKLOADS_BY_NAME, type Figures, type Workload } from './workloads.js';

const program = new Command('npm run bench --')
  .description('Runs the same work on Argo CD and on Fleetstep, each on a fresh control plane, and prints the ratios')
  .argument('[workloads...]', `any of ${Object.keys(WORKLOADS_BY_NAME).join(', ')} (default: all)`)
  .option('--runs <count>', 'runs of each', Number, 3)
  .option('--size <count>', "applications, objects, lanes, steps or minutes (default: the workload's own)", Number)
  .addOption(new Option('--only <contenders...>', 'run only these').choices(['argocd', 'fleetstep', 'floor', 'alone']))
  .option('--against <commit>', 'compare with the Fleetstep of that commit, in place of the other contenders')
  .parse();
const options = program.opts();
const unknown = program.args.find((name) => !Object.hasOwn(WORKLOADS_BY_NAME, name));
if (unknown) program.error(`error: there is no workload "${unknown}"`);

const scratch = await scratchFolder('earlier');
const earlier = options.against && (await buildCommit(options.against, scratch.path));

async function measure(workload: Workload, contender: Contender, size: number): Promise<Figures> {
  const rig = await openRig(contender, {
    main: contender === 'earlier' ? earlier : undefined,
    roundTrips: workload.roundTrips,
  });
  try {
    const figures = await Promise.race([workload.run(rig, size), rig.failure]);
    console.error(`${workload.describe(size)}: ${contender}: ${JSON.stringify(figures)}`);
    return figures;
  } finally {
    await rig.stop();
  }
}

/** The median, with the lowest and highest where there are several. */
function spread(values: number[]): string {
  const known = values.filter(Number.isFinite);
  const shown = (value: number) => String(Number(value.toPrecision(3)));
  if (known.length === 0) return '';
  return (
    shown(median(known)) + (known.length > 1 ? ` (${shown(Math.min(...known))}-${shown(Math.max(...known))})` : '')
  );
}

console.log(
  `${availableParallelism()} cores (${cpus()[0]?.model}), Node ${process.version}, load ${loadavg()[0].toFixed(1)}\n`,
);
const rows = [];
for (const name of program.args.length > 0 ? program.args : Object.keys(WORKLOADS_BY_NAME)) {
  const workload = WORKLOADS_BY_NAME[name];
  const size = options.size ?? workload.size;
  const entered: Contender[] = earlier ? ['fleetstep', 'earlier'] : (workload.contenders ?? ['fleetstep', 'argocd']);
  const contenders = entered.filter((one) => options.only?.includes(one) ?? true);
  const peer = contenders.find((one) => one !== 'fleetstep' && one !== 'argocd') ?? 'floor';
  if (contenders.length === 0) continue;
  // The contenders take turns, and each ratio is of one turn, so a change in the machine's speed touches both sides.
  const runs: Partial<Record<Contender, Figures>>[] = [];
  for (let run = 0; run < options.runs; run++) {
    runs.push({});
    for (const contender of contenders) runs[run][contender] = await measure(workload, contender, size);
  }
  for (const figure of Object.keys(runs[0][contenders[0]])) {
    const of = (contender: Contender) => runs.map((run) => run[contender]?.[figure]);
    const ratio = (above: Contender, below: Contender) => spread(of(above).map((value, run) => value / of(below)[run]));
    rows.push([
      workload.describe(size),
      figure,
      spread(of('argocd')),
      spread(of('fleetstep')),
      ratio('argocd', 'fleetstep'),
      ratio('fleetstep', peer) && `${ratio('fleetstep', peer)} of ${peer}`,
    ]);
  }
}
console.log(columns(['WORK', 'FIGURE', 'ARGO CD', 'FLEETSTEP', 'ARGO CD / FLEETSTEP', 'FLEETSTEP / PEER'], rows));

await scratch.remove();
