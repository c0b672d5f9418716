import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { createLru } from '../lib/lru.js';
import { lazy } from './memo.js';
import { remove } from './scratch.js';

const CHECKSUM_LENGTH = 32;

/** Files by key, within a total size. Any fault of the disk is a miss: each file starts with a checksum of the rest. */
export class DiskCache {
  private readonly index = lazy(() => this.load());
  private failing = false;

  constructor(
    private readonly directory: string,
    private readonly capacity: number,
    private readonly log: Logger,
  ) {}

  /** A key is a digest in hex. */
  async get(key: string): Promise<Buffer | undefined> {
    const index = await this.index();
    if (index.get(key) === undefined) return undefined;
    const path = join(this.directory, key);
    const stored = await readFile(path).catch(() => Buffer.alloc(0));
    const content = stored.subarray(CHECKSUM_LENGTH);
    if (!checksum(key, content).equals(stored.subarray(0, CHECKSUM_LENGTH))) return undefined;
    // The order of use survives a restart as the files' times.
    await utimes(path, new Date(), new Date()).catch(() => undefined);
    return content;
  }

  async set(key: string, content: Buffer): Promise<void> {
    const size = CHECKSUM_LENGTH + content.length;
    if (size > this.capacity) return;
    const index = await this.index();
    const [path, draft] = [join(this.directory, key), join(this.directory, randomUUID())];
    try {
      await mkdir(this.directory, { recursive: true, mode: 0o700 });
      await writeFile(draft, [checksum(key, content), content], { mode: 0o600 });
      await rename(draft, path);
      index.set(key, size);
      this.failing = false;
    } catch (error) {
      await remove(draft);
      if (!this.failing) this.log.warn({ err: error }, 'cannot write to the cache directory');
      this.failing = true;
    }
  }

  /** Drafts that a crash left are indexed like the rest, and age out. */
  private async load(): Promise<LRUCache<string, number>> {
    const index = createLru<number>(this.capacity, {
      weigh: (size) => size,
      onEvict: (name) => void remove(join(this.directory, name)),
    });
    const names = await readdir(this.directory).catch(() => []);
    const files = await Promise.all(
      names.map((name) =>
        stat(join(this.directory, name)).then(
          ({ size, mtimeMs }) => [{ name, size, mtimeMs }],
          () => [],
        ),
      ),
    );
    for (const { name, size } of files.flat().sort((a, b) => a.mtimeMs - b.mtimeMs)) index.set(name, size);
    return index;
  }
}

function checksum(key: string, content: Buffer): Buffer {
  return createHash('sha256').update(key).update(content).digest();
}
