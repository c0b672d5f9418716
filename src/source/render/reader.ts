import { setImmediate, setTimeout } from 'node:timers/promises';
import { FairSemaphore } from '../../lib/concurrency/fair-semaphore.js';
import { SourceError } from '../sources.js';
import { parseDocuments } from './manifests.js';

/** Characters parsed, or values made, between two turns of the event loop. */
const SLICE = 128 * 1024;
/** A piece this long is one large document, which cannot be sliced. */
const LARGE = 4 * SLICE;
const largePieces = new FairSemaphore(1);

/**
 * Large documents take turns, and each leaves the event loop free for as long as it held it. A single turn between them
 * would not do: one renewal of the Lease needs several.
 */
function withRest<T>(work: () => T): Promise<T> {
  return largePieces.use(async () => {
    const start = performance.now();
    try {
      return work();
    } finally {
      await setTimeout(performance.now() - start);
    }
  });
}

/** Where a text may be cut: at the first `---` line past `from` that no directive comes before. */
function nextCut(text: string, from: number): number {
  const marker = /\n---(?=\s|$)/g;
  marker.lastIndex = from;
  for (let found = marker.exec(text); found; found = marker.exec(text)) {
    if (text[text.lastIndexOf('\n', found.index - 1) + 1] !== '%') return found.index + 1;
  }
  return text.length;
}

function parsePiece(text: string, start: number, end: number, file: string): unknown[] {
  try {
    return parseDocuments(text.slice(start, end), file);
  } catch (error) {
    if (start === 0 || !(error instanceof SourceError)) throw error;
    let lines = 0;
    for (let at = text.indexOf('\n'); at !== -1 && at < start; at = text.indexOf('\n', at + 1)) lines++;
    const moved = error.message.slice(file.length).replace(/(?<=^:)\d+/, (line) => String(Number(line) + lines));
    throw new SourceError(file + moved);
  }
}

function valuesIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  let count = 1;
  for (const member of Array.isArray(value) ? value : Object.values(value)) count += valuesIn(member);
  return count;
}

/** A render that is over a limit, whatever its files claim to be. */
export class TooLarge extends SourceError {}

/**
 * Parses the texts of one render. It goes a slice at a time, so that a huge render holds up neither other sets nor the
 * Lease, and it counts values, since a short text can make many and it is they that take the memory.
 */
export class Reader {
  #values = 0;
  #work = 0;

  constructor(private readonly maxValues: number) {}

  async documents(text: string, file: string): Promise<unknown[]> {
    const pieces: unknown[][] = [];
    for (let start = 0, end = 0; start < text.length; start = end) {
      end = nextCut(text, start + SLICE);
      const parse = (): unknown[] => parsePiece(text, start, end, file);
      const piece = end - start < LARGE ? parse() : await withRest(parse);
      pieces.push(piece);
      const values = valuesIn(piece);
      this.#values += values;
      if (this.#values > this.maxValues)
        throw new TooLarge(`with ${file}, the manifests are over the limit of ${this.maxValues} values`);
      this.#work += end - start + values;
      if (this.#work < SLICE) continue;
      this.#work = 0;
      await setImmediate();
    }
    return pieces.flat();
  }
}
