/**
 * Turns js-yaml's events into JSON values. Its own constructor is no fit: kubectl lets a merge override
 * earlier keys and overlooks unknown tags, and callers need a tree in which no node is shared.
 */
import { EVENT_ID, getScalarValue, SCALAR_STYLE, type AliasEvent, type Event, type ScalarEvent } from 'js-yaml';
import { isObject, setKey, type JsonObject } from '../lib/json.js';
import { placeAt, YamlError } from './error.js';
import { MAX_ALIASED_VALUES, MAX_DEPTH, MAX_LENGTH } from './limits.js';
import { formatFloatKey, integerOf, resolvePlain, type Scalar } from './scalars.js';

export interface ReadOptions {
  /** Named in errors. */
  file?: string;
  /** `exact`, the default, gives a bigint for an integer above 2^53. `float` rounds it. */
  integers?: 'exact' | 'float';
}

export interface BuildOptions extends ReadOptions {
  /** The text has no final newline and, unlike kubectl, Helm does not supply one to a block that ends there. */
  bareEnd?: boolean;
}

const ABSENT = -1;
/** What an anchor holds while its own collection is being read. */
const OPEN = Symbol('open');
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const TAGGED: Record<string, (value: Scalar, text: string) => boolean> = {
  null: (value) => value === null,
  bool: (value) => typeof value === 'boolean',
  int: (value, text) => typeof value !== 'string' && integerOf(text) !== undefined,
  float: (value) => typeof value === 'number' || typeof value === 'bigint',
};

export function buildDocuments(text: string, events: Event[], options: BuildOptions): unknown[] {
  return new Builder(text, events, options).documents();
}

class Builder {
  readonly #anchors = new Map<string, unknown>();
  #next = 0;
  #offset = 0;
  #spareValues: number;
  #spareText = MAX_LENGTH;

  constructor(
    private readonly text: string,
    private readonly events: Event[],
    private readonly options: BuildOptions,
  ) {
    this.#spareValues = MAX_ALIASED_VALUES + Math.min(10 * events.length, 10 * MAX_ALIASED_VALUES);
  }

  documents(): unknown[] {
    const documents: unknown[] = [];
    while (this.#next < this.events.length) {
      this.#next += 1;
      this.#anchors.clear();
      let document: unknown = null;
      while (!this.#closes()) document = this.#value(0);
      documents.push(document);
    }
    return documents;
  }

  #fail(reason: string): never {
    throw new YamlError(reason, placeAt(this.text, this.#offset, this.options.file));
  }

  #closes(): boolean {
    if (this.events[this.#next]?.type !== EVENT_ID.POP) return false;
    this.#next += 1;
    return true;
  }

  #anchor(event: { anchorStart: number; anchorEnd: number }, value: unknown): void {
    if (event.anchorStart !== ABSENT) this.#anchors.set(this.text.slice(event.anchorStart, event.anchorEnd), value);
  }

  #value(depth: number): unknown {
    const event = this.events[this.#next++];
    switch (event?.type) {
      case EVENT_ID.SCALAR:
        return this.#json(this.#scalar(event));
      case EVENT_ID.ALIAS:
        return this.#copy(this.#aliased(event), depth);
      case EVENT_ID.SEQUENCE:
      case EVENT_ID.MAPPING: {
        this.#offset = event.start;
        this.#checkDepth(depth);
        this.#anchor(event, OPEN);
        const value = event.type === EVENT_ID.MAPPING ? this.#mapping(depth + 1) : this.#sequence(depth + 1);
        this.#anchor(event, value);
        return value;
      }
      default:
        return this.#fail('a value is missing');
    }
  }

  #checkDepth(depth: number): void {
    if (depth >= MAX_DEPTH) this.#fail(`values are nested more than ${MAX_DEPTH} deep`);
  }

  #json(value: unknown): unknown {
    if (typeof value === 'bigint' && this.options.integers === 'float') return Number(value);
    if (typeof value === 'number' && !Number.isFinite(value)) {
      this.#fail('JSON has no infinity and no NaN; put the value in quotes');
    }
    return value;
  }

  #scalar(event: ScalarEvent): Scalar {
    if (event.valueStart !== ABSENT) this.#offset = event.valueStart;
    const text = this.#textOf(event);
    let value: Scalar = text;
    if (event.tagStart !== ABSENT) value = this.#tagged(this.text.slice(event.tagStart, event.tagEnd), text);
    else if (event.style === SCALAR_STYLE.PLAIN) value = resolvePlain(text);
    this.#anchor(event, value);
    return value;
  }

  #textOf(event: ScalarEvent): string {
    const text = getScalarValue(this.text, event);
    if (!this.options.bareEnd || event.valueEnd < this.text.length || /\n *$/.test(this.text.slice(-200))) return text;
    const block = event.style === SCALAR_STYLE.LITERAL_BLOCK || event.style === SCALAR_STYLE.FOLDED_BLOCK;
    return block ? text.replace(/\n$/, '') : text;
  }

  #tagged(tag: string, text: string): Scalar {
    const name = /^!(?:!|<tag:yaml\.org,2002:)(null|bool|int|float|binary)>?$/.exec(tag)?.[1];
    if (name === undefined) return text;
    if (name === 'binary') {
      const packed = text.replace(/[\r\n]/g, '');
      if (!BASE64.test(packed) || packed.length % 4 !== 0) this.#fail('the value tagged !!binary is not base64');
      return Buffer.from(packed, 'base64').toString();
    }
    const value = resolvePlain(text);
    return TAGGED[name]?.(value, text) ? value : this.#fail(`the value does not fit its tag !!${name}`);
  }

  #aliased(event: AliasEvent): unknown {
    this.#offset = event.anchorStart - 1;
    const value = this.#anchors.get(this.text.slice(event.anchorStart, event.anchorEnd));
    if (value === undefined) this.#fail('this alias names no anchor; put text that starts with * in quotes');
    if (value === OPEN) this.#fail('this alias is inside its own anchor');
    return value;
  }

  #charge(value: unknown): void {
    this.#spareValues -= 1;
    if (typeof value === 'string') this.#spareText -= value.length;
    if (this.#spareValues < 0 || this.#spareText < 0) this.#fail('aliases expand to too much data');
  }

  #copy(value: unknown, depth: number): unknown {
    this.#charge(value);
    if (typeof value !== 'object' || value === null) return this.#json(value);
    this.#checkDepth(depth);
    if (Array.isArray(value)) return value.map((item) => this.#copy(item, depth + 1));
    const copy: JsonObject = {};
    for (const [key, member] of Object.entries(value)) {
      this.#charge(key);
      setKey(copy, key, this.#copy(member, depth + 1));
    }
    return copy;
  }

  #sequence(depth: number): unknown[] {
    const items: unknown[] = [];
    while (!this.#closes()) items.push(this.#value(depth));
    return items;
  }

  #mapping(depth: number): JsonObject {
    const mapping: JsonObject = {};
    while (!this.#closes()) {
      const event = this.events[this.#next++];
      const key = this.#key(event);
      const merges = key === '<<' && event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN;
      if (merges) this.#merge(mapping, this.#value(depth));
      else setKey(mapping, key, this.#value(depth));
    }
    return mapping;
  }

  #key(event: Event | undefined): string {
    let key: unknown;
    if (event?.type === EVENT_ID.SCALAR) key = this.#scalar(event);
    else if (event?.type === EVENT_ID.ALIAS) this.#charge((key = this.#aliased(event)));
    else if (event && 'start' in event) this.#offset = event.start;
    if (typeof key === 'string') return key;
    if (typeof key === 'boolean' || typeof key === 'bigint') return String(key);
    if (typeof key !== 'number') return this.#fail('a key must be text, a number or a boolean; put it in quotes');
    const whole =
      event?.type === EVENT_ID.SCALAR ? integerOf(getScalarValue(this.text, event)) !== undefined : key % 1 === 0;
    return whole ? String(key) : formatFloatKey(key);
  }

  #merge(mapping: JsonObject, merged: unknown): void {
    // In a list, the earlier mapping wins.
    for (const source of Array.isArray(merged) ? merged.toReversed() : [merged]) {
      if (!isObject(source)) this.#fail('<< takes a mapping or a list of mappings');
      for (const [key, value] of Object.entries(source)) setKey(mapping, key, value);
    }
  }
}
