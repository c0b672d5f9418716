import { clip } from '../lib/json.js';

const WORD = /^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/;
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const WORD_RULE = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const quoted = (text: string): string => JSON.stringify(clip(text, 120));

export function isObjectName(name: string): boolean {
  return name.length <= 253 && name.split('.').every((part) => DNS_LABEL.test(part));
}

const isWord = (text: string): boolean => text.length <= 63 && WORD.test(text);

/** Each of these says why the API server would refuse a text, or gives undefined. */
export function nameProblem(name: string): string | undefined {
  if (isObjectName(name)) return undefined;
  if (name === '') return 'the name is empty';
  return `${quoted(name)} is not a valid name: use at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end`;
}

export function keyProblem(key: string): string | undefined {
  const slash = key.indexOf('/');
  if (isWord(key.slice(slash + 1)) && (slash < 0 || isObjectName(key.slice(0, slash)))) return undefined;
  return `${quoted(key)} is not a valid key: after an optional "domain/", use ${WORD_RULE}`;
}

export function labelValueProblem(value: string): string | undefined {
  return value === '' || isWord(value) ? undefined : `${quoted(value)} is not a valid label value: use ${WORD_RULE}`;
}
