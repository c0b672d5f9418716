import { Option, type Command } from 'commander';
import { durationArgument } from '../arguments.js';
import { addConnectionOptions, controllerNamespaceOption, runLoginsOption, withConnection } from '../connection.js';
import type { MigrateOptions } from '../migrate/migrate.js';

export function register(program: Command): void {
  addConnectionOptions(program.command('migrate'))
    .description("Compare Argo CD's sets with what Fleetstep would make of them, move them over, or move them back")
    .argument('[sets...]', 'default for a report: every set')
    .option('--apply', 'move the sets to Fleetstep')
    .addOption(
      new Option('--engine <engine>', 'what is to sync their Applications (default: argocd)').choices([
        'argocd',
        'builtin',
      ]),
    )
    .addOption(new Option('--revert', 'move the sets back to Argo CD').conflicts('engine'))
    .option('--all', 'move every set of the namespace')
    .option('--force', 'move a set in spite of what its report lists')
    .addOption(controllerNamespaceOption())
    .addOption(runLoginsOption())
    .option('--enable-new-git-file-globbing', "as the controller's flag")
    .option('--health-scripts <directory>', "as the controller's flag")
    .addOption(
      new Option('--timeout <duration>', 'limit on each wait').argParser(durationArgument).default(300_000, '5m'),
    )
    .addOption(
      new Option('-o, --output <format>', 'format of the report').choices(['json']).conflicts(['apply', 'revert']),
    )
    .action((names: string[], options: MigrateOptions) => {
      if (options.all && names.length > 0) throw new Error('give names or --all, not both');
      if ((options.apply || options.revert) && !options.all && names.length === 0)
        throw new Error('name the sets to move, or pass --all');
      return withConnection(options, async (home) =>
        (await import('../migrate/migrate.js')).migrate(home, names, options),
      );
    });
}
