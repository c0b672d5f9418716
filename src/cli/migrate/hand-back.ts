/**
 * The reverse of adopt.ts. Argo CD removes a field that leaves Git only if the last-applied annotation names it or,
 * under ServerSideApply, if Argo CD alone owns it. Neither holds for an object that the engine has applied.
 */
import type { ManagedFieldsEntry, Manifest } from '../../api/object.js';
import { removePaths, valueAt, type FieldPath } from '../../lib/field-paths.js';
import { isObject } from '../../lib/json.js';
import { ARGO_MANAGER, LAST_APPLIED } from '../../sync/apply/adopt.js';
import { CRD_KIND, groupKindOf, refOf } from '../../sync/identity.js';
import { allFields, fieldSetOf, isOurApply, ownedPart, unionOf, type FieldSet } from '../../sync/managed-fields.js';
import { enabled, option } from '../../sync/options.js';
import { isSecret } from '../../sync/secret-data.js';
import { isBuiltIn, isFilledIn } from '../../sync/server-forms.js';
import { inheritedLabels, INSTALLATION_ID, MANAGED, RUN, TRACKING_ID, type Tracking } from '../../sync/tracking.js';

/** The server's limit on all of an object's annotations. Argo CD cannot apply a larger one client-side either. */
const ANNOTATION_BYTES = 256 * 1024;

/** What the engine has added to the manifest and Argo CD would not, and so would take for drift. */
function additionsTo(live: Manifest, { label }: Tracking): FieldPath[] {
  const isCrd = groupKindOf(refOf(live)) === CRD_KIND;
  const labels = [MANAGED, ...(isCrd && label ? [label] : []), ...Object.keys(inheritedLabels(live) ?? {})];
  const annotations = [RUN, ...(isCrd ? [TRACKING_ID, INSTALLATION_ID] : [])];
  return [
    ...labels.map((key) => ['metadata', 'labels', key]),
    ...annotations.map((key) => ['metadata', 'annotations', key]),
  ];
}

/** Without the parents that this leaves empty: an empty node would stand for the whole of the labels. */
function withoutFields(set: FieldSet, paths: FieldPath[]): FieldSet {
  let rest = removePaths(
    set,
    paths.map((path) => path.map((key) => `f:${key}`)),
  );
  for (const parent of [['f:metadata', 'f:labels'], ['f:metadata', 'f:annotations'], ['f:metadata']]) {
    if (Object.keys(valueAt(rest, parent) ?? {}).every((step) => step === '.')) rest = removePaths(rest, [parent]);
  }
  return rest;
}

/** A mapping that the manifest left empty is owned whole, with whatever the server then filled in. */
function withoutDefaults(value: unknown, path: FieldPath): unknown {
  if (!isObject(value)) return value;
  const members = Object.entries(value).filter(([key, member]) => !isFilledIn([...path, key], undefined, member));
  return Object.fromEntries(members.map(([key, member]) => [key, withoutDefaults(member, [...path, key])]));
}

/** The manifest that the engine last applied, as far as its fields are still the engine's. It needs no render. */
function appliedManifest(live: Manifest, fields: FieldSet, omitData: boolean): Manifest {
  const { apiVersion, kind, metadata } = live;
  const whole = isBuiltIn(refOf(live).group) ? withoutDefaults : (value: unknown): unknown => value;
  const { status, ...owned } = ownedPart(live, { own: [fields], all: allFields(live) }, whole) as Partial<Manifest>;
  const manifest = {
    ...owned,
    apiVersion,
    kind,
    metadata: { ...owned.metadata, name: metadata.name, namespace: metadata.namespace },
  };
  return omitData ? { ...manifest, data: undefined, stringData: owned.data } : manifest;
}

/** Whether it is a Secret of the engine's that also has keys of another writer. */
export function isSharedSecret(live: Manifest): boolean {
  const ours = isSecret(live) ? live.metadata.managedFields?.find(isOurApply) : undefined;
  if (!ours) return false;
  const owned = valueAt(fieldSetOf(ours), ['f:data']) ?? {};
  return Object.keys(live.data ?? {}).some((key) => !Object.hasOwn(owned, `f:${key}`));
}

/** The entries, with one of them renamed to Argo CD's and merged with any that Argo CD has already. */
export function givenToArgo(
  entries: readonly ManagedFieldsEntry[],
  given: ManagedFieldsEntry,
  { operation, fields }: { operation: 'Apply' | 'Update'; fields: FieldSet },
): ManagedFieldsEntry[] {
  const merged = entries.filter(
    (entry) => entry.manager === ARGO_MANAGER && entry.operation === operation && !entry.subresource,
  );
  const fieldsV1 = merged.map(fieldSetOf).reduce(unionOf, fields);
  const others = entries.filter((entry) => entry !== given && !merged.includes(entry));
  return [{ ...given, manager: ARGO_MANAGER, operation, fieldsV1 }, ...others];
}

/**
 * The merge patch that leaves an object as if Argo CD had applied it, or undefined if the engine owns none of it.
 * It changes only metadata, and fails with a conflict if the object has changed since it was read.
 *
 * `omitData` is for a shared Secret whose manifest has no `data`. If the record named that, the next apply would clear
 * all of it, the other writer's keys included.
 */
export function handBackPatch(
  live: Manifest,
  { options, tracking, omitData }: { options: readonly string[]; tracking: Tracking; omitData: boolean },
): object | undefined {
  const { managedFields = [], resourceVersion, annotations } = live.metadata;
  const ours = managedFields.find(isOurApply);
  if (!ours) return undefined;
  const fields = withoutFields(fieldSetOf(ours), additionsTo(live, tracking));
  const serverSide = option('ServerSideApply', options, live) === 'true';
  const record = JSON.stringify(appliedManifest(live, fields, omitData));
  const fits = Buffer.byteLength(record + JSON.stringify({ ...annotations, [LAST_APPLIED]: '' })) < ANNOTATION_BYTES;
  const recorded = fits && !serverSide && !enabled('Replace', options, live);
  return {
    metadata: {
      resourceVersion,
      labels: { [MANAGED]: null },
      annotations: recorded ? { [LAST_APPLIED]: record } : undefined,
      managedFields: givenToArgo(managedFields, ours, { operation: serverSide ? 'Apply' : 'Update', fields }),
    },
  };
}
