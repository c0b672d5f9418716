import type { Manifest } from '../../api/object.js';
import { isObject } from '../../lib/json.js';
import { childPath, walk, type File } from '../files.js';
import { parsePointer } from '../git/lfs.js';
import { formatSize, tally } from '../limits.js';
import { SourceError } from '../sources.js';
import { compileGlob } from './glob.js';
import { planJsonnet } from './jsonnet.js';
import { textOf, toManifests } from './manifests.js';
import { Reader, TooLarge } from './reader.js';
import { summarizeReads } from './reads.js';
import type { Output, Recipe, RenderInput } from './recipe.js';

const SKIP_MARK = '+argocd:skip-file-rendering';
/** Few, since each may be as large as a file can be, and a read cannot be called off. */
const BATCH = 4;

export async function directoryRecipe(input: RenderInput): Promise<Recipe> {
  const { jsonnet: _, ...selection } = input.source.directory ?? {};
  const recurse = selection.recurse ?? false;
  await input.reads.take(input.path, recurse);
  const scripts = (await summarizeReads(input.folder, recurse)).jsonnet
    ? (await select(input)).map(({ path }) => path).filter((path) => path.endsWith('.jsonnet'))
    : [];
  const jsonnet = scripts.length > 0 ? await planJsonnet(input, scripts) : undefined;
  const options = ['directory', selection, jsonnet?.options];
  return { options, program: jsonnet && 'jsonnet', run: () => readAll(input, jsonnet?.evaluate) };
}

async function select({ source, path, folder, reads }: RenderInput): Promise<{ path: string; file: File }[]> {
  const { recurse = false, include, exclude, disableExtensionFilter } = source.directory ?? {};
  const included = include ? compileGlob(include, 'crosses-slash') : () => true;
  const excluded = exclude ? compileGlob(exclude, 'crosses-slash') : () => false;
  const selected = [];
  for (const found of await walk(folder, { recurse })) {
    if (!disableExtensionFilter && !/\.(ya?ml|json|jsonnet)$/.test(found.path)) continue;
    if (!included(found.path) || excluded(found.path)) continue;
    const full = childPath(path, found.path);
    const node = found.node.kind === 'link' ? (await reads.find(full))?.node : found.node;
    if (node?.kind === 'file') selected.push({ path: full, file: node });
  }
  return selected;
}

async function readAll(input: RenderInput, evaluate?: (path: string) => Promise<string>): Promise<Output> {
  const limit = input.toolRunner.deps.limits.renderSize;
  const files = await select(input);
  const reader = new Reader(input.toolRunner.deps.limits.values);
  const parts: Manifest[][] = [];
  const count = tally(`the files in ${input.path || '.'}`, input.toolRunner.deps.limits.checkoutSize);
  let size = 0;
  const checkSize = (): void => {
    if (size > limit)
      throw new SourceError(`the manifests in ${input.path || '.'} are over the limit of ${formatSize(limit)}`);
  };
  const readOne = async ({ path, file }: { path: string; file: File }): Promise<() => Promise<Manifest[]>> => {
    const content = count(await file.read());
    // A pointer makes no claim to be a manifest. To pass over it would prune what the file declares.
    if (parsePointer(content)) throw new SourceError(`${path} is in Git LFS: set enableLfs in the repository's Secret`);
    const written = textOf(content, path);
    if (written.includes(SKIP_MARK)) return () => Promise.resolve([]);
    const script = evaluate && path.endsWith('.jsonnet');
    const text = script ? await evaluate(path) : written;
    size += text.length;
    checkSize();
    return async () =>
      script ? toManifests((await reader.documents(text, path)).flat(), path) : parseFile(reader, text, path);
  };
  for (let at = 0; at < files.length; at += BATCH) {
    // Read together but judged in order, so that the same fault is reported each time.
    const results = await Promise.allSettled(files.slice(at, at + BATCH).map(readOne));
    checkSize();
    for (const result of results) {
      if (result.status === 'rejected') throw result.reason;
      parts.push(await result.value());
    }
  }
  return { manifests: parts.flat(), size };
}

/** YAML that makes no claim to be a manifest, such as a values file, is passed over. */
async function parseFile(reader: Reader, text: string, path: string): Promise<Manifest[]> {
  let documents: unknown[] = [];
  try {
    documents = await reader.documents(text, path);
    return toManifests(documents, path);
  } catch (error) {
    const claims =
      error instanceof TooLarge ||
      path.endsWith('.json') ||
      documents.some(
        (document) => isObject(document) && document.kind !== undefined && document.apiVersion !== undefined,
      ) ||
      [/apiVersion["']?:/, /kind["']?:/, /metadata["']?:/].every((mark) => mark.test(text));
    if (claims) throw error;
    return [];
  }
}
