import { clip, compareText } from '../../lib/json.js';
import { timestamp } from '../../lib/time.js';
import { childPath, isPlainName, type Folder, type Node } from '../files.js';
import { Memo } from '../memo.js';
import { SourceError, type Resolved } from '../sources.js';
import type { ObjectReader } from './objects.js';

export interface Commit extends Resolved {
  tree: string;
  parents: string[];
}

interface TreeEntry {
  kind: Node['kind'] | 'submodule';
  id: string;
  executable?: true;
}

/** Opens the submodule that a commit records at a path. */
export type OpenSubmodule = (path: string, commit: string) => Promise<Folder>;

const KINDS: Record<string, TreeEntry['kind']> = { '40000': 'folder', '120000': 'link', '160000': 'submodule' };
const EXECUTABLE = 100755;

/** An ID names the same tree in every repository, and is only ever learnt from a commit that the caller may read. */
const trees = new Memo<Map<string, TreeEntry>>(400_000, (entries) => entries.size + 4);

/** The commit that an ID, a short ID or a tag object leads to. */
export async function readCommit(reader: ObjectReader, name: string): Promise<Commit | undefined> {
  const object = await reader.read(`${name}^{commit}`);
  if (!object) return undefined;
  const text = object.content.toString('utf8', 0, 64 * 1024);
  const end = text.indexOf('\n\n');
  const headers = end < 0 ? text : text.slice(0, end);
  const seconds = /^committer .* (\d{1,11}) [+-]\d+$/m.exec(headers)?.[1];
  return {
    revision: object.id,
    tree: /^tree (\w+)/.exec(headers)?.[1] ?? '',
    parents: [...headers.matchAll(/^parent (\w+)$/gm)].map(([, id = '']) => id),
    subject: clip(text.slice(headers.length).trimStart().split('\n', 1)[0] ?? '', 200),
    committedAt: seconds && timestamp(Number(seconds) * 1000),
  };
}

const ANCESTORS = 20;

/** A commit as `resolve` gives it, with the newest of its ancestors. */
export async function describeCommit(
  reader: ObjectReader,
  { tree: _, parents, ...resolved }: Commit,
): Promise<Resolved> {
  const ancestors: string[] = [];
  const seen = new Set<string>();
  const frontier: Commit[] = [];
  for (let next = parents; ancestors.length < ANCESTORS;) {
    for (const id of next.filter((parent) => !seen.has(parent)).slice(0, ANCESTORS)) {
      seen.add(id);
      // A shallow checkout lacks its older commits.
      const parent = await readCommit(reader, id);
      if (parent) frontier.push(parent);
    }
    const newest = frontier.sort((a, b) => compareText(b.committedAt ?? '', a.committedAt ?? '')).shift();
    if (!newest) break;
    ancestors.push(newest.revision.slice(0, 12));
    next = newest.parents;
  }
  return { ...resolved, ancestors };
}

/** The files of a tree, read as they are asked for. */
export function openTree(reader: ObjectReader, id: string, submodule: OpenSubmodule, path = ''): Folder {
  const entries = (): Promise<Map<string, TreeEntry>> =>
    trees.get(id, async () => parseTree(await content(reader, id), id.length / 2));
  const open = (entry: TreeEntry, at: string): Node => {
    const entryId = (): Promise<string> => Promise.resolve(entry.id);
    if (entry.kind === 'folder') return openTree(reader, entry.id, submodule, at);
    if (entry.kind !== 'submodule')
      return { kind: entry.kind, executable: entry.executable, id: entryId, read: () => content(reader, entry.id) };
    return {
      kind: 'folder',
      submodule: entry.id,
      id: async () => (await submodule(at, entry.id)).id(),
      names: async () => (await submodule(at, entry.id)).names(),
      child: async (name) => (await submodule(at, entry.id)).child(name),
    };
  };
  return {
    kind: 'folder',
    id: () => Promise.resolve(id),
    names: async () => [...(await entries()).keys()],
    child: async (name) => {
      const entry = (await entries()).get(name);
      return entry && open(entry, childPath(path, name));
    },
  };
}

async function content(reader: ObjectReader, id: string): Promise<Buffer> {
  const object = await reader.read(id);
  if (!object) throw new SourceError(`the cache directory has lost the Git object ${id}`, true);
  return object.content;
}

function parseTree(data: Buffer, idLength: number): Map<string, TreeEntry> {
  const entries = new Map<string, TreeEntry>();
  for (let at = 0; at < data.length;) {
    const space = data.indexOf(' ', at);
    const end = data.indexOf(0, space);
    const name = data.toString('utf8', space + 1, end);
    if (space < 0 || end < 0 || !isPlainName(name)) throw new SourceError('the commit holds a malformed tree');
    const mode = Number(data.toString('latin1', at, space));
    at = end + 1 + idLength;
    const entry = { kind: KINDS[mode] ?? 'file', id: data.toString('hex', end + 1, at) };
    entries.set(name, mode === EXECUTABLE ? { ...entry, executable: true } : entry);
  }
  return entries;
}
