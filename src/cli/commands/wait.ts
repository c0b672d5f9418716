import { once } from 'node:events';
import type { Command } from 'commander';
import type { ApplicationSet } from '../../api/application-set.js';
import type { Rollout } from '../../api/rollout.js';
import type { CommandClient } from '../../commands/client.js';
import { controllerOutage } from '../../commands/controller-outage.js';
import { pending, type Verdict } from '../../commands/verdict.js';
import { lookAtSet } from '../../commands/wait/look.js';
import { findParents } from '../../commands/wait/parents.js';
import { awaitedVerdict } from '../../commands/wait/rollouts.js';
import { ApiError } from '../../kube/api.js';
import { backoff, pause } from '../../kube/clock.js';
import { formatDuration } from '../../lib/time.js';
import { strategyRefOf } from '../../rollout/step/shared-strategy.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import { durationArgument, laneOption } from '../arguments.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { followSet } from '../follow.js';
import { printable, warn } from '../text.js';

/** 1 is left for errors of the command itself. */
const EXIT = { failed: 2, timedOut: 3 };
const DEFAULT_TIMEOUT = 30 * 60_000;

type Options = ConnectionOptions & { revision?: string; lane?: string; timeout?: number; strict?: boolean };

/** Returns the verdict if it ends the wait. */
type Judge = (verdict: Verdict) => Verdict | undefined;

/** A look at a large fleet takes a while, so the pauses grow with it. An API server that is down is waited out. */
async function poll(
  commands: CommandClient,
  look: () => Promise<Verdict>,
  judge: Judge,
  signal: AbortSignal,
): Promise<Verdict | undefined> {
  const { clock } = commands;
  const outage = (error: unknown): Verdict => {
    if (error instanceof ApiError && error.transient) return pending(error.message);
    throw error;
  };
  const timedOut = once(signal, 'abort').then(() => undefined);
  for (let tries = 1; !signal.aborted; tries += 1) {
    const began = clock.now();
    const verdict = await Promise.race([look().catch(outage).then(judge), timedOut]);
    if (verdict) return verdict;
    await pause(clock, Math.max(backoff(tries, 1000), 3 * (clock.now() - began)), signal);
  }
  return undefined;
}

async function awaitVerdict(
  commands: CommandClient,
  name: string,
  options: Options,
  judge: Judge,
): Promise<Verdict | undefined> {
  const signal = AbortSignal.timeout(Math.min(options.timeout ?? DEFAULT_TIMEOUT, 2 ** 31 - 1));
  const { object: set } = await commands.set(name);
  const parents = options.revision === undefined ? [] : await findParents(commands.api, set, warn);
  const isRolling = (one: ApplicationSet): boolean =>
    stepsOf(one.spec) !== undefined || strategyRefOf(one) !== undefined;
  const follow = (now: ApplicationSet, rollouts: Rollout[]): Verdict | 'poll' | undefined =>
    isRolling(now) ? judge(awaitedVerdict(now, rollouts, options)) : 'poll';
  const verdict = parents.length === 0 && isRolling(set) ? await followSet(commands, name, follow, signal) : 'poll';
  return verdict === 'poll'
    ? poll(commands, () => lookAtSet(commands, name, parents, options), judge, signal)
    : verdict;
}

function wait(name: string, options: Options): Promise<void> {
  const { timeout = DEFAULT_TIMEOUT, strict } = options;
  return withClient(options, async (commands) => {
    let progress = '';
    const verdict = await awaitVerdict(commands, name, options, (now) => {
      if (now.state !== 'Reconciling') return now;
      if (now.message !== progress) console.error(printable((progress = now.message)));
      return undefined;
    });
    const outage = verdict ? undefined : await controllerOutage(commands.api, commands.clock, commands.namespace);
    if (outage !== undefined) warn(outage);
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
    .description(
      'Wait until a set is Ready and its applications are Healthy. Exits 0 on success, 2 if it stalls, and 3 at the time-out',
    )
    .argument('<set>')
    .addOption(laneOption('all'))
    .option('--revision <sha>', 'end only for this commit or chart version, or one that replaced it')
    .option('--timeout <duration>', 'how long to wait (default: 30m)', durationArgument)
    .option('--strict', 'fail if the rollout ended with held or failed applications')
    .action(wait);
}
