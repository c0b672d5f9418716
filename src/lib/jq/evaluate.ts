/**
 * Evaluates jq path expressions. Real jq, as WebAssembly, takes milliseconds for each object and cannot be
 * stopped once it runs; this takes microseconds and counts its steps. A branch that meets a value of the
 * wrong type yields nothing, as if every step were followed by `?`.
 */
import { getKey, isObject, sameJson } from '../json.js';
import { COMPARISONS, regularExpression, typeOf, VALUE_FUNCTIONS } from './functions.js';
import { JqError, parseJq, type JqNode } from './parse.js';

/** A value, and the way to it from the root if it is part of the input. */
interface Found {
  value: unknown;
  parent?: Found;
  key?: string | number;
  /** For a part of a list or a mapping: the keys that its members have in the whole. */
  part?: (string | number)[];
}

interface Budget {
  steps: number;
}

type Filter = (input: Found, budget: Budget) => Found[];

const MAX_STEPS = 500_000;

const truthy = ({ value }: Found): boolean => value !== false && value !== null;
const made = (value: unknown): Found[] => (value === undefined ? [] : [{ value }]);
const self: Filter = (input) => [input];

function spend(budget: Budget, steps: number): void {
  budget.steps -= steps;
  if (budget.steps < 0) throw new JqError(`it takes more than ${MAX_STEPS} steps`);
}

/** Charges for the size of a value that an operation may read in full. */
function weigh(value: unknown, budget: Budget): number {
  const own = typeof value === 'string' ? 1 + (value.length >> 4) : 1;
  spend(budget, own);
  if (typeof value !== 'object' || value === null) return own;
  return Object.values(value).reduce((total: number, member) => total + weigh(member, budget), own);
}

/** An index outside a slice leads to nothing. */
const keyInWhole = ({ part }: Found, key: string | number): string | number =>
  part && typeof key === 'number' ? (part[key] ?? -1) : key;

const children: Filter = (parent, budget) => {
  const { value } = parent;
  const entries = Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  spend(budget, entries.length);
  return entries.map(([key, member]: [string | number, unknown]) => ({
    value: member ?? null,
    parent,
    key: keyInWhole(parent, key),
  }));
};

const descendants: Filter = (input, budget) => [
  input,
  ...children(input, budget).flatMap((child) => descendants(child, budget)),
];

function field(parent: Found, key: string): Found[] {
  const { value, part } = parent;
  if (value !== null && !isObject(value)) return [];
  return part && !part.includes(key) ? made(null) : [{ value: getKey(value ?? undefined, key) ?? null, parent, key }];
}

function member(parent: Found, key: unknown): Found[] {
  const { value } = parent;
  if (typeof key === 'string') return field(parent, key);
  if (typeof key !== 'number' || !(value === null || Array.isArray(value))) return [];
  const index = Math.floor(key < 0 ? key + (value?.length ?? 0) : key);
  return [{ value: (value?.[index] as unknown) ?? null, parent, key: keyInWhole(parent, index) }];
}

function slice(whole: Found, [from, to]: unknown[], budget: Budget): Found[] {
  const { value } = whole;
  if ([from, to].some((end) => end !== null && typeof end !== 'number')) return [];
  const cut = <T>(items: T[]): T[] =>
    items.slice(Math.floor(Number(from)), to === null ? undefined : Math.ceil(Number(to)));
  if (value === null) return [whole];
  if (typeof value !== 'string' && !Array.isArray(value)) return [];
  spend(budget, value.length);
  if (typeof value === 'string') return made(cut([...value]).join(''));
  return [{ ...whole, value: cut<unknown>(value), part: cut(whole.part ?? [...value.keys()]) }];
}

/** `with_entries`, for a filter that keeps or drops each entry. */
const entriesPassing =
  (test: Filter): Filter =>
  (whole, budget) => {
    if (!isObject(whole.value)) return [];
    const kept = Object.entries(whole.value).filter(([key, value]) => {
      const entry = { value: { key, value } };
      return test(entry, budget).includes(entry);
    });
    return [{ ...whole, value: Object.fromEntries(kept), part: kept.map(([key]) => key) }];
  };

function pipe(first: Filter, second: Filter): Filter {
  return (input, budget) => first(input, budget).flatMap((found) => second(found, budget));
}

function combine(left: Filter, right: Filter, join: (a: Found, b: Found, budget: Budget) => Found[]): Filter {
  return (input, budget) => {
    const [lefts, rights] = [left(input, budget), right(input, budget)];
    spend(budget, lefts.length * rights.length);
    return rights.flatMap((b) => lefts.flatMap((a) => join(a, b, budget)));
  };
}

function operate(left: Filter, right: Filter, operation: (a: unknown, b: unknown) => unknown): Filter {
  return combine(left, right, (a, b, budget) => {
    spend(budget, (weigh(a.value, budget) * weigh(b.value, budget)) >> 4);
    return made(operation(a.value, b.value));
  });
}

const collect =
  (of: Filter): Filter =>
  (input, budget) =>
    made(of(input, budget).map(({ value }) => value));
const some =
  (of: Filter): Filter =>
  (input, budget) =>
    made(of(input, budget).some(truthy));
const every =
  (of: Filter): Filter =>
  (input, budget) =>
    made(of(input, budget).every(truthy));
const ofType = (type: string) => (): Filter => (input) => (typeOf(input.value) === type ? [input] : []);

/** Functions that give back parts of their input, and so keep its paths. */
const PATH_FUNCTIONS: Record<string, (argument: Filter) => Filter> = {
  'select/1': (test) => (input, budget) => test(input, budget).flatMap((found) => (truthy(found) ? [input] : [])),
  'with_entries/1': entriesPassing,
  'empty/0': () => () => [],
  'recurse/0': () => descendants,
  'first/0': () => (input) => member(input, 0),
  'last/0': () => (input) => member(input, -1),
  'first/1': (of) => (input, budget) => of(input, budget).slice(0, 1),
  'objects/0': ofType('object'),
  'arrays/0': ofType('array'),
  'strings/0': ofType('string'),
};

const STREAM_FUNCTIONS: Record<string, (first: Filter, second: Filter) => Filter> = {
  'map/1': (each) => collect(pipe(children, each)),
  'any/0': () => some(children),
  'any/1': (test) => some(pipe(children, test)),
  'any/2': (of, test) => some(pipe(of, test)),
  'all/0': () => every(children),
  'all/1': (test) => every(pipe(children, test)),
  'all/2': (of, test) => every(pipe(of, test)),
  'IN/1': (of) => some(operate(self, of, sameJson)),
};

function call(name: string, args: JqNode[]): Filter {
  const signature = `${name}/${args.length}`;
  const [first = () => [{ value: undefined }], second = self] = args.map(compile);
  const [pattern] = args;
  if (name === 'test' && pattern?.op === 'literal') regularExpression(String(pattern.value));
  if (name === 'with_entries' && !args.every(keepsPaths)) throw new JqError('with_entries can only select entries');
  const build = getKey(PATH_FUNCTIONS, signature) ?? getKey(STREAM_FUNCTIONS, signature);
  if (build) return build(first, second);
  const operation = getKey(VALUE_FUNCTIONS, signature);
  if (!operation) throw new JqError(`${name} is not supported`);
  const shallow = /^(not|type|has)$/.test(name);
  return shallow ? combine(self, first, (a, b) => made(operation(a.value, b.value))) : operate(self, first, operation);
}

function binary(operator: string, left: Filter, right: Filter): Filter {
  const comparison = getKey(COMPARISONS, operator);
  if (comparison) return operate(left, right, comparison);
  if (operator === '|') return pipe(left, right);
  return (input, budget) => {
    const lefts = left(input, budget);
    if (operator === ',') return [...lefts, ...right(input, budget)];
    if (operator === '//') return lefts.some(truthy) ? lefts.filter(truthy) : right(input, budget);
    const settles = operator === 'or';
    return lefts.flatMap((a) =>
      truthy(a) === settles ? made(settles) : right(input, budget).map((b) => ({ value: truthy(b) })),
    );
  };
}

function filterOf(node: JqNode): Filter {
  switch (node.op) {
    case 'self':
      return self;
    case 'literal':
      return () => made(node.value);
    case 'each':
      return pipe(compile(node.of), children);
    case 'collect':
      return collect(compile(node.of));
    case 'index':
      return combine(compile(node.of), compile(node.key), (parent, key) => member(parent, key.value));
    case 'slice': {
      const ends = combine(compile(node.from), compile(node.to), (from, to) => made([from.value, to.value]));
      return combine(compile(node.of), ends, (whole, { value }, budget) => slice(whole, value as unknown[], budget));
    }
    case 'binary':
      return binary(node.operator, compile(node.left), compile(node.right));
    case 'call':
      return call(node.name, node.args);
    case 'if': {
      const [test, then, otherwise] = [compile(node.test), compile(node.then), compile(node.otherwise)];
      return (input, budget) =>
        test(input, budget).flatMap((found) => (truthy(found) ? then : otherwise)(input, budget));
    }
  }
}

function compile(node: JqNode): Filter {
  const filter = filterOf(node);
  return (input, budget) => {
    const results = filter(input, budget);
    spend(budget, 1 + results.length);
    return results;
  };
}

function keepsPaths(node: JqNode): boolean {
  switch (node.op) {
    case 'each':
    case 'index':
    case 'slice':
      return keepsPaths(node.of);
    case 'binary':
      return ['|', ',', '//'].includes(node.operator) && keepsPaths(node.left) && keepsPaths(node.right);
    case 'if':
      return keepsPaths(node.then) && keepsPaths(node.otherwise);
    case 'call':
      return (
        `${node.name}/${node.args.length}` in PATH_FUNCTIONS && (node.name === 'select' || node.args.every(keepsPaths))
      );
    default:
      return node.op === 'self';
  }
}

function pathTo({ parent, key }: Found): (string | number)[] {
  return parent && key !== undefined ? [...pathTo(parent), key] : [];
}

/** A part stands for each of its members. */
const pathsOf = (found: Found): (string | number)[][] =>
  found.part?.map((key) => [...pathTo(found), key]) ?? [pathTo(found)];

/** Like jq's `path(...)`. Compiling and running both throw JqError. */
export function compileJqPaths(expression: string): (value: unknown) => (string | number)[][] {
  const node = parseJq(expression);
  const filter = compile(node);
  if (!keepsPaths(node)) throw new JqError('it computes a value instead of selecting fields');
  return (value) => filter({ value }, { steps: MAX_STEPS }).flatMap(pathsOf);
}
