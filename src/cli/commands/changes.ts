import { Option, type Command } from 'commander';
import { stepChanges, type StepChanges } from '../../commands/changes.js';
import type { CommandClient } from '../../commands/client.js';
import { backoff, pause } from '../../kube/clock.js';
import { MAX_DESCRIBED } from '../../rollout/changes/offers.js';
import { durationArgument, laneOption, rolloutArgument } from '../arguments.js';
import { renderChanges } from '../changes-view.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { outputOption, serialised, type Output } from '../output.js';
import { withProgress } from '../terminal.js';
import { printable } from '../text.js';

type Options = ConnectionOptions & { step: string; rollout?: number; lane?: string; output?: Output; timeout: number };

/** Gives the controller time to work the answer out. */
async function awaitChanges(commands: CommandClient, name: string, options: Options): Promise<StepChanges | undefined> {
  const deadline = commands.clock.now() + options.timeout;
  for (let tries = 1; ; tries += 1) {
    const found = await stepChanges(commands, name, options);
    if (!found || found.described || !found.expected || commands.clock.now() >= deadline) return found;
    await pause(commands.clock, backoff(tries, 2000));
  }
}

function changes(name: string, options: Options): Promise<void> {
  return withClient(options, async (commands) => {
    const found = await withProgress('Waiting for the controller', () => awaitChanges(commands, name, options));
    const nothing = `No rollout is on its way to step ${printable(options.step)} of set ${name}.`;
    console.log(serialised(found ?? null, options.output) ?? (found ? renderChanges(found) : nothing));
    if (!found || found.described) return;
    if (found.expected) throw new Error('the controller has no answer yet; try again, or see whether it is running');
    const kept = `the ${MAX_DESCRIBED} newest rollouts that wait for a step`;
    throw new Error(`there is no answer for rollout ${found.rollout}: the controller works one out for ${kept}`);
  });
}

export function register(program: Command): void {
  addConnectionOptions(program.command('changes'))
    .description('Show what a step would receive: commits, images, deletions, hooks and manifests, with Secrets masked')
    .argument('<set>')
    .requiredOption('--step <name>', 'the step')
    .option('--rollout <number>', "the rollout (default: the step's next)", rolloutArgument)
    .addOption(laneOption('that of --rollout, or the only one with something on its way'))
    .addOption(outputOption('json', 'yaml'))
    .addOption(
      new Option('--timeout <duration>', 'how long to wait for the controller to work it out')
        .argParser(durationArgument)
        .default(30_000, '30s'),
    )
    .action(changes);
}
