/** JSON of many megabytes, written and read a piece at a time. What makes a stored value large is its lists. */
import { giveWay } from '../lib/concurrency/turns.js';
import { canonical, isObject } from '../lib/json.js';
import { parseJson } from './wire.js';

/** Characters that take about 2 ms to read. */
const PIECE = 128 * 1024;

function* partsOf(value: unknown, depth: number): Generator<string> {
  if (depth < 2 && Array.isArray(value)) {
    yield '[';
    for (const [index, item] of value.entries()) yield (index > 0 ? ',' : '') + canonical(item);
    yield ']';
  } else if (depth === 0 && isObject(value)) {
    yield '{';
    const keys = Object.keys(value).filter((key) => value[key] !== undefined);
    for (const [index, key] of keys.sort().entries()) {
      yield `${index > 0 ? ',' : ''}${canonical(key)}:`;
      yield* partsOf(value[key], 1);
    }
    yield '}';
  } else {
    yield canonical(value);
  }
}

/** Joined, the pieces are `canonical(value)`. */
export async function* canonicalPieces(value: unknown): AsyncGenerator<string> {
  let text = '';
  for (const part of partsOf(value, 0)) {
    const turn = giveWay();
    if (turn) await turn;
    if ((text += part).length < PIECE) continue;
    yield text;
    text = '';
  }
  yield text;
}

/** Takes JSON in pieces that are cut anywhere, and parses the items of its outermost lists as they come. */
export class JsonReader {
  readonly #lists: unknown[][] = [];
  /** The text outside those lists. Each of them holds only its number here. */
  #outline = '';
  #open?: { depth: number; items: unknown[]; text: string };
  #depth = 0;
  #place: 'structure' | 'string' | 'escape' = 'structure';

  add(piece: string): void {
    let from = 0;
    for (let at = 0; at < piece.length; at += 1) {
      const character = piece[at] as string;
      const cut = this.#place === 'structure' ? this.#step(character, at - from) : this.#stepInString(character);
      if (!cut) continue;
      this.#keep(piece.slice(from, at));
      from = at + 1;
      if (cut === 'open') this.#openList();
      else this.#parseItems(cut === 'close');
    }
    this.#keep(piece.slice(from));
  }

  /** What `parseJson` gives for the whole text. */
  end(): unknown {
    const filled = (one: unknown): unknown => (Array.isArray(one) ? this.#lists[one[0] as number] : one);
    const value = parseJson(this.#outline);
    return isObject(value)
      ? Object.fromEntries(Object.entries(value).map(([key, one]) => [key, filled(one)]))
      : filled(value);
  }

  #stepInString(character: string): undefined {
    if (this.#place === 'escape') this.#place = 'string';
    else if (character === '\\') this.#place = 'escape';
    else if (character === '"') this.#place = 'structure';
  }

  #step(character: string, unkept: number): 'open' | 'between' | 'close' | undefined {
    const open = this.#open;
    const amongItems = open?.depth === this.#depth;
    if (character === '"') this.#place = 'string';
    else if (character === '[' || character === '{') this.#depth += 1;
    else if (character === ']' || character === '}') this.#depth -= 1;
    if (!open) return character === '[' && this.#depth <= 2 ? 'open' : undefined;
    if (amongItems && character === ']') return 'close';
    return amongItems && character === ',' && open.text.length + unkept >= PIECE ? 'between' : undefined;
  }

  #keep(text: string): void {
    if (this.#open) this.#open.text += text;
    else this.#outline += text;
  }

  #openList(): void {
    this.#open = { depth: this.#depth, items: [], text: '' };
    this.#outline += `[${this.#lists.push(this.#open.items) - 1}]`;
  }

  #parseItems(last: boolean): void {
    const open = this.#open;
    if (!open) return;
    for (const item of parseJson(`[${open.text}]`) as unknown[]) open.items.push(item);
    this.#open = last ? undefined : { ...open, text: '' };
  }
}
