import type { Command } from 'commander';
import type { Rollout } from '../../api/rollout.js';
import { previewPromotion, requestPromotion, type PromotionPreview } from '../../commands/promote.js';
import { someOf } from '../../lib/lists.js';
import { describeCounts } from '../../rollout/changes/summary.js';
import type { NamedStep } from '../../rollout/step/strategy.js';
import { laneOption, rolloutArgument } from '../arguments.js';
import { renderChangeLists } from '../changes-view.js';
import { withClient } from '../command-client.js';
import { confirm } from '../confirm.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { describePins } from '../status-view.js';
import { printable } from '../text.js';

type Options = ConnectionOptions & {
  step: string;
  reason: string;
  rollout?: number;
  lane?: string;
  dryRun?: boolean;
  yes?: boolean;
};

const describeRollout = ({ spec }: Rollout): string => `rollout ${spec.number} (${describePins(spec.pins)})`;

function gatesLeft({ windows, maxUpdate, maxFailures = 0, soak, checks = [] }: NamedStep): string {
  const gates = [
    windows?.length && 'its windows',
    maxUpdate !== undefined && `maxUpdate ${maxUpdate}`,
    `maxFailures ${maxFailures}`,
    soak && `a soak of ${soak}`,
    ...checks.map(({ name }) => `check ${name}`),
  ];
  return gates.filter(Boolean).join(', ');
}

function earlierCommits({ known, more }: PromotionPreview['commits']): string[] {
  const short = known.map((commit) => commit.slice(0, 7));
  return short.length > 0 ? [`earlier commits: ${someOf(short, 20)}${more ? ', and older ones' : ''}`] : [];
}

const REVIVED = 'It was aborted or rolled back, so a new rollout repeats it, and the other steps try it again too.';

function renderPreview(preview: PromotionPreview): string {
  const { rollout, step, after, bypassed, released, carried, commits, changes } = preview;
  const listed = (heading: string, none: string, items: string[]): string[] =>
    items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : [none];
  const { lane } = rollout.spec;
  const lines = [
    `Step ${step.name}${lane ? ` of lane ${lane}` : ''} gets ${describeRollout(rollout)}, in place of ${released ? describeRollout(released) : 'nothing'}.`,
    ...(after === undefined ? [] : [REVIVED]),
    ...listed(
      'It bypasses:',
      'It bypasses no step.',
      bypassed.map((one) => `step ${one.step}: ${one.state}`),
    ),
    ...listed('What rides along:', 'Nothing else rides along.', [
      ...carried.map(describeRollout),
      ...(changes.described ? [] : earlierCommits(commits)),
    ]),
    `Still in force: ${gatesLeft(step)}. A later step needs a promotion of its own.`,
  ].map(printable);
  const effect = `That ${describeCounts(changes.changes.counts)}.`;
  return `${[lines.join('\n'), effect, renderChangeLists(changes)].filter(Boolean).join('\n\n')}\n`;
}

function promote(name: string, options: Options): Promise<void> {
  return withClient(options, async (commands) => {
    const preview = await previewPromotion(commands, name, options);
    console.log(renderPreview(preview));
    if (options.dryRun) return;
    await confirm('Promote?', options);
    console.log(printable(await requestPromotion(commands, preview, options.reason)));
  });
}

export function register(program: Command): void {
  addConnectionOptions(program.command('promote'))
    .description('Give a step a rollout that earlier steps have not passed. It first shows what that bypasses')
    .argument('<set>')
    .requiredOption('--step <name>', 'the step')
    .requiredOption('--reason <text>', 'why, for the record')
    .option('--rollout <number>', 'the rollout (default: the newest that is no rollback)', rolloutArgument)
    .addOption(laneOption('that of --rollout, or the only one with something to promote'))
    .option('--dry-run', 'only show what it would bypass, and what rides along')
    .option('-y, --yes', 'do not ask at a terminal')
    .action(promote);
}
