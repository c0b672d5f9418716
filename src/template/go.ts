import { messageOf } from '../lib/json.js';
import { memoized } from '../lib/memo.js';
import { TemplateError } from './error.js';
import { execute } from './execute.js';
import type { Settings } from './expression.js';
import { FUNCTIONS, isFunction } from './functions/table.js';
import type { Meter } from './limits.js';
import type { Template } from './syntax/nodes.js';
import { parse } from './syntax/parser.js';
import { deepCopy, type Entropy } from './values.js';

export type { Entropy };
export { TemplateError };

export interface RenderOptions {
  /** A set's `goTemplateOptions`. */
  options?: readonly string[] | undefined;
  /** Without it, a function that needs the clock or randomness fails. */
  entropy?: Entropy | undefined;
  /** Each render adds the steps that it took, so that a caller can limit many renders together. */
  meter?: Meter;
}

interface Parsed {
  template: Template;
  mutates: boolean;
}

const START = { line: 1, column: 1 };

const MISSING_KEY = new Map<string, Settings['missingKey']>([
  ['missingkey=default', 'invalid'],
  ['missingkey=invalid', 'invalid'],
  ['missingkey=zero', 'zero'],
  ['missingkey=error', 'error'],
]);

function refuseEntropy(): never {
  throw new Error('the result would depend on the clock or on chance, which is not allowed here');
}
const NO_ENTROPY: Entropy = { now: refuseEntropy, random: refuseEntropy };

// Failures are remembered too: a broken template is tried again for every row.
const parsed = memoized<Parsed | TemplateError>(
  2 << 20,
  (text) => {
    try {
      const template = parse(text, isFunction);
      return { template, mutates: [...template.functions].some((name) => FUNCTIONS.get(name)?.mutates) };
    } catch (error) {
      if (error instanceof TemplateError) return error;
      throw error;
    }
  },
  ({ length }) => Math.max(length, 200),
);

/** Renders a Go template. In `data`, a number is a float64 and a bigint an int; `data` is never changed. */
export function renderGo(text: string, data: unknown, options: RenderOptions = {}): string {
  return text.includes('{{') ? goRenderer(data, options)(text) : text;
}

/**
 * Renders several fields for one row. What `set`, `unset` or `merge` change in one field is seen by the later
 * ones, as in Argo CD, but they change a copy: rows often share their parts.
 */
export function goRenderer(
  data: unknown,
  { options = [], entropy, meter }: RenderOptions = {},
): (text: string) => string {
  let row = data;
  return (text) => {
    if (!text.includes('{{')) return text;
    const entry = parsed(text);
    if (entry instanceof TemplateError) throw entry;
    if (entry.mutates && row === data) row = copyOf(data);
    return execute(entry.template, row, { missingKey: missingKeyOf(options), entropy: entropy ?? NO_ENTROPY }, meter);
  };
}

/** Throws the TemplateError that a text or the options would give on any data. */
export function checkGo(text: string, options: readonly string[] = []): void {
  missingKeyOf(options);
  const entry = text.includes('{{') && parsed(text);
  if (entry instanceof TemplateError) throw entry;
}

/** The functions in a template that are random or read the clock. Text that does not parse has none. */
export function impureFunctionsIn(text: string): string[] {
  if (!text.includes('{{')) return [];
  const entry = parsed(text);
  if (entry instanceof TemplateError) return [];
  return [...entry.template.functions].filter((name) => FUNCTIONS.get(name)?.impure);
}

function missingKeyOf(options: readonly string[]): Settings['missingKey'] {
  let chosen: Settings['missingKey'] = 'invalid';
  for (const option of options) {
    const known = MISSING_KEY.get(option);
    if (!known) {
      const choices = [...MISSING_KEY.keys()].join(', ');
      throw new TemplateError(`unrecognized option ${JSON.stringify(option)}; use one of ${choices}`, START);
    }
    chosen = known;
  }
  return chosen;
}

function copyOf(data: unknown): unknown {
  try {
    return deepCopy(data);
  } catch (error) {
    throw new TemplateError(messageOf(error), START);
  }
}
