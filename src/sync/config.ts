import type { IgnoreDifference } from '../api/application-spec.js';
import type { Manifest } from '../api/object.js';
import { refOf, type Ref } from './identity.js';
import { isExcluded, kindProblem, resourceSettingsFrom } from './resource-settings.js';
import { unsupportedSettings } from './unsupported-settings.js';

/** What argocd-cm tells the engine. */
export interface Config {
  data: Record<string, string> | undefined;
  ignoreDifferences: readonly IgnoreDifference[];
  /** Every sync must act as one of its project's destinationServiceAccounts. */
  requiresImpersonation: boolean;
  /** Settings that cannot be read, and that concern every application. */
  problems: readonly string[];
  /** Why an application with these objects must wait, if a setting for one of their kinds cannot be read. */
  problemWith(manifests: readonly Manifest[]): string | undefined;
  /** Settings that have no effect. */
  warnings: readonly string[];
  excludes(ref: Ref, cluster: { server: string }): boolean;
}

export function configFrom(data: Record<string, string> | undefined): Config {
  const settings = resourceSettingsFrom(data);
  return {
    data,
    ignoreDifferences: settings.ignoreDifferences,
    requiresImpersonation:
      data?.['application.sync.impersonation.enabled'] === 'true' &&
      data['application.sync.impersonation.enforced'] !== 'false',
    problems: settings.problems,
    problemWith: (manifests) =>
      settings.kindProblems.length > 0
        ? manifests.map((manifest) => kindProblem(settings, refOf(manifest))).find(Boolean)
        : undefined,
    warnings: [...settings.warnings, ...unsupportedSettings(data)],
    excludes: (ref, { server }) => isExcluded(settings, ref, server),
  };
}
