import type { KubeObject } from '../api/object.js';
import { getKey } from '../lib/json.js';
import { holdsData, refOf } from './identity.js';
import { listIn } from './options.js';

const HOOK = 'argocd.argoproj.io/hook';
const HELM_HOOK = 'helm.sh/hook';
/** Keeps a hook until its outcome is recorded. */
export const HOOK_FINALIZER = 'fleetstep.dev/hook';
/** Each hook has an entry in status, which must stay small. */
export const MAX_HOOKS = 200;

const HOOK_TYPES = ['PreSync', 'Sync', 'PostSync', 'SyncFail', 'PreDelete', 'PostDelete'] as const;
export type HookType = (typeof HOOK_TYPES)[number];

const HELM_TYPES: Record<string, HookType> = {
  'pre-install': 'PreSync',
  'pre-upgrade': 'PreSync',
  'post-install': 'PostSync',
  'post-upgrade': 'PostSync',
  'pre-delete': 'PreDelete',
  'post-delete': 'PostDelete',
};

function isHookType(text: string): text is HookType {
  return (HOOK_TYPES as readonly string[]).includes(text);
}

/** When a hook runs: empty for one that is never applied, undefined for an object that is no hook. */
export function hookTypesOf(object: KubeObject): HookType[] | undefined {
  const argo = listIn(object, HOOK);
  const helm = listIn(object, HELM_HOOK).filter((type) => type !== 'crd-install');
  if (argo.length === 0 && helm.length === 0) return undefined;
  if (argo.includes('Skip')) return [];
  const own = argo.filter(isHookType);
  const translated = helm.flatMap((type) => getKey(HELM_TYPES, type) ?? []);
  const kept = own.length > 0 ? translated.filter((type) => type.endsWith('Delete')) : translated;
  return [...new Set([...own, ...kept])];
}

export function unknownHookTypes(object: KubeObject): string[] {
  return listIn(object, HOOK).filter((type) => type !== 'Skip' && !isHookType(type));
}

export type DeletePolicy = 'BeforeHookCreation' | 'HookSucceeded' | 'HookFailed';
const POLICIES: Record<string, DeletePolicy> = {
  BeforeHookCreation: 'BeforeHookCreation',
  HookSucceeded: 'HookSucceeded',
  HookFailed: 'HookFailed',
  'before-hook-creation': 'BeforeHookCreation',
  'hook-succeeded': 'HookSucceeded',
  'hook-failed': 'HookFailed',
};

/** The policies that a hook states. */
function deletePoliciesOf(hook: KubeObject): DeletePolicy[] {
  const stated = ['argocd.argoproj.io', 'helm.sh'].flatMap((prefix) => listIn(hook, `${prefix}/hook-delete-policy`));
  return stated.flatMap((policy) => getKey(POLICIES, policy) ?? []);
}

/** Helm runs such a hook once, so its `before-hook-creation` never meets what an earlier release made. */
function isForInstallOnly(hook: KubeObject): boolean {
  return listIn(hook, HOOK).length === 0 && !listIn(hook, HELM_HOOK).some((type) => type.endsWith('-upgrade'));
}

/**
 * Whether what an earlier sync left under a hook's name is deleted first. Something that `runs`, such as a Job,
 * always is, or it would not run again. What holds data is only when it asks for that at every sync.
 */
export function isRecreated(hook: KubeObject, runs: boolean): boolean {
  const policies = deletePoliciesOf(hook);
  const asked = policies.includes('BeforeHookCreation');
  if (holdsData(refOf(hook))) return asked && !isForInstallOnly(hook);
  return asked || runs || policies.length === 0;
}

/** Whether a hook goes once its sync has ended in this way. Data that Helm would have installed once survives a failure. */
export function isDeletedOn(hook: KubeObject, policy: DeletePolicy): boolean {
  const lasting = policy === 'HookFailed' && holdsData(refOf(hook)) && isForInstallOnly(hook);
  return !lasting && deletePoliciesOf(hook).includes(policy);
}

export function waveOf({ metadata: { annotations } }: KubeObject): number {
  const stated = [annotations?.['argocd.argoproj.io/sync-wave'], annotations?.['helm.sh/hook-weight']];
  return Number(stated.find((text) => /^[-+]?\d{1,15}$/.test(text ?? '')) ?? 0) || 0;
}

/** Argo's name for a hook that has only `generateName`. */
export function generatedName(prefix: string, revision: string, type: HookType, startedAt: string): string {
  // A chart version or a digest may hold characters that a name cannot.
  const short = revision.length >= 8 ? revision.slice(0, 7) : revision;
  const label = short.replace(/[^a-zA-Z0-9.-]/g, '-').replace(/[.-]+$/, '');
  return prefix + `${label}-${type}-${Math.floor(Date.parse(startedAt) / 1000)}`.toLowerCase();
}

export const isGeneratedName = (name: string, type: string): boolean =>
  name.replace(/\d{10}$/, '').endsWith(`-${type.toLowerCase()}-`);
