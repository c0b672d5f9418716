/**
 * Argo CD's settings that the built-in engine does not follow. A key of argocd-cm is reported unless it is listed here
 * as honoured or as harmless, so one that a later Argo CD brings is reported too.
 */
import type { Cluster } from '../api/cluster.js';
import { secretValue } from '../api/object.js';
import { matchesGlob } from '../lib/glob.js';
import { clip, compareText, isObject } from '../lib/json.js';
import { someOf } from '../lib/lists.js';
import { nestedSettings } from './customizations.js';

/** Whoever reads one of these reports what it cannot follow in the value. */
const HONOURED = [
  'application.{instanceLabelKey,sync.impersonation.enabled,sync.impersonation.enforced}',
  'installationID',
  'helm.valuesFileSchemes',
  'kustomize.{buildOptions,buildOptions.*,path.*}',
  'resource.{exclusions,inclusions,compareoptions,customizations}',
  'resource.customizations.{health,healthCEL,useOpenLibs,ignoreDifferences}.*',
];

/** They concern Argo CD's web UI, API server or source hydrator, or only spare it work. No sync depends on them. */
const HARMLESS = [
  '{url,additionalUrls,passwordPattern}',
  '{accounts,admin,commit,dex,exec,extension,ga,help,oidc,server,sourceHydrator,statusbadge,ui,users}.*',
  '{application,project,resource}.links',
  'application.allowedNodeLabels',
  'resource.{customLabels,ignoreResourceUpdatesEnabled}',
  'resource.customizations.{actions,ignoreResourceUpdates}.*',
  'timeout.reconciliation.jitter',
];

/** The settings of the older form of `resource.customizations` that are honoured or harmless. */
const NESTED = ['health.lua', 'health.lua.useOpenLibs', 'ignoreDifferences', 'ignoreResourceUpdates', 'actions'];

const isFalse = (value: string): boolean => /^(false|f|0)$/i.test(value);
const isGiven = (value: string): boolean => value !== '';
const otherThan =
  (...usual: string[]) =>
  (value: string): boolean =>
    !['', ...usual].includes(value);

const KNOWN_TYPES = 'values in custom resources are compared as written; use ignoreDifferences';

/** By glob of the key: whether a value asks for anything, and what holds instead. */
const UNSUPPORTED: Record<string, [asks: (value: string) => boolean, instead: string]> = {
  globalProjects: [isGiven, 'no project inherits rules from another'],
  'cluster.inClusterEnabled': [isFalse, "deny in-cluster in each project's destinations"],
  'helm.enable': [isFalse, 'charts are rendered'],
  'kustomize.enable': [isFalse, 'kustomizations are built'],
  'jsonnet.enable': [isFalse, 'Jsonnet is evaluated'],
  'kustomize.version.*': [isGiven, 'write it as kustomize.path.<version>'],
  'resource.sensitive.mask.annotations': [isGiven, 'a diff shows those annotations of a Secret'],
  'resource.respectRBAC': [
    isGiven,
    'only the kinds that applications declare are watched, and the controller needs the right to list those',
  ],
  'resource.customizations.knownTypeFields.*': [isGiven, KNOWN_TYPES],
  'resource.{include,exclude}EventLabelKeys': [isGiven, 'Events carry no labels of their application'],
  'application.resourceTrackingMethod': [
    otherThan('annotation', 'label', 'annotation+label'),
    'objects are tracked by annotation',
  ],
  'application.sync.requireOverridePrivilegeForRevisionSync': [
    otherThan('false'),
    'whoever may edit an Application may sync it to any revision',
  ],
  // Argo CD's own charts write these defaults out.
  'timeout.reconciliation': [otherThan('120s', '180s', '2m', '3m'), 'sources are polled at --poll-interval'],
  'timeout.hard.reconciliation': [otherThan('0', '0s'), 'a source is rendered again only on a change or a refresh'],
  'webhook.maxPayloadSizeMB': [otherThan('50'), "webhooks have Fleetstep's own size limit"],
  '{repositories,repository.credentials,helm.repositories}': [isGiven, 'describe repositories in Secrets'],
  configManagementPlugins: [isGiven, 'run plugins as sidecars'],
};

export function unsupportedSettings(data: Record<string, string> | undefined): string[] {
  const nested = Object.entries(nestedSettings(data).byKind).flatMap(([kind, settings]) =>
    Object.keys(isObject(settings) ? settings : {})
      .filter((name) => !NESTED.includes(name))
      .map((name) => `resource.customizations (${kind}: ${name})`),
  );
  const byCause = new Map<string, string[]>();
  const note = (key: string, instead: string): unknown => byCause.set(instead, [...(byCause.get(instead) ?? []), key]);
  const unknown = 'Fleetstep has no such setting';
  for (const [key, value] of Object.entries(data ?? {}).sort(([a], [b]) => compareText(a, b))) {
    const fits = (glob: string): boolean => matchesGlob(glob, key);
    if (HONOURED.some(fits) || HARMLESS.some(fits)) continue;
    const [asks, instead] = Object.entries(UNSUPPORTED).find(([glob]) => fits(glob))?.[1] ?? [isGiven, unknown];
    if (asks(value.trim())) note(key, instead);
  }
  for (const key of nested) note(key, key.endsWith('knownTypeFields)') ? KNOWN_TYPES : unknown);
  return [...byCause].map(([instead, keys]) => clip(`${someOf(keys)} in argocd-cm has no effect: ${instead}`));
}

const AUTO_LABEL = 'argocd.argoproj.io/auto-label-cluster-info';

/** It decides what a cluster generator selects, so sets report it as well as applications. */
export function unsupportedClusterLabels({ secret }: Cluster): string[] {
  return secret?.metadata.labels?.[AUTO_LABEL] === 'true'
    ? [
        `${AUTO_LABEL} on Secret ${secret.metadata.name} has no effect: keep its label argocd.argoproj.io/kubernetes-version up to date yourself`,
      ]
    : [];
}

export function unsupportedClusterSettings(cluster: Cluster): string[] {
  const { secret } = cluster;
  const shard = secret && secretValue(secret, 'shard')?.trim();
  return [
    ...unsupportedClusterLabels(cluster),
    ...(shard
      ? [`shard in Secret ${secret.metadata.name} has no effect: replicas share the clusters by themselves`]
      : []),
  ];
}
