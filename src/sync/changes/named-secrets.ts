/** Secrets that are in no Secret, or that a chart has made into something else. Their names and shapes give them away. */
import { createHash } from 'node:crypto';
import { isObject } from '../../lib/json.js';
import { MASK, withoutLogins } from '../../lib/mask.js';

const KEYS = '(?:api|access|private|secret|signing|encryption|license|master)[-_.]?key';
/** How such a name ends. `existingSecret` and its like name an object. */
const ENDING = `(?:(?<!by|com)pass(?:word|wd|phrase)?|pwd|(?<!(?:existing|pull|tls)[-_]?)secret|token|credentials?|${KEYS})`;
/** A chart's checksum of a Secret would let anyone try passwords against it. */
const NAME = new RegExp(`${ENDING}$|^checksum/`, 'i');

const QUOTED = String.raw`"(?:[^"\\\n]|\\.)*"|'[^\n]*'`;
const BLOCK = String.raw`[|>][-+]?(?=\n( +))(?:\n\3.*)+`;
/** In a text that is a file or a command line. The first group stays, and the second goes. */
const SHAPES = [
  new RegExp(String.raw`(${ENDING}["']?(?:: +|:(?=")| += +))(${QUOTED}|${BLOCK}|[^\s{[].*)`, 'gi'),
  new RegExp(String.raw`(${ENDING}=)(${QUOTED}|[^\s&;]+)`, 'gi'),
  /(-----BEGIN [A-Z ]*PRIVATE KEY-----\s)([^-]+)/g,
  /(\$(?:2[abxy]?|apr1|argon2\w+|[156])\$)(\S{16,})/g,
  /(\b(?:Bearer|Basic) )([\w.~+/=-]{16,})/g,
];

const tellsNothing = (value: string): boolean => /^["']?(true|false|null|\$[({]\w+[)}])?["']?$/.test(value);

/** Stands for a secret while a diff is made, so that a line that differs stays a line that differs. */
const standIn = (secret: string): string => `hidden${createHash('sha256').update(secret).digest('hex')}`;
export const withMasks = (diff: string): string => diff.replace(/hidden[0-9a-f]{64}/g, MASK);

/** The option of a command line of which an argument is the value. */
function flagBefore(list: unknown[], at: number): string {
  const [flag, argument] = [list[at - 1], list[at]];
  return typeof flag === 'string' &&
    typeof argument === 'string' &&
    /^--[\w-]+$/.test(flag) &&
    !argument.startsWith('-')
    ? flag
    : '';
}

/** A JSON value with stand-ins for such secrets, which are added to `found`. The `known` go first, so that none is cut in two. */
export function withStandIns<T>(value: T, { known = [], found = [] }: { known?: string[]; found?: string[] }): T {
  const hide = (secret: string): string => {
    if (tellsNothing(secret)) return secret;
    found.push(secret.replace(/^(["'])(.*)\1$/, '$2'));
    return standIn(secret);
  };
  const inText = (text: string): string =>
    SHAPES.reduce(
      (rest, shape) => rest.replace(shape, (_, lead: string, secret: string) => lead + hide(secret)),
      text.replace(/\b\w{2,16}:\/\/[^\s"]{1,2048}@[^\s"]*/g, (url) =>
        withoutLogins(url) === url ? url : withoutLogins(url) + standIn(url),
      ),
    );
  const withoutKnown = (text: string): string =>
    known.reduce((rest, secret) => rest.replaceAll(secret, () => standIn(secret)), text);
  const walk = (one: unknown, name: string): unknown => {
    if (Array.isArray(one)) return one.map((member, at) => walk(member, flagBefore(one, at)));
    // An environment variable, or a parameter of Helm's, has its name beside its value.
    const nameOf = (key: string): string =>
      key === 'value' && isObject(one) && typeof one.name === 'string' ? one.name : key;
    if (isObject(one))
      return Object.fromEntries(Object.entries(one).map(([key, member]) => [key, walk(member, nameOf(key))]));
    if (NAME.test(name) && (typeof one === 'string' || typeof one === 'number')) return hide(String(one));
    return typeof one === 'string' ? inText(withoutKnown(one)) : one;
  };
  return walk(value, '') as T;
}
