import type { ApplicationSetSpec } from '../api/application-set.js';
import type { FieldPath } from '../api/validate.js';
import { compareText, isObject, setKey, type JsonObject } from '../lib/json.js';
import { TemplateError } from '../template/error.js';
import { goRenderer, impureFunctionsIn } from '../template/go.js';
import { renderLegacy } from '../template/legacy.js';
import type { Evaluation } from './evaluation.js';
import { Fault, faultOf } from './fault.js';
import { withStrings, type Row } from './rows.js';

/**
 * Renders texts for one row. What Sprig's `set` changes in one text is seen by the later ones.
 * A text that may wait is left as written if it asks for something that the row lacks.
 */
export type Filler = (text: string, mayWait?: boolean) => string;
/** Gives a fresh value each time. */
export type Renderer<T> = (fill: Filler) => T;

export interface RenderOptions {
  /** The field that a path inside the value stands for. */
  locate: (inner: FieldPath) => FieldPath;
  /** Whether a text will be rendered again, against another row. */
  mayWait?: (inner: FieldPath) => boolean;
}

export function templateFault(error: unknown, path: FieldPath): Fault {
  if (!(error instanceof TemplateError)) return faultOf(error, path);
  return new Fault(path, `line ${error.line}, column ${error.column}: ${error.reason}`, error.line);
}

/** Under RollingSync, output that differs each time would start a Rollout at every poll. */
export function checkRepeatable({ strategy }: ApplicationSetSpec, text: string): void {
  const impure = strategy?.type === 'RollingSync' ? impureFunctionsIn(text) : [];
  if (impure.length === 0) return;
  throw new Error(
    `a RollingSync set cannot use ${impure.join(', ')}: a result that is random or reads the clock would start a rollout on every pass`,
  );
}

function compileText(evaluation: Evaluation, text: string, inner: FieldPath, how: RenderOptions): Renderer<string> {
  if (!text.includes('{{')) return () => text;
  const mayWait = how.mayWait?.(inner);
  let checked = !evaluation.go;
  return (fill) => {
    try {
      if (!checked) checkRepeatable(evaluation.set.spec, text);
      checked = true;
      return evaluation.produce(fill(text, mayWait));
    } catch (error) {
      evaluation.spend(1);
      throw templateFault(error, how.locate(inner));
    }
  };
}

function compileAt(evaluation: Evaluation, value: unknown, inner: FieldPath, how: RenderOptions): Renderer<unknown> {
  if (typeof value === 'string') return compileText(evaluation, value, inner, how);
  if (Array.isArray(value)) {
    const items = value.map((item, index) => compileAt(evaluation, item, [...inner, index], how));
    return (fill) => {
      evaluation.spend(items.length);
      return items.map((item) => item(fill));
    };
  }
  if (!isObject(value)) return () => value;
  // Sorted, so that a template which changes its row acts alike whether the set came from a file or a server.
  const members = Object.keys(value)
    .filter((key) => value[key] !== null && value[key] !== undefined)
    .sort(compareText)
    .map((key) => ({
      key: compileText(evaluation, key, [...inner, key], how),
      member: compileAt(evaluation, value[key], [...inner, key], how),
    }));
  return (fill) => {
    evaluation.spend(members.length);
    const rendered: JsonObject = {};
    for (const { key, member } of members) setKey(rendered, key(fill), member(fill));
    return rendered;
  };
}

/** Prepares to render every string and key of a value, each by itself. Null members are dropped. */
export function compile<T>(evaluation: Evaluation, value: T, how: RenderOptions): Renderer<T> {
  return compileAt(evaluation, value, [], how) as Renderer<T>;
}

export function fillerFor(
  evaluation: Evaluation,
  { params }: Row,
  options = evaluation.set.spec.goTemplateOptions,
): Filler {
  if (!evaluation.go) return (text) => renderLegacy(text, params);
  // Some functions read the clock only for certain arguments, which checkRepeatable cannot foresee.
  const entropy = evaluation.set.spec.strategy?.type === 'RollingSync' ? undefined : evaluation.inputs.entropy;
  const render = goRenderer(params, { options, entropy, meter: evaluation.meter });
  return (text, mayWait) => {
    if (!mayWait) return render(text);
    try {
      const output = goRenderer(params, { options: ['missingkey=error'], entropy, meter: evaluation.meter })(text);
      // `index` gives no error for a missing key.
      return output.includes('<no value>') ? text : output;
    } catch (error) {
      if (error instanceof TemplateError && error.missingKey) return text;
      throw error;
    }
  };
}

/** The generators whose `values` are templates. */
export const RENDERS_VALUES: unknown[] = ['clusters', 'git', 'scmProvider', 'pullRequest', 'plugin'];

/** Adds a generator's `values` to its rows. Each is rendered against the row, so none sees another. */
export async function addValues(
  evaluation: Evaluation,
  rows: Row[],
  values: Record<string, string> | undefined,
  path: FieldPath,
): Promise<Row[]> {
  const templates = Object.entries(values ?? {}).map(([key, text]) => ({
    key,
    render: compile(evaluation, text, { locate: () => [...path, 'values', key] }),
  }));
  if (templates.length === 0) return rows;
  return evaluation.map(rows, (row) => {
    if (row.fault) return row;
    try {
      const fill = fillerFor(evaluation, row);
      const rendered = Object.fromEntries(templates.map(({ key, render }) => [key, render(fill)]));
      return { ...row, params: withStrings(row.params, 'values', rendered, evaluation.go) };
    } catch (error) {
      const { values: _unknown, ...known } = row.params;
      return { ...row, params: known, fault: faultOf(error, path) };
    }
  });
}
