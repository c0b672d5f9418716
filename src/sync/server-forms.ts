/**
 * How the API server rewrites what it is sent. It decodes its own kinds into Go structs, which drops most zero
 * values, fills in defaults and respells quantities. A custom resource is stored as it was written.
 */
import type { FieldPath } from '../lib/field-paths.js';
import { getKey, isEmpty, isObject, sameJson } from '../lib/json.js';

const names = (list: string): ReadonlySet<unknown> => new Set(list.trim().split(/\s+/));

const BUILT_IN_GROUPS = names(`apps batch autoscaling policy admissionregistration.k8s.io apiextensions.k8s.io
  apiregistration.k8s.io certificates.k8s.io coordination.k8s.io discovery.k8s.io flowcontrol.apiserver.k8s.io
  networking.k8s.io node.k8s.io rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io storage.k8s.io`);

/** What the server puts in a field that is absent, null or empty. */
const DEFAULTS: Record<string, unknown[]> = {
  apiGroup: ['rbac.authorization.k8s.io'],
  apiVersion: ['v1'],
  concurrencyPolicy: ['Allow'],
  divisor: ['0'],
  dnsPolicy: ['ClusterFirst'],
  externalTrafficPolicy: ['Cluster'],
  failureThreshold: [3],
  imagePullPolicy: ['IfNotPresent', 'Always'],
  kind: ['PersistentVolumeClaim'],
  path: ['/'],
  periodSeconds: [10],
  podManagementPolicy: ['OrderedReady'],
  protocol: ['TCP'],
  restartPolicy: ['Always'],
  schedulerName: ['default-scheduler'],
  scheme: ['HTTP'],
  scope: ['*'],
  sessionAffinity: ['None'],
  status: [{ phase: 'Pending' }],
  successThreshold: [1],
  terminationMessagePath: ['/dev/termination-log'],
  terminationMessagePolicy: ['File'],
  timeoutSeconds: [1],
  type: ['ClusterIP', 'RollingUpdate', 'Opaque'],
  volumeMode: ['Filesystem'],
  rollingUpdate: [{ maxSurge: '25%', maxUnavailable: '25%' }, { maxSurge: 0, maxUnavailable: 1 }, { partition: 0 }],
  strategy: [{ type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } }],
};

/** The same for fields in which zero is a value of its own, so that only absence and null get the default. */
const POINTER_DEFAULTS: Record<string, unknown[]> = {
  backoffLimit: [6],
  completions: [1],
  defaultMode: [0o644],
  expirationSeconds: [3600],
  failedJobsHistoryLimit: [1],
  minReplicas: [1],
  parallelism: [1],
  progressDeadlineSeconds: [600],
  replicas: [1],
  revisionHistoryLimit: [10],
  successfulJobsHistoryLimit: [3],
  terminationGracePeriodSeconds: [30],
};

/** Empty fields that are filled with a value that the server allocates or derives from other fields. */
const DERIVED = names(`caBundle clusterIP clusterIPs healthCheckNodePort ipFamilies listKind nodePort policyTypes
  singular volumeName`);

/** Other fields whose zero value is stored, and means something else than their absence. */
const KEEPS_ZERO = names(`additionalProperties allowPrivilegeEscalation allowVolumeExpansion
  automountServiceAccountToken default enableServiceLinks example fsGroup hostUsers maxItems maxLength maxSurge
  maxUnavailable maximum minAvailable minItems minLength minProperties minimum mode optional partition privileged
  readOnlyRootFilesystem runAsGroup runAsNonRoot runAsUser shareProcessNamespace stabilizationWindowSeconds
  storageClassName tolerationSeconds ttlSecondsAfterFinished`);

/** Structs that are stored even when nothing was sent for them. */
const ALWAYS_STORED = names('metadata resources securityContext spec');

const TEXT_MAPS = names(
  'labels annotations data binaryData matchLabels nodeSelector selector parameters volumeAttributes',
);
const QUANTITY_MAPS = names(
  'limits requests hard capacity default defaultRequest max min maxLimitRequestRatio overhead podFixed',
);
const QUANTITIES = names('sizeLimit divisor averageValue targetAverageValue targetValue tolerance');
const QUANTITY = /^([-+]?(?:\d+\.?\d*|\.\d+))(?:[eE]([-+]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/;

export function isBuiltIn(group: string): boolean {
  return group === '' || BUILT_IN_GROUPS.has(group);
}

/** Whether it is a key that the user chose, such as a label's, rather than the name of a field. */
const inMap = (path: FieldPath): boolean => TEXT_MAPS.has(path.at(-2)) || QUANTITY_MAPS.has(path.at(-2));

const keepsZero = (name: unknown): boolean => KEEPS_ZERO.has(name) || Object.hasOwn(POINTER_DEFAULTS, String(name));

/** Whether a stored value is what the server makes of an empty or absent one. */
export function isFilledIn(path: FieldPath, sent: unknown, stored: unknown): boolean {
  if (!isEmpty(sent)) return false;
  const name = String(path.at(-1));
  const among = (defaults: Record<string, unknown[]>): boolean =>
    getKey(defaults, name)?.some((value) => sameJson(value, stored)) ?? false;
  if (inMap(path)) return sent === null && stored === (TEXT_MAPS.has(path.at(-2)) ? '' : '0');
  if (among(DEFAULTS) || isDerived(path, stored)) return true;
  return (sent ?? null) === null && (among(POINTER_DEFAULTS) || isBlank(name, stored));
}

function isDerived(path: FieldPath, stored: unknown): boolean {
  const name = path.at(-1);
  // A LimitRange's defaults follow its maximum.
  if (path.at(-3) === 'limits') return name === 'default' || name === 'defaultRequest';
  return DERIVED.has(name) || (name === 'targetPort' && typeof stored === 'number');
}

function isBlank(name: string, stored: unknown): boolean {
  if (!isObject(stored)) return stored === '' && !keepsZero(name);
  return ALWAYS_STORED.has(name) && Object.values(stored).every((member) => member === null);
}

/** Whether the server stores nothing when it is sent this value. */
export function isDropped(path: FieldPath, sent: unknown): boolean {
  const name = path.at(-1);
  if (sent === null) return true;
  if (!isEmpty(sent)) return false;
  if (isObject(sent)) return TEXT_MAPS.has(name) || QUANTITY_MAPS.has(name) || name === 'properties';
  return !inMap(path) && !keepsZero(name);
}

function quantityOf(value: unknown): number {
  const [, digits, exponent = '0', binary, decimal] = QUANTITY.exec(String(value).trim()) ?? [];
  if (binary) return Number(digits) * 1024 ** ('KMGTPE'.indexOf(binary) + 1);
  return Number(`${digits}e${decimal ? 3 * ('num kMGTPE'.indexOf(decimal) - 3) : exponent}`);
}

/** Whether a stored scalar is the server's spelling of another. */
export function isRespelled(path: FieldPath, sent: unknown, stored: unknown): boolean {
  const [parent, name] = [path.at(-2), path.at(-1)];
  if (QUANTITY_MAPS.has(parent) || QUANTITIES.has(name) || (parent === 'target' && name === 'value')) {
    const [a, b] = [quantityOf(sent), quantityOf(stored)];
    // Lists of resources are rounded up to thousandths.
    return a === b || (QUANTITY_MAPS.has(parent) && a < b && b - a < 0.000_999_999);
  }
  const isBase64 = name === 'caBundle' || parent === 'binaryData';
  return isBase64 && typeof sent === 'string' && sent.replace(/[\r\n]/g, '') === stored;
}
