import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { LRUCache } from 'lru-cache';
import { createLru } from '../../lib/lru.js';
import { lazy } from '../memo.js';
import { Repository, sizeOf, type GitTools } from './repository.js';

/** The bare repositories in the cache directory, within a total size. The least recently used are emptied first. */
export class GitCache {
  private readonly repositories = createLru<Repository>(5000);
  private readonly sizes: LRUCache<string, number>;
  private readonly loaded = lazy(() => this.load());

  constructor(
    private readonly directory: string,
    private readonly tools: GitTools,
  ) {
    this.sizes = createLru(tools.limits.gitCache, {
      weigh: (size) => size,
      onEvict: (key) => void this.open(key).discard(),
    });
  }

  /** `key` is that of an `Access`. */
  repository(key: string): Repository {
    this.sizes.get(key);
    return this.open(key);
  }

  private open(key: string): Repository {
    const known = this.repositories.get(key);
    if (known) return known;
    const repository = new Repository(this.tools, join(this.directory, key), async (size) => {
      await this.loaded();
      if (size > 0) this.sizes.set(key, size);
      else this.sizes.delete(key);
    });
    this.repositories.set(key, repository);
    return repository;
  }

  /** What earlier runs left counts too, in the order of its last fetches. */
  private async load(): Promise<void> {
    const found = [];
    for (const key of await readdir(this.directory).catch(() => [])) {
      const gitDir = join(this.directory, key);
      const packs = await stat(join(gitDir, 'objects', 'pack')).catch(() => undefined);
      found.push({ key, size: await sizeOf(gitDir), fetchedAt: packs?.mtimeMs ?? 0 });
    }
    for (const { key, size } of found.sort((a, b) => a.fetchedAt - b.fetchedAt)) this.sizes.set(key, size);
  }
}
