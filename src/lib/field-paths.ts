/** Fields that a user names by JSON pointer or jq. No function here changes its arguments. */
import { compileJqPaths } from './jq/evaluate.js';
import { JqError } from './jq/parse.js';
import { clip, getKey, isObject, setKey, type JsonObject } from './json.js';
import { memoized } from './memo.js';

/** Keys of mappings and indexes of lists, from the root. */
export type FieldPath = readonly (string | number)[];

export interface FieldSelection {
  jsonPointers?: readonly string[];
  jqPathExpressions?: readonly string[];
}

export class FieldPathError extends Error {
  override readonly name = 'FieldPathError';
}

export function childOf(value: unknown, key: string | number): unknown {
  if (typeof key === 'number') return Array.isArray(value) ? value[key] : undefined;
  return isObject(value) ? getKey(value, key) : undefined;
}

export function valueAt(root: unknown, path: FieldPath): unknown {
  return path.reduce(childOf, root);
}

export function pointerOf(path: FieldPath): string {
  return path.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

function pointerPath(root: unknown, pointer: string): FieldPath {
  if (!pointer.startsWith('/')) throw new FieldPathError(`JSON pointer "${clip(pointer, 200)}" must start with /`);
  let value = root;
  return pointer
    .split('/')
    .slice(1)
    .map((token) => {
      const index = Array.isArray(value) && /^(0|[1-9][0-9]*)$/.test(token);
      const key = index ? Number(token) : token.replaceAll('~1', '/').replaceAll('~0', '~');
      value = childOf(value, key);
      return key;
    });
}

const compiled = memoized(1000, compileJqPaths);

function jqPaths(root: unknown, expression: string): FieldPath[] {
  try {
    return compiled(expression)(root);
  } catch (error) {
    if (!(error instanceof JqError)) throw error;
    throw new FieldPathError(`jq path "${clip(expression, 200)}" cannot be used: ${error.message}`);
  }
}

/** The selected fields that exist in a value. Throws FieldPathError. */
export function resolvePaths(
  root: unknown,
  { jsonPointers = [], jqPathExpressions = [] }: FieldSelection,
): FieldPath[] {
  return [
    ...jsonPointers.map((pointer) => pointerPath(root, pointer)),
    ...jqPathExpressions.flatMap((expression) => jqPaths(root, expression)),
  ].filter((path) => path.length > 0 && valueAt(root, path) !== undefined);
}

/** Why a selection can be used on no value, or undefined. */
export function selectionProblem(selection: FieldSelection): string | undefined {
  try {
    resolvePaths(null, selection);
    return undefined;
  } catch (error) {
    if (error instanceof FieldPathError) return error.message;
    throw error;
  }
}

/** An absent value removes the field. */
export interface FieldEdit {
  path: FieldPath;
  value?: unknown;
}

/**
 * Makes all edits at once, so every index means what it meant before. An edit covers those inside it.
 * Missing parents are created, and an index past the end of a list appends.
 */
export function editPaths<T>(root: T, edits: readonly FieldEdit[]): T {
  return edited(root, edits, 0) as T;
}

function edited(value: unknown, edits: readonly FieldEdit[], depth: number): unknown {
  const whole = edits.find(({ path }) => path.length === depth);
  if (whole) return whole.value;
  const byKey = new Map<string | number, FieldEdit[]>();
  for (const edit of edits) {
    const key = edit.path[depth] ?? '';
    if (edit.value === undefined && childOf(value, key) === undefined) continue;
    if (!byKey.get(key)?.push(edit)) byKey.set(key, [edit]);
  }
  if (byKey.size === 0) return value;
  const members = [...byKey].map(([key, inner]) => [key, edited(childOf(value, key), inner, depth + 1)] as const);
  if (members.every(([key]) => typeof key === 'number')) {
    const items: unknown[] = Array.isArray(value) ? value.slice() : [];
    for (const [key, member] of members) items[Number(key)] = member;
    return items.filter((item) => item !== undefined);
  }
  const mapping: JsonObject = isObject(value) ? { ...value } : {};
  for (const [key, member] of members) {
    if (member === undefined) delete mapping[key];
    else setKey<unknown>(mapping, String(key), member);
  }
  return mapping;
}

export function removePaths<T>(root: T, paths: readonly FieldPath[]): T {
  return editPaths(
    root,
    paths.map((path) => ({ path })),
  );
}

/** `to`, with the values that `from` has at these paths. A field that `from` lacks is removed. */
export function copyPaths<T>(from: unknown, to: T, paths: readonly FieldPath[]): T {
  return editPaths(
    to,
    paths.map((path) => ({ path, value: valueAt(from, path) })),
  );
}
