import type { Manifest } from '../api/object.js';
import { isObject } from '../lib/json.js';

export function isSecret({ apiVersion, kind }: Manifest): boolean {
  return kind === 'Secret' && apiVersion === 'v1';
}

/**
 * A Secret with its `stringData` moved into `data`; any other manifest as it is. Apply this form: the server
 * records ownership of `stringData`, which it never stores, so a key removed from there would stay for ever.
 */
export function foldStringData(manifest: Manifest): Manifest {
  if (!isSecret(manifest) || !isObject(manifest.stringData)) return manifest;
  const { stringData, ...rest } = manifest;
  const entries = Object.entries(stringData).map(([key, value]) => [key, value ?? ''] as const);
  // The server has the clearest words for a value that is not text.
  if (entries.some(([, value]) => typeof value !== 'string')) return manifest;
  const encoded = entries.map(([key, value]) => [key, Buffer.from(value as string).toString('base64')] as const);
  return { ...rest, data: { ...(isObject(rest.data) ? rest.data : {}), ...Object.fromEntries(encoded) } };
}

/** A Secret's manifest as the server would store it, whose base64 has no line breaks. */
export function storedForm(manifest: Manifest): Manifest {
  const folded = foldStringData(manifest);
  if (!isSecret(folded) || !isObject(folded.data)) return folded;
  const unbroken = (value: unknown): unknown => (typeof value === 'string' ? value.replace(/[\r\n]/g, '') : value);
  return {
    ...folded,
    data: Object.fromEntries(Object.entries(folded.data).map(([key, value]) => [key, unbroken(value)])),
  };
}
