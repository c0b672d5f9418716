import { realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Logger } from 'pino';
import { namesChartInRepository, type Source } from '../api/source.js';
import { withoutLogins } from '../lib/mask.js';
import type { Clock } from '../lib/time.js';
import { normalizeUrl } from './address.js';
import { changesBetween } from './changes.js';
import { Credentials } from './credentials.js';
import { DiskCache } from './disk-cache.js';
import { GitOrigins } from './git/origin.js';
import { GitTransport } from './git/transport.js';
import { Http } from './http.js';
import { LIMITS, type Limits } from './limits.js';
import { localOrigin, type LocalRepository } from './local.js';
import { Logins } from './logins/logins.js';
import { Lookups } from './lookups.js';
import type { Origin } from './origin.js';
import { Plugins } from './plugins/plugins.js';
import { Processes, type Program } from './processes.js';
import { RegistryOrigins } from './registry/origins.js';
import { Renderer } from './render/renderer.js';
import { ToolRunner } from './render/tool-runner.js';
import { guarded, Scratch } from './scratch.js';
import { openSnapshot } from './snapshot.js';
import { SourceError, type Sources, type SourceSettings } from './sources.js';

export interface SourcesOptions {
  cacheDir: string;
  settings: SourceSettings;
  clock: Clock;
  log: Logger;
  /** Stand-ins for repositories, by URL. For a chart source, the directory is the chart. */
  local?: Record<string, LocalRepository>;
  /** Refuse every repository that has no stand-in. */
  offline?: boolean;
  /** Accept `file://` URLs and absolute paths as Git repositories. Never for specs that others write. */
  allowFileUrls?: boolean;
  /** Paths of programs that are not on the PATH. */
  programs?: Partial<Record<Program, string>>;
  limits?: Partial<Limits>;
  /** Where `argocd-cmp-server` sidecars put their sockets. */
  pluginSocketDir?: string;
  /** How many sidecars to wait for. */
  pluginCount?: number;
}

/** Writes nothing and reaches no host until it is asked something. */
export function createSources(options: SourcesOptions): Sources {
  const { settings, clock, log } = options;
  const cacheDir = realPath(resolve(options.cacheDir));
  const limits = { ...LIMITS, ...options.limits };
  const processes = new Processes(options.programs);
  const scratch = new Scratch(join(cacheDir, 'work'));
  const disk = new DiskCache(join(cacheDir, 'content'), limits.diskCache, log);
  const credentials = new Credentials(settings, options.allowFileUrls ?? false);
  const http = new Http(credentials);
  const logins = new Logins(http, clock);
  const transport = new GitTransport(logins);
  const lookups = new Lookups(clock);
  const git = new GitOrigins(join(cacheDir, 'git'), credentials, disk, { processes, scratch, transport, limits });
  const registries = new RegistryOrigins({ credentials, http, logins, disk, lookups, limits });
  const standIns = new Map(
    Object.entries(options.local ?? {}).map(([url, local]) => [normalizeUrl(url), localOrigin(local, processes)]),
  );

  const standInFor = (repoURL: string): Origin | undefined => {
    const standIn = standIns.size > 0 ? standIns.get(normalizeUrl(repoURL)) : undefined;
    if (!standIn && options.offline)
      throw new SourceError(`no local directory stands in for ${withoutLogins(repoURL)}`);
    return standIn;
  };
  const originOf = (source: Source, project: string | undefined): Origin => {
    const { repoURL } = source;
    const standIn = standInFor(repoURL);
    if (standIn) return standIn;
    if (namesChartInRepository(source)) return registries.chart(source, project);
    return repoURL.startsWith('oci://') ? registries.artifact(repoURL, project) : git.origin(repoURL, project);
  };
  const plugins = new Plugins(options.pluginSocketDir, options.pluginCount);
  const toolRunner = new ToolRunner({
    processes,
    scratch,
    limits,
    settings,
    credentials,
    transport,
    http,
    lookups,
    chartOrigin: (source, project) => standInFor(source.repoURL) ?? registries.dependency(source, project),
    plugins,
  });
  const renderer = new Renderer(toolRunner, disk, originOf);

  return {
    snapshot: ({ maxAge = 0 } = {}) => openSnapshot(lookups.open(maxAge), originOf),
    invalidate: (repoURL) => lookups.invalidate(repoURL),
    inputs: (application, revisions) => guarded(() => renderer.inputs(application, revisions)),
    changesBetween: (source, project, [before, after]) =>
      guarded(async () => {
        const origin = originOf(source, project);
        return changesBetween(await origin.open(before), await origin.open(after));
      }),
    commitsBetween: (source, project, [from, to], limit) =>
      guarded(async () => (await originOf(source, project).log?.(from, to, limit)) ?? []),
    render: (application, revisions, capabilities) =>
      guarded(() => renderer.render(application, revisions, capabilities)),
    plugins: () => plugins.names(),
    close: async () => {
      http.close();
      plugins.close();
      await processes.close();
      await scratch.close();
    },
  };
}

/** Tools print resolved paths, which we can take out of their messages only if ours are resolved too. */
function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path === dirname(path) ? path : join(realPath(dirname(path)), basename(path));
  }
}
