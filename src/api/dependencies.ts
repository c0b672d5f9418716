import { oncePer } from '../lib/memo.js';
import { DEPENDS_ON } from './annotations.js';
import type { KubeObject, Metadata } from './object.js';

export const MAX_DEPENDENCIES = 50;

const NONE: readonly string[] = [];
const namesAmong = oncePer((annotations: Record<string, string>) => [
  ...new Set(annotations[DEPENDS_ON]?.match(/[^\s,]+/g)),
]);

/** The names of the Applications that one depends on. They are all of its own namespace. */
export function dependenciesOf({ annotations }: Pick<Metadata, 'annotations'>): readonly string[] {
  return annotations?.[DEPENDS_ON] ? namesAmong(annotations) : NONE;
}

/** The same, as keys of a cache. */
export const dependencyKeysOf = ({ metadata }: KubeObject): string[] =>
  dependenciesOf(metadata).map((name) => `${metadata.namespace}/${name}`);
