import type { Command } from 'commander';
import { rollingSet } from '../../commands/set-commands.js';
import { awaitedVerdict } from '../../commands/wait.js';
import { formatDuration } from '../../lib/time.js';
import { durationArgument, laneOption } from '../arguments.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { followSet } from '../follow.js';
import { printable } from '../text.js';

/** 1 is left for errors of the command itself. */
const EXIT = { failed: 2, timedOut: 3 };
const DEFAULT_TIMEOUT = 30 * 60_000;

type Options = ConnectionOptions & { revision?: string; lane?: string; timeout?: number; strict?: boolean };

function wait(name: string, options: Options): Promise<void> {
  const { revision, timeout = DEFAULT_TIMEOUT, strict } = options;
  const signal = AbortSignal.timeout(Math.min(timeout, 2 ** 31 - 1));
  return withClient(options, async (commands) => {
    if (revision !== undefined) await rollingSet(commands, name);
    let progress = '';
    const verdict = await followSet(
      commands,
      name,
      (set, rollouts) => {
        const now = awaitedVerdict(set, rollouts, options);
        if (now.state !== 'Reconciling') return now;
        if (now.message !== progress) console.error(printable((progress = now.message)));
        return undefined;
      },
      signal,
    );
    console.log(
      printable(
        verdict
          ? `${verdict.state} (${verdict.reason}): ${verdict.message}`
          : `timed out after ${formatDuration(timeout)}: ${progress}`,
      ),
    );
    if (!verdict) process.exitCode = EXIT.timedOut;
    else if (verdict.state === 'Stalled' || (strict && verdict.reason === 'CompletedWithExceptions'))
      process.exitCode = EXIT.failed;
  });
}

export function register(program: Command): void {
  addConnectionOptions(program.command('wait'))
    .description('Wait until a set is Ready. Exits 0 on success, 2 if it stalls, and 3 at the time-out')
    .argument('<set>')
    .addOption(laneOption('all'))
    .option('--revision <sha>', 'end only for this commit or chart version, or one that replaced it')
    .option('--timeout <duration>', 'how long to wait (default: 30m)', durationArgument)
    .option('--strict', 'fail if the rollout ended with held or failed applications')
    .action(wait);
}
