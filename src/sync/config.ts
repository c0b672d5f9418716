import type { IgnoreDifference } from '../api/application-spec.js';
import type { Ref } from './identity.js';
import { isExcluded, resourceSettingsFrom } from './resource-settings.js';
import { unsupportedSettings } from './unsupported-settings.js';

/** What argocd-cm tells the engine. */
export interface Config {
  data: Record<string, string> | undefined;
  ignoreDifferences: readonly IgnoreDifference[];
  /** Every sync must act as one of its project's destinationServiceAccounts. */
  requiresImpersonation: boolean;
  problems: readonly string[];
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
    warnings: [...settings.warnings, ...unsupportedSettings(data)],
    excludes: (ref, { server }) => isExcluded(settings, ref, server),
  };
}
