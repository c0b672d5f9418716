import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { FieldPath } from '../../api/validate.js';
import { compareText, isObject, messageOf, type JsonObject } from '../../lib/json.js';
import { decodeText } from '../../yaml/decode.js';
import { parseYamlDocuments, YamlError } from '../../yaml/read.js';
import type { Findings } from './findings.js';
import { Positions } from './positions.js';

export const MAX_FILE_BYTES = 32 * 1024 * 1024;
export const STDIN = '-';

/** One Kubernetes object from the user's files. */
export interface Document {
  value: JsonObject;
  /** `file:line` of one of its fields, or of a line inside that field. */
  placeOf: (path: FieldPath, lineInside?: number) => string;
}

const FILE_ERRORS: Record<string, string> = {
  ENOENT: 'no such file or folder',
  ENOTDIR: 'no such file or folder',
  EACCES: 'permission denied',
};

async function readLimited(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES)
      throw new Error(`larger than the limit of ${MAX_FILE_BYTES / 1024 / 1024} MiB; split it`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

let standardInput: Promise<Buffer> | undefined;

async function readText(file: string): Promise<string> {
  const bytes = file === STDIN ? (standardInput ??= readLimited(process.stdin)) : readLimited(createReadStream(file));
  return decodeText(await bytes);
}

async function filesUnder(folder: string): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).sort((a, b) => compareText(a.name, b.name));
  const files: string[][] = [];
  for (const entry of entries.filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(await filesUnder(path));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.push([path]);
  }
  return files.flat();
}

/** Slips that make YAML fail with words of no help, on their own line or soon after. */
const SLIPS: [RegExp, string][] = [
  [
    /^\s*\{\{-?\s*(if|else|end|range|with)\b/,
    'a {{ … }} block cannot stand outside a value: put it in quotes or in templatePatch, or render the Helm chart first',
  ],
  [/^[^"'#]*?(^|:\s|-\s|[[,])\s*\{\{/, `a value that starts with {{ must be put in quotes, as in '{{ .name }}'`],
  [/^```/, 'this is a Markdown code fence; remove it'],
  [/^\s*\/\//, 'a comment starts with #, not //'],
  [/(^ *|:)\u00a0/, 'this line has a no-break space (U+00A0) where YAML needs a plain one'],
];

function explain(error: YamlError, text: string): { line: number; message: string } {
  const nearby = text.split(/\r\n?|\n/, error.line).slice(-3);
  for (const [back, line] of nearby.reverse().entries()) {
    const slip = SLIPS.find(([pattern]) => pattern.test(line.slice(0, 1000)));
    if (slip) return { line: error.line - back, message: slip[1] };
  }
  return { line: error.line, message: `not valid YAML, at column ${error.column}: ${error.reason}` };
}

/** The objects of a document, which may be one of kubectl's lists or a JSON array. */
function objectsIn(value: unknown, path: FieldPath): { value: JsonObject; path: FieldPath }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => objectsIn(item, [...path, index]));
  if (!isObject(value)) return [];
  if (typeof value.kind !== 'string' || !value.kind.endsWith('List') || !Array.isArray(value.items)) {
    return [{ value, path }];
  }
  // The API server leaves the kind off the items of a typed list.
  const implied = value.kind === 'List' ? {} : { apiVersion: value.apiVersion, kind: value.kind.slice(0, -4) };
  return objectsIn(value.items, [...path, 'items']).map((item) => ({ ...item, value: { ...implied, ...item.value } }));
}

function parse(text: string, name: string, findings: Findings): Document[] {
  let positions: Positions | undefined;
  try {
    return parseYamlDocuments(text, { integers: 'float' }).flatMap((document, index) =>
      objectsIn(document, []).map(({ value, path: root }) => ({
        value,
        placeOf: (path, line) =>
          `${name}:${(positions ??= new Positions(text)).lineOf(index, [...root, ...path], line)}`,
      })),
    );
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const { line, message } = explain(error, text);
    findings.error(message, `${name}:${line}`);
    return [];
  }
}

/**
 * Every object in files, folders and standard input. A folder may hold anything, Helm templates included, so only
 * those of its files that match `wanted` are parsed.
 */
export async function readDocuments(paths: string[], wanted: RegExp, findings: Findings): Promise<Document[]> {
  const documents: Document[][] = [];
  const seen = new Set<string>();
  const read = async (path: string, inFolder: boolean): Promise<void> => {
    const name = path === STDIN ? '(standard input)' : path;
    if (seen.has(join(path))) return;
    seen.add(join(path));
    try {
      if (path !== STDIN && (await stat(path)).isDirectory()) {
        for (const file of inFolder ? [] : await filesUnder(path)) await read(file, true);
        return;
      }
      const text = await readText(path);
      if (!inFolder || wanted.test(text)) documents.push(parse(text, name, findings));
    } catch (error) {
      findings.error(FILE_ERRORS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error), name);
    }
  };
  for (const path of paths) await read(path, false);
  return documents.flat();
}
