/**
 * A tool's error may quote a password from its inputs, and goes into status, Events and chat. Two nets take values out:
 * the values that the inputs are known to hold, and the shapes in which the tools quote theirs.
 */
import { MASK } from '../../lib/mask.js';

/** An input that may hold secrets, named as its author knows it. */
export interface Confidential {
  name: string;
  text: string;
}

interface Value {
  text: string;
  place: string;
  /** Its key says that it is secret, so it is masked even if it looks like a word of the message. */
  sensitive: boolean;
}

const MIN_LENGTH = 3;
const MAX_PLACES = 3;
const SENSITIVE = /pass|pwd|secret|token|key|auth|cred/i;
/** Read line by line, since the fault may be that the file does not parse. */
const ASSIGNMENT = /([\w.-]+)["']?(?:=|:[ \t]+|":)("(?:\\.|[^"\\])*"|'[^']*'|[^\n]*)/g;

const QUOTINGS: [RegExp, string][] = [
  [/unknown anchor '.*?' referenced/g, 'an alias names no anchor; put text that starts with * in quotes'],
  [/literal sources \[.*\]: invalid literal source .*, expected/g, 'a literal of a generator is invalid: expected'],
  [/literal sources \[.*\]:/g, 'the literals of a generator:'],
  [/line \[[\d ]+\] has invalid utf8 bytes.*/g, 'a line is not UTF-8'],
  [/"(?:\\.|[^"\\])*"(?= is not a valid key name| has no value)/g, MASK],
  [/(?<=at '[^']*': )'(?:\\.|[^'\\])*'/g, 'the value'],
  [/(?<=(?:[mM]inimum|[mM]aximum|multipleOf): )got [^ ]+, /g, ''],
  [/(?<=with config: )`.*`/g, MASK],
  [/(?<=patch from )\[.*\]/g, MASK],
  [/(?<=!!\w+ )`[^`]*`/g, MASK],
  [/(?<=invalid map key: |can't iterate over ).*/g, MASK],
  [/\bmap\[[^\]\s:]+:.*\]/g, MASK],
];

function valuesOn(line: string, place: string, secret: boolean): Value[] {
  const found = [...line.matchAll(ASSIGNMENT)].flatMap(([, key = '', written = '']) => {
    const sensitive = secret || SENSITIVE.test(key);
    const whole = written
      .replace(/\s+#.*/, '')
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2')
      .replace(/^[*&!]|["']$/g, '');
    // A flow list or mapping holds several.
    const parts = /^[[{]/.test(whole) ? whole.slice(1).split(/\s*[,[\]{}]\s*/) : [];
    const inner = parts.flatMap((part) => valuesOn(part, place, secret));
    return [{ text: whole, place, sensitive }, ...inner];
  });
  // A line of a block of text, or an item of a list.
  return found.length > 0 || line.trimEnd().endsWith(':')
    ? found
    : [{ text: line.replace(/^[\s-]*/, '').trim(), place, sensitive: false }];
}

function valuesIn({ name, text }: Confidential): Value[] {
  const secret = /^\s*"?kind"?:\s*"?Secret\b|\.env$/m.test(`${name}\n${text}`);
  const structure = /^\s*(#|(apiVersion|kind|name|namespace|type):)/;
  return text
    .split('\n')
    .flatMap((line, index) =>
      structure.test(line)
        ? []
        : valuesOn(line.slice(0, 4096), text.includes('\n') ? `${name}:${index + 1}` : name, secret),
    );
}

/** Where a value stands on its own in a message: not as a part of a word or a path, nor as a word of the message's own. */
function occurrences({ text, sensitive }: Value): RegExp {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const isWord = !sensitive && /^[a-zA-Z][a-z]*$/.test(text);
  return new RegExp(isWord ? `(?<=["'=])${literal}(?=["' \\]])` : `(?<![\\w/.])${literal}(?![\\w/=])`, 'g');
}

/** The complaint without the values of its inputs, and with the places of those that it quoted. */
export function withoutValues(complaint: string, inputs: readonly Confidential[]): string {
  const names = new Set(inputs.map(({ name }) => name.slice(name.lastIndexOf('/') + 1)));
  const quoted = inputs
    .flatMap(valuesIn)
    .filter(({ text }) => text.length >= MIN_LENGTH && !names.has(text) && complaint.includes(text))
    .filter((value) => occurrences(value).test(complaint))
    .sort((a, b) => b.text.length - a.text.length);
  const shaped = QUOTINGS.reduce((text, [shape, replacement]) => text.replace(shape, replacement), complaint);
  const masked = quoted.reduce((text, value) => text.replace(occurrences(value), MASK), shaped);
  const places = [...new Set(quoted.map(({ place }) => place))].slice(0, MAX_PLACES);
  return places.length > 0 ? `see ${places.join(', ')}: ${masked}` : masked;
}
