/** The rules that users supply: CEL and Lua in argocd-cm, and the scripts of `--health-scripts`. */
import { healthStatus } from '../../api/application-status.js';
import type { Manifest } from '../../api/object.js';
import { matchesGlob } from '../../lib/glob.js';
import { memoized } from '../../lib/memo.js';
import { groupsOf } from '../argo-kinds.js';
import { customizationsOf, type Customization } from '../customizations.js';
import { groupKindOf } from '../identity.js';
import { celRule } from './cel-rule.js';
import { unknown, type Health } from './verdict.js';

export interface UserRule {
  /** Where it was written. */
  key: string;
  /** Undefined leaves the object to the next rule. */
  judge(object: Manifest): Health | undefined | Promise<Health | undefined>;
}

/** The rules for a `group/Kind`, in the order in which they apply. */
export type UserRules = (groupKind: string) => readonly UserRule[];

export interface LuaSupport {
  /** The scripts of `--health-scripts`. */
  scripts: readonly Customization[];
  run: (script: { source: string; openLibs: boolean }, obj: unknown) => Promise<LuaResult>;
}

type LuaResult = { status: string; message: string } | { problem: string; transient: boolean };

function healthFrom(key: string, result: LuaResult): Health | undefined {
  const failed = (cause: string): Health => ({
    ...unknown(`${key} failed: ${cause}`),
    warning: `the health rule ${key} fails`,
  });
  if ('problem' in result) return failed(result.problem);
  if (result.status === '') return undefined;
  const status = healthStatus.safeParse(result.status).data;
  if (!status) return failed(`its status must be one of ${healthStatus.options.join(', ')}`);
  return result.message ? { status, message: result.message } : { status };
}

/** A script runs once for each version of an object, unless it reads the clock. */
function luaRule({ key, text: source }: Customization, openLibs: boolean, { run }: LuaSupport): UserRule {
  const script = { source, openLibs };
  const [readsClock, readsManagers] = [/\bos\b/.test(source), source.includes('managedFields')];
  const known = new WeakMap<Manifest, Health | undefined>();
  async function judge(object: Manifest): Promise<Health | undefined> {
    if (known.has(object)) return known.get(object);
    const { managedFields, ...metadata } = object.metadata;
    const result = await run(script, readsManagers ? object : { ...object, metadata });
    const health = healthFrom(key, result);
    if (!('problem' in result ? result.transient : readsClock)) known.set(object, health);
    return health;
  }
  return { key, judge };
}

/** As in Argo CD, a kind of the core group is named without a slash, and a name beats a pattern. The longest pattern wins. */
function closest(rules: [string, UserRule][], groupKind: string): UserRule | undefined {
  const bare = (kind: string): string => kind.replace(/^\//, '');
  const matching = rules.filter(([kind]) => matchesGlob(bare(kind), bare(groupKind)));
  const exact = matching.findLast(([kind]) => kind === groupKind);
  return (exact ?? matching.sort(([a], [b]) => b.length - a.length)[0])?.[1];
}

/** `data` is that of argocd-cm. */
export function userRulesFrom(data: Record<string, string> | undefined, lua: LuaSupport): UserRules {
  const open = new Map(
    customizationsOf(data, 'useOpenLibs').map(({ kind, text }) => [kind, /^(t|true|1)$/i.test(text.trim())]),
  );
  const tiers: [string, UserRule][][] = [
    customizationsOf(data, 'healthCEL').map(({ kind, key, text }) => [kind, { key, judge: celRule(key, text) }]),
    customizationsOf(data, 'health')
      .filter(({ text }) => text.trim() !== '')
      .map((rule) => [rule.kind, luaRule(rule, open.get(rule.kind) ?? false, lua)]),
    lua.scripts.map((script) => [script.kind, luaRule(script, true, lua)]),
  ];
  return memoized(1000, (groupKind) => {
    const [group = '', kind = ''] = groupKind.split('/');
    const names = groupsOf({ group, kind }).map((one) => groupKindOf({ group: one, kind }));
    return tiers.flatMap((rules) => names.map((name) => closest(rules, name)).find(Boolean) ?? []);
  });
}
