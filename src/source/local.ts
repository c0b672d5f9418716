import { readdir, readFile, readlink, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { FairSemaphore } from '../lib/concurrency/fair-semaphore.js';
import { fileOf, folderOf, type Folder, type Node } from './files.js';
import { ObjectReader } from './git/objects.js';
import { describeCommit, openTree, readCommit } from './git/store.js';
import { GIT_ENVIRONMENT } from './git/transport.js';
import { LIMITS } from './limits.js';
import { lazy } from './memo.js';
import type { Origin } from './origin.js';
import type { Processes } from './processes.js';
import { SourceError, type Resolved } from './sources.js';

/** Stands in for a repository. Every revision of that repository is this one tree. */
export interface LocalRepository {
  /** Need not be a Git checkout, unless `ref` is given. */
  directory: string;
  /** Read this ref of the checkout, not its working tree. */
  ref?: string;
}

/** The revision of a directory that is read as it lies. */
export const NO_COMMIT = '0'.repeat(40);
const reads = new FairSemaphore(64);

export function localOrigin({ directory, ref }: LocalRepository, processes: Processes): Origin {
  const path = resolve(directory);
  const load = lazy(async () =>
    ref === undefined
      ? { root: openDirectory(path), resolved: { revision: NO_COMMIT } }
      : openRef(path, ref, processes),
  );
  return {
    name: directory,
    warnings: [],
    resolve: async () => (await load()).resolved.revision,
    describe: async () => (await load()).resolved,
    open: async () => (await load()).root,
    holds: () => Promise.resolve(true),
  };
}

function openDirectory(path: string): Folder {
  return folderOf(async () => {
    const nodes = new Map<string, Node>();
    for (const entry of await fromDisk(path, () => readdir(path, { withFileTypes: true }))) {
      const child = join(path, entry.name);
      if (entry.name === '.git') continue;
      if (entry.isDirectory()) nodes.set(entry.name, openDirectory(child));
      if (entry.isFile())
        nodes.set(entry.name, {
          ...fileOf(() => fromDisk(child, () => readFile(child))),
          executable: ((await fromDisk(child, () => stat(child))).mode & 0o100) !== 0,
        });
      if (entry.isSymbolicLink())
        nodes.set(
          entry.name,
          fileOf(() => fromDisk(child, () => readlink(child, 'buffer')), 'link'),
        );
    }
    return nodes;
  });
}

function fromDisk<T>(path: string, read: () => Promise<T>): Promise<T> {
  return reads.use(read).catch((error: NodeJS.ErrnoException) => {
    throw new SourceError(`cannot read ${path}: ${error.code}`);
  });
}

async function openRef(
  directory: string,
  ref: string,
  processes: Processes,
): Promise<{ root: Folder; resolved: Resolved }> {
  const { ok, stdout } = await processes.run({
    program: 'git',
    // Whoever names a checkout trusts it, even if another user owns it, as in a CI container.
    args: [
      '-c',
      'safe.directory=*',
      '-C',
      directory,
      'rev-parse',
      '--absolute-git-dir',
      '--verify',
      '--end-of-options',
      `${ref}^{commit}`,
    ],
    env: GIT_ENVIRONMENT,
    deadline: LIMITS.lookupTime,
    maxOutput: LIMITS.listingSize,
  });
  const [gitDir = '', id = ''] = stdout.toString().split('\n');
  const reader = new ObjectReader(processes, gitDir);
  const commit = ok ? await readCommit(reader, id) : undefined;
  if (!commit) throw new SourceError(`${directory} is not a Git checkout that has the ref ${ref}`);
  const root = openTree(reader, commit.tree, async (path, at) => (await submodules(path, at)).root);
  const opened = new Map<string, ReturnType<typeof openRef>>();
  const submodules = (path: string, at: string): ReturnType<typeof openRef> => {
    const submodule = opened.get(path) ?? openRef(join(directory, path), at, processes);
    opened.set(path, submodule);
    return submodule;
  };
  return { root, resolved: await describeCommit(reader, commit) };
}
