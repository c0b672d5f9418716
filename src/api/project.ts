import { z } from 'zod';
import { destination } from './application-spec.js';
import { flag, freeForm, list, text, texts, type KubeObject } from './object.js';

const groupKind = z.strictObject({
  group: z.string().describe('API group, or a glob.'),
  kind: z.string().describe('Kind, or a glob.'),
});
const namedGroupKind = groupKind.extend({ name: text('Name, or a glob.') });

export const syncWindow = z.strictObject({
  kind: text('allow or deny.'),
  schedule: text('When the window opens, as five cron fields.'),
  duration: text('How long it stays open.'),
  timeZone: text('IANA time zone of the schedule. Default: UTC.'),
  applications: texts('Globs of application names.'),
  namespaces: texts('Globs of destination namespaces.'),
  clusters: texts('Globs of destination servers or names.'),
  andOperator: flag('Every list must match, not just one.'),
  manualSync: flag('Let people sync while this window blocks.'),
  syncOverrun: flag('Let a sync that has started finish.'),
  description: text('A note for people.'),
});
export type SyncWindow = z.infer<typeof syncWindow>;

export const projectSpec = z.strictObject({
  description: text('A note for people.'),
  sourceRepos: texts('Globs of permitted repository URLs. A leading ! denies.'),
  sourceNamespaces: texts("Namespaces, beside the controller's, whose applications may use this project."),
  destinations: list(destination, 'Permitted clusters and namespaces, as globs. A leading ! denies.'),
  permitOnlyProjectScopedClusters: flag('Permit only clusters whose Secret names this project.'),
  clusterResourceWhitelist: list(namedGroupKind, 'Permitted cluster-scoped kinds. Empty permits none.'),
  clusterResourceBlacklist: list(namedGroupKind, 'Forbidden cluster-scoped kinds.'),
  namespaceResourceWhitelist: list(groupKind, 'Permitted namespaced kinds. Absent permits all.'),
  namespaceResourceBlacklist: list(groupKind, 'Forbidden namespaced kinds.'),
  destinationServiceAccounts: list(
    z.strictObject({
      server: z.string().describe('Glob of destination servers.'),
      namespace: text('Glob of destination namespaces.'),
      defaultServiceAccount: z.string().describe('The ServiceAccount, as name or namespace:name.'),
    }),
    'ServiceAccounts to impersonate when syncing. The first match wins.',
  ),
  syncWindows: list(syncWindow, 'When applications may sync.'),
  signatureKeys: list(z.strictObject({ keyID: z.string().describe('GnuPG key ID.') }), 'Keys that must sign commits.'),
  sourceIntegrity: freeForm.describe("Argo CD's rules for signed sources.").optional(),
  orphanedResources: freeForm.describe("Argo CD's watch for objects that no application owns.").optional(),
  roles: list(freeForm, "Roles for Argo CD's API server. Fleetstep relies on Kubernetes RBAC."),
});
export type ProjectSpec = z.infer<typeof projectSpec>;

export interface AppProject extends KubeObject {
  spec: ProjectSpec;
}

/** The rules of project `default` where no AppProject of that name exists. */
export const PERMIT_ALL: ProjectSpec = {
  sourceRepos: ['*'],
  destinations: [{ server: '*', namespace: '*' }],
  clusterResourceWhitelist: [{ group: '*', kind: '*' }],
};
