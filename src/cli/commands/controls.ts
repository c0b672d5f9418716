import { InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { hold, skip, unhold } from '../../commands/application-commands.js';
import type { CommandClient } from '../../commands/client.js';
import { abort, approve, confirmDeletion, expedite, pause, resume, retry } from '../../commands/set-commands.js';
import { parseDuration } from '../../lib/time.js';
import { durationArgument, rolloutArgument } from '../arguments.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { printable } from '../text.js';

interface Options extends ConnectionOptions {
  step?: string;
  rollout?: number;
  reason?: string;
  soak?: string;
  ignoreWindows?: boolean;
  set?: string;
  for?: number;
  until?: number;
}

function soakArgument(text: string): string {
  if (parseDuration(text) !== undefined) return text;
  throw new InvalidArgumentError('Expected a duration, such as 0s or 5m.');
}

function timeArgument(text: string): number {
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError('Expected a time with its zone, such as 2030-01-31T09:00:00Z.');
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

  control('pause <set>', 'Start no more applications. Running operations finish', (commands, name, options) =>
    pause(commands, name, options.reason),
  ).addOption(reason());
  control('resume <set>', 'Lift a pause', resume);
  control('approve <set>', 'Let a step start one rollout', approve)
    .addOption(step())
    .addOption(rollout('the only one on offer'))
    .addOption(reason());
  control('expedite <set>', "Shorten a step's soak or pass its window, for one rollout", expedite)
    .addOption(step())
    .addOption(rollout("the step's next"))
    .option('--soak <duration>', 'soak only this long', soakArgument)
    .option('--ignore-windows', "start outside the step's windows")
    .addOption(reason());
  control('retry <set>', 'Try failed applications and checks again', retry);
  control('abort <set>', 'End a rollout, terminate its operations and void its passes', abort)
    .addOption(rollout('every unfinished one'))
    .addOption(reason());
  control('skip <application>', 'Leave an application out of the present rollout', skip)
    .option('--set <name>', 'its set, if the application has not been created yet')
    .addOption(reason());
  control('hold <application>', 'Leave an application out of rollouts and self-heal', (commands, name, options) =>
    hold(commands, name, {
      reason: options.reason,
      until: options.for === undefined ? options.until : commands.clock.now() + options.for,
    }),
  )
    .addOption(
      new Option('--for <duration>', 'lift the hold after this long').argParser(durationArgument).conflicts('until'),
    )
    .option('--until <time>', 'lift the hold at this time', timeArgument)
    .addOption(reason());
  control('unhold <application>', 'Lift a hold', unhold);
  control('confirm-deletion <set>', 'Confirm exactly the deletions that are held now', confirmDeletion);
}
