import { InvalidArgumentError, Option, type Command } from 'commander';
import type { OperationState } from '../../api/application-status.js';
import { shortRevisions } from '../../api/revisions.js';
import { revisionsOf } from '../../api/source.js';
import type { CommandClient } from '../../commands/client.js';
import {
  confirmDeletions,
  followOperation,
  requestSync,
  terminate,
  type SyncRequest,
} from '../../commands/operation-commands.js';
import { formatDuration } from '../../lib/time.js';
import { durationArgument, repeatedArgument } from '../arguments.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, type ConnectionOptions } from '../connection.js';
import { columns, printable } from '../text.js';

interface Options extends ConnectionOptions, Omit<SyncRequest, 'revisions' | 'resources'> {
  revision?: string[];
  resource?: SyncRequest['resources'];
  confirm?: boolean;
  wait: boolean;
  timeout: number;
}

/** Argo CD's form: `GROUP:KIND:NAME` or `GROUP:KIND:NAMESPACE/NAME`. */
function resourceArgument(text: string, earlier: SyncRequest['resources'] = []): SyncRequest['resources'] {
  const [, group, kind, namespace, name] = /^([^:]*):([^:]+):(?:([^/]+)\/)?([^/]+)$/.exec(text) ?? [];
  if (kind && name) return [...earlier, { group: group || undefined, kind, namespace, name }];
  throw new InvalidArgumentError('Expected GROUP:KIND:NAME, such as apps:Deployment:web or :Service:prod/web.');
}

function printResult({ syncResult }: OperationState): void {
  const rows = (syncResult?.resources ?? []).map(({ kind, namespace, name, hookType, hookPhase, status, message }) => [
    kind,
    namespace,
    name,
    hookType ? `${hookType} hook ${hookPhase}` : status,
    message,
  ]);
  if (rows.length > 0) console.log(columns(['KIND', 'NAMESPACE', 'NAME', 'RESULT', 'MESSAGE'], rows));
}

async function sync(commands: CommandClient, name: string, options: Options): Promise<void> {
  if (options.confirm && !options.wait) throw new Error('--confirm needs to see the operation start; drop --no-wait');
  const request = { ...options, revisions: options.revision, resources: options.resource };
  const isIt = await requestSync(commands, name, request);
  if (!options.wait) return console.log(`sync of application ${name} requested`);
  const deadline = commands.clock.now() + options.timeout;
  let [shown, unconfirmed] = ['', options.confirm];
  const state = await followOperation(commands, name, isIt, async (running) => {
    if (running && unconfirmed) await confirmDeletions(commands, name, running);
    unconfirmed &&= !running;
    if (running?.message && running.message !== shown) console.log(printable((shown = running.message)));
    if (commands.clock.now() < deadline) return;
    const where = running ? 'goes on' : 'has not been picked up; is the controller running?';
    throw new Error(`gave up after ${formatDuration(options.timeout)}; the operation ${where}`);
  });
  if (!state) throw new Error(`another operation replaced this one; its status has that one's result`);
  printResult(state);
  if (state.phase !== 'Succeeded')
    throw new Error(printable(`the sync of ${name} ended as ${state.phase}: ${state.message}`));
  const revisions = printable(shortRevisions(revisionsOf(state.syncResult)));
  console.log(
    options.dryRun ? `the dry run of ${name} at ${revisions} passed` : `application ${name} synced to ${revisions}`,
  );
}

export function register(program: Command): void {
  addConnectionOptions(program.command('sync <application>'))
    .description('Sync one application now, and wait for the result')
    .option(
      '--revision <revision>',
      'revision to sync, once for each source (default: that of the spec)',
      repeatedArgument,
    )
    .option('--resource <group:kind:name>', 'sync only this object, without hooks; may be repeated', resourceArgument)
    .option('--prune', 'delete objects that have left the source')
    .option('--confirm', 'also those whose deletion needs a confirmation')
    .option('--dry-run', 'change nothing')
    .option('--force', 'recreate objects that cannot be changed in place')
    .option('--reason <text>', 'why, for the record')
    .option('--no-wait', 'return once the sync is requested')
    .addOption(
      new Option('--timeout <duration>', 'how long to wait').argParser(durationArgument).default(600_000, '10m'),
    )
    .action((name: string, options: Options) => withClient(options, (commands) => sync(commands, name, options)));
  addConnectionOptions(program.command('terminate <application>'))
    .description("Stop an application's operation. Running hooks are deleted; nothing is undone")
    .option('--reason <text>', 'why, for the record')
    .action((name: string, options: ConnectionOptions & { reason?: string }) =>
      withClient(options, async (commands) => console.log(await terminate(commands, name, options.reason))),
    );
}
