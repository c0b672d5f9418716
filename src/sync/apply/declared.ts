/**
 * Which fields a manifest declared. `managedFields` forgets that as soon as another writer changes one, and never tells
 * it for the keys of a selector. The inventory keeps these fingerprints instead. They hold no values.
 */
import { createHash } from 'node:crypto';
import type { Manifest } from '../../api/object.js';
import { isObject } from '../../lib/json.js';
import { memoized, oncePer } from '../../lib/memo.js';
import { foldStringData } from '../secret-data.js';
import { MANAGED, TRACKING_ID } from '../tracking.js';

/** Fingerprints of addresses, sorted and joined. Inventories store them, so the recipe may never change. */
export type Declared = string;

const WIDTH = 6;
/** A larger manifest gets no record, and `managedFields` alone tells which of its fields have left. */
const MAX_FIELDS = 2000;

/** The keys by which kubectl tells the items of a list apart. The first that an item has is its own. */
const MERGE_KEYS = ['mountPath', 'devicePath', 'containerPort', 'port', 'name', 'ip', 'topologyKey', 'type'];

/** The addresses of what every manifest has, and of a CRD's schemas, which are replaced whole. */
const UNRECORDED = new Set([
  ...['/apiVersion', '/kind', '/status', '/metadata/name', '/metadata/namespace', '/spec/versions'],
  `/metadata/labels/${MANAGED}`,
  `/metadata/annotations/${TRACKING_ID}`,
]);

const fingerprint = memoized(20_000, (address) =>
  createHash('sha256').update(address).digest('base64url').slice(0, WIDTH),
);

export function isBlank(value: unknown): boolean {
  return value === '' || (typeof value === 'object' && value !== null && Object.keys(value).length === 0);
}

const mergeKeyOf = (item: unknown): string | undefined =>
  isObject(item) ? MERGE_KEYS.find((key) => Object.hasOwn(item, key)) : undefined;

/** Names a list's item wherever it stands. Undefined for one that has nothing to be known by. */
export function itemAddress(list: string, item: unknown): string | undefined {
  if (list === '/metadata/finalizers') return `${list}[${String(item)}]`;
  const key = mergeKeyOf(item);
  if (key === undefined || !isObject(item)) return undefined;
  const protocol = item['protocol'] && item['protocol'] !== 'TCP' ? item['protocol'] : undefined;
  return `${list}[${key}=${[item[key], protocol].map(String).join()}]`;
}

/** An empty value has an address of its own, since it may be a placeholder for another writer's. */
const blank = (address: string): string => `${address}=`;

function collect(value: unknown, address: string, found: string[]): void {
  if (value === null || value === undefined || UNRECORDED.has(address)) return;
  if (isBlank(value)) found.push(blank(address));
  else if (isObject(value)) for (const key of Object.keys(value)) collect(value[key], `${address}/${key}`, found);
  else found.push(address);
  if (!Array.isArray(value)) return;
  for (const item of value) {
    const inner = itemAddress(address, item);
    if (inner === undefined) continue;
    found.push(inner);
    if (isObject(item)) collect({ ...item, [mergeKeyOf(item) ?? '']: undefined }, inner, found);
  }
}

export function fingerprintsOf(manifest: Manifest): string[] {
  const found: string[] = [];
  collect(foldStringData(manifest), '', found);
  return found.map(fingerprint);
}

function joined(fingerprints: string[]): Declared | undefined {
  return fingerprints.length > MAX_FIELDS ? undefined : [...new Set(fingerprints)].sort().join('');
}

export const declaredIn = oncePer((manifest: Manifest) => joined(fingerprintsOf(manifest)));

export function split(declared: Declared): string[] {
  return Array.from({ length: declared.length / WIDTH }, (_, index) => declared.substr(index * WIDTH, WIDTH));
}

/** What either declares. Unknown if one is. */
export function declaredInEither(a: Declared | undefined, b: Declared | undefined): Declared | undefined {
  if (a === b) return a;
  return a === undefined || b === undefined ? undefined : joined([...new Set([...split(a), ...split(b)])]);
}

export function coversAsEmpty(
  fingerprints: ReadonlySet<string>,
  { address }: { address: string | undefined },
): boolean {
  return address !== undefined && fingerprints.has(fingerprint(blank(address)));
}

/** Whether the fingerprints cover a live field. One that was declared empty counts only while it is empty. */
export function covers(
  fingerprints: ReadonlySet<string>,
  { address, live }: { address: string | undefined; live: unknown },
): boolean {
  if (address === undefined || fingerprints.size === 0) return false;
  return fingerprints.has(fingerprint(address)) || (isBlank(live) && coversAsEmpty(fingerprints, { address }));
}
