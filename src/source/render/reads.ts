import { compareText } from '../../lib/json.js';
import { find, parentOf, type Folder, type Found } from '../files.js';
import { Memo } from '../memo.js';
import { expandGlob, isGlob } from './glob.js';

/**
 * What a render reads from one revision. The digest is made from this record, and a tool is given only the files in
 * it, so a render cannot depend on what the digest leaves out.
 */
export class Reads {
  /** Whether the render may depend on anything in the revision, or on its name. */
  whole = false;
  /** Every path that was looked for, found or not. Of a glob, the folder that it cannot leave. */
  readonly sought = new Set<string>();
  private readonly taken = new Map<string, Found>();
  private readonly followLink = (): void => void (this.whole = true);

  constructor(
    readonly root: Folder,
    readonly revision: string,
  ) {}

  /** Finds a path without recording it. If it is absent, so is its record, and the digest changes when it appears. */
  find(path: string): Promise<Found | undefined> {
    this.sought.add(path);
    return find(this.root, path, this.followLink);
  }

  /** Finds a path, and records all that is in it. Without `recurse`, links in subfolders are of no concern. */
  async take(path: string, recurse = true): Promise<Found | undefined> {
    const found = await this.find(path);
    if (!found) return undefined;
    this.taken.set(found.path, found);
    if (found.node.kind === 'folder' && (await summarizeReads(found.node, recurse)).links) this.whole = true;
    return found;
  }

  glob(pattern: string): Promise<string[]> {
    const segments = pattern.split('/');
    const wild = segments.findIndex(isGlob);
    this.sought.add(segments.slice(0, wild < 0 ? undefined : wild).join('/'));
    return expandGlob(this.root, pattern, this.followLink);
  }

  /** The outermost files and folders that were read. */
  covered(): Found[] {
    if (this.whole) return [{ path: '', node: this.root }];
    const outer = [...this.taken.values()].filter(({ path }) => !this.isInner(path));
    return outer.sort((a, b) => compareText(a.path, b.path));
  }

  /** The IDs of those, and of the inner folders that were read in their own right, as a base is. */
  versions(): Promise<[path: string, id: string][]> {
    const found = [...this.taken.values()].filter(({ path, node }) => node.kind === 'folder' || !this.isInner(path));
    return Promise.all(found.map(async ({ path, node }): Promise<[string, string]> => [path, await node.id()]));
  }

  private isInner(path: string): boolean {
    return path !== '' && (this.taken.has(parentOf(path)) || this.isInner(parentOf(path)));
  }

  /** Part of the digest that clusters store: its shape may never change. */
  async summary(): Promise<unknown> {
    const ids = await Promise.all(this.covered().map(async ({ path, node }) => [path, await node.id()]));
    return this.whole ? { revision: this.revision, ids } : { ids };
  }
}

export interface ReadSummary {
  links: boolean;
  jsonnet: boolean;
}

const summaries = new Memo<ReadSummary>(200_000);

/** What kinds of file a folder holds. A new commit costs only the folders that it changes. */
export async function summarizeReads(folder: Folder, recurse: boolean): Promise<ReadSummary> {
  return summaries.get(`${await folder.id()} ${recurse}`, async () => {
    const parts = (await folder.names()).map(async (name): Promise<ReadSummary> => {
      const node = await folder.child(name);
      if (node?.kind === 'folder' && recurse) return summarizeReads(node, true);
      return { links: node?.kind === 'link', jsonnet: name.endsWith('.jsonnet') };
    });
    const found = await Promise.all(parts);
    return { links: found.some(({ links }) => links), jsonnet: found.some(({ jsonnet }) => jsonnet) };
  });
}
