/** The per-kind settings of argocd-cm, under `resource.customizations`. */
import { getKey, isObject } from '../lib/json.js';
import { parseFirstYamlDocument, YamlError } from '../yaml/read.js';

export interface Customization {
  /** `group/Kind`, which may hold globs. The core group is empty. */
  kind: string;
  /** Where it was written, for messages. */
  key: string;
  text: string;
}

const ROOT = 'resource.customizations';
/** The names that the same settings have in the older form, one YAML mapping for all kinds. */
const NESTED_NAMES: Record<string, string> = {
  health: 'health.lua',
  useOpenLibs: 'health.lua.useOpenLibs',
  ignoreDifferences: 'ignoreDifferences',
};

export function customizationsOf(
  data: Record<string, string> | undefined,
  setting: 'health' | 'healthCEL' | 'useOpenLibs' | 'ignoreDifferences',
): Customization[] {
  const prefix = `${ROOT}.${setting}.`;
  const flat = Object.entries(data ?? {})
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, text]) => ({ kind: kindFrom(key.slice(prefix.length).replace('_', '/')), key, text }));
  const nested = Object.entries(nestedSettings(data).byKind).flatMap(([kind, settings]) => {
    const name = NESTED_NAMES[setting];
    const text = name && isObject(settings) ? settings[name] : undefined;
    const written = typeof text === 'string' || typeof text === 'boolean';
    return written ? [{ kind: kindFrom(kind), key: `${ROOT} (${kind})`, text: String(text) }] : [];
  });
  return [...nested, ...flat];
}

function kindFrom(written: string): string {
  if (written === 'all') return '*/*';
  return written.includes('/') ? written : `/${written}`;
}

export function nestedSettings(data: Record<string, string> | undefined): {
  byKind: Record<string, unknown>;
  problem?: string;
} {
  try {
    const byKind = parseFirstYamlDocument(getKey(data, ROOT) ?? '') ?? {};
    return isObject(byKind) ? { byKind } : { byKind: {}, problem: `${ROOT} in argocd-cm must be a mapping` };
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    return { byKind: {}, problem: `${ROOT} in argocd-cm: ${error.message}` };
  }
}
