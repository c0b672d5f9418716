import { ENGINE } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { fromServer } from '../../api/argo-set.js';
import { controllerOf, type KubeObject, type Resource } from '../../api/object.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  ARGO_APPLICATION_SETS,
  ARGO_APPLICATIONS,
  ARGO_PROJECTS,
  PROJECTS,
} from '../../api/resources.js';
import type { CommandClient } from '../../commands/client.js';
import { hasStatus } from '../../kube/api.js';

/** Where a set can live: with Argo CD altogether, or with Fleetstep on one of its engines. */
export type Mode = 'argoproj' | 'argocd' | 'builtin';

export const MODES: Record<Mode, Record<'sets' | 'applications' | 'projects', Resource> & { title: string }> = {
  argoproj: { title: 'Argo CD', sets: ARGO_APPLICATION_SETS, applications: ARGO_APPLICATIONS, projects: ARGO_PROJECTS },
  argocd: {
    title: 'Fleetstep on Argo CD',
    sets: APPLICATION_SETS,
    applications: ARGO_APPLICATIONS,
    projects: ARGO_PROJECTS,
  },
  builtin: {
    title: "Fleetstep's built-in engine",
    sets: APPLICATION_SETS,
    applications: APPLICATIONS,
    projects: PROJECTS,
  },
};

export interface Route {
  from: Mode;
  to: Mode;
}

export const changesEngine = ({ from, to }: Route): boolean => MODES[from].applications !== MODES[to].applications;

export const ownedBy = (uid: string | undefined, applications: Application[]): Application[] =>
  applications.filter((application) => uid !== undefined && controllerOf(application)?.uid === uid);

/** A kind whose CRD is not installed has no objects. */
export async function listAll<T extends KubeObject>(
  { api, namespace }: CommandClient,
  resource: Resource,
): Promise<T[]> {
  try {
    return (await api.list<T>(resource, { namespace })).items;
  } catch (error) {
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}

/** The set that a move has created, if it has got that far. */
export async function newSet(
  { api, namespace }: CommandClient,
  { from, to, uid, manifest }: Route & { uid: string; manifest: ApplicationSet },
): Promise<ApplicationSet | undefined> {
  const set = await api.get<ApplicationSet>(MODES[to].sets, { namespace, name: manifest.metadata.name });
  // Between Fleetstep's engines, the old set and the new have one address.
  if (set?.metadata.uid === uid) return undefined;
  return MODES[from].sets !== MODES[to].sets || set?.metadata.annotations?.[ENGINE] === to ? set : undefined;
}

export interface ListedSet {
  set: ApplicationSet;
  mode: Mode;
}

/** The sets and Applications of a namespace, in both API groups, as of one moment. */
export interface NamespaceListing {
  residents: ListedSet[];
  applications: Record<Mode, Application[]>;
}

export async function listNamespace(commands: CommandClient): Promise<NamespaceListing> {
  const [argoSets, ownSets, argo, builtin] = await Promise.all([
    listAll<ApplicationSet>(commands, ARGO_APPLICATION_SETS),
    listAll<ApplicationSet>(commands, APPLICATION_SETS),
    listAll<Application>(commands, ARGO_APPLICATIONS),
    listAll<Application>(commands, APPLICATIONS),
  ]);
  const onArgo = ({ metadata }: ApplicationSet): boolean =>
    metadata.annotations?.[ENGINE] === 'argocd' || ownedBy(metadata.uid, argo).length > 0;
  return {
    residents: [
      ...argoSets.map((set): ListedSet => ({ set: fromServer(set), mode: 'argoproj' })),
      ...ownSets.map((set): ListedSet => ({ set, mode: onArgo(set) ? 'argocd' : 'builtin' })),
    ],
    applications: { argoproj: argo, argocd: argo, builtin },
  };
}
