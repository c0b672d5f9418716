/** The garbage collector keeps an Application that has a living owner. Its Namespace is such an owner, and outlives the set. */
import type { Application } from '../../api/application.js';
import type { OwnerReference } from '../../api/object.js';
import { NAMESPACES } from '../../api/resources.js';

export const isNamespaceOwner = ({ kind }: OwnerReference): boolean => kind === NAMESPACES.kind;

/** The Application with this Namespace as an owner, or with none. The same object if that is how it is. */
export function withNamespaceOwner(application: Application, namespaceOwner: OwnerReference | undefined): Application {
  const { ownerReferences: owners = [] } = application.metadata;
  if (owners.find(isNamespaceOwner)?.uid === namespaceOwner?.uid) return application;
  const ownerReferences = owners.filter((owner) => !isNamespaceOwner(owner)).concat(namespaceOwner ?? []);
  return { ...application, metadata: { ...application.metadata, ownerReferences } };
}
