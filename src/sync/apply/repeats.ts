/**
 * Some lists may repeat a key, such as a container's variables, and are stored as written. For the others, such as
 * volumes, kubectl merges the repeated items when it changes an object, so a chart may well have come to rely on that.
 */
import type { Manifest } from '../../api/object.js';
import { editPaths, type FieldEdit, type FieldPath } from '../../lib/field-paths.js';
import { mergePatch } from '../../lib/json.js';
import type { Refusal } from '../refusal.js';
import { keysOf, membersOf, rootOf, type Field } from './fields.js';

const shapeOf = (path: FieldPath): string => path.map((key) => (typeof key === 'number' ? '[]' : `.${key}`)).join('');

/** The manifest with one item for each key in the lists that the server has refused. Where they disagree, the first wins. */
export function withRepeatsMerged(manifest: Manifest, live: Manifest, { causes = [] }: Refusal): Manifest {
  const faulted = causes.map(({ field }) => `.${field}`.replace(/\[\d+\]/g, '[]').replace(/\[\](\.\w+)?$/, ''));
  const edits: FieldEdit[] = [];
  const visit = (field: Field): void => {
    const keys = Array.isArray(field.wanted) && faulted.includes(shapeOf(field.path)) ? keysOf(field) : undefined;
    if (!keys) return membersOf(field)?.forEach(visit);
    const items = new Map<string, unknown>();
    for (const item of field.wanted as unknown[])
      items.set(keys.identify(item), mergePatch(item, items.get(keys.identify(item)) ?? item));
    if (items.size < (field.wanted as unknown[]).length)
      edits.push({ path: field.wantedPath, value: [...items.values()] });
    else membersOf(field)?.forEach(visit);
  };
  visit(rootOf(manifest, live));
  return editPaths(manifest, edits);
}
