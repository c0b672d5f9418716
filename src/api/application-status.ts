import { z } from 'zod';
import { destination, ignoreDifference, initiator, namespaceMetadata, operation } from './application-spec.js';
import { count, flag, list, stored, text, texts } from './object.js';
import { source } from './source.js';

/** Type of the condition that an Application carries while its destination does not answer. */
export const CLUSTER_UNREACHABLE = 'ClusterUnreachable';
/** Type of the condition that an Application carries while its cluster's Secret says to leave the cluster alone. */
export const RECONCILE_SKIPPED = 'ReconcileSkipped';
/** Type of the condition that names kinds which no rule can judge, and the like. Its set repeats each part of it. */
export const HEALTH_WARNING = 'HealthWarning';

/** The condition of an Application whose automated sync waits for a dependency. */
export const AWAITING_DEPENDENCY = 'DependencyWarning';
/** It takes that one's place after the deadline, and names a cycle or a list that cannot be read. */
export const DEPENDENCY_ERROR = 'DependencyError';

export const healthStatus = z.enum(['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded', 'Unknown']);
export type HealthStatus = z.infer<typeof healthStatus>;

export const syncStatus = z.enum(['Synced', 'OutOfSync', 'Unknown']);
export type SyncStatus = z.infer<typeof syncStatus>;

const health = z.strictObject({
  status: healthStatus.describe('The health.').optional(),
  message: text('What is not healthy, and why.'),
  lastTransitionTime: text('When the health last changed.'),
});

const sourceFields = {
  source: source.describe('The single source.').optional(),
  sources: list(source, 'The sources.'),
};

const revisionFields = {
  revision: text('Revision of the single source.'),
  revisions: texts('One revision per source.'),
};

const objectFields = {
  group: text('API group.'),
  version: text('API version.'),
  kind: text('Kind.'),
  namespace: text('Namespace.'),
  name: text('Name.'),
};

export const resourceStatus = z.strictObject({
  ...objectFields,
  status: syncStatus.describe('Whether the object matches its manifest.').optional(),
  health: health.describe('Health of the object.').optional(),
  hook: flag('The object is a hook.'),
  requiresPruning: flag('The object is no longer in the source.'),
  requiresDeletionConfirmation: flag('Deleting the object needs a confirmation.'),
  syncWave: count('Its wave.'),
});
export type ResourceStatus = z.infer<typeof resourceStatus>;

export const resourceResult = z.strictObject({
  ...objectFields,
  status: text('Synced, SyncFailed, Pruned or PruneSkipped.'),
  message: text('What happened.'),
  syncPhase: text('PreSync, Sync, PostSync or SyncFail.'),
  hookType: text('For a hook, its type.'),
  hookPhase: text('For a hook: Running, Succeeded or Failed.'),
  uid: text('For a hook: the UID of the object that this operation made.'),
  images: texts('Images that the object runs.'),
});
export type ResourceResult = z.infer<typeof resourceResult>;

export const progress = z.strictObject({
  format: z.int().describe('Format version of this record.'),
  run: z.string().describe('Names this attempt. The hooks that it makes carry the same value.'),
  destination: destination.describe('The destination when it started.'),
  stage: z.string().describe('The stage that it has reached.'),
  wave: z.int().describe('The wave that it has reached in that stage.'),
  failure: text('Why it failed, while SyncFail hooks run and hooks are cleaned up.'),
  error: flag('The failure is in the spec, the project or the source, so the phase will be Error.'),
});
export type Progress = z.infer<typeof progress>;

export const operationState = z.strictObject({
  operation: operation.describe('The operation as it was when it started.'),
  phase: z.enum(['Running', 'Terminating', 'Succeeded', 'Failed', 'Error']).describe('Set Terminating to stop it.'),
  message: text('What it waits for, or how it ended.'),
  startedAt: z.string().describe('When it started.'),
  finishedAt: text('When it ended. While Running: when the last attempt failed.'),
  retryCount: count('Retries so far.'),
  progress: progress.describe('Where the built-in engine carries on after a restart.').optional(),
  syncResult: z
    .strictObject({
      ...revisionFields,
      ...sourceFields,
      resources: list(resourceResult, 'Results by object: hooks and problems first.'),
      managedNamespaceMetadata: namespaceMetadata.describe('Namespace metadata that was applied.').optional(),
    })
    .describe('What it applied.')
    .optional(),
});
export type OperationState = z.infer<typeof operationState>;

export const historyEntry = z.strictObject({
  id: z.int().describe('Rises by one with each entry.'),
  ...revisionFields,
  ...sourceFields,
  deployStartedAt: text('When the sync started.'),
  deployedAt: z.string().describe('When it ended.'),
  initiatedBy: initiator.describe('Who started it.').optional(),
  hooks: texts('The first ten hooks that it ran.'),
});
export type HistoryEntry = z.infer<typeof historyEntry>;

export const applicationCondition = z.strictObject({
  type: z.string().describe('The kind of problem.'),
  message: z.string().describe('Its cause.'),
  lastTransitionTime: text('When it appeared.'),
});
export type ApplicationCondition = z.infer<typeof applicationCondition>;

export const applicationStatus = z.strictObject({
  sync: z
    .strictObject({
      status: syncStatus.describe('Whether the cluster matches the source.'),
      ...revisionFields,
      ancestors: list(
        z.array(z.string()),
        'For each source, while one follows a branch: the commits just before its revision, abbreviated.',
      ),
      comparedTo: z
        .strictObject({
          ...sourceFields,
          destination: destination.describe('The destination.'),
          ignoreDifferences: list(ignoreDifference, 'The ignored fields.'),
        })
        .describe('The spec that this status describes.')
        .optional(),
    })
    .describe('The last comparison of source and cluster.')
    .optional(),
  health: health.describe("The worst health among the application's objects.").optional(),
  summary: z
    .strictObject({
      images: texts('The first 20 images that its objects name. Never those of a plugin.'),
      charts: texts('The charts that it was synced from, and their dependencies, each as name and version.'),
    })
    .describe('What it runs.')
    .optional(),
  unavailable: text('A workload that wants pods and has none available.'),
  childGate: text('Set while all that is not Healthy is children that wait at gates: what the first waits for.'),
  resources: list(resourceStatus, 'The objects, problems first. A long list is cut.'),
  resourceCounts: z
    .strictObject({
      total: z.int().describe('All objects.'),
      outOfSync: z.int().describe('Objects that are modified, missing or left over.'),
      unhealthy: z.int().describe('Objects whose health is not Healthy.'),
      omitted: z.int().describe('Objects that resources does not list.'),
    })
    .describe('Present when resources is cut.')
    .optional(),
  operationState: operationState.describe('The running or last operation.').optional(),
  history: list(historyEntry, 'Full syncs that succeeded, oldest first.'),
  conditions: list(applicationCondition, 'Errors and warnings.'),
  sourceType: text('Plugin, if a plugin renders any of its sources.'),
  reconciledAt: text('When a comparison last changed this status.'),
  inventory: stored.describe('The objects that this application has applied.').optional(),
  deletion: z
    .strictObject({
      progress: progress.describe('Where the built-in engine carries on after a restart.'),
      message: text('What it waits for.'),
      hooks: list(resourceResult, 'The PreDelete and PostDelete hooks so far.'),
    })
    .describe('The deletion of the objects, once the Application is being deleted.')
    .optional(),
});
export type ApplicationStatus = z.infer<typeof applicationStatus>;
