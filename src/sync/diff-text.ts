import { structuredPatch } from 'diff';
import type { Manifest } from '../api/object.js';
import { removePaths } from '../lib/field-paths.js';
import { getKey, isObject, sameJson } from '../lib/json.js';
import { toYaml } from '../yaml/write.js';
import { LAST_APPLIED } from './apply/adopt.js';
import { isSecret, storedForm } from './secret-data.js';

/** OpenShift's copy of a service account's token. */
const TOKEN_COPY = 'openshift.io/token-secret.value';
const NOISE = [
  ['status'],
  ...['managedFields', 'resourceVersion', 'generation', 'uid', 'creationTimestamp'].map((key) => ['metadata', key]),
];
/** Beyond this many changed lines the search for the shortest diff takes too long. */
const MAX_EDITS = 2000;

/** A unified diff of two manifests as YAML, empty if they are equal. An absent side is a creation or a deletion. */
export function diffText(live: Manifest | undefined, wanted: Manifest | undefined): string {
  const [before, after] = [live, wanted].map((manifest) => manifest && storedForm(removePaths(manifest, NOISE)));
  const from = before ? toYaml(masked(before, after, 'before')) : '';
  const to = after ? toYaml(masked(after, before, 'after')) : '';
  const subject = wanted ?? live;
  if (from === to || !subject) return '';
  const name = [subject.kind, subject.metadata.namespace, subject.metadata.name].filter(Boolean).join('/');
  const hunks = structuredPatch('', '', from, to, '', '', { context: 3, maxEditLength: MAX_EDITS })?.hunks ?? [
    replacement(from, to),
  ];
  const lines = hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  return [`--- live/${name}`, `+++ wanted/${name}`, ...lines, ''].join('\n');
}

const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;

function replacement(
  from: string,
  to: string,
): { oldStart: number; oldLines: number; newStart: number; newLines: number; lines: string[] } {
  const marked = (mark: string, text: string): string[] =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => mark + line);
  const [removed, added] = [marked('-', from), marked('+', to)];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] };
}

/** A mask shows that a value differs from the other side's, and nothing about the value, not even its length. */
function masked(manifest: Manifest, other: Manifest | undefined, side: string): unknown {
  if (!isSecret(manifest)) return manifest;
  const mask = (value: unknown, counterpart: unknown): string =>
    counterpart === undefined || sameJson(value, counterpart) ? '***' : `*** (${side})`;
  const maskAll = (values: unknown, others: unknown, hides: (key: string) => boolean = () => true): unknown => {
    if (!isObject(values)) return values === undefined || values === null ? values : mask(values, others);
    const counterparts = isObject(others) ? others : {};
    return Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key, hides(key) ? mask(value, getKey(counterparts, key)) : value]),
    );
  };
  const isCopy = (key: string): boolean => key === LAST_APPLIED || key === TOKEN_COPY;
  const annotations = maskAll(manifest.metadata.annotations, other?.metadata.annotations, isCopy);
  return {
    ...manifest,
    metadata: { ...manifest.metadata, annotations },
    data: maskAll(manifest.data, other?.data),
    stringData: maskAll(manifest.stringData, other?.stringData),
  };
}
