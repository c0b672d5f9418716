/** Most charts render the same each time, and are spared a second run. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';

/** The template functions that read the clock or make something up. */
const NAME = /\b(?:rand[A-Z]\w+|gen[A-Z]\w+|uuidv4|now|ago|shuffle|htpasswd|bcrypt|encryptAES)\b/g;
const MAX_UNPACKED = 32 * 1024 * 1024;

/** Values count too, since `tpl` may run them. */
export function callsRandomness(text: string): boolean {
  return [...text.matchAll(NAME)].some(({ index }) => text.lastIndexOf('{{', index) > text.lastIndexOf('}}', index));
}

/** An archive that is too large to look into, or that holds another, may well. */
async function archiveMayVary(archive: Buffer): Promise<boolean> {
  const text = (await promisify(gunzip)(archive, { maxOutputLength: MAX_UNPACKED }).catch(() => undefined))?.toString(
    'latin1',
  );
  return text === undefined || text.includes('.tgz\0') || callsRandomness(text);
}

export async function chartMayVary(folder: string): Promise<boolean> {
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const content = await readFile(join(entry.parentPath, entry.name));
    if (entry.name.endsWith('.tgz') ? await archiveMayVary(content) : callsRandomness(content.toString('latin1')))
      return true;
  }
  return false;
}
