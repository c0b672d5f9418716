import { within } from '../files.js';
import { refusal, shown } from '../http.js';
import { SourceError } from '../sources.js';
import { isGlob } from './glob.js';
import type { Reads } from './reads.js';
import type { RenderInput } from './recipe.js';

/** A file that Helm is handed beside the chart. It gets a copy, and never a path that a user wrote. */
export interface ValuesFile {
  /** The path of the copy completes it. */
  flag: string;
  name: string;
  id: string;
  unpinned?: string;
  read(): Promise<Buffer>;
}

interface Place {
  reads: Reads;
  path: string;
  /** The same for every spelling of one file. */
  key: string;
}

const URL_FORM = /^([a-z][a-z0-9+.-]*):\/\//i;

export async function valueFiles(input: RenderInput): Promise<ValuesFile[]> {
  const { valueFiles: written = [], ignoreMissingValueFiles } = input.source.helm ?? {};
  const entries = await Promise.all(written.map(async (text) => ({ text, place: await placeOf(input, text) })));
  const explicit = new Set(entries.map(({ place }) => place?.key));
  const byKey = new Map<string, ValuesFile>();
  for (const { text, place } of entries) {
    const found = place ? await filesAt(place, text) : [[text, download(input, text, '--values=')] as const];
    if (found.length === 0 && !ignoreMissingValueFiles) throw new SourceError(`the value file ${text} does not exist`);
    for (const [key, file] of found) {
      const listedElsewhere = place && key !== place.key && explicit.has(key);
      if (!byKey.has(key) && !listedElsewhere) byKey.set(key, file);
    }
  }
  return [...byKey.values()];
}

export async function fileParameters(input: RenderInput): Promise<ValuesFile[]> {
  const byKey = new Map<string, ValuesFile>();
  for (const { name = '', path = '' } of input.source.helm?.fileParameters ?? []) {
    // Helm would read what follows an unescaped = or comma as the path of another file.
    if (!/^([^\\,=]|\\.)+$/.test(name))
      throw new SourceError(`${JSON.stringify(name)} is not a name for a file parameter`);
    const flag = `--set-file=${name}=`;
    const place = await placeOf(input, path);
    const file = place ? await fileAt(place.reads, place.path, path, flag) : download(input, path, flag);
    if (!file) throw new SourceError(`the file ${path} of the parameter ${name} does not exist`);
    byKey.set(name, file);
  }
  return [...byKey.values()];
}

/** Undefined for a URL. */
async function placeOf(input: RenderInput, written: string): Promise<Place | undefined> {
  const [, ref, rest = ''] = /^\$(?!ARGOCD_APP_)([\w-]+)\/(.*)$/s.exec(written) ?? [];
  const text = input.expand(ref ? rest : written);
  if (!ref && URL_FORM.test(text)) return undefined;
  const path = within(ref || text.startsWith('/') ? '' : input.path, text.replace(/^\/+/, ''));
  return { reads: ref ? await input.referenced(ref) : input.reads, path, key: `${ref ?? ''}/${path}` };
}

async function filesAt({ reads, path, key }: Place, written: string): Promise<(readonly [string, ValuesFile])[]> {
  const literal = await fileAt(reads, path, written, '--values=');
  if (literal || !isGlob(written)) return literal ? [[key, literal]] : [];
  const ref = key.slice(0, key.indexOf('/'));
  const matches = (await reads.glob(path)).map(async (match) => {
    const file = await fileAt(reads, match, match, '--values=');
    return file ? [[`${ref}/${match}`, file] as const] : [];
  });
  return (await Promise.all(matches)).flat();
}

async function fileAt(reads: Reads, path: string, name: string, flag: string): Promise<ValuesFile | undefined> {
  const node = (await reads.find(path))?.node;
  if (node?.kind !== 'file') return undefined;
  await reads.take(path);
  return { flag, name, id: await node.id(), read: () => node.read() };
}

function download(input: RenderInput, written: string, flag: string): ValuesFile {
  const { toolRunner } = input;
  const url = input.expand(written);
  const scheme = URL_FORM.exec(url)?.[1]?.toLowerCase() ?? '';
  const allowed = (toolRunner.setting('helm.valuesFileSchemes') ?? 'http,https')
    .split(',')
    .map((entry) => entry.trim());
  if (!allowed.includes(scheme) || !['http', 'https'].includes(scheme)) {
    throw new SourceError(`the value file ${shown(url)} has a scheme that is not allowed`);
  }
  const { credentials, http, limits } = toolRunner.deps;
  const address = URL.canParse(url) ? new URL(url).href : url;
  credentials.requireListed('a value file', address, input.application.spec.project);
  const read = async (): Promise<Buffer> => {
    const reply = await http.send(undefined, { url, deadline: limits.lookupTime, maxSize: limits.listingSize });
    if (reply.status !== 200) throw refusal(`the value file ${shown(url)}`, reply);
    return reply.body;
  };
  return { flag, name: shown(url), id: url, unpinned: `the value file ${shown(url)}`, read };
}
