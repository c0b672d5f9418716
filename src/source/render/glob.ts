import { compileFileGlob } from '../../lib/glob.js';
import { clip } from '../../lib/json.js';
import { childPath, find, walk, type Folder } from '../files.js';
import { SourceError } from '../sources.js';

export function isGlob(text: string): boolean {
  return /[*?[{]/.test(text);
}

export function compileGlob(glob: string, star: 'crosses-slash' | 'stops-at-slash'): (path: string) => boolean {
  try {
    return compileFileGlob(glob, star === 'crosses-slash' ? '' : '/');
  } catch {
    throw new SourceError(`${JSON.stringify(clip(glob, 200))} is not a valid glob`);
  }
}

/** The paths that a glob from the root matches, in order. It reads only the folders that the glob can reach. */
export async function expandGlob(root: Folder, glob: string, onLink: () => void): Promise<string[]> {
  const expand = async (path: string, [segment, ...rest]: string[]): Promise<string[]> => {
    const node = (await find(root, path, onLink))?.node;
    if (segment === undefined) return node ? [path] : [];
    if (node?.kind !== 'folder') return [];
    if (!isGlob(segment)) return expand(childPath(path, segment), rest);
    if (segment.includes('**') || /\{[^}]*$/.test(segment)) {
      const matches = compileGlob([segment, ...rest].join('/'), 'stops-at-slash');
      return (await walk(node)).filter((found) => matches(found.path)).map((found) => childPath(path, found.path));
    }
    const names = (await node.names()).filter(compileGlob(segment, 'stops-at-slash')).sort();
    return (await Promise.all(names.map((name) => expand(childPath(path, name), rest)))).flat();
  };
  return expand('', glob.split('/'));
}
