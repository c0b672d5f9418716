import { DELETION_APPROVED } from '../api/annotations.js';
import type { KubeObject } from '../api/object.js';
import { getKey } from '../lib/json.js';

const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
const COMPARE_OPTIONS = 'argocd.argoproj.io/compare-options';

const YES_NO = ['true', 'false'];
const VALUES = {
  ApplyOutOfSyncOnly: YES_NO,
  ClientSideApplyMigration: YES_NO,
  CreateNamespace: YES_NO,
  Delete: [...YES_NO, 'confirm'],
  FailOnSharedResource: YES_NO,
  Force: YES_NO,
  Prune: [...YES_NO, 'confirm'],
  PruneLast: YES_NO,
  PrunePropagationPolicy: ['foreground', 'background', 'orphan'],
  Replace: YES_NO,
  RespectIgnoreDifferences: YES_NO,
  ServerSideApply: YES_NO,
  SkipDryRunOnMissingResource: YES_NO,
  Validate: YES_NO,
};
export type OptionName = keyof typeof VALUES;

/** The items of an annotation that holds a comma list. */
export function listIn(object: KubeObject, annotation: string): string[] {
  const value = object.metadata.annotations?.[annotation];
  if (typeof value !== 'string') return [];
  return value
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

export function optionsOn(object: KubeObject): string[] {
  return listIn(object, SYNC_OPTIONS);
}

function valueIn(options: readonly string[], name: OptionName): string | undefined {
  const given = VALUES[name].filter((value) => options.includes(`${name}=${value}`));
  // Of two values for one option the later in VALUES wins, which for Prune and Delete is the more careful one.
  return given.includes('false') && (name === 'Prune' || name === 'Delete') ? 'false' : given.at(-1);
}

/** An option's value: the object's own if it has one, else the application's. */
export function option(name: OptionName, options: readonly string[], object?: KubeObject): string | undefined {
  return (object && valueIn(optionsOn(object), name)) ?? valueIn(options, name);
}

/** Whether either the object or the application turns an option on. */
export function enabled(name: OptionName, options: readonly string[], object?: KubeObject): boolean {
  return options.includes(`${name}=true`) || (object !== undefined && optionsOn(object).includes(`${name}=true`));
}

export function unknownOptions(options: readonly string[]): string[] {
  return options.filter((text) => {
    const [name = '', value = '', ...rest] = text.split('=');
    return rest.length > 0 || !getKey<string[]>(VALUES, name)?.includes(value);
  });
}

/** Drift is a difference in the fields that the server says we own, which is what ServerSideDiff asks for. */
export function unsupportedCompareOptions(object: KubeObject): string[] {
  const supported = ['IgnoreExtraneous', 'ServerSideDiff=true', 'IncludeMutationWebhook=false'];
  return listIn(object, COMPARE_OPTIONS).filter((text) => !supported.includes(text));
}

export function ignoresExtraneous(live: KubeObject): boolean {
  return listIn(live, COMPARE_OPTIONS).includes('IgnoreExtraneous');
}

/** Whether a person has confirmed deletions on the application at or after a time. */
export function deletionApproved(application: KubeObject, since: string): boolean {
  return Date.parse(application.metadata.annotations?.[DELETION_APPROVED] ?? '') >= Date.parse(since);
}

export const HOW_TO_APPROVE = `set the annotation ${DELETION_APPROVED} on the Application to the present time`;
