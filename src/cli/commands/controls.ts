import { InvalidArgumentError, Option, type Command } from 'commander';
import { hold, skip, unhold } from '../../commands/application-commands.js';
import type { CommandClient } from '../../commands/client.js';
import { retry } from '../../commands/retry.js';
import { abort, approve, confirmDeletion, expedite } from '../../commands/set-commands.js';
import { parseDuration } from '../../lib/time.js';
import { laneOption, rolloutArgument } from '../arguments.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { addExpiryOptions, expiryFrom, type ExpiryOptions } from '../expiry.js';
import { printable } from '../text.js';

interface Options extends ConnectionOptions, ExpiryOptions {
  lane?: string;
  step?: string;
  rollout?: number;
  reason?: string;
  soak?: string;
  ignoreWindows?: boolean;
  set?: string;
}

function soakArgument(text: string): string {
  if (parseDuration(text) !== undefined) return text;
  throw new InvalidArgumentError('Expected a duration, such as 0s or 5m.');
}

export function register(program: Command): void {
  const control = (
    usage: string,
    description: string,
    act: (commands: CommandClient, name: string, options: Options) => Promise<string>,
  ): Command =>
    addConnectionOptions(program.command(usage))
      .description(description)
      .action((name: string, options: Options) =>
        withClient(options, async (commands) => console.log(printable(await act(commands, name, options)))),
      );
  const reason = (): Option => new Option('--reason <text>', 'why, for the record');
  const step = (): Option => new Option('--step <name>', 'the step (default: the only one that waits)');
  const rollout = (fallback: string): Option =>
    new Option('--rollout <number>', `the rollout (default: ${fallback})`).argParser(rolloutArgument);

  control('approve <set>', 'Let a step start one rollout', approve)
    .addOption(laneOption('the only one that waits'))
    .addOption(step())
    .addOption(rollout('the only one on offer'))
    .addOption(reason());
  control('expedite <set>', "Shorten a step's soak or pass its window, for one rollout", expedite)
    .addOption(laneOption('the only one that waits'))
    .addOption(step())
    .addOption(rollout("the step's next"))
    .option('--soak <duration>', 'soak only this long', soakArgument)
    .option('--ignore-windows', "start outside the step's windows")
    .addOption(reason());
  control('retry <set>', 'Try failed applications and checks again', retry).addOption(laneOption('all'));
  control('abort <set>', 'End a rollout, terminate its operations and void its passes', abort)
    .addOption(laneOption('all'))
    .addOption(rollout('every unfinished one'))
    .addOption(reason());
  control('skip <application>', 'Leave an application out of the present rollout', skip)
    .option('--set <name>', 'its set, if the application has not been created yet')
    .addOption(laneOption('the one that has it'))
    .addOption(reason());
  const holding = control(
    'hold <application>',
    'Leave an application out of rollouts and self-heal',
    (commands, name, options) =>
      hold(commands, name, { reason: options.reason, until: expiryFrom(options, commands.clock.now()) }),
  );
  addExpiryOptions(holding, 'hold').addOption(reason());
  control('unhold <application>', 'Lift a hold', unhold).addOption(reason());
  control('confirm-deletion <set>', 'Confirm exactly the deletions that are held now', confirmDeletion)
    .addOption(laneOption('all'))
    .addOption(reason());
}
