/** Reads a folder that is laid out as Argo CD's `resource_customizations`: `<group>/<Kind>/health.lua`. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isObject, messageOf } from '../lib/json.js';
import type { Customization } from '../sync/customizations.js';
import { decodeText } from '../yaml/decode.js';

const SCRIPT = 'health.lua';

/** The paths of the scripts, as lists of folders. A kind of the core group has no folder for its group. */
async function scriptsUnder(root: string, folders: string[]): Promise<string[][]> {
  const names = await readdir(join(root, ...folders)).catch((error: unknown): string[] => {
    if (folders.length > 0 && isObject(error) && error['code'] === 'ENOTDIR') return [];
    throw error;
  });
  const found = folders.length > 0 && names.includes(SCRIPT) ? [folders] : [];
  // A mounted ConfigMap holds each file a second time, under names that begin with dots.
  const deeper = folders.length < 2 ? names.filter((name) => !name.startsWith('.')).sort() : [];
  for (const name of deeper) found.push(...(await scriptsUnder(root, [...folders, name])));
  return found;
}

export async function readHealthScripts(root: string | undefined): Promise<Customization[]> {
  if (root === undefined) return [];
  const scripts: Customization[] = [];
  try {
    for (const folders of await scriptsUnder(root, [])) {
      // A folder's name cannot portably hold `*`, so `_` stands for it.
      const kind = (folders.length === 1 ? ['', ...folders] : folders).join('/').replaceAll('_', '*');
      const text = decodeText(await readFile(join(root, ...folders, SCRIPT)));
      scripts.push({ kind, key: [...folders, SCRIPT].join('/'), text });
    }
  } catch (error) {
    throw new Error(`--health-scripts cannot be read: ${messageOf(error)}`, { cause: error });
  }
  if (scripts.length === 0) throw new Error(`--health-scripts: ${root} holds no <group>/<Kind>/${SCRIPT}`);
  return scripts;
}
