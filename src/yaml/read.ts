import { parseEvents, YAMLException, type Event } from 'js-yaml';
import { messageOf } from '../lib/json.js';
import { buildDocuments, type BuildOptions, type ReadOptions } from './build.js';
import { placeAt, YamlError } from './error.js';
import { MAX_DEPTH, MAX_ENTRIES, MAX_LENGTH } from './limits.js';
import { repair } from './repair.js';

export { YamlError, type ReadOptions };

const TOO_DEEP = /maxDepth/;

/** Every document of a YAML or JSON text, as kubectl understands it. Empty documents are left out. */
export function parseYamlDocuments(text: string, options: ReadOptions = {}): unknown[] {
  return parse(text, options).filter((document) => document !== null);
}

/** The first document, or null if it is empty. As in Helm, what follows it is not read. */
export function parseFirstYamlDocument(text: string, options: ReadOptions = {}): unknown {
  checkLength(text, options);
  return parse(firstDocumentOf(text), { ...options, bareEnd: !text.endsWith('\n') })[0] ?? null;
}

function firstDocumentOf(text: string): string {
  const start = /^\uFEFF?[ \t]*[^\s#%]/m.exec(text);
  if (!start) return text;
  const marker = /\n(---|\.\.\.)(?=\s|$)/g;
  marker.lastIndex = start.index;
  const end = marker.exec(text);
  return end ? text.slice(0, end.index + 1) : text;
}

function checkLength(text: string, { file }: ReadOptions): void {
  if (text.length > MAX_LENGTH) {
    throw new YamlError(`the input is larger than ${MAX_LENGTH / 1024 / 1024} MiB`, { file, line: 1, column: 1 });
  }
}

function checkEntries(text: string, { file }: ReadOptions): void {
  if (text.length <= MAX_ENTRIES) return;
  // `- - -` opens lists without a line or a bracket.
  const opener = /[\n,[{]|[-?] +(?=[-?] )/g;
  for (let count = 0; opener.test(text); count++) {
    if (count < MAX_ENTRIES) continue;
    throw new YamlError(`the input has more than ${MAX_ENTRIES} lines, commas and brackets`, {
      file,
      line: 1,
      column: 1,
    });
  }
}

function parse(marked: string, options: BuildOptions): unknown[] {
  checkLength(marked, options);
  checkEntries(marked, options);
  const text = marked.replace(/^\uFEFF/, '');
  const strict = eventsOf(text);
  if (Array.isArray(strict)) return buildDocuments(text, strict, options);

  const { source, unclosed = Infinity } = TOO_DEEP.test(strict.reason) ? { source: text } : repaired(text);
  const lenient = source === text ? strict : eventsOf(source);
  if (Array.isArray(lenient)) return buildDocuments(source, lenient, options);
  const { reason, offset } =
    lenient.offset > unclosed ? { reason: 'this quote or bracket is never closed', offset: unclosed } : lenient;
  throw new YamlError(reworded(reason), placeAt(source, offset, options.file));
}

function repaired(text: string): ReturnType<typeof repair> {
  try {
    return repair(text);
  } catch (error) {
    // A token of many megabytes overflows the stack of the regular expressions. The first error then stands.
    if (error instanceof RangeError) return { source: text };
    throw error;
  }
}

function eventsOf(text: string): Event[] | { reason: string; offset: number } {
  try {
    return parseEvents(text, { maxDepth: MAX_DEPTH + 2 });
  } catch (error) {
    if (!(error instanceof YAMLException)) return { reason: messageOf(error), offset: 0 };
    return { reason: error.reason, offset: error.mark?.position ?? 0 };
  }
}

function reworded(reason: string): string {
  if (TOO_DEEP.test(reason)) return `values are nested more than ${MAX_DEPTH} deep`;
  // js-yaml would quote the tag, which may be a password that starts with an exclamation mark.
  return /\btag\b/.test(reason) ? 'this is not a valid tag; put text that starts with ! in quotes' : reason;
}
