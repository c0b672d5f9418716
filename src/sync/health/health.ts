/**
 * The health of one object, from that object alone. Start here, then read kinds.ts for the kinds that have a rule in
 * code, reader/ for all others, and release.ts for what our own writes add to a rule's verdict.
 */
import { healthStatus, type HealthStatus } from '../../api/application-status.js';
import type { Manifest } from '../../api/object.js';
import { clip } from '../../lib/json.js';
import { groupKindOf, refOf } from '../identity.js';
import { KIND_RULES } from './kinds.js';
import { operatorRuleFor } from './reader/operators.js';
import { readHealth } from './reader/reader.js';
import type { UserRules } from './user-rules.js';
import { reportsStatus, type Health } from './verdict.js';

export type { Health };

export interface Ruling {
  /** Undefined if nothing says how to judge the object. */
  health: Health | undefined;
  /** The key or file of a user's rule, or one of the three below. */
  rule: string;
  warning?: string;
}

export const OWN_RULES = { kind: 'built-in', operator: 'operator', general: 'general' };

const MESSAGE_LIMIT = 512;
const BUILT_IN_GROUPS =
  /^([^.]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export const isCustomGroup = (group: string): boolean => !BUILT_IN_GROUPS.test(group);

function ruling(health: Health | undefined, rule: string): Ruling {
  const message = health?.message && clip(health.message, MESSAGE_LIMIT);
  const shown = message === health?.message ? health : health && { ...health, message };
  return { health: shown, rule, warning: health?.warning };
}

/** By Fleetstep's own rules. For a `hook`, a Pod is judged by whether it ends. */
export function ownRuling(object: Manifest, hook = false): Ruling {
  const ref = refOf(object);
  const kindRule = KIND_RULES.get(groupKindOf(ref));
  if (kindRule) return ruling(kindRule(object, hook), OWN_RULES.kind);
  // The phase of a Namespace or a PersistentVolume is no outcome of a release.
  if (ref.group === '') return { health: undefined, rule: OWN_RULES.general };
  const operatorRule = operatorRuleFor(groupKindOf(ref));
  const read = ruling(readHealth(object, operatorRule), operatorRule ? OWN_RULES.operator : OWN_RULES.general);
  if (read.health || !reportsStatus(object) || !isCustomGroup(ref.group)) return read;
  return {
    ...read,
    warning: `no health rule can judge the status of ${ref.kind}.${ref.group}, so it holds nothing up`,
  };
}

/** By the first rule that gives a verdict: the user's, then our own. */
export async function rulingOn(object: Manifest, rules: UserRules, hook = false): Promise<Ruling> {
  for (const rule of rules(groupKindOf(refOf(object)))) {
    const health = await rule.judge(object);
    if (health) return ruling(health, rule.key);
  }
  return ownRuling(object, hook);
}

/** Healthy if there are none. */
export function worstHealth(statuses: Iterable<HealthStatus>): HealthStatus {
  const present = new Set(statuses);
  return healthStatus.options.findLast((status) => present.has(status)) ?? 'Healthy';
}
