// Argo CD's program carries its health scripts as a Go embed.FS: a table of (name, content, hash), 48 bytes an entry.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

const ENTRY = 48;
const KNOWN = 'cert-manager.io/Certificate/health.lua';

/** Where the ELF file's first segment is loaded. The segments that matter here follow it without a gap. */
const baseOf = (elf: Buffer) => {
  const headers = Array.from({ length: elf.readUInt16LE(56) }, (_, i) => Number(elf.readBigUInt64LE(32)) + 56 * i);
  return Number(elf.readBigUInt64LE(headers.find((at) => elf.readUInt32LE(at) === 1) + 16));
};

/** Writes the scripts of the program at `argocd` into a folder, and returns how many there are. */
export async function unpackArgoHealthScripts(argocd: string, folder: string): Promise<number> {
  const elf = await readFile(argocd);
  const base = baseOf(elf);
  const textAt = (at: number) => {
    const [start, length] = [Number(elf.readBigUInt64LE(at)) - base, Number(elf.readBigUInt64LE(at + 8))];
    return start > 0 && start + length < elf.length ? elf.subarray(start, start + length) : undefined;
  };
  const nameAt = (at: number) => (elf.readBigUInt64LE(at + 8) < 300 ? textAt(at)?.toString() : undefined);
  const header = Buffer.alloc(16);
  header.writeBigUInt64LE(BigInt(elf.indexOf(KNOWN) + base));
  header.writeBigUInt64LE(BigInt(KNOWN.length), 8);
  let entry = elf.indexOf(header);
  if (entry < 0) throw new Error(`${argocd} has no table of embedded health scripts`);
  const isEntry = (at: number) => /^[\w./ -]+$/.test(nameAt(at) ?? '');
  while (isEntry(entry - ENTRY)) entry -= ENTRY;
  let count = 0;
  for (; isEntry(entry); entry += ENTRY) {
    if (!nameAt(entry).endsWith('/health.lua')) continue;
    const path = join(folder, nameAt(entry));
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, textAt(entry + 16));
    count += 1;
  }
  return count;
}
