/** The garbage collector keeps an Application that has a living owner. A keeper is such an owner: its namespace. */
import type { Application } from '../../api/application.js';
import type { OwnerReference } from '../../api/object.js';
import { NAMESPACES } from '../../api/resources.js';

export const isKeeper = ({ kind }: OwnerReference): boolean => kind === NAMESPACES.kind;

/** The Application with this keeper, or with none. The same object if that is how it is. */
export function withKeeper(application: Application, keeper: OwnerReference | undefined): Application {
  const { ownerReferences: owners = [] } = application.metadata;
  if (owners.find(isKeeper)?.uid === keeper?.uid) return application;
  const ownerReferences = [...owners.filter((owner) => !isKeeper(owner)), ...(keeper ? [keeper] : [])];
  return { ...application, metadata: { ...application.metadata, ownerReferences } };
}
