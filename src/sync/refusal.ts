import type { Manifest } from '../api/object.js';
import { childOf, removePaths, valueAt, type FieldPath } from '../lib/field-paths.js';
import { isObject } from '../lib/json.js';

/** An API server's answer to a request that it did not carry out. Status 0 means that no answer came. */
export interface Refusal {
  status: number;
  message: string;
  causes?: readonly { reason: string; field: string }[];
}

/*
 * The server gives these no status or cause of their own. Their wording decides only whether a sync waits, fails or
 * goes on with what it was asked to do.
 */
const NOT_YET = /status unknown for quota|serviceaccount "default" not found/;
const FOR_GOOD = /admission webhook .* denied|request is too large|larger than max/;
const NO_RIGHTS = /cannot (create|patch|update) resource/;

/** Whether the same request may succeed later with no change to the manifest. */
export function isTransient({ status, message, causes = [] }: Refusal): boolean {
  if (FOR_GOOD.test(message)) return false;
  if (status === 403) return causes.some(({ reason }) => reason === 'NamespaceTerminating') || NOT_YET.test(message);
  return [0, 401, 408, 409, 429].includes(status) || status >= 500;
}

/** As much of a cause's field, such as `spec.ports[1].name` or `data[a.b]`, as the object has. */
export function pathOfCause(object: Manifest, field: string): FieldPath {
  const path: (string | number)[] = [];
  let value: unknown = object;
  for (const [, bracketed, plain] of field.matchAll(/\[([^\]]*)\]|([^.[]+)/g)) {
    const key = isObject(value) ? (bracketed ?? plain ?? '') : Number(bracketed);
    value = childOf(value, key);
    if (value === undefined) break;
    path.push(key);
  }
  return path;
}

/** A new object is counted beside the old one that it would replace, so this is no verdict on the new one. */
export function isOverQuota({ status, message }: Refusal): boolean {
  return status === 403 && message.includes('exceeded quota');
}

/** Values that only one Service can have at a time. */
const ALLOCATED = /^spec\.(ports\[\d+\]\.nodePort|healthCheckNodePort|clusterIPs?(\[\d+\])?)$/;

function isAboutAllocation({ status, causes = [] }: Refusal): boolean {
  return status === 422 && causes.length > 0 && causes.every(({ field }) => ALLOCATED.test(field));
}

/** Where a Service names a port or an address that only it can have. */
function allocationsIn(service: Manifest): FieldPath[] {
  const ports = valueAt(service, ['spec', 'ports']);
  return [
    ...(Array.isArray(ports) ? ports.map((_, index) => ['spec', 'ports', index, 'nodePort']) : []),
    ...['healthCheckNodePort', 'clusterIP', 'clusterIPs'].map((key) => ['spec', key]),
  ].filter((path) => ![undefined, 'None'].includes([valueAt(service, path)].flat()[0] as string));
}

export function withoutAllocations(service: Manifest): Manifest {
  return removePaths(service, allocationsIn(service));
}

/** Whether all that a manifest was refused for is a port or an address that this other object holds. */
export function isHeldBy(refusal: Refusal, manifest: Manifest, holder: Manifest): boolean {
  const held = allocationsIn(holder).flatMap((path) => valueAt(holder, path));
  const wanted = ({ field }: { field: string }): unknown[] => {
    const value = valueAt(manifest, pathOfCause(manifest, field));
    // The server speaks of clusterIPs even if the manifest gives only clusterIP.
    return value === manifest['spec'] ? [valueAt(value, ['clusterIP'])] : [value].flat();
  };
  return isAboutAllocation(refusal) && (refusal.causes ?? []).flatMap(wanted).every((value) => held.includes(value));
}

/**
 * Whether a refused dry run condemns the manifest. A dry run happens before the sync has made anything, so an answer
 * that may depend on other objects (a namespace, an account, a quota, a port, a webhook's opinion) proves nothing.
 */
export function isPermanentRejection(refusal: Refusal): boolean {
  const { status, message } = refusal;
  if (message.includes('admission webhook') || isAboutAllocation(refusal)) return false;
  return status === 403 ? NO_RIGHTS.test(message) : status === 400 || status === 413 || status === 422;
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

function secretsIn({ apiVersion: _, kind, metadata, ...content }: Manifest, confidential: boolean): string[] {
  const data = kind === 'Secret' ? stringsIn([content['data'], content['stringData']]) : [];
  const others = confidential ? stringsIn([content, metadata.annotations]) : [];
  return [...data, ...data.map((value) => Buffer.from(value, 'base64').toString()), ...others]
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .filter((value) => value.length >= 4)
    .sort((a, b) => b.length - a.length);
}

/**
 * The server's words, less anything that they quote from a Secret. A plugin may have put a decrypted value into any
 * field of any kind, so a `confidential` manifest is treated as a Secret throughout.
 */
export function safeMessage(manifest: Manifest, message: string, confidential = false): string {
  if (manifest.kind !== 'Secret' && !confidential) return message;
  const cut = message.replace(/, got [^\n]*/g, '').replace(/(?<=[A-Z]\w+ value): (?:"(?:[^"\\]|\\.)*"|-?\d+)/g, '');
  return secretsIn(manifest, confidential).reduce((text, value) => text.replaceAll(value, '***'), cut);
}
