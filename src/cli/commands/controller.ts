import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Option, type Command } from 'commander';
import type { Level } from 'pino';
import type { ControllerOptions } from '../../controller/process/run.js';
import { systemClock } from '../../kube/clock.js';
import { messageOf } from '../../lib/json.js';
import {
  addressArgument,
  booleanArgument,
  durationArgument,
  globsArgument,
  listArgument,
  wholeNumberArgument,
} from '../arguments.js';
import { addConnectionOptions } from '../connection.js';
import { readHealthScripts } from '../health-scripts.js';

interface Flags extends Omit<ControllerOptions, 'createSources' | 'outbound' | 'metricLabels' | 'healthScripts'> {
  healthScripts?: string;
  metricsApplicationsetLabels?: string[];
  allowedUrls?: string[];
  tokenRefStrictMode: boolean;
  cacheDir?: string;
  pluginSocketDir?: string;
  pluginCount?: number;
  logLevel: Level;
}

export function register(program: Command): void {
  addConnectionOptions(program.command('controller').description('Run the controller'))
    .addOption(
      new Option('--engine <engine>', 'what syncs the Applications').choices(['builtin', 'argocd']).default('builtin'),
    )
    .option('--serve-argocd-sets [boolean]', "also reconcile Argo CD's own ApplicationSets", booleanArgument, false)
    .addOption(
      new Option('--poll-interval <duration>', 'time between polls of each source')
        .argParser(durationArgument)
        .default(60_000, '60s'),
    )
    .addOption(
      new Option('--http-address <host:port>', 'where to serve metrics, probes and webhooks')
        .argParser(addressArgument)
        .default({ host: '127.0.0.1', port: 8080 }, '127.0.0.1:8080'),
    )
    .option('--leader-elect [boolean]', 'reconcile only while holding the Lease', booleanArgument, true)
    .option(
      '--share-clusters [boolean]',
      'run the engine in every replica, each for a share of the clusters',
      booleanArgument,
      false,
    )
    .option(
      '--cluster-concurrency <count>',
      'requests under way to each destination cluster (default: 32)',
      wholeNumberArgument(1),
    )
    .option(
      '--cluster-qps <count>',
      'requests a second to each destination cluster (default: no limit)',
      wholeNumberArgument(0),
    )
    .option('--cache-dir <directory>', 'where to keep repositories and charts (default: ~/.cache/fleetstep/controller)')
    .option('--health-scripts <directory>', "Lua health rules, laid out as Argo CD's resource_customizations")
    .option('--plugin-socket-dir <directory>', 'where argocd-cmp-server sidecars put their sockets')
    .option(
      '--plugin-count <count>',
      'how many sidecars to wait for before a source is rendered without a plugin',
      wholeNumberArgument(0),
    )
    .option('--tenant-namespaces <globs>', 'other namespaces whose sets and Applications to serve', globsArgument)
    .option(
      '--allowed-urls <prefixes>',
      'URLs that generators, checks and notifications may call (default: any)',
      listArgument,
    )
    .option('--token-ref-strict-mode [boolean]', 'let sets use only scm-creds Secrets', booleanArgument, false)
    .option(
      '--enable-new-git-file-globbing [boolean]',
      'in a files pattern, keep * inside one directory',
      booleanArgument,
      false,
    )
    .option('--metrics-applicationset-labels <keys>', 'labels of sets to export in argocd_appset_labels', listArgument)
    .addOption(
      new Option('--log-level <level>', 'least level to log')
        .choices(['trace', 'debug', 'info', 'warn', 'error'])
        .default('info'),
    )
    .action(controller);
}

async function controller(flags: Flags): Promise<never> {
  const { logLevel, cacheDir, pluginSocketDir, pluginCount, allowedUrls, tokenRefStrictMode, ...options } = flags;
  if (options.serveArgocdSets && options.engine !== 'argocd')
    throw new Error('--serve-argocd-sets needs --engine argocd');
  if (options.shareClusters && options.engine !== 'builtin')
    throw new Error('--share-clusters needs --engine builtin; Argo CD shards its own application controller');
  if (options.shareClusters && !options.leaderElect)
    throw new Error('--share-clusters needs --leader-elect, since replicas share through Leases');
  if (options.healthScripts !== undefined && options.engine !== 'builtin')
    throw new Error('--health-scripts needs --engine builtin; Argo CD judges health by its own scripts');
  const healthScripts = await readHealthScripts(options.healthScripts);
  // Left to itself on a large node, V8 lets the heap grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=20');
  const stop = new AbortController();
  // A second signal finds no listener, and ends the process at once.
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stop.abort());
  const [{ createLog }, { runController }, { createSources }, { AllowList }] = await Promise.all([
    import('../../controller/process/log.js'),
    import('../../controller/process/run.js'),
    import('../../source/create.js'),
    import('../../source/hosts/allow-list.js'),
  ]);
  const outbound = { allowList: new AllowList(allowedUrls), env: process.env, tokenRefStrictMode };
  const log = createLog(logLevel);
  process.on('uncaughtException', (error) => {
    log.fatal({ stack: error.stack }, messageOf(error));
    process.exit(1);
  });
  const usualCache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fleetstep', 'controller');
  const world = { cacheDir: resolve(cacheDir ?? usualCache), pluginSocketDir, pluginCount, clock: systemClock, log };
  try {
    await runController(
      {
        ...options,
        outbound,
        healthScripts,
        metricLabels: options.metricsApplicationsetLabels,
        createSources: (settings) => createSources({ ...world, settings }),
      },
      log,
      stop.signal,
    );
  } catch (error) {
    log.fatal(messageOf(error));
    process.exit(1);
  }
  // Passes that were cut short may still hold timers and sockets.
  process.exit(0);
}
