import { childPath, parentOf, type Folder, type Node } from './files.js';

/** Which paths a commit touches. It costs the folders that differ, however large the repository is. */

/** They change what other paths hold. */
const REPOSITORY_SETTINGS = ['.gitmodules', '.lfsconfig'];

/** The outermost of some paths, written plainly. One with `..` may pass through any folder, so it stands for the root. */
export function scopeOf(paths: string[]): string[] {
  const plain = new Set(
    paths
      .map((path) => path.split('/').filter((name) => name !== '' && name !== '.'))
      .map((names) => (names.includes('..') ? '' : names.join('/'))),
  );
  const isInner = (path: string): boolean => path !== '' && (plain.has(parentOf(path)) || isInner(parentOf(path)));
  return [...plain].filter((path) => !isInner(path));
}

const isPlainFolder = (node: Node | undefined): node is Folder =>
  node?.kind === 'folder' && node.submodule === undefined;

/** A submodule is told by its commit, which spares fetching it. */
async function versionOf(node: Node | undefined): Promise<string | undefined> {
  if (node?.kind === 'folder') return node.submodule ?? node.id();
  return node && `${node.kind} ${node.executable} ${await node.id()}`;
}

export async function changesBetween(before: Folder, after: Folder): Promise<(path: string) => boolean> {
  /** Those that differ, and of these the ones that were not looked into. */
  const [differing, replaced] = [new Set<string>(), new Set<string>()];
  const compare = async (path: string, was: Node | undefined, is: Node | undefined): Promise<void> => {
    if ((await versionOf(was)) === (await versionOf(is))) return;
    differing.add(path);
    if (!isPlainFolder(was) || !isPlainFolder(is)) return void replaced.add(path);
    for (const name of new Set([...(await was.names()), ...(await is.names())]))
      await compare(childPath(path, name), await was.child(name), await is.child(name));
  };
  await compare('', before, after);
  if (REPOSITORY_SETTINGS.some((path) => differing.has(path))) return () => true;
  const isInReplaced = (path: string): boolean => path !== '' && (replaced.has(path) || isInReplaced(parentOf(path)));
  return (path) => differing.has(path) || isInReplaced(path);
}
