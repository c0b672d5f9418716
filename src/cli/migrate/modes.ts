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
import type { Desk } from '../../commands/client.js';
import { hasStatus } from '../../kube/api.js';

/** Where a set can live: with Argo CD altogether, or with Fleetstep on one of its engines. */
export type Home = 'argoproj' | 'argocd' | 'builtin';

export const HOMES: Record<Home, Record<'sets' | 'applications' | 'projects', Resource> & { title: string }> = {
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
  from: Home;
  to: Home;
}

export const changesEngine = ({ from, to }: Route): boolean => HOMES[from].applications !== HOMES[to].applications;

export const ownedBy = (uid: string | undefined, applications: Application[]): Application[] =>
  applications.filter((application) => uid !== undefined && controllerOf(application)?.uid === uid);

/** A kind whose CRD is not installed has no objects. */
export async function listAll<T extends KubeObject>({ api, namespace }: Desk, resource: Resource): Promise<T[]> {
  try {
    return (await api.list<T>(resource, { namespace })).items;
  } catch (error) {
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}

/** The set that a move has created, if it has got that far. */
export async function newSet(
  { api, namespace }: Desk,
  { from, to, uid, manifest }: Route & { uid: string; manifest: ApplicationSet },
): Promise<ApplicationSet | undefined> {
  const set = await api.get<ApplicationSet>(HOMES[to].sets, { namespace, name: manifest.metadata.name });
  // Between Fleetstep's engines, the old set and the new have one address.
  if (set?.metadata.uid === uid) return undefined;
  return HOMES[from].sets !== HOMES[to].sets || set?.metadata.annotations?.[ENGINE] === to ? set : undefined;
}

export interface Resident {
  set: ApplicationSet;
  home: Home;
}

/** The sets and Applications of a namespace, in both API groups, as of one moment. */
export interface Census {
  residents: Resident[];
  applications: Record<Home, Application[]>;
}

export async function takeCensus(desk: Desk): Promise<Census> {
  const [argoSets, ownSets, argo, builtin] = await Promise.all([
    listAll<ApplicationSet>(desk, ARGO_APPLICATION_SETS),
    listAll<ApplicationSet>(desk, APPLICATION_SETS),
    listAll<Application>(desk, ARGO_APPLICATIONS),
    listAll<Application>(desk, APPLICATIONS),
  ]);
  const onArgo = ({ metadata }: ApplicationSet): boolean =>
    metadata.annotations?.[ENGINE] === 'argocd' || ownedBy(metadata.uid, argo).length > 0;
  return {
    residents: [
      ...argoSets.map((set): Resident => ({ set: fromServer(set), home: 'argoproj' })),
      ...ownSets.map((set): Resident => ({ set, home: onArgo(set) ? 'argocd' : 'builtin' })),
    ],
    applications: { argoproj: argo, argocd: argo, builtin },
  };
}
