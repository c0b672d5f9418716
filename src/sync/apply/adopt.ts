/**
 * Objects that another tool has deployed. Argo CD and client-side `kubectl apply` are predecessors: what they declared
 * counts as declared by us. From Helm and the rest of kubectl we take only the fields that our manifest declares.
 */
import { FIELD_MANAGER, type ManagedFieldsEntry, type Manifest } from '../../api/object.js';
import { removePaths } from '../../lib/field-paths.js';
import { getKey, isObject, sameJson } from '../../lib/json.js';
import {
  allFields,
  declaredPart,
  differenceOf,
  fieldSetOf,
  isOurApply,
  ownedPart,
  unionOf,
  type FieldSet,
} from '../managed-fields.js';
import { MANAGED } from '../tracking.js';
import { fingerprintsOf } from './declared.js';

export interface AdoptionOptions {
  /** The operation's sync options. */
  syncOptions?: readonly string[];
  /** The Application's annotations. */
  annotations?: Record<string, string>;
  /** What other deployers have declared is theirs: they came after us, or our manifest is only a part of the object. */
  shared?: boolean;
}

export const ARGO_MANAGER = 'argocd-controller';
/** The manifest as a client-side apply last sent it. The next one removes what only this has. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const MIGRATION_MANAGER = 'argocd.argoproj.io/client-side-apply-migration-manager';
const CLIENT_SIDE = 'kubectl-client-side-apply';

const ARGO_MANAGERS = [ARGO_MANAGER, 'argocd-application-controller'];
const INSTALLERS = ['kubectl', 'kubectl-create', 'kubectl-replace', 'helm', 'before-first-apply'];
/** Removing this annotation would restart the pods. */
const RESTARTED_AT = ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'];

/** Whether a manager is a deployer or a person's tool, rather than a controller. */
export function isTool({ manager = '' }: ManagedFieldsEntry): boolean {
  return /^(kubectl|argocd|fleetstep|helm$|k9s$|before-first-apply$)/.test(manager);
}

/** Whether a manager is a tool that deploys whole objects. */
export function isInstaller({ manager = '', subresource }: ManagedFieldsEntry): boolean {
  return !subresource && (INSTALLERS.includes(manager) || manager === CLIENT_SIDE);
}

function clientSideManager({ syncOptions = [], annotations }: AdoptionOptions): string | undefined {
  if (syncOptions.includes('ClientSideApplyMigration=false')) return undefined;
  return getKey(annotations, MIGRATION_MANAGER) || CLIENT_SIDE;
}

/** Our own writes of whole objects are recorded apart from our applies, and count as a predecessor's. */
export function isPredecessor(entry: ManagedFieldsEntry, options: AdoptionOptions): boolean {
  const { manager = '', subresource } = entry;
  if (subresource || isOurApply(entry)) return false;
  if (manager === FIELD_MANAGER) return true;
  return !options.shared && (ARGO_MANAGERS.includes(manager) || manager === clientSideManager(options));
}

/** The server drops all of `managedFields` if a list's item lacks its key, and the label then has to tell. */
export function hasApplied({ metadata }: Manifest): boolean {
  return (
    metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER) ?? metadata.labels?.[MANAGED] === 'true'
  );
}

function lastApplied({ metadata }: Manifest, options: AdoptionOptions): Manifest | undefined {
  const text = metadata.annotations?.[LAST_APPLIED];
  const theirs = metadata.managedFields?.some(
    (entry) => entry.manager === CLIENT_SIDE && !isPredecessor(entry, options),
  );
  if (text === undefined || theirs || options.shared) return undefined;
  try {
    const parsed: unknown = JSON.parse(text);
    return isObject(parsed) ? (parsed as Manifest) : undefined;
  } catch {
    return undefined;
  }
}

/** The server records a Secret's keys under `stringData` if they were applied there. */
function storedFields(entry: ManagedFieldsEntry): FieldSet {
  const { 'f:stringData': stringData, ...rest } = fieldSetOf(entry);
  return stringData ? unionOf(rest, { 'f:data': stringData }) : rest;
}

/** Fingerprints of what predecessors declared, our own whole writes included if `own` is set. */
export function inheritedFields(live: Manifest, options: AdoptionOptions, own: boolean): string[] {
  const recorded = lastApplied(live, options);
  // A client-side apply also owns the defaults that the server filled in, so its annotation tells better.
  const sets = (live.metadata.managedFields ?? [])
    .filter((entry) => isPredecessor(entry, options) && (own || entry.manager !== FIELD_MANAGER))
    .filter(({ operation }) => operation === 'Apply' || !recorded)
    .map(storedFields);
  const owned = sets.length > 0 && ownedPart(live, { own: sets, all: [...sets, ...allFields(live)] }, (value) => value);
  return [recorded, owned as Manifest].flatMap((manifest) =>
    manifest ? fingerprintsOf(removePaths(manifest, [RESTARTED_AT])) : [],
  );
}

function withoutOurs(entry: ManagedFieldsEntry, ours: FieldSet): ManagedFieldsEntry[] {
  const fieldsV1 = differenceOf(fieldSetOf(entry), ours);
  return fieldsV1 ? [{ ...entry, fieldsV1 }] : [];
}

/**
 * The JSON patch that leaves a written object as if we alone had applied its manifest, or undefined if it is so.
 * It changes only metadata, and fails with a conflict if the object has changed since it was read.
 */
export function adoptionPatch(
  written: Manifest,
  manifest: Manifest,
  options: AdoptionOptions & { rewritten?: boolean },
): object[] | undefined {
  const { managedFields: entries = [], resourceVersion } = written.metadata;
  const applied = entries.find(isOurApply);
  const others = entries.filter((entry) => entry !== applied);
  const succeeded = (entry: ManagedFieldsEntry): boolean => isPredecessor(entry, options);
  const shares = (entry: ManagedFieldsEntry): boolean => !entry.subresource && INSTALLERS.includes(entry.manager ?? '');
  const outdated = lastApplied(written, options) !== undefined;
  if (!options.rewritten && !outdated && !others.some((entry) => succeeded(entry) || shares(entry))) return undefined;

  const known = entries.filter(({ apiVersion, subresource }) => apiVersion === written.apiVersion && !subresource);
  const fieldsV1 =
    applied && !options.rewritten
      ? fieldSetOf(applied)
      : declaredPart(known.map(fieldSetOf).reduce(unionOf, {}), manifest);
  const { apiVersion } = written;
  const ours = { ...applied, manager: FIELD_MANAGER, operation: 'Apply', apiVersion, fieldsType: 'FieldsV1', fieldsV1 };
  const kept = others.flatMap((entry) =>
    succeeded(entry) ? [] : shares(entry) ? withoutOurs(entry, fieldsV1) : entry,
  );
  if (!outdated && sameJson([ours, ...kept], [applied, ...others])) return undefined;
  return [
    { op: 'add', path: '/metadata/managedFields', value: [ours, ...kept] },
    // The server answers a stale version with 409, where a failed `test` would be a 422.
    { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
    ...(outdated ? [{ op: 'remove', path: `/metadata/annotations/${LAST_APPLIED.replace('/', '~1')}` }] : []),
  ];
}
