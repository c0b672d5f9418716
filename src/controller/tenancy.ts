/** A tenant is a namespace, other than the controller's, whose sets and Applications the controller serves. */
import { SHARED_WITH } from '../api/annotations.js';
import type { GeneratedApplication } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import { KnownClusters } from '../api/cluster.js';
import type { KubeObject } from '../api/object.js';
import type { WatchCacheOptions } from '../kube/cache.js';
import { globProblem, matchesGlob } from '../lib/glob.js';
import { SourceError, type Snapshot } from '../source/sources.js';
import { applicationProblem, projectProblem, sourceNamespaceProblem, sourceProblem } from '../sync/project.js';
import type { Context } from './context.js';

export type Tenancy = Pick<Context, 'namespace' | 'tenantNamespaces'>;
type Rules = Tenancy & { settings: Pick<Context['settings'], 'project' | 'clusters' | 'secrets'> };

export function isTenant({ namespace: home, tenantNamespaces = [] }: Tenancy, namespace = home): boolean {
  return tenantNamespaces.length > 0 && namespace !== home;
}

export function serves({ namespace: home, tenantNamespaces = [] }: Tenancy, namespace: string): boolean {
  return namespace === home || tenantNamespaces.some((glob) => matchesGlob(glob, namespace));
}

/** What a cache of sets, Rollouts or Applications holds. The server cannot select namespaces by glob, so we do. */
export function servedScope(tenancy: Tenancy): Pick<WatchCacheOptions<KubeObject>, 'scope' | 'admits'> {
  const { namespace: home, tenantNamespaces = [] } = tenancy;
  if (tenantNamespaces.length === 0) return { scope: { namespace: home } };
  return { admits: ({ metadata: { namespace = '' } }) => serves(tenancy, namespace) };
}

/** Throws unless sets of this namespace may use a ConfigMap or Secret of the controller's. */
export function requireShared(tenancy: Tenancy, namespace: string, kind: string, { metadata }: KubeObject): void {
  if (!isTenant(tenancy, namespace)) return;
  const globs = metadata.annotations?.[SHARED_WITH]?.match(/[^\s,]+/g) ?? [];
  if (globs.some((glob) => !globProblem(glob) && matchesGlob(glob, namespace))) return;
  throw new Error(
    `${kind} ${tenancy.namespace}/${metadata.name} is not shared with namespace "${namespace}"; see its annotation ${SHARED_WITH}`,
  );
}

/** Why a tenant may not act under a project, or not read a repository under it. */
export function projectRefusal(rules: Rules, namespace: string, name: string, repoURL?: string): string | undefined {
  const spec = rules.settings.project(name);
  if (!spec) return `there is no AppProject named "${name}" in namespace ${rules.namespace}`;
  return (
    projectProblem({ name, spec }) ??
    sourceNamespaceProblem({ name, spec }, namespace, rules.namespace) ??
    (repoURL === undefined ? undefined : sourceProblem({ name, spec }, repoURL))
  );
}

const projectOf = ({ spec }: ApplicationSet): string => spec.template.spec.project || 'default';

/** Why none of a set's generators may run. They run before any template, so a tenant's project must be known by then. */
export function setRefusal(rules: Rules, set: ApplicationSet): string | undefined {
  const { namespace = rules.namespace } = set.metadata;
  if (!isTenant(rules, namespace)) return undefined;
  const refusal = projectOf(set).includes('{{')
    ? `a set outside namespace ${rules.namespace} must name its project without a template`
    : projectRefusal(rules, namespace, projectOf(set));
  return refusal && `spec.template.spec.project: ${refusal}`;
}

/** Why a tenant's set may not write an Application. A patch or a generator's template may have changed its project. */
export function applicationRefusal(
  rules: Rules,
  namespace: string,
  { metadata, spec }: GeneratedApplication,
): string | undefined {
  const project = rules.settings.project(spec.project);
  const cluster = rules.settings.clusters().find(spec.destination);
  if (!project) return projectRefusal(rules, namespace, spec.project);
  if ('problem' in cluster) return cluster.problem;
  const application = { metadata: { ...metadata, namespace }, spec };
  return applicationProblem({ name: spec.project, spec: project }, application, cluster, rules.namespace);
}

/** The clusters that a tenant's generators see: all but those of other projects. */
export function clustersFor({ settings }: Rules, set: ApplicationSet): KnownClusters {
  const usable = settings.clusters().all.filter(({ project }) => project === '' || project === projectOf(set));
  return new KnownClusters(usable.flatMap(({ secret }) => secret ?? []));
}

/**
 * A tenant's snapshot asks the project before it asks a repository. The guard is here, and not with the callers, because
 * they also read live Applications, which a tenant may have rewritten.
 */
export function confined(rules: Rules, namespace: string | undefined, snapshot: Snapshot): Snapshot {
  if (!isTenant(rules, namespace)) return snapshot;
  const ask = <T>(project: string, repoURL: string, question: () => Promise<T>): Promise<T> => {
    const refusal = projectRefusal(rules, namespace ?? '', project, repoURL);
    return refusal === undefined ? question() : Promise.reject(new SourceError(refusal));
  };
  return {
    resolve: (source, project) => ask(project, source.repoURL, () => snapshot.resolve(source, project)),
    tree: (repoURL, revision, project = '') => ask(project, repoURL, () => snapshot.tree(repoURL, revision, project)),
    holds: (source, revision, project) => ask(project, source.repoURL, () => snapshot.holds(source, revision, project)),
  };
}
