import type { Command } from 'commander';
import { freeze, liftFreeze, pause, resume, type Selection, type SetOutcome } from '../../commands/pause.js';
import { laneOption } from '../arguments.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { addExpiryOptions, expiryFrom, type ExpiryOptions } from '../expiry.js';
import { printable } from '../text.js';

interface Options extends ConnectionOptions, ExpiryOptions {
  all?: boolean;
  selector?: string;
  allNamespaces?: boolean;
  lane?: string;
  reason?: string;
}

/** Undefined for a command that names one set. */
function selectionOf(name: string | undefined, { all, selector, allNamespaces }: Options): Selection | undefined {
  if ([name !== undefined, all, selector !== undefined].filter(Boolean).length !== 1)
    throw new Error('give exactly one of: the name of a set, --all, or a selector with -l');
  if (name !== undefined && allNamespaces)
    throw new Error('-A goes with --all or -l; for one set, give its namespace with -n');
  if (selector?.trim() === '') throw new Error('the selector is empty; for every set, use --all');
  return name === undefined ? { selector: selector ?? '', allNamespaces } : undefined;
}

function report(outcomes: SetOutcome[]): void {
  for (const { set, message, failed } of outcomes)
    (failed ? console.error : console.log)(printable(`${set}: ${message}`));
  if (outcomes.some(({ failed }) => failed)) process.exitCode = 1;
}

function addSelection(command: Command): Command {
  return addConnectionOptions(command)
    .argument('[set]')
    .option('--all', 'every set of the namespace')
    .option('-l, --selector <selector>', 'the sets with these labels')
    .option('-A, --all-namespaces', 'with --all or -l, look in every namespace')
    .addOption(laneOption('the whole set'));
}

export function register(program: Command): void {
  addExpiryOptions(addSelection(program.command('pause')), 'pause')
    .description('Start no more applications. Running operations finish')
    .option('--reason <text>', 'why, for the record')
    .action((name: string | undefined, options: Options) => {
      const selection = selectionOf(name, options);
      return withClient(options, async (commands) => {
        const choice = { lane: options.lane, reason: options.reason, until: expiryFrom(options, commands.clock.now()) };
        if (selection) report(await freeze(commands, selection, choice));
        else console.log(printable(await pause(commands, name ?? '', choice)));
      });
    });

  addSelection(program.command('resume'))
    .description("Lift a set's pauses. With --all or -l, lift a freeze and leave other pauses alone")
    .option('--reason <text>', 'why, for the record; with --all or -l, lift the freeze that has this reason')
    .action((name: string | undefined, options: Options) => {
      const selection = selectionOf(name, options);
      return withClient(options, async (commands) => {
        if (selection) report(await liftFreeze(commands, selection, options));
        else console.log(printable(await resume(commands, name ?? '', options)));
      });
    });
}
