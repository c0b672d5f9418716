import type { Generator, MatrixGenerator } from '../../api/generators.js';
import type { FieldPath } from '../../api/validate.js';
import { getKey, setKey, type JsonObject } from '../../lib/json.js';
import { checkRowCount, type Evaluation } from '../evaluation.js';
import { Fault, faultOf } from '../fault.js';
import { quoted } from '../names.js';
import { compile, fillerFor, RENDERS_VALUES } from '../render.js';
import { mergeDeep, textOf, type Row } from '../rows.js';

/** Runs one child of a matrix or merge, its post selector included. */
export type RunChild = (evaluation: Evaluation, child: Generator, path: FieldPath) => Promise<Row[]>;

/** A `values` entry may name the child's own parameters, which do not exist yet. */
function isValuesEntry(inner: FieldPath): boolean {
  const ofGenerator = inner.length === 3 || inner.at(-5) === 'generators';
  return ofGenerator && inner.at(-2) === 'values' && RENDERS_VALUES.includes(inner.at(-3));
}

function joinLegacy(first: JsonObject, second: JsonObject, path: FieldPath): Pick<Row, 'params' | 'fault'> {
  const params: Record<string, string> = {};
  const conflicts: string[] = [];
  for (const [key, value] of [...Object.entries(first), ...Object.entries(second)]) {
    const text = textOf(value);
    if ((getKey(params, key) ?? text) !== text) conflicts.push(key);
    setKey(params, key, text);
  }
  if (conflicts.length === 0) return { params };
  for (const key of conflicts) delete params[key];
  const [key = ''] = conflicts.sort();
  const advice = key.startsWith('path') ? 'give one a pathParamPrefix' : 'rename one, or set goTemplate: true';
  return { params, fault: new Fault(path, `the two generators give different values for ${quoted(key)}; ${advice}`) };
}

function join(evaluation: Evaluation, first: Row, second: Row, path: FieldPath): Row {
  const { params, fault }: Pick<Row, 'params' | 'fault'> = evaluation.go
    ? { params: mergeDeep(second.params, first.params) }
    : joinLegacy(first.params, second.params, path);
  evaluation.spend(Object.keys(params).length);
  const origin =
    first.origin && second.origin ? `${first.origin} with ${second.origin}` : first.origin || second.origin;
  return { params, origin, pullRequest: first.pullRequest ?? second.pullRequest, fault: second.fault ?? fault };
}

/** The rows of the second child for one row of the first. A failure costs only that row. */
function partnersFrom(
  evaluation: Evaluation,
  second: Generator,
  path: FieldPath,
  run: RunChild,
): (row: Row) => Promise<Row[]> {
  // As in Argo, a child's own post selector is not rendered. Its template is never used.
  const { selector, ...kinds } = second;
  const spec = Object.fromEntries(Object.entries(kinds).map(([kind, { template: _unused, ...rest }]) => [kind, rest]));
  const render = compile(evaluation, spec, { locate: (inner) => [...path, ...inner], mayWait: isValuesEntry });
  const answers = new Map<string, Promise<Row[]>>();
  // Rendering also drops null members, so even a child with no tags goes through it once.
  const fixed = JSON.stringify(spec).includes('{{') ? undefined : render((text) => text);
  return async (row) => {
    if (row.fault) return [{ params: {}, origin: '', fault: row.fault }];
    try {
      const child = fixed ?? (Object.keys(row.params).length === 0 ? spec : render(fillerFor(evaluation, row)));
      const key = fixed ? '' : JSON.stringify(child);
      const answer = answers.get(key) ?? run(evaluation, { ...child, selector }, path);
      answers.set(key, answer);
      return await answer;
    } catch (error) {
      return [{ params: {}, origin: '', fault: faultOf(error, path) }];
    }
  };
}

export async function matrixRows(
  evaluation: Evaluation,
  matrix: MatrixGenerator,
  path: FieldPath,
  run: RunChild,
): Promise<Row[]> {
  const [first = {}, second = {}] = matrix.generators;
  const rows = await run(evaluation, first, [...path, 'generators', 0]);
  const partnersOf = partnersFrom(evaluation, second, [...path, 'generators', 1], run);
  let count = 0;
  // Every product is counted before any is made.
  const groups = await evaluation.ask(rows, async (row) => {
    const partners = await partnersOf(row);
    checkRowCount((count += partners.length), path);
    return { row, partners };
  });
  const products: Row[][] = [];
  for (const { row, partners } of groups) {
    products.push(await evaluation.map(partners, (partner) => join(evaluation, row, partner, path)));
  }
  return products.flat();
}
