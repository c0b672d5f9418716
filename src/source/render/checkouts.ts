import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { childPath, find, walk, type Folder, type Found } from '../files.js';
import { LIMITS, tally } from '../limits.js';
import { exists, remove, type Scratch } from '../scratch.js';
import { SourceError } from '../sources.js';

export interface Checkout {
  /** Equal keys mean equal files. Without a key the checkout is used once. */
  key?: string;
  /** Links must be known to stay inside. */
  files(): Promise<Found[]>;
}

const MAX_IDLE = 16;
const MAX_IDLE_SIZE = 256 * 1024 * 1024;
const BATCH = 32;
const BATCH_SIZE = 8 * 1024 * 1024;

/** Directories that tools run in. Each is lent to one render at a time, and kept for the next with the same files. */
export class Checkouts {
  private readonly idle: { key: string; path: string; size: number }[] = [];

  constructor(private readonly scratch: Scratch) {}

  /** If `work` succeeds, it must have left the files as it found them. */
  async use<T>(checkout: Checkout, work: (path: string) => Promise<T>): Promise<T> {
    const { key } = checkout;
    const { path, size } = (await this.reuse(key)) ?? (await this.create(checkout));
    try {
      const result = await work(path);
      if (key === undefined) await remove(path);
      else await this.keep({ key, path, size });
      return result;
    } catch (error) {
      await remove(path);
      throw error;
    }
  }

  private async reuse(key: string | undefined): Promise<{ path: string; size: number } | undefined> {
    const index = this.idle.findLastIndex((checkout) => checkout.key === key);
    const [kept] = index < 0 ? [] : this.idle.splice(index, 1);
    return kept && (await exists(kept.path)) ? kept : undefined;
  }

  private async keep(checkout: Checkouts['idle'][number]): Promise<void> {
    this.idle.push(checkout);
    while (this.idle.length > MAX_IDLE || this.idle.reduce((sum, { size }) => sum + size, 0) > MAX_IDLE_SIZE) {
      const oldest = this.idle.shift();
      if (oldest) await remove(oldest.path);
    }
  }

  private async create(checkout: Checkout): Promise<{ path: string; size: number }> {
    const files = await checkout.files();
    const path = await this.scratch.directory();
    try {
      return { path, size: await write(path, files) };
    } catch (error) {
      await remove(path);
      throw error;
    }
  }
}

/** All that lies at or under these paths, but for links that dangle or leave the repository. */
export async function filesUnder(root: Folder, tops: Found[]): Promise<Found[]> {
  const lists = tops.map(async (top) => {
    const below = top.node.kind === 'folder' ? await walk(top.node) : [];
    return [top, ...below.map(({ path, node }) => ({ path: childPath(top.path, path), node }))];
  });
  const files: Found[] = [];
  for (const found of (await Promise.all(lists)).flat()) {
    if (found.node.kind !== 'link' || (await find(root, found.path).catch(unlessPassing))) files.push(found);
  }
  return files;
}

function unlessPassing(error: unknown): undefined {
  if (error instanceof SourceError && !error.transient) return undefined;
  throw error;
}

async function write(root: string, files: Found[]): Promise<number> {
  const folders = new Set(
    files.map(({ path, node }) => (node.kind === 'folder' ? join(root, path) : dirname(join(root, path)))),
  );
  folders.delete(root);
  for (const folder of folders) await mkdir(folder, { recursive: true });
  let size = 0;
  // Every folder exists already and nothing is overwritten, so no write can go through a link.
  const writeOne = async ({ path, isLink, content }: Loaded): Promise<void> => {
    size += content.length;
    await (isLink ? symlink(content, join(root, path)) : writeFile(join(root, path), content, { flag: 'wx' }));
  };
  for await (const batch of load(files)) await Promise.all(batch.map(writeOne));
  return size;
}

interface Loaded {
  path: string;
  isLink: boolean;
  content: Buffer;
}

/** A file's size is known only once it has been read, so they are read one by one. */
async function* load(files: Found[]): AsyncGenerator<Loaded[]> {
  const count = tally('the files of the source', LIMITS.checkoutSize);
  const batch: Loaded[] = [];
  for (const { path, node } of files) {
    if (node.kind === 'folder') continue;
    batch.push({ path, isLink: node.kind === 'link', content: count(await node.read()) });
    const size = batch.reduce((sum, { content }) => sum + content.length, 0);
    if (batch.length === BATCH || size > BATCH_SIZE) yield batch.splice(0);
  }
  yield batch;
}
