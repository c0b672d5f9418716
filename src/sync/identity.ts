import type { KubeObject } from '../api/object.js';

/** Names an object in one cluster. The core group and the namespace of a cluster-scoped object are empty. */
export interface Ref {
  group: string;
  version: string;
  kind: string;
  namespace: string;
  name: string;
}

export function groupVersionOf(apiVersion: string): Pick<Ref, 'group' | 'version'> {
  const slash = apiVersion.lastIndexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): Ref {
  return { ...groupVersionOf(apiVersion), kind, namespace: metadata.namespace ?? '', name: metadata.name };
}

export function groupKindOf({ group, kind }: Pick<Ref, 'group' | 'kind'>): string {
  return `${group}/${kind}`;
}

/** The same for every API version of one object. It is also the tail of Argo's tracking ID. */
export function idOf(ref: Omit<Ref, 'version'>): string {
  return `${groupKindOf(ref)}:${ref.namespace}/${ref.name}`;
}

/** The reverse of `idOf`. */
export function refOfId(id: string): Ref {
  const [, group, kind, namespace, name] = /^([^/]*)\/([^:]*):([^/]*)\/(.*)$/s.exec(id) ?? [];
  return refFrom({ group, kind, namespace, name });
}

/** An object as messages name it. */
export function nameOf({ kind, name }: Pick<Ref, 'kind' | 'name'>): string {
  return `${kind} ${name}`;
}

/** Argo's form in status: empty members are left out. */
export function statusFieldsOf({ group, version, kind, namespace, name }: Ref): Partial<Ref> {
  return { ...(group && { group }), version, kind, ...(namespace && { namespace }), name };
}

export function refFrom({ group = '', version = '', kind = '', namespace = '', name = '' }: Partial<Ref>): Ref {
  return { group, version, kind, namespace, name };
}

export const NAMESPACE_KIND = '/Namespace';
export const CRD_KIND = 'apiextensions.k8s.io/CustomResourceDefinition';

export const CLAIM_KIND = '/PersistentVolumeClaim';
export const VOLUME_KIND = '/PersistentVolume';

/** Whether deleting the object takes data with it that no sync can bring back. */
export function holdsData(ref: Ref): boolean {
  return [NAMESPACE_KIND, CRD_KIND, CLAIM_KIND, VOLUME_KIND].includes(groupKindOf(ref));
}
