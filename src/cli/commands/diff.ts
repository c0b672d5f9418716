import type { Command } from 'commander';
import { messageOf } from '../../lib/json.js';
import { repeatedArgument } from '../arguments.js';
import { paintDiff } from '../changes-view.js';
import {
  addConnectionOptions,
  controllerNamespaceOption,
  withConnection,
  type ConnectionOptions,
} from '../connection.js';
import { withProgress } from '../terminal.js';
import { printable, warn } from '../text.js';

interface Options extends ConnectionOptions {
  revision?: string[];
  controllerNamespace?: string;
}

async function diff(name: string, options: Options): Promise<string[]> {
  const { diffNow } = await import('../../commands/diff.js');
  const { revision: revisions = [], controllerNamespace } = options;
  return withConnection(options, (home) =>
    diffNow(home, { namespace: home.namespace, name, revisions, controllerNamespace }, warn),
  );
}

export function register(program: Command): void {
  addConnectionOptions(program.command('diff <application>'))
    .description('Show what a sync would change, with Secrets masked. Exits 1 if anything would, and 2 on an error')
    .option(
      '--revision <revision>',
      'revision to compare, once for each source (default: that of the spec)',
      repeatedArgument,
    )
    .addOption(controllerNamespaceOption())
    .action(async (name: string, options: Options) => {
      try {
        const diffs = await withProgress(`Rendering and comparing ${printable(name)}`, () => diff(name, options));
        for (const text of diffs) console.log(paintDiff(text).join('\n'));
        process.exitCode = diffs.length > 0 ? 1 : 0;
      } catch (error) {
        console.error(`error: ${printable(messageOf(error))}`);
        process.exitCode = 2;
      }
    });
}
