import type { Manifest } from '../../api/object.js';
import { removePaths } from '../../lib/field-paths.js';
import { isObject } from '../../lib/json.js';
import { LAST_APPLIED } from './adopt.js';

/** What a manifest that was exported from a cluster still carries. */
const EXPORTED = [
  ...[
    'uid',
    'resourceVersion',
    'generation',
    'creationTimestamp',
    'deletionTimestamp',
    'managedFields',
    'namespace',
  ].map((key) => ['metadata', key]),
  ['metadata', 'annotations', LAST_APPLIED],
];

/** In a child Application's Helm values, a null removes one of the chart's defaults. */
const KEEPS_NULLS = 'valuesObject';

/** Server-side apply would store a null as "" or "0", or clear what others have put there. Shares what has none. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map(withoutNulls);
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([key, member]): [string, unknown] => [
    key,
    key === KEEPS_NULLS ? member : withoutNulls(member),
  ]);
  const same = members.every(([key, member]) => member !== null && member === value[key]);
  return same ? value : Object.fromEntries(members.filter(([, member]) => member !== null));
}

/** A rendered manifest as it is applied, in the given namespace or in none. */
export function applicable(rendered: Manifest, namespace: string): Manifest {
  const manifest = withoutNulls(removePaths(rendered, EXPORTED)) as Manifest;
  return namespace ? { ...manifest, metadata: { ...manifest.metadata, namespace } } : manifest;
}
