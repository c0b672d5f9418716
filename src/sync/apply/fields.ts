/** Walks a manifest and a live object side by side. The live object's `managedFields` tell how list items pair up. */
import type { ManagedFieldsEntry, Manifest } from '../../api/object.js';
import type { FieldPath } from '../../lib/field-paths.js';
import { getKey, isObject } from '../../lib/json.js';
import { fieldSetOf, isLeaf, listKeysOf, matchFor, type FieldSet, type ListKeys } from '../managed-fields.js';
import { itemAddress } from './declared.js';

export interface Owner {
  entry: ManagedFieldsEntry;
  /** What it owns at this place. */
  set: FieldSet;
}

/** One place in an object. Either side may lack it. */
export interface Field {
  wanted: unknown;
  live: unknown;
  /** In the live object. */
  path: FieldPath;
  /** In the manifest, whose lists may be in another order. */
  wantedPath: FieldPath;
  /** As declared.ts names it. */
  address: string | undefined;
  owners: Owner[];
  /** It lies inside a value that is owned, and that server-side apply replaces, as a whole. */
  enclosed: boolean;
}

export function rootOf(manifest: Manifest, live: Manifest): Field {
  const owners = (live.metadata.managedFields ?? []).map((entry) => ({ entry, set: fieldSetOf(entry) }));
  return { wanted: manifest, live, path: [], wantedPath: [], address: '', owners, enclosed: false };
}

export function isOwnedWhole({ enclosed, owners, path }: Field): boolean {
  return enclosed || (path.length > 0 && owners.length > 0 && owners.every(({ set }) => isLeaf(set) && !set['.']));
}

function ownersAt(parent: Field, step: string): Pick<Field, 'owners' | 'enclosed'> {
  if (isOwnedWhole(parent)) return { owners: parent.owners, enclosed: true };
  const owners: Owner[] = [];
  for (const { entry, set } of parent.owners) if (set[step]) owners.push({ entry, set: set[step] });
  return { owners, enclosed: false };
}

export function memberOf(parent: Field, key: string): Field {
  const { wanted, live, path, wantedPath, address } = parent;
  return {
    wanted: isObject(wanted) ? getKey(wanted, key) : undefined,
    live: isObject(live) ? getKey(live, key) : undefined,
    path: [...path, key],
    wantedPath: [...wantedPath, key],
    address: address === undefined ? undefined : `${address}/${key}`,
    ...ownersAt(parent, `f:${key}`),
  };
}

/** An index is -1 on the side that lacks the item. */
export function itemOf(parent: Field, wantedIndex: number, liveIndex: number, step = ''): Field {
  const wanted = (parent.wanted as unknown[] | undefined)?.[wantedIndex];
  const live = (parent.live as unknown[])[liveIndex];
  return {
    wanted,
    live,
    path: [...parent.path, liveIndex],
    wantedPath: [...parent.wantedPath, wantedIndex],
    address: parent.address === undefined ? undefined : itemAddress(parent.address, live ?? wanted),
    ...ownersAt(parent, step),
  };
}

export function keysOf({ owners, enclosed }: Field): ListKeys | undefined {
  return enclosed ? undefined : listKeysOf(owners.map(({ set }) => set));
}

/** In the manifest's order. An item that only the live object has follows the same item as it does there. */
function itemsOf(list: Field, wanted: unknown[], live: unknown[], keys: ListKeys): Field[] {
  const identities = live.map(keys.identify);
  const unmatched: (string | undefined)[] = [...identities];
  const item = (wantedIndex: number, liveIndex: number): Field =>
    itemOf(list, wantedIndex, liveIndex, keys.steps.get(identities[liveIndex] ?? ''));
  const matches = wanted.map((one) => {
    const index = matchFor(one, live, unmatched, keys);
    if (index !== -1) unmatched[index] = undefined;
    return index;
  });
  const undeclaredFrom = (index: number): Field[] => {
    const items: Field[] = [];
    for (let next = index; unmatched[next] !== undefined; next += 1) items.push(item(-1, next));
    return items;
  };
  return [
    ...undeclaredFrom(0),
    ...matches.flatMap((index, at) => [item(at, index), ...(index === -1 ? [] : undeclaredFrom(index + 1))]),
  ];
}

/** The members of a mapping or of a keyed list, from both sides. Undefined for a value that is replaced as a whole. */
export function membersOf(field: Field): Field[] | undefined {
  const { wanted, live } = field;
  if (isObject(live) && (wanted === undefined || isObject(wanted))) {
    return [...new Set([...Object.keys(live), ...Object.keys(wanted ?? {})])].map((key) => memberOf(field, key));
  }
  if (!Array.isArray(live) || !(wanted === undefined || Array.isArray(wanted))) return undefined;
  const keys = keysOf(field);
  return keys && itemsOf(field, wanted ?? [], live, keys);
}

const CONTENT_METADATA = new Set<unknown>(['labels', 'annotations', 'finalizers', 'ownerReferences']);

/** Whether a manifest has a say in the field. */
export function isContent({ path: [first, second] }: Field): boolean {
  return first === 'metadata' ? second === undefined || CONTENT_METADATA.has(second) : first !== 'status';
}
