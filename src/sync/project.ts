/** What an AppProject permits. Each check gives a sentence that says what is forbidden, or undefined. */
import type { ApplicationSpec } from '../api/application-spec.js';
import type { Cluster } from '../api/cluster.js';
import type { ProjectSpec } from '../api/project.js';
import { globProblem, matchesGlob } from '../lib/glob.js';
import { withoutLogins } from '../lib/mask.js';
import { oncePer } from '../lib/memo.js';
import { groupsOf } from './argo-kinds.js';
import { admitsNamespace, isRegex, regexProblem } from './source-namespaces.js';

export interface Project {
  name: string;
  spec: ProjectSpec;
}

type DestinationCluster = Pick<Cluster, 'name' | 'server' | 'project'>;

export interface ProjectObject {
  group: string;
  kind: string;
  name: string;
  /** Absent or empty for a cluster-scoped object, as discovery says. */
  namespace?: string;
}

export interface ProjectApplication {
  metadata: { name: string; namespace?: string };
  spec: ApplicationSpec;
}

const denies = (pattern: string): boolean => pattern.startsWith('!');

/** A pattern with a leading `!` admits all that it does not name. */
function admits(pattern: string, value: string, matches = matchesGlob): boolean {
  return denies(pattern) ? !matches(pattern.slice(1), value) : matches(pattern, value);
}

/** Everything about an application that can be judged before it is rendered. */
export function applicationProblem(
  project: Project,
  application: ProjectApplication,
  cluster: DestinationCluster,
  controllerNamespace: string,
): string | undefined {
  const { source, sources, destination } = application.spec;
  const used = sources?.length ? sources : source ? [source] : [];
  return (
    projectProblem(project) ??
    projectAccessError(project, application.metadata.namespace ?? controllerNamespace, cluster, controllerNamespace) ??
    used.map(({ repoURL }) => sourceProblem(project, repoURL ?? '')).find(Boolean) ??
    destinationProblem(project, cluster, destination.namespace ?? '')
  );
}

const brokenPattern = oncePer((spec: ProjectSpec) =>
  patternsOf(spec)
    .map((pattern) => globProblem(pattern.replace(/^!/, '')))
    .find(Boolean),
);

/** A restriction that cannot be enforced stops the project's applications, since it would otherwise lapse unseen. */
export function projectProblem({ name, spec }: Project): string | undefined {
  const signed = spec.signatureKeys?.length
    ? 'signatureKeys'
    : Object.keys(spec.sourceIntegrity ?? {}).length > 0 && 'sourceIntegrity';
  if (signed) {
    return `project "${name}" sets ${signed}, but Fleetstep does not verify signatures; remove the field or use --engine argocd`;
  }
  const broken = brokenPattern(spec);
  return broken && `project "${name}" cannot be enforced: ${broken}`;
}

function patternsOf(spec: ProjectSpec): string[] {
  const rules = [
    spec.destinations,
    spec.clusterResourceWhitelist,
    spec.clusterResourceBlacklist,
    spec.namespaceResourceWhitelist,
    spec.namespaceResourceBlacklist,
    spec.destinationServiceAccounts,
  ].flatMap((list): Record<string, string | undefined>[] => list ?? []);
  const scopes = (spec.syncWindows ?? []).flatMap((window) => [
    window.applications,
    window.namespaces,
    window.clusters,
  ]);
  const namespaces = spec.sourceNamespaces?.filter((entry) => !isRegex(entry));
  return [spec.sourceRepos, namespaces, ...scopes, ...rules.map((rule) => Object.values(rule))]
    .flat()
    .filter((pattern) => pattern !== undefined);
}

/** Warnings about fields that have no effect here and restrict no sync. */
export function unenforcedFields({ name, spec }: Project): string[] {
  return [
    spec.orphanedResources && 'orphanedResources, but Fleetstep watches only objects that applications own',
    spec.roles?.length && 'roles, but access to Fleetstep is governed by Kubernetes RBAC',
  ].flatMap((field) => (field ? [`project "${name}" sets ${field}`] : []));
}

export function sourceNamespaceProblem(
  { name, spec }: Project,
  namespace: string,
  controllerNamespace: string,
): string | undefined {
  const entries = spec.sourceNamespaces ?? [];
  if (namespace === controllerNamespace || entries.some((entry) => admitsNamespace(entry, namespace))) return undefined;
  const unread = entries.map(regexProblem).find(Boolean);
  const where = unread ? `, where ${unread}` : '';
  return `project "${name}" does not permit applications in namespace "${namespace}"; see its sourceNamespaces${where}`;
}

/** Why an application outside the controller's namespace has no claim to this project, or to this cluster under it. */
export function projectAccessError(
  project: Project,
  namespace: string,
  cluster: DestinationCluster,
  controllerNamespace: string,
): string | undefined {
  const foreign = namespace !== controllerNamespace && cluster.project !== '' && cluster.project !== project.name;
  return (
    sourceNamespaceProblem(project, namespace, controllerNamespace) ??
    (foreign
      ? `cluster ${cluster.name || cluster.server} belongs to another project than "${project.name}"`
      : undefined)
  );
}

/** One spelling for a repository, so that a denial cannot be sidestepped by case, a suffix or a login. */
function normalUrl(url: string): string {
  return url
    .trim()
    .toLowerCase()
    .replace(/^([^/@:]+@[^/:]+):/, '$1/')
    .replace(/^ssh:\/\//, '')
    .replace(/^(https?:\/\/)[^/#?\\]*@/, '$1')
    .replace(/\/+$/, '')
    .replace(/\.git$/, '');
}

function namesRepository(pattern: string, url: string): boolean {
  return pattern === '*' || matchesGlob(normalUrl(pattern), url, '/');
}

/** With a dot segment, a query, a fragment or an escaped plain character, a URL may not lead where it seems to. */
const DISGUISED = /\/\.\.?(\/|$)|[#?\\]|%(2[d-f]|3\d|[46][1-9a-f]|[57][0-9a]|5f)/;

export function sourceProblem({ name, spec }: Project, repoURL: string): string | undefined {
  const patterns = spec.sourceRepos ?? [];
  if (patterns.includes('*') && !patterns.some(denies)) return undefined;
  const url = normalUrl(repoURL);
  const admitted = (pattern: string): boolean => admits(pattern, url, namesRepository);
  const plain = !DISGUISED.test(url);
  if (plain && patterns.some(admitted) && patterns.filter(denies).every(admitted)) return undefined;
  return `project "${name}" does not permit repository ${withoutLogins(repoURL)}; see its sourceRepos`;
}

const bare = (server: string): string => server.replace(/\/+$/, '');

export function destinationProblem(
  { name, spec }: Project,
  cluster: DestinationCluster,
  namespace: string,
): string | undefined {
  const verdicts = (spec.destinations ?? []).map((rule) => {
    const tests = [
      [bare(rule.server ?? ''), bare(cluster.server)],
      [rule.name ?? '', cluster.name],
    ] as const;
    const here = tests.some(([pattern, value]) => value !== '' && admits(pattern, value));
    const barred = tests.some(([pattern, value]) => denies(pattern) && !admits(pattern, value));
    const inside = admits(rule.namespace ?? '', namespace);
    if (inside ? barred : here && denies(rule.namespace ?? '')) return 'deny';
    return here && inside ? 'allow' : 'silent';
  });
  const where = `cluster ${cluster.name || cluster.server}`;
  if (!verdicts.includes('allow') || verdicts.includes('deny')) {
    return `project "${name}" does not permit namespace "${namespace}" on ${where}; see its destinations`;
  }
  if (spec.permitOnlyProjectScopedClusters && cluster.project !== name) {
    return `project "${name}" permits only its own clusters, and the Secret of ${where} does not name it as its project`;
  }
  return undefined;
}

/** Whether an application may apply or prune an object. */
export function objectProblem(
  project: Project,
  cluster: DestinationCluster,
  object: ProjectObject,
): string | undefined {
  const { spec } = project;
  const names = ({ group, kind, name }: { group: string; kind: string; name?: string }): boolean =>
    groupsOf(object).some((own) => matchesGlob(group, own)) &&
    matchesGlob(kind, object.kind) &&
    (!name || matchesGlob(name, object.name));
  const refusal = (field: string): string =>
    `project "${project.name}" does not permit ${object.kind}${object.group && `.${object.group}`} "${object.name}"; see its ${field}`;
  if (!object.namespace) {
    if (spec.clusterResourceBlacklist?.some(names)) return refusal('clusterResourceBlacklist');
    return spec.clusterResourceWhitelist?.some(names) ? undefined : refusal('clusterResourceWhitelist');
  }
  if (spec.namespaceResourceBlacklist?.some(names)) return refusal('namespaceResourceBlacklist');
  if (spec.namespaceResourceWhitelist?.some(names) === false) return refusal('namespaceResourceWhitelist');
  const elsewhere = destinationProblem(project, cluster, object.namespace);
  return elsewhere && `${object.kind} "${object.name}": ${elsewhere}`;
}

const ACCOUNT = /^(?:([a-z0-9][-a-z0-9]*):)?([a-z0-9][-a-z0-9.]*)$/;

/**
 * The user to impersonate for a sync. Undefined if the project lists no accounts and argocd-cm requires none.
 * Otherwise a destination without one is a problem: the controller's own rights are never the fallback.
 */
export function impersonationFor(
  { name, spec }: Project,
  application: ProjectApplication,
  cluster: DestinationCluster,
  required = false,
): { user: string } | { problem: string } | undefined {
  if (!required && !spec.destinationServiceAccounts?.length) return undefined;
  const namespace = application.spec.destination.namespace ?? '';
  const match = spec.destinationServiceAccounts?.find(
    (rule) => matchesGlob(bare(rule.server), bare(cluster.server)) && matchesGlob(rule.namespace ?? '', namespace),
  );
  if (!match) {
    return {
      problem: `project "${name}" has no ServiceAccount for namespace "${namespace}" on ${cluster.server}; see its destinationServiceAccounts`,
    };
  }
  const [, home = namespace || application.metadata.namespace, account] =
    ACCOUNT.exec(match.defaultServiceAccount.trim()) ?? [];
  if (account && home) return { user: `system:serviceaccount:${home}:${account}` };
  return {
    problem: `project "${name}" names ServiceAccount "${match.defaultServiceAccount}"; write it as name or namespace:name`,
  };
}
