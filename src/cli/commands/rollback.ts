import type { Command } from 'commander';
import { shortRevisions } from '../../api/revisions.js';
import { previewRollback, requestRollback, type RollbackPreview } from '../../commands/rollback.js';
import { laneOption, rolloutArgument } from '../arguments.js';
import { renderChangeLists } from '../changes-view.js';
import { withClient } from '../command-client.js';
import { confirm } from '../confirm.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { describePins } from '../status-view.js';
import { columns, printable } from '../text.js';

type Options = ConnectionOptions & { to?: number; lane?: string; reason?: string; dryRun?: boolean; yes?: boolean };

function renderPreview({ to, aborts, reversals }: RollbackPreview): string {
  const aborting = aborts.length > 0 ? `, aborting rollout ${aborts.join(', ')}` : '';
  const heading = printable(`Back to rollout ${to.spec.number} (${describePins(to.spec.pins)})${aborting}.`);
  if (reversals.length === 0) return `${heading}\nNo application has to change.`;
  const rows = reversals.map(({ application, step, from, to: revisions, hooks, exact }) => [
    step,
    application,
    shortRevisions(from),
    shortRevisions(revisions),
    `${hooks.join(', ') || 'none'}${exact ? '' : ' (going by its last sync)'}`,
  ]);
  return `${heading}\n\n${columns(['STEP', 'APPLICATION', 'FROM', 'TO', 'HOOKS THAT WILL RUN'], rows)}\n`;
}

function rollback(name: string, options: Options): Promise<void> {
  return withClient(options, async (commands) => {
    const preview = await previewRollback(commands, name, options);
    for (const one of preview.undone)
      console.log(
        `This takes back what step ${printable(one.step)} received with rollout ${one.rollout}:\n\n${renderChangeLists(one)}\n`,
      );
    console.log(renderPreview(preview));
    if (options.dryRun) return;
    await confirm('Roll back?', options);
    console.log(await requestRollback(commands, preview, options.reason));
  });
}

export function register(program: Command): void {
  addConnectionOptions(program.command('rollback'))
    .description('Abort what is unfinished and release an earlier plan, last step first')
    .argument('<set>')
    .addOption(laneOption('that of --to, or the only one'))
    .option('--to <number>', 'the rollout to return to (default: the last good one)', rolloutArgument)
    .option('--reason <text>', 'why, for the record')
    .option('--dry-run', 'only show what would change, and which hooks would run')
    .option('-y, --yes', 'do not ask at a terminal')
    .action(rollback);
}
