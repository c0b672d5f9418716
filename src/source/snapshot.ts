import type { Source } from '../api/source.js';
import { normalizeUrl } from './address.js';
import { childPath, find, walk, type Folder, type Found } from './files.js';
import { NO_COMMIT } from './local.js';
import type { Lookup } from './lookups.js';
import { Memo } from './memo.js';
import type { Origin } from './origin.js';
import { guarded } from './scratch.js';
import { SourceError, type Resolved, type Snapshot, type Tree } from './sources.js';

type Listing = Awaited<ReturnType<Tree['list']>>;

const listings = new Memo<Listing>(500_000, ({ files, directories }) => files.length + directories.length + 1);

export function openSnapshot(
  lookup: Lookup,
  originOf: (source: Source, project: string | undefined) => Origin,
): Snapshot {
  const agreed = new Map<string, string>();
  const answers = new Map<string, Promise<Resolved>>();

  /** Other credentials or another spelling of the URL need a look-up of their own, but the first answer stands. */
  const lookUp = async (source: Source, project: string | undefined): Promise<Resolved> => {
    const origin = originOf(source, project);
    const own = await origin.resolve(source, lookup);
    const { repoURL, chart = '', targetRevision, tagPrefix = '' } = source;
    const key = JSON.stringify([normalizeUrl(repoURL), chart, targetRevision || 'HEAD', tagPrefix]);
    const revision = agreed.get(key) ?? own;
    agreed.set(key, revision);
    return origin.describe(revision);
  };
  const resolve = (source: Source, project: string | undefined): Promise<Resolved> => {
    const key = JSON.stringify([project, source.repoURL, source.chart, source.targetRevision, source.tagPrefix]);
    const answer = answers.get(key) ?? guarded(() => lookUp(source, project));
    answers.set(key, answer);
    return answer;
  };

  return {
    resolve,
    holds: (source, revision, project) => guarded(() => originOf(source, project).holds(source, revision, lookup)),
    tree: (repoURL, targetRevision, project) =>
      guarded(async () => {
        const source = { repoURL, targetRevision };
        const resolved = await resolve(source, project);
        return treeOf(await originOf(source, project).open(resolved.revision), resolved);
      }),
  };
}

function treeOf(root: Folder, resolved: Resolved): Tree {
  const commit = resolved.revision;
  return {
    resolved,
    list: (submodule = '') => guarded(() => list(root, submodule, commit)),
    read: (path) =>
      guarded(async () => {
        const node = (await find(root, path))?.node;
        if (node?.kind !== 'file') throw new SourceError(`there is no file ${path} at ${commit}`);
        return node.read();
      }),
  };
}

async function list(root: Folder, top: string, commit: string): Promise<Listing> {
  const folder = (await find(root, top))?.node;
  if (folder?.kind !== 'folder') throw new SourceError(`there is no directory ${top} at ${commit}`);
  const compute = async (): Promise<Listing> => {
    const all = await walk(folder, { submodules: false });
    const paths = (test: (found: Found) => boolean): string[] =>
      all.filter(test).map(({ path }) => childPath(top, path));
    return {
      files: paths(({ node }) => node.kind !== 'folder'),
      directories: paths(({ node }) => node.kind === 'folder'),
      submodules: paths(({ node }) => node.kind === 'folder' && node.submodule !== undefined),
    };
  };
  // A local directory has no ID until all of it is read.
  return commit === NO_COMMIT ? compute() : listings.get(`${await folder.id()} ${top}`, compute);
}
