import { z } from 'zod';
import { clip, getKey, isObject, setKey, type JsonObject } from '../lib/json.js';

export type FieldPath = (string | number)[];

export interface SchemaProblem {
  /** The field at fault. For a missing field, where it should be. */
  path: FieldPath;
  /** Reads on from the path: `${formatPath(path)}: ${message}`. */
  message: string;
  /** Set for a field that the schema lacks: `misspelt` if a valid name is close. */
  unknown?: 'misspelt' | 'foreign';
}

/** `spec.generators[0].list`. A key that is not a plain word is quoted: `labels["app.kubernetes.io/name"]`. */
export function formatPath(path: readonly (string | number)[]): string {
  const parts = path.map((part) => {
    if (typeof part === 'number') return `[${part}]`;
    return /^[\w-]+$/.test(part) ? `.${part}` : `[${JSON.stringify(clip(part, 120))}]`;
  });
  return parts.join('').replace(/^\./, '');
}

export function formatProblem({ path, message }: SchemaProblem): string {
  return path.length === 0 ? message : `${formatPath(path)}: ${message}`;
}

/** Edits, a swap of two neighbours counting as one, that turn one word into the other. */
function distance(a: string, b: string): number {
  const width = b.length + 1;
  const table = new Array<number>((a.length + 1) * width).fill(0);
  const at = (i: number, j: number): number => table[i * width + j] ?? 0;
  for (let i = 0; i <= a.length; i++) {
    for (let j = 0; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      table[i * width + j] =
        i === 0 || j === 0
          ? i + j
          : Math.min(
              at(i - 1, j) + 1,
              at(i, j - 1) + 1,
              at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]),
              swapped ? at(i - 2, j - 2) + 1 : Infinity,
            );
    }
  }
  return at(a.length, b.length);
}

/** The valid name that a misspelt one most likely meant, if any is close. */
export function nearestName(name: string, valid: readonly string[]): string | undefined {
  const typed = name.toLowerCase();
  if (typed.length > 64) return undefined;
  const ranked = valid
    .map((candidate) => ({ candidate, edits: distance(typed, candidate.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  const close = ranked.find(({ edits }) => edits <= Math.max(1, Math.floor(typed.length / 3)));
  const partial = ranked.find(({ candidate }) => typed.length > 2 && candidate.toLowerCase().includes(typed));
  return (close ?? partial)?.candidate;
}

export function unwrapped(schema: z.core.$ZodType | undefined): z.core.$ZodType | undefined {
  return schema instanceof z.ZodOptional ? unwrapped(schema.unwrap()) : schema;
}

function memberOf(outer: z.core.$ZodType | undefined, key: string | number): z.core.$ZodType | undefined {
  const schema = unwrapped(outer);
  if (schema instanceof z.ZodObject) return getKey(schema.shape as z.core.$ZodShape, String(key));
  if (schema instanceof z.ZodArray) return schema.element;
  return schema instanceof z.ZodRecord ? schema.valueType : undefined;
}

/** Drops the null fields that the API server would drop. Free-form values keep theirs. */
export function withoutNulls(schema: z.core.$ZodType | undefined, value: unknown): unknown {
  const inner = unwrapped(schema);
  if (inner instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item) => withoutNulls(inner.element, item));
  }
  if (!(inner instanceof z.ZodObject || inner instanceof z.ZodRecord) || !isObject(value)) return value;
  const kept: JsonObject = {};
  for (const [key, member] of Object.entries(value)) {
    const memberSchema = memberOf(inner, key);
    // A misspelt field stays, so that it is reported even when it is empty.
    if (member !== null || !memberSchema) setKey(kept, key, withoutNulls(memberSchema, member));
  }
  return kept;
}

const TYPE_NAMES: Record<string, string> = {
  string: 'a string',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

/** What a value is, for an error message. */
export function describeValue(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isObject(value)) return 'a mapping';
  if (typeof value === 'string') return `the string ${JSON.stringify(clip(value, 60))}`;
  if (typeof value === 'number' || typeof value === 'bigint') return `the number ${value}`;
  return typeof value === 'boolean' ? `the boolean ${value}` : 'null';
}

function wrongType(expected: string[], found: unknown): string {
  if (found === undefined) return 'is required';
  const wanted = expected.map((type) => TYPE_NAMES[type] ?? type).join(' or ');
  const quotable = expected.includes('string') && typeof found !== 'object';
  return `must be ${wanted}, not ${describeValue(found)}${quotable ? '; put it in quotes' : ''}`;
}

function unknownField(path: FieldPath, key: string, holder: z.core.$ZodType | undefined): SchemaProblem {
  const names = holder instanceof z.ZodObject ? Object.keys(holder.shape) : [];
  const nearest = nearestName(key, names);
  const advice = nearest ? `did you mean "${nearest}"?` : `the fields here are ${names.join(', ')}`;
  const message = names.length === 0 ? 'unknown field' : `unknown field; ${advice}`;
  return { path: [...path, key], message, unknown: nearest ? 'misspelt' : 'foreign' };
}

/** Hands a problem that a refinement found to the `schemaProblems` that is running it. */
export function issueOf(problem: SchemaProblem): { code: 'custom'; path: FieldPath; message: string; params: object } {
  return { code: 'custom', path: [...problem.path], message: problem.message, params: { unknown: problem.unknown } };
}

function explain(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      return wrongType([issue.expected], issue.input);
    case 'invalid_union': {
      const causes = issue.errors.flat();
      const nearMiss = causes.find((cause) => cause.code !== 'invalid_type');
      if (nearMiss) return explain(nearMiss);
      const expected = causes.flatMap((cause) => (cause.code === 'invalid_type' ? [cause.expected] : []));
      return expected.length > 0 ? wrongType(expected, issue.input) : issue.message;
    }
    case 'invalid_value':
      if (issue.input === undefined) return 'is required';
      return `must be one of ${issue.values.map(String).join(', ')}, not ${describeValue(issue.input)}`;
    case 'too_big':
      if (issue.origin === 'array') return `may have at most ${issue.maximum} entries`;
      return `must be at most ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}`;
    case 'too_small':
      if (issue.origin === 'array') return `needs at least ${issue.minimum} entries`;
      return `must be at least ${issue.minimum}${issue.origin === 'string' ? ' characters long' : ''}`;
    default:
      return issue.message;
  }
}

/** Where a value departs from its schema, in plain words. A null field counts as absent. */
export function schemaProblems(schema: z.ZodType, value: unknown): SchemaProblem[] {
  if (schema.safeParse(value).success) return [];
  const issues = schema.safeParse(withoutNulls(schema, value), { reportInput: true }).error?.issues ?? [];
  return issues.flatMap((issue): SchemaProblem[] => {
    const path = issue.path as FieldPath;
    const unknown = issue.code === 'custom' && (issue.params?.unknown as SchemaProblem['unknown']);
    if (unknown) return [{ path, message: issue.message, unknown }];
    if (issue.code !== 'unrecognized_keys') return [{ path, message: explain(issue) }];
    const holder = unwrapped(path.reduce<z.core.$ZodType | undefined>(memberOf, schema));
    return issue.keys.map((key) => unknownField(path, key, holder));
  });
}
