import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { extract, pack as packTar } from 'tar-stream';
import { fileOf, folderOf, isPlainName, type Folder, type Node } from '../files.js';
import { formatSize, LIMITS } from '../limits.js';
import { SourceError } from '../sources.js';

type Draft = Map<string, Draft | Node>;

/** The files of a tar archive, gzipped or not. They stay in memory, so no name in it can reach the disk unchecked. */
export async function unpack(archive: Buffer, name: string): Promise<Folder & { size: number }> {
  try {
    const gzipped = archive[0] === 0x1f && archive[1] === 0x8b;
    const tar = gzipped ? await promisify(gunzip)(archive, { maxOutputLength: LIMITS.archiveSize }) : archive;
    return { ...finish(await readEntries(tar, name)), size: tar.length };
  } catch (error) {
    if (error instanceof SourceError) throw error;
    if (error instanceof RangeError)
      throw new SourceError(`${name} unpacks to more than ${formatSize(LIMITS.archiveSize)}`);
    throw new SourceError(`${name} is not a tar archive`);
  }
}

export async function pack(files: [path: string, content: Buffer][]): Promise<Buffer> {
  const tar = packTar();
  for (const [name, content] of files) tar.entry({ name }, content);
  tar.finalize();
  return promisify(gzip)(await buffer(tar), { level: 1 });
}

async function readEntries(tar: Buffer, archive: string): Promise<Draft> {
  const root: Draft = new Map();
  const entries = extract();
  entries.end(tar);
  for await (const entry of entries) {
    const chunks: Buffer[] = [];
    for await (const chunk of entry) chunks.push(chunk as Buffer);
    const { name, type, linkname } = entry.header;
    const steps = name.split('/').filter((step) => step !== '' && step !== '.');
    if (name.startsWith('/') || !steps.every(isPlainName) || steps.length > LIMITS.depth) {
      throw new SourceError(`${archive} holds the path ${name}, which leads outside it`);
    }
    if (type === 'link') throw new SourceError(`${archive} holds the hard link ${name}, which is not supported`);
    if (type !== 'file' && type !== 'symlink') continue;
    const content = type === 'file' ? Buffer.concat(chunks) : Buffer.from(linkname ?? '');
    const file = fileOf(() => Promise.resolve(content), type === 'file' ? 'file' : 'link');
    place(root, steps, file);
  }
  return root;
}

function place(draft: Draft, [step, ...rest]: string[], node: Node): void {
  if (step === undefined) return;
  if (rest.length === 0) return void draft.set(step, node);
  const existing = draft.get(step);
  const folder: Draft = existing instanceof Map ? existing : new Map<string, Node>();
  draft.set(step, folder);
  place(folder, rest, node);
}

function finish(draft: Draft): Folder {
  const nodes = [...draft].map(([name, entry]) => [name, entry instanceof Map ? finish(entry) : entry] as const);
  return folderOf(() => Promise.resolve(new Map(nodes)));
}
