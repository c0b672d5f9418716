/** Seeded edits: to a manifest, as its author makes them, and to a live object, as a person or a controller does. */
import { editPaths, pointerOf, valueAt } from '../../../src/lib/field-paths.js';
import { isObject } from '../../../src/lib/json.js';
import type { Random } from '../../simulation/random.js';
import { ONE_OFS } from './kinds.js';

type Path = (string | number)[];

/** What would make another object or pods, or make the server forget who owns what. */
const FIXED = /^(\/(apiVersion|kind|metadata(\/name)?|spec(\/paused)?|secrets\/\d+(\/name)?))?$/;

export function pathsIn(value, path: Path = []): Path[] {
  if (typeof value !== 'object' || value === null) return [path];
  const keyOf = (key: string) => (Array.isArray(value) ? Number(key) : key);
  return [path, ...Object.entries(value).flatMap(([key, inner]) => pathsIn(inner, [...path, keyOf(key)]))];
}

function editable(manifest): Path[] {
  const idle = (pointer: string) => manifest.kind === 'StatefulSet' && pointer === '/spec/replicas';
  return pathsIn(manifest).filter((path) => !FIXED.test(pointerOf(path)) && !idle(pointerOf(path)));
}

function changed(value) {
  if (typeof value === 'number') return value + 1;
  if (typeof value === 'boolean') return !value;
  return value.endsWith('==') ? btoa(String(Number(atob(value)) + 1)) : `${value}1`;
}

const isScalar = (value) => ['string', 'number', 'boolean'].includes(typeof value);
const emptied = (value) =>
  Array.isArray(value) ? [] : { object: {}, string: '', number: 0, boolean: false }[typeof value];
const oneOfsAt = (path: Path) => ONE_OFS[typeof path.at(-1) === 'number' ? path.at(-2)! : path.at(-1)!];

function switched(random: Random, value, path: Path) {
  const choices = oneOfsAt(path);
  const exclusive = choices.flatMap((choice) => Object.keys(choice));
  return {
    ...Object.fromEntries(Object.entries(value).filter(([key]) => !exclusive.includes(key))),
    ...random.pick(choices),
  };
}

/** A copy of an item, as it is or with one of its values changed: a repeated key, or a new item. */
function repeated(random: Random, list) {
  const item = random.pick(list);
  if (!isObject(item)) return [...list, isScalar(item) && random.chance(0.5) ? changed(item) : item];
  const key = random.pick([...Object.keys(item).filter((name) => isScalar(item[name])), undefined]);
  return [...list, key ? { ...item, [key]: changed(item[key]) } : item];
}

const filled = (value) => Array.isArray(value) && value.length > 0;

/** Which values each edit suits, and what it makes of one. */
const EDITS = {
  remove: [() => true, () => undefined],
  // kubectl answers a null annotation by dropping all the others.
  null: [(value, path) => value !== null && typeof path.at(-1) === 'string' && path[1] !== 'annotations', () => null],
  empty: [(value) => value !== null, (_, value) => emptied(value)],
  change: [isScalar, (_, value) => changed(value)],
  repeat: [filled, repeated],
  reorder: [(value) => filled(value) && value.length > 1, (_, value) => value.toReversed()],
  switch: [(value, path) => isObject(value) && oneOfsAt(path), switched],
  add: [
    (value, path) => isObject(value) && /^(labels|annotations|data|nodeSelector|selector|free)$/.test(`${path.at(-1)}`),
    (random, value) => ({ ...value, [`k${random.between(0, 9)}`]: 'MQ11' }),
  ],
};

export interface Edit {
  name: string;
  path: Path;
  value?: unknown;
}

function choose(random: Random, object, paths: Path[], names: string[]): Edit | undefined {
  const name = random.pick(names);
  const [suits, make] = EDITS[name];
  const path = random.pick(paths.filter((one) => suits(valueAt(object, one), one)));
  return path && { name, path, value: make(random, valueAt(object, path), path) };
}

/** One edit of a manifest. Some put back what `original` had. */
export function manifestEdit(random: Random, manifest, original): Edit | undefined {
  if (!random.chance(0.2)) return choose(random, manifest, editable(manifest), Object.keys(EDITS));
  const lost = editable(original).filter(
    (path) =>
      isObject(valueAt(manifest, path.slice(0, -1))) && !valueAt(manifest, path) && typeof path.at(-1) === 'string',
  );
  const path = random.pick(lost);
  return path && { name: 'restore', path, value: valueAt(original, path) };
}

/** One edit of a live object, at a place that its kind's original has too. */
export function liveEdit(random: Random, live, original): Edit | undefined {
  const paths = editable(original).filter((path) => valueAt(live, path) !== undefined);
  return choose(random, live, paths, ['change', 'change', 'remove', 'repeat', 'switch', 'add', 'add']);
}

export const withEdit = (object, edit: Edit | undefined) => (edit ? editPaths(object, [edit]) : object);
export const describeEdit = ({ name, path, value }: Edit) =>
  `${name} ${pointerOf(path)} ${JSON.stringify(value) ?? ''}`;
