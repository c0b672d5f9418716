import { z } from 'zod';
import { count, flag, freeForm, list, text, textMap, texts } from './object.js';
import { nameValue, source } from './source.js';

export const IN_CLUSTER_SERVER = 'https://kubernetes.default.svc';
export const IN_CLUSTER_NAME = 'in-cluster';

export const destination = z.strictObject({
  server: text('API server URL of a known cluster. Set this or name.'),
  name: text('Name of a known cluster. Set this or server.'),
  namespace: text('Namespace for the objects that name none.'),
});
export type Destination = z.infer<typeof destination>;

const retry = z.strictObject({
  limit: count('Retries after a failed attempt. Negative means no limit.'),
  backoff: z
    .strictObject({
      duration: text('First wait. A bare number is seconds. Default: 5s.'),
      factor: count('Multiplier for each further wait. Default: 2.'),
      maxDuration: text('Longest wait. Default: 3m.'),
    })
    .describe('Waits between attempts.')
    .optional(),
  refresh: flag('Retry at the newest revision. Never used by a rollout, which keeps its pins.'),
});
export type Retry = z.infer<typeof retry>;

export const ignoreDifference = z.strictObject({
  group: text('API group, or a glob. Empty is the core group.'),
  kind: z.string().describe('Kind, or a glob.'),
  name: text('Only the object of this name.'),
  namespace: text('Only objects in this namespace.'),
  jsonPointers: texts('Fields to ignore, as JSON pointers.'),
  jqPathExpressions: texts('Fields to ignore, as jq paths.'),
  managedFieldsManagers: texts('Ignore the fields that these field managers own.'),
});
export type IgnoreDifference = z.infer<typeof ignoreDifference>;

export const namespaceMetadata = z.strictObject({
  labels: textMap('Labels of the namespace.'),
  annotations: textMap('Annotations of the namespace.'),
});

const syncPolicy = z.strictObject({
  automated: z
    .strictObject({
      enabled: flag('Set to false to turn automated sync off.'),
      prune: flag('Delete objects that are no longer in the source.'),
      selfHeal: flag('Undo changes made in the cluster.'),
      allowEmpty: flag('Accept a render with no objects.'),
    })
    .describe('Sync without being asked.')
    .optional(),
  syncOptions: texts('Sync options, such as CreateNamespace=true.'),
  retry: retry.describe('What to do after a failed sync.').optional(),
  managedNamespaceMetadata: namespaceMetadata.describe('Metadata for a namespace made by CreateNamespace.').optional(),
});

export const applicationSpec = z.strictObject({
  project: z.string().describe('The AppProject whose rules apply.'),
  destination: destination.describe('Where the objects go.'),
  source: source.describe('Where the manifests come from.').optional(),
  sources: list(source, 'Several sources. Overrides source.'),
  sourceHydrator: freeForm.describe("Argo CD's source hydrator. Fleetstep reports it as unsupported.").optional(),
  syncPolicy: syncPolicy.describe('When and how to sync.').optional(),
  ignoreDifferences: list(ignoreDifference, 'Fields that never count as drift.'),
  info: list(nameValue, 'Notes for people.'),
  revisionHistoryLimit: count('Syncs to keep in status.history. Default: 10.'),
});
export type ApplicationSpec = z.infer<typeof applicationSpec>;

export const initiator = z.strictObject({
  username: text('Who asked.'),
  automated: flag('A controller asked, not a person.'),
});

const forced = z.strictObject({ force: flag('Delete and recreate an object that cannot be changed in place.') });

const syncOperation = z.strictObject({
  revision: text('Revision of the single source. Default: its targetRevision.'),
  revisions: texts('One revision per source.'),
  source: source.describe("Replaces the spec's source for this operation.").optional(),
  sources: list(source, "Replaces the spec's sources for this operation."),
  prune: flag('Delete objects that are no longer in the source.'),
  dryRun: flag('Change nothing.'),
  syncOptions: texts('Sync options. They are not inherited from the spec.'),
  resources: list(
    z.strictObject({
      group: text('API group.'),
      kind: z.string().describe('Kind.'),
      name: z.string().describe('Name.'),
      namespace: text('Namespace.'),
    }),
    'Sync only these objects, without hooks.',
  ),
  syncStrategy: z
    .strictObject({
      hook: forced.describe('Run hooks. The default.').optional(),
      apply: forced.describe('Skip hooks.').optional(),
    })
    .describe('Whether hooks run.')
    .optional(),
  manifests: texts('Literal manifests to sync instead of the source.'),
  autoHealAttemptsCount: count('Self-heal attempts so far.'),
});

export const operation = z.strictObject({
  sync: syncOperation.describe('The sync to run.').optional(),
  retry: retry.describe('What to do if it fails. It is not inherited from the spec.').optional(),
  info: list(nameValue, 'Notes that travel with the operation, such as its ID.'),
  initiatedBy: initiator.describe('Who started it.').optional(),
});
export type Operation = z.infer<typeof operation>;
