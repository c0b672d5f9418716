/** Git LFS: a commit holds a small pointer in place of a file, and `git lfs` fetches the content when it is read. */
import { createHash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { digestOf } from '../../lib/json.js';
import type { Access } from '../credentials.js';
import type { DiskCache } from '../disk-cache.js';
import { childPath, type Folder, type Node } from '../files.js';
import { formatSize } from '../limits.js';
import { Memo } from '../memo.js';
import { remove } from '../scratch.js';
import { SourceError } from '../sources.js';
import type { GitTools } from './repository.js';

export interface Pointer {
  oid: string;
  size: number;
}

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/;
const LONGEST_POINTER = 1024;

export function parsePointer(content: Buffer): Pointer | undefined {
  const [, oid, size] = (content.length <= LONGEST_POINTER && POINTER.exec(content.toString())) || [];
  return oid ? { oid, size: Number(size) } : undefined;
}

/**
 * The same folder, with content in place of pointers. Renders are shared by ID, and anyone can commit a pointer, so each
 * ID here also covers `readers`: who may have the content. Submodules have Secrets of their own.
 */
export function withLfsContent(
  root: Folder,
  readers: unknown,
  fetch: (pointer: Pointer, path: string) => Promise<Buffer>,
): Folder {
  const idOf = (node: Node) => async (): Promise<string> => digestOf(['lfs', readers, await node.id()]);
  const openFolder = (folder: Folder, path: string): Folder => ({
    ...folder,
    id: idOf(folder),
    child: async (name) => {
      const [node, at] = [await folder.child(name), childPath(path, name)];
      if (node?.kind === 'folder') return node.submodule ? node : openFolder(node, at);
      if (node?.kind !== 'file') return node;
      const read = async (): Promise<Buffer> => {
        const content = await node.read();
        const pointer = parsePointer(content);
        return pointer ? fetch(pointer, at) : content;
      };
      return { ...node, id: idOf(node), read };
    },
  });
  return openFolder(root, '');
}

/** Fetches LFS objects, and keeps each on disk under the credentials that fetched it. */
export class LfsObjects {
  private readonly recent = new Memo<Buffer>(8 * 1024 * 1024, ({ length }) => length);

  constructor(
    private readonly tools: GitTools,
    private readonly disk: DiskCache,
  ) {}

  /** `endpoint` is the `lfs.url` of the repository's .lfsconfig, if it has one. */
  async read(access: Access, endpoint: string | undefined, pointer: Pointer, path: string): Promise<Buffer> {
    const { fileSize } = this.tools.limits;
    if (pointer.size > fileSize) throw new SourceError(`${path} is over the limit of ${formatSize(fileSize)}`);
    const key = digestOf(['lfs', access.key, endpoint, pointer.oid]);
    return this.recent.get(key, async () => {
      const stored = await this.disk.get(key);
      if (stored) return stored;
      const slots = this.tools.slotsFor(access.address.host);
      const content = await slots.use(() => this.smudge(access, endpoint, pointer, path), access.key);
      await this.disk.set(key, content);
      return content;
    });
  }

  /** Runs in a repository of its own, which holds nothing but the address. */
  private async smudge(access: Access, endpoint: string | undefined, pointer: Pointer, path: string): Promise<Buffer> {
    const { processes, scratch, transport, limits } = this.tools;
    const gitDir = await scratch.directory();
    try {
      for (const folder of ['objects', 'refs']) await mkdir(join(gitDir, folder));
      await writeFile(join(gitDir, 'HEAD'), 'ref: refs/heads/none\n');
      const exit = await scratch.withFiles(async (save) => {
        const settings: [string, string][] = [
          ['remote.origin.url', access.address.url],
          ['lfs.transfer.maxRetries', '1'],
        ];
        if (endpoint) settings.push(['lfs.url', endpoint]);
        return processes.run({
          program: 'git-lfs',
          args: ['smudge'],
          cwd: gitDir,
          env: { ...(await transport.environment([access], save, settings)), GIT_DIR: gitDir, TMPDIR: gitDir },
          input: `version https://git-lfs.github.com/spec/v1\noid sha256:${pointer.oid}\nsize ${pointer.size}\n`,
          deadline: limits.fetchTime,
          maxOutput: limits.fileSize,
        });
      });
      if (exit.ok && createHash('sha256').update(exit.stdout).digest('hex') === pointer.oid) return exit.stdout;
      if (/\[(404|410)\]|Object does not exist/i.test(exit.stderr))
        throw new SourceError(`${path} is in Git LFS, but ${access.address.url} does not have its content`);
      const cause = /Smudge error: (?:Error downloading \S+ \(\w+\): )?(.*)/.exec(exit.stderr)?.[1] ?? exit.stderr;
      const { message, transient } = transport.failure(access, cause);
      throw new SourceError(`${path} is in Git LFS: ${message}`, transient);
    } finally {
      await remove(gitDir);
    }
  }
}
