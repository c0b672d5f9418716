import { readdir, readFile, readlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { AUTHOR, gitEnvironment, initRepository } from '../../../src/sandbox/git.js';
import { attempt, run } from '../../../src/sandbox/run.js';

/** A file's content, or the commit of a submodule; `null` deletes the file or folder. */
export type FileChange =
  string | Uint8Array | { symlink: string } | { executable: string } | { submodule: string } | null;
export type Files = Record<string, FileChange>;

/** A bare repository, changed in place. Its default branch is `main`. */
export class GitRepository {
  #writes: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly path: string,
    readonly url: string,
  ) {}

  static async create(path: string, url: string): Promise<GitRepository> {
    await initRepository(path);
    return new GitRepository(path, url);
  }

  /** Runs any git command in the repository. */
  async git(args: string[], input?: string | Uint8Array): Promise<string> {
    return (await run('git', args, { cwd: this.path, env: gitEnvironment(), input })).trim();
  }

  /** The commit that a branch or tag names. */
  head(ref = 'main'): Promise<string> {
    return this.git(['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
  }

  /** Changes these files and keeps the rest. A new branch starts from `main`. Returns the commit. */
  commit(files: Files, message = 'Change files', { branch = 'main' } = {}): Promise<string> {
    return this.#inTurn(async () => {
      const parent = (await this.#find(`refs/heads/${branch}`)) ?? (await this.#find('refs/heads/main'));
      return this.#import(branch, message, parent, changesOf(files));
    });
  }

  /** Puts the files that `commit` touched back as they were before it, in a new commit. */
  revert(commit: string, { branch = 'main' } = {}): Promise<string> {
    return this.#inTurn(async () => {
      const diff = await this.git(['diff-tree', '-r', '-z', '--root', '--no-commit-id', commit]);
      const changes = [...diff.matchAll(/:(\d+) \d+ (\w+) \w+ \w\0([^\0]*)\0/g)].map(([, mode, blob, path = '']) =>
        mode === '000000' ? `D ${quote(path)}\n` : `M ${mode} ${blob} ${quote(path)}\n`,
      );
      const subject = await this.git(['log', '-1', '--format=%s', commit]);
      return this.#import(branch, `Revert "${subject}"`, await this.head(branch), changes);
    });
  }

  /** Replaces a branch's history by one commit of its present files plus these. What nothing else reaches is erased. */
  forcePush(files: Files = {}, message = 'Rewrite history', { branch = 'main' } = {}): Promise<string> {
    return this.#inTurn(async () => {
      const tree = await this.git(['rev-parse', `refs/heads/${branch}^{tree}`]);
      const commit = await this.#import(branch, message, undefined, [`M 040000 ${tree} ""\n`, ...changesOf(files)]);
      await this.git(['gc', '--quiet', '--prune=now']);
      return commit;
    });
  }

  /** Creates a branch, or moves it anywhere. */
  async branch(name: string, at = 'main'): Promise<void> {
    await this.git(['update-ref', `refs/heads/${name}`, await this.head(at)]);
  }

  /** Creates or moves a tag. With a message it is annotated. */
  async tag(name: string, at = 'main', message?: string): Promise<void> {
    await this.git(['tag', '--force', ...(message === undefined ? [] : ['-m', message]), '--', name, at]);
  }

  async deleteBranch(name: string): Promise<void> {
    await this.git(['update-ref', '-d', `refs/heads/${name}`]);
  }

  async deleteTag(name: string): Promise<void> {
    await this.git(['update-ref', '-d', `refs/tags/${name}`]);
  }

  #inTurn<T>(write: () => Promise<T>): Promise<T> {
    const result = this.#writes.then(write, write);
    this.#writes = result;
    return result;
  }

  async #find(ref: string): Promise<string | undefined> {
    const { stdout } = await attempt('git', ['rev-parse', '-q', '--verify', ref], {
      cwd: this.path,
      env: gitEnvironment(),
    });
    return stdout.trim() || undefined;
  }

  #import(branch: string, message: string, parent: string | undefined, changes: Chunk[]): Promise<string> {
    const stream = [
      `commit refs/heads/${branch}\nmark :1\ncommitter ${AUTHOR.name} <${AUTHOR.email}> now\n`,
      ...data(message),
      parent === undefined ? '' : `from ${parent}\n`,
      ...changes,
      '\nget-mark :1\n',
    ];
    const input = Buffer.concat(stream.map((chunk) => (typeof chunk === 'string' ? Buffer.from(chunk) : chunk)));
    return this.git(['fast-import', '--quiet', '--force', '--date-format=now'], input);
  }
}

/** A piece of a git-fast-import stream. */
type Chunk = string | Uint8Array;

const data = (content: Chunk): Chunk[] => [`data ${Buffer.byteLength(content)}\n`, content, '\n'];
const quote = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

function changesOf(files: Files): Chunk[] {
  return Object.entries(files).flatMap(([path, change]) => {
    if (change === null) return [`D ${quote(path)}\n`];
    if (typeof change === 'object' && 'symlink' in change)
      return [`M 120000 inline ${quote(path)}\n`, ...data(change.symlink)];
    if (typeof change === 'object' && 'executable' in change)
      return [`M 100755 inline ${quote(path)}\n`, ...data(change.executable)];
    if (typeof change === 'object' && 'submodule' in change) return [`M 160000 ${change.submodule} ${quote(path)}\n`];
    return [`M 100644 inline ${quote(path)}\n`, ...data(change)];
  });
}

/** Everything under a folder, ready to commit. */
export async function filesOf(folder: string): Promise<Files> {
  const files: Files = {};
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const name = relative(folder, path);
    if (entry.isDirectory() || name.split('/').includes('.git')) continue;
    files[name] = entry.isSymbolicLink() ? { symlink: await readlink(path) } : await readFile(path);
  }
  return files;
}
