/**
 * An Application's status repeats the URLs of its spec, and is shown far more widely. It is stored without their logins,
 * and whoever needs to use those URLs gets the logins back from the spec.
 */
import { isObject } from '../lib/json.js';
import { withoutLogins } from '../lib/mask.js';
import type { Application } from './application.js';
import type { ApplicationStatus } from './application-status.js';
import { sourcesOf } from './source.js';

const URL_KEYS = ['repoURL', 'server'];
/** A tool's options must stay as they are: an operation renders from them. */
const OPAQUE = ['helm', 'kustomize', 'plugin', 'directory', 'inventory'];

/** Changes the texts under some keys, and shares what stays the same. */
function withTexts<T>(value: T, keys: readonly string[], change: (text: string) => string): T {
  if (Array.isArray(value)) {
    const items = value.map((item: unknown) => withTexts(item, keys, change));
    return items.every((item, index) => item === value[index]) ? value : (items as T);
  }
  if (!isObject(value)) return value;
  let result = value;
  for (const key in value) {
    const member: unknown = value[key];
    if (OPAQUE.includes(key)) continue;
    const changed = typeof member === 'string' && keys.includes(key) ? change(member) : withTexts(member, keys, change);
    if (changed !== member) result = { ...result, [key]: changed };
  }
  return result;
}

export function withoutStatusLogins<T extends ApplicationStatus | undefined>(status: T): T {
  return withTexts(status, [...URL_KEYS, 'message'], withoutLogins);
}

export function withStatusLogins(application: Application): Application {
  const { spec, operation, status } = application;
  const sources = [...sourcesOf(operation?.sync ?? {}), ...sourcesOf(spec ?? {})];
  const urls = [...sources.map((source) => source?.repoURL), spec?.destination?.server];
  const secret = urls.filter((url): url is string => typeof url === 'string' && withoutLogins(url) !== url);
  if (secret.length === 0) return application;
  const restored = new Map(secret.map((url) => [withoutLogins(url), url]));
  return { ...application, status: withTexts(status, URL_KEYS, (url) => restored.get(url) ?? url) };
}
