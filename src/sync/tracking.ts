import type { KubeObject, Manifest } from '../api/object.js';
import { getKey, setKey } from '../lib/json.js';
import { groupKindOf, idOf, refOf, type Ref } from './identity.js';

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
export const INSTALLATION_ID = 'argocd.argoproj.io/installation-id';
/** Label on every object that the engine applies. Its watches select by it. */
export const MANAGED = 'fleetstep.dev/managed';
/** On a hook, or an object that each sync recreates: the attempt that made it. */
export const RUN = 'fleetstep.dev/run';

export { instanceOf, keyOfInstance } from '../api/instance.js';

/** How objects are marked as one application's. */
export interface Tracking {
  /** The application's name in tracking IDs. */
  instance: string;
  /** The destination namespace, which the IDs of cluster-scoped objects carry. */
  namespace: string;
  /** Key of the instance label, where argocd-cm asks for one. */
  label?: string;
  /** The label alone proves ownership, as for objects that Argo CD tracked that way. */
  byLabel: boolean;
  installation?: string;
}

export function trackingFor(instance: string, namespace: string, config: Record<string, string> = {}): Tracking {
  const method = config['application.resourceTrackingMethod'];
  const labelled = method === 'label' || method === 'annotation+label';
  return {
    instance,
    namespace,
    label: labelled ? config['application.instanceLabelKey'] || 'app.kubernetes.io/instance' : undefined,
    byLabel: method === 'label',
    installation: config['installationID'] || undefined,
  };
}

const labelValue = (instance: string): string => instance.slice(0, 63).replace(/[-_.]+$/, '');

/** The labels of its pods, which the server gives to a Job that has none of its own. */
export function inheritedLabels({ apiVersion, kind, spec }: Manifest): Record<string, string> | undefined {
  const inherits = ['batch/v1 Job', 'v1 ReplicationController'].includes(`${apiVersion} ${kind}`);
  return inherits ? (spec as { template?: Partial<KubeObject> } | undefined)?.template?.metadata?.labels : undefined;
}

/** Our own label would stop the server from passing those on, so we do it here. */
function labelsOf(manifest: Manifest): Record<string, string> | undefined {
  const { labels } = manifest.metadata;
  return Object.keys(labels ?? {}).length > 0 ? labels : inheritedLabels(manifest);
}

export function marked(manifest: Manifest, ref: Ref, tracking: Tracking): Manifest {
  const { instance, label, installation } = tracking;
  const labels = { ...labelsOf(manifest), [MANAGED]: 'true', ...(label && { [label]: labelValue(instance) }) };
  const annotations = {
    ...manifest.metadata.annotations,
    [TRACKING_ID]: `${instance}:${idOf({ ...ref, namespace: ref.namespace || tracking.namespace })}`,
    ...(installation && { [INSTALLATION_ID]: installation }),
  };
  return { ...manifest, metadata: { ...manifest.metadata, labels, annotations } };
}

export function withRun(manifest: Manifest, run: string): Manifest {
  const annotations = { ...manifest.metadata.annotations, [RUN]: run };
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

export function runOf(object: KubeObject | undefined): string | undefined {
  return object?.metadata.annotations?.[RUN];
}

/** The application that a live object's marks name. A tracking ID copied from another object names nobody. */
export function ownerOf(live: KubeObject, tracking: Tracking): string | undefined {
  const { annotations, labels } = live.metadata;
  const id = annotations?.[TRACKING_ID];
  if (id === undefined) {
    const value = tracking.byLabel ? getKey(labels, tracking.label ?? '') : undefined;
    return value === labelValue(tracking.instance) ? tracking.instance : value;
  }
  const ref = refOf(live);
  const [, instance, groupKind, namespace, name] = /^([^:]+):([^:]+):([^/]*)\/(.+)$/.exec(id) ?? [];
  if (groupKind !== groupKindOf(ref) || name !== ref.name) return undefined;
  if (ref.namespace !== '' && namespace !== ref.namespace) return undefined;
  const foreign = tracking.installation !== undefined && annotations?.[INSTALLATION_ID] !== tracking.installation;
  return foreign ? `${instance} of another installation` : instance;
}

function mirror(
  keys: string[],
  wanted: Record<string, string> | undefined,
  live: Record<string, string> | undefined,
): Record<string, string> | undefined {
  const result = { ...wanted };
  for (const key of keys) {
    const value = getKey(live, key);
    if (value === undefined) delete result[key];
    else setKey(result, key, value);
  }
  return Object.keys(result).length > 0 ? result : undefined;
}

/** The manifest with the live object's marks in place of its own, so that a comparison sees content alone. */
export function withMarksOf(live: KubeObject, manifest: Manifest, { label }: Tracking): Manifest {
  const { labels: wantedLabels, annotations: wantedAnnotations, ...rest } = manifest.metadata;
  const labels = mirror(label ? [MANAGED, label] : [MANAGED], wantedLabels, live.metadata.labels);
  const annotations = mirror([TRACKING_ID, INSTALLATION_ID, RUN], wantedAnnotations, live.metadata.annotations);
  return { ...manifest, metadata: { ...rest, ...(labels && { labels }), ...(annotations && { annotations }) } };
}
