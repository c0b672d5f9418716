import type { Command } from 'commander';
import type { HealthOptions } from '../health.js';
import { outputOption } from '../output.js';

export function register(program: Command): void {
  program
    .command('health')
    .description('Judge the health of the objects in files, with no cluster')
    .argument('<files...>', 'files or folders of objects with their status; - is standard input')
    .option('--health-scripts <directory>', "as the controller's flag")
    .option('--settings <file>', 'a file with the ConfigMap argocd-cm, whose rules to use')
    .addOption(outputOption('json', 'yaml'))
    .action(async (files: string[], options: HealthOptions) => (await import('../health.js')).health(files, options));
}
