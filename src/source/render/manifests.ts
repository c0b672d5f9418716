import type { Manifest } from '../../api/object.js';
import { isObject, messageOf, type JsonObject } from '../../lib/json.js';
import { decodeText } from '../../yaml/decode.js';
import { parseFirstYamlDocument, parseYamlDocuments } from '../../yaml/read.js';
import type { File } from '../files.js';
import { Memo } from '../memo.js';
import { SourceError, type Rendered } from '../sources.js';

/** `file` names the text in messages. */
export function parseDocuments(text: string, file: string): unknown[] {
  try {
    return parseYamlDocuments(text, { file });
  } catch (error) {
    throw new SourceError(messageOf(error));
  }
}

export function textOf(content: Buffer, file: string): string {
  try {
    return decodeText(content);
  } catch (error) {
    throw new SourceError(`${file}: ${messageOf(error)}`);
  }
}

const mappings = new Memo<{ value: JsonObject; size: number }>(32 * 1024 * 1024, ({ size }) => size + 100);

/** A file of settings, such as Chart.yaml. The result is shared, so it is never changed. */
export async function readMapping(file: File, path: string): Promise<JsonObject> {
  const parsed = await mappings.get(`${await file.id()} ${path}`, async () => {
    const text = textOf(await file.read(), path);
    try {
      const value = parseFirstYamlDocument(text, { file: path }) ?? {};
      if (isObject(value)) return { value, size: text.length };
    } catch (error) {
      throw new SourceError(messageOf(error));
    }
    throw new SourceError(`${path} does not hold a mapping`);
  });
  return parsed.value;
}

/** Checks that documents are Kubernetes objects, and expands lists. */
export function toManifests(documents: unknown[], file: string): Manifest[] {
  return documents.flatMap((document, index): Manifest[] => {
    if (document === null) return [];
    const which = documents.length > 1 ? `${file}: object ${index + 1}` : file;
    if (!isObject(document)) throw new SourceError(`${which} is not a Kubernetes object`);
    const { apiVersion, kind, metadata, items } = document;
    if (!isText(kind)) throw new SourceError(`${which} has no kind`);
    if (kind.endsWith('List') && (Array.isArray(items) || items === null))
      return toManifests(items ?? [], `${which} (${kind})`);
    if (!isText(apiVersion)) throw new SourceError(`${which} (${kind}) has no apiVersion`);
    const problem = problemWith(metadata);
    if (problem) throw new SourceError(`${which} (${kind}) ${problem}`);
    return [document as Manifest];
  });
}

function problemWith(metadata: unknown): string | undefined {
  if (!isObject(metadata)) return 'has no metadata';
  const mistyped = ['name', 'generateName', 'namespace'].find((key) => typeof (metadata[key] ?? '') !== 'string');
  if (mistyped) return `has a metadata.${mistyped} that is not a string: put it in quotes`;
  if (!metadata.name && !metadata.generateName) return 'has no metadata.name';
  for (const key of ['labels', 'annotations']) {
    const entries = metadata[key] ?? {};
    if (!isObject(entries)) return `has metadata.${key} that are not a mapping`;
    const name = Object.keys(entries).find((entry) => typeof (entries[entry] ?? '') !== 'string');
    if (name !== undefined) return `has a value for ${name} in metadata.${key} that is not a string: put it in quotes`;
  }
  return undefined;
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

const MAX_WARNINGS = 10;
/** A chart may need an object before its hooks run, and so declare it both ways. */
const HOOK_ANNOTATIONS = ['argocd.argoproj.io/hook', 'helm.sh/hook'];
const withoutRepeats = new WeakMap<readonly Manifest[], string>();

/** Joins the outputs of an application's sources. Of an object that is declared twice, the last declaration wins. */
export function combine(outputs: Manifest[][], namespace: string): Rendered {
  const all = outputs.length === 1 && outputs[0] ? outputs[0] : outputs.flat();
  if (withoutRepeats.get(all) === namespace) return { manifests: all, warnings: [] };
  const last = new Map<string | number, Manifest>();
  const counts = new Map<string, number>();
  for (const [index, manifest] of all.entries()) {
    const { apiVersion, kind, metadata } = manifest;
    const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
    const hook = HOOK_ANNOTATIONS.some((key) => metadata.annotations?.[key]) ? ' (a hook)' : '';
    const name = `${group}/${kind}/${metadata.namespace || namespace}/${metadata.name}${hook}`;
    if (metadata.name && last.has(name)) counts.set(name, (counts.get(name) ?? 1) + 1);
    last.set(metadata.name ? name : index, manifest);
  }
  if (counts.size === 0) withoutRepeats.set(all, namespace);
  const warnings = [...counts].slice(0, MAX_WARNINGS).map(([name, count]) => ({
    type: 'RepeatedResourceWarning',
    message: `${name} is declared ${count} times; the last declaration applies`,
  }));
  return { manifests: counts.size === 0 ? all : [...last.values()], warnings };
}
