import { createHash } from 'node:crypto';
import { access, constants, mkdir, mkdtemp, readdir, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { messageOf } from '../lib/json.js';
import type { Program } from './catalog.js';
import { run } from './run.js';

export interface Programs<Name extends string> {
  paths: Record<Name, string>;
  /** For child processes: these programs first, then the caller's own PATH. */
  PATH: string;
}

export interface ProgramOptions {
  /** Default: `process.env`. */
  env?: NodeJS.ProcessEnv;
  /** Told before anything is installed. Default: a line on standard error. */
  notify?: (message: string) => void;
}

interface Search {
  env: NodeJS.ProcessEnv;
  cache: string;
  notify: (message: string) => void;
}

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];

/** Finds each program on PATH or in the cache, or else installs it there. Any number of processes may ask at once. */
export async function findPrograms<Name extends string>(
  catalog: Record<NoInfer<Name>, Program>,
  names: readonly Name[],
  { env = process.env, notify = (line) => console.error(line) }: ProgramOptions = {},
): Promise<Programs<Name>> {
  const cache = join(cacheDirectory(env), 'programs');
  await mkdir(cache, { recursive: true });
  const paths = {} as Record<Name, string>;
  for (const name of names) paths[name] = await ensure(name, catalog[name], { env, cache, notify });
  return { paths, PATH: [await linkFolder(cache, paths), ...searchPath(env)].join(delimiter) };
}

function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.FLEETSTEP_CACHE || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fleetstep'));
}

async function ensure(name: string, program: Program, search: Search): Promise<string> {
  const { env, cache, notify } = search;
  const platform = `${process.platform}-${process.arch}`;
  const build = program.downloads?.[platform];
  const condaHome = program.conda && join(cache, program.conda.replace('=', '-'));
  const buildHome = build && join(cache, `${name}-${build.checksum.slice(7, 23)}`);
  const folders = [...searchPath(env), ...[condaHome, buildHome].flatMap((home) => (home ? join(home, 'bin') : []))];
  const found = await firstWorking(folders, name, program.probe, env);
  if (found) return found;

  const failures: string[] = [];
  const attempt = async (home: string, source: string, fill: (folder: string) => Promise<void>) => {
    notify(`Installing ${name} from ${source} into ${cache}`);
    try {
      await publish(home, fill);
      await run(join(home, 'bin', name), program.probe, { env });
      return join(home, 'bin', name);
    } catch (error) {
      failures.push(`${source}: ${messageOf(error)}`);
      return undefined;
    }
  };

  let path: string | undefined;
  const client = await condaClient(env);
  const { conda } = program;
  if (client && conda && condaHome) {
    path = await attempt(condaHome, `conda-forge (${conda})`, async (folder) => {
      const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '-c', 'conda-forge'];
      await run(client, [...args, conda], { env, timeout: 900_000 });
      if (program.condaName) await symlink(program.condaName, join(folder, 'bin', name));
    });
  }
  if (!path && build && buildHome) {
    path = await attempt(buildHome, build.url, async (folder) => {
      const { download } = await import('./download.js');
      await download(build, join(folder, 'bin', name));
    });
  }
  if (path) return path;
  if (!build) failures.push(`no release with a known checksum is pinned for ${platform}`);
  const viaConda = conda && !client ? `, or install micromamba so that ${conda} can come from conda-forge` : '';
  throw new Error(
    `cannot find or install ${name}: ${failures.join('; ')}. Put it on PATH (see ${program.home})${viaConda}.`,
  );
}

function searchPath(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? '').split(delimiter).filter(Boolean);
}

const succeeds = (work: Promise<unknown>): Promise<boolean> =>
  work.then(
    () => true,
    () => false,
  );

/** A file of the right name is not enough: some machines carry a wrapper whose real program is missing. */
async function firstWorking(
  folders: string[],
  name: string,
  probe: string[],
  env: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  for (const folder of folders) {
    const path = resolve(folder, name);
    if ((await succeeds(access(path, constants.X_OK))) && (await succeeds(run(path, probe, { env })))) return path;
  }
  return undefined;
}

async function condaClient(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  for (const name of CONDA_CLIENTS) {
    const path = await firstWorking(searchPath(env), name, ['--version'], env);
    if (path) return path;
  }
  return undefined;
}

/**
 * Fills a private folder and then links `home` to it. The link appears whole or not at all, and only the first of
 * several racers can make it, so no lock is needed and none can go stale. The folder itself stays where it was filled,
 * because conda writes that path into its files.
 */
async function publish(home: string, fill: (folder: string) => Promise<void>): Promise<void> {
  const scratch = await mkdtemp(`${home}.`);
  try {
    await fill(join(scratch, 'root'));
    await symlink(join(scratch, 'root'), home);
  } catch (error) {
    await rm(scratch, { recursive: true, force: true });
    if (!(await succeeds(access(home)))) throw error;
  }
}

/** A folder of links to exactly these programs, so that a broken namesake earlier on PATH cannot win. */
async function linkFolder(cache: string, paths: Record<string, string>): Promise<string> {
  const entries = Object.entries(paths).sort();
  const folder = join(cache, `bin-${createHash('sha256').update(JSON.stringify(entries)).digest('hex').slice(0, 16)}`);
  if (await succeeds(readdir(folder))) return folder;
  const scratch = await mkdtemp(`${folder}.`);
  for (const [name, path] of entries) await symlink(path, join(scratch, name));
  if (!(await succeeds(rename(scratch, folder)))) await rm(scratch, { recursive: true });
  return folder;
}
