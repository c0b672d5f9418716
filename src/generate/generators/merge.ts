import type { Generator, MergeGenerator } from '../../api/generators.js';
import type { FieldPath } from '../../api/validate.js';
import { canonical, clip, getKey } from '../../lib/json.js';
import type { Evaluation } from '../evaluation.js';
import { Fault, faultOf } from '../fault.js';
import { mergeDeep, type Row } from '../rows.js';
import type { RunChild } from './matrix.js';

/** One child's rows by their merge keys. */
interface Layer {
  byKey: Map<string, Row>;
  /** Broken rows whose keys cannot be told. Any row might be theirs. */
  strays: Row[];
}

function repeatedKey(row: Row, mergeKeys: string[], path: FieldPath): Fault {
  const key = canonical(Object.fromEntries(mergeKeys.map((name) => [name, getKey(row.params, name) ?? null])));
  const dotted = mergeKeys.some((name) => name.includes('.') && !Object.hasOwn(row.params, name));
  const advice = dotted ? '; with goTemplate, a merge key must be a top-level parameter' : '';
  return new Fault(path, `gives more than one row with the merge key ${clip(key, 200)}${advice}`);
}

async function layerOf(
  evaluation: Evaluation,
  rows: Row[],
  mergeKeys: string[],
  at: { child: Generator; path: FieldPath },
): Promise<Layer> {
  const layer: Layer = { byKey: new Map(), strays: [] };
  // In a combined row that is broken, a parameter may be one that the broken part would have overridden.
  const combined = Boolean(at.child.matrix ?? at.child.merge);
  await evaluation.map(rows, (row) => {
    if (row.fault && (combined || !mergeKeys.every((name) => Object.hasOwn(row.params, name)))) {
      layer.strays.push(row);
      return;
    }
    const key = canonical(mergeKeys.map((name) => getKey(row.params, name)));
    const twin = layer.byKey.get(key);
    layer.byKey.set(key, twin ? { ...twin, fault: twin.fault ?? repeatedKey(row, mergeKeys, at.path) } : row);
  });
  return layer;
}

function override(evaluation: Evaluation, row: Row, over: Row | undefined): Row {
  if (!over || row.fault) return row;
  if (over.fault) return { ...row, fault: over.fault };
  evaluation.spend(Object.keys(row.params).length);
  return { ...row, params: evaluation.go ? mergeDeep(row.params, over.params) : { ...row.params, ...over.params } };
}

/** A row that an override might have changed, had it not failed, is broken too: its content could be wrong. */
export async function mergeRows(
  evaluation: Evaluation,
  merge: MergeGenerator,
  path: FieldPath,
  run: RunChild,
): Promise<Row[]> {
  const layers: Layer[] = [];
  for (const [index, child] of merge.generators.entries()) {
    const at = { child, path: [...path, 'generators', index] };
    const rows = await run(evaluation, child, at.path).catch((error: unknown) => [
      { params: {}, origin: '', fault: faultOf(error, at.path) },
    ]);
    layers.push(await layerOf(evaluation, rows, merge.mergeKeys, at));
  }
  const [base, ...overrides] = layers;
  const merged = await evaluation.map([...(base?.byKey ?? [])], ([key, row]) =>
    overrides.reduce((result, { byKey, strays }) => override(evaluation, result, strays[0] ?? byKey.get(key)), row),
  );
  const reported = new Set(merged.map(({ fault }) => fault));
  const unreported = overrides
    .flatMap(({ byKey, strays }) => [...byKey.values(), ...strays])
    .filter(({ fault }) => fault && !reported.has(fault));
  return [...merged, ...(base?.strays ?? []), ...unreported.map((row) => ({ ...row, params: {} }))];
}
