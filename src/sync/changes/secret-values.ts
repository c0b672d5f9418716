/** A chart may copy what it puts in a Secret to other places, and takes it from values that are in the spec. */
import { createHash } from 'node:crypto';
import type { Manifest } from '../../api/object.js';
import { isObject } from '../../lib/json.js';
import { MASK } from '../../lib/mask.js';
import { isSecret, storedForm } from '../secret-data.js';
import { renderDiff } from './diff-groups.js';
import { withMasks, withStandIns } from './named-secrets.js';

/** A shorter value of a Secret, such as a user name, turns up in other objects by chance. */
const MIN_ANYWHERE = 10;
const MIN_IN_SPEC = 4;

/** A spec is YAML that holds Helm's values as a string of YAML, which may hold JSON in its turn. */
const QUOTINGS = 3;

/** A text as it reads after being quoted up to so many times, in either of YAML's ways. */
function escapedForms(text: string, depth: number): string[] {
  if (depth === 0) return [text];
  const forms = new Set([text, JSON.stringify(text).slice(1, -1), text.replaceAll("'", "''")]);
  return [...forms].flatMap((form) => escapedForms(form, depth - 1));
}

/** YAML escapes what it quotes, and indents a value of many lines, such as a key. */
const formsInYaml = (value: string): string[] => [
  ...escapedForms(value, QUOTINGS),
  ...(value.match(/^\S{32,}$/gm) ?? []),
];

/** What Helm's functions make of a value. */
const encodings = (value: string): string[] => [
  Buffer.from(value).toString('base64'),
  encodeURIComponent(value.toWellFormed()),
  new URLSearchParams({ value }).toString().slice('value='.length),
  ...['sha1', 'sha256', 'sha512'].map((hash) => createHash(hash).update(value).digest('hex')),
];

/** The values of the Secrets among some manifests, and what is named a secret in them or in specs. Longest first. */
export function secretValuesIn(manifests: Manifest[], specs: unknown[]): string[] {
  const inSecrets = manifests.filter(isSecret).flatMap((secret) => {
    const { data } = storedForm(secret);
    const encoded = Object.values(isObject(data) ? data : {}).filter((value) => typeof value === 'string');
    return [...encoded, ...encoded.map((value) => Buffer.from(value, 'base64').toString().trim())];
  });
  const named: string[] = [];
  withStandIns([specs, manifests.filter((manifest) => !isSecret(manifest))], { found: named });
  const values = [...new Set([...inSecrets, ...named])].flatMap((value) => [
    ...formsInYaml(value),
    ...encodings(value),
  ]);
  return [...new Set(values)].sort((a, b) => b.length - a.length);
}

/** Masks them in a diff. A line that differs stays a line that differs. */
export function withoutSecretValues(diff: string, secrets: string[], shortest = MIN_ANYWHERE): string {
  const [first = '', second = '', ...lines] = diff.split('\n');
  const pieces = secrets.filter(({ length }) => length >= shortest);
  const body = pieces.reduce((text, secret) => text.replaceAll(secret, MASK), lines.join('\n'));
  return diff && [first, second, body].join('\n');
}

/** In the diff of a spec, it also masks each value that a Secret holds as a part, such as the password in a URL. */
export function withoutSecretInputs(diff: string, secrets: string[]): string {
  const line = /^([-+ ] +(?:- )?(?:[^\s:]+: )?)["']?(.*?)["']?$/gm;
  return withoutSecretValues(diff, secrets, MIN_IN_SPEC).replace(line, (whole, lead: string, value: string) =>
    value.length >= MIN_IN_SPEC && secrets.some((secret) => secret.includes(value)) ? lead + MASK : whole,
  );
}

/** A diff without what is a secret by its name or shape. A Secret's own values are masked by the diff. */
export function guardedDiff(before: Manifest | undefined, after: Manifest | undefined, secrets: string[] = []): string {
  const known = secrets.filter(({ length }) => length >= MIN_ANYWHERE);
  const [was, is] = [before, after].map((one) => one && (isSecret(one) ? one : withStandIns(one, { known })));
  return withMasks(renderDiff(was, is));
}
