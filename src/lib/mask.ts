/** What is taken out of any text on its way to a status, an Event, a log, a notification or a terminal. */

export const MASK = '***';

/** From a scheme to the last `@` before a space, a quote or the next URL. */
const BEFORE_AT = /\b([a-z][a-z0-9+]{1,15}:\/\/)((?:(?!:\/\/)[^\s"\\]){1,2048})@(?!sha\d+:)(?=([^\s"/]*))/gi;
const HOST = /^(localhost|\[[0-9a-f:.]+\]|[\w-]+(\.[\w-]+)+)(:\d*)?\W*$|^[\w-]+:\d+\W*$/i;

/** How much of the text between a scheme and an `@` is a login. One with a raw `/` looks much like a host and a path. */
function loginLength(scheme: string, written: string, after: string): number {
  const [authority = ''] = written.split(/[/?#]/, 1);
  if (authority === written)
    return scheme.toLowerCase() === 'ssh://' && !written.includes(':') ? 0 : written.length + 1;
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  const isDotted = HOST.test(host) && /[.[]|^localhost/.test(host);
  const hasNoPort = /:(?!\d+$)/.test(host) && !isDotted;
  if (hasNoPort || (!isDotted && HOST.test(after))) return written.length + 1;
  return authority.length - host.length;
}

/** Takes the login out of every URL in a text. The user of an ssh:// URL is no secret, and stays. */
export function withoutLogins(text: string): string {
  if (!text.includes('@')) return text;
  return text.replace(BEFORE_AT, (_, scheme: string, written: string, after: string) => {
    return scheme + `${written}@`.slice(loginLength(scheme, written, after));
  });
}

/** A parser would take a part of such a login for the host, and messages would then name it. */
export function hasRawLogin(url: string): boolean {
  return /[/?#]/.test(url.slice(url.indexOf('://') + 3).slice(0, url.length - withoutLogins(url).length));
}

/** A JSON value without the logins in its texts. It shares what has none. */
export function withoutLoginsIn<T>(value: T): T {
  if (typeof value === 'string') return withoutLogins(value) as T;
  if (typeof value !== 'object' || value === null) return value;
  const members = Object.entries(value).map(([key, member]): [string, unknown] => [
    key,
    withoutLoginsIn<unknown>(member),
  ]);
  if (members.every(([key, member]) => member === value[key as keyof T])) return value;
  return (Array.isArray(value) ? members.map(([, member]) => member) : Object.fromEntries(members)) as T;
}

/** A header's value, its token without the scheme, and what a Basic one encodes. */
function formsOf(credential: string): string[] {
  const [, scheme = '', token = ''] = /^(\w+) +(\S+)$/.exec(credential) ?? [];
  const login = scheme.toLowerCase() === 'basic' ? Buffer.from(token, 'base64').toString() : '';
  const forms = [credential, token, login, login.slice(login.indexOf(':') + 1)];
  return forms.flatMap((form) => [form, JSON.stringify(form).slice(1, -1), encodeURIComponent(form.toWellFormed())]);
}

/** A server's words without the credentials that it was sent, which some servers repeat. */
export function withoutEchoes(text: string, credentials: readonly (string | undefined)[]): string {
  const forms = credentials
    .flatMap((credential) => formsOf(credential?.trim() ?? ''))
    .filter(({ length }) => length >= 4);
  return forms.sort((a, b) => b.length - a.length).reduce((rest, form) => rest.replaceAll(form, MASK), text);
}
