import { getKey } from '../../lib/json.js';

/** What a check is sampled for: an application, or without a name a whole step. */
export interface Subject {
  /** Absent in a set without lanes. */
  lane?: string;
  name?: string;
  labels?: Record<string, string>;
  namespace?: string;
}

const TAG = /\{\{([^{}]*)\}\}/g;
const LABELS = 'metadata.labels.';

function valueOf(tag: string, subject: Subject | undefined): string {
  if (tag === 'lane') {
    if (subject?.lane === undefined) throw new Error('{{lane}} is filled in only in a set with lanes');
    return subject.lane;
  }
  if (subject?.name === undefined) throw new Error(`{{${tag}}} is filled in only with perApplication: true`);
  if (tag !== 'name' && tag !== 'namespace' && !tag.startsWith(LABELS)) {
    throw new Error(`{{${tag}}} is not one of {{lane}}, {{name}}, {{namespace}} and {{${LABELS}KEY}}`);
  }
  const value = tag === 'name' || tag === 'namespace' ? subject[tag] : getKey(subject.labels, tag.slice(LABELS.length));
  if (value === undefined) throw new Error(`the application has no value for {{${tag}}}`);
  return value;
}

/** `escape` gets the user's text before the tag, which tells what kind of place the value goes into. */
function fill(text: string, subject: Subject | undefined, escape: (value: string, before: string) => string): string {
  return text.replace(TAG, (_, tag: string, at: number) => escape(valueOf(tag.trim(), subject), text.slice(0, at)));
}

/** The string literal that is still open at the end of some PromQL or JSON, and what precedes it. */
function openString(text: string): { quote: string; lead: string } | undefined {
  const lead = /^(?:[^"'`#]|#[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)*/s.exec(text)?.[0] ?? '';
  return lead.length < text.length ? { quote: text.charAt(lead.length), lead } : undefined;
}

/** Outside quotes nothing can be escaped, so only a single word or number may go there. */
function bare(value: string): string {
  if (!/^[\w.]+$/.test(value)) throw new Error(`"${value}" is not one word or number, so its tag must be in quotes`);
  return value;
}

const inJsonString = (value: string): string => JSON.stringify(value).slice(1, -1);

export function fillQuery(query: string, subject: Subject | undefined): string {
  return fill(query, subject, (value, before) => {
    const open = openString(before);
    if (!open) return bare(value);
    const literal = /[=!]~\s*$/.test(open.lead) ? value.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&') : value;
    if (open.quote === '"') return inJsonString(literal);
    if (open.quote === "'") return inJsonString(literal).replaceAll('\\"', '"').replaceAll("'", "\\'");
    if (literal.includes('`')) throw new Error(`"${value}" cannot go between backticks; use double quotes`);
    return literal;
  });
}

/** Credentials go to the host that the set names, so no application's label may choose another. */
export function fillUrl(url: string, subject: Subject | undefined): string {
  return fill(url, subject, (value, before) => {
    if (!/^https?:\/\/[^/?#\\\s]+[/?]/i.test(before)) throw new Error('a tag may not be part of the host of a URL');
    if (/^\.{0,2}$/.test(value) && !before.includes('?')) throw new Error(`"${value}" cannot be part of a URL's path`);
    return encodeURIComponent(value);
  });
}

export function fillHeaders(headers: Record<string, string>, subject: Subject | undefined): Record<string, string> {
  const filled = Object.entries(headers).map(([written, text]): [string, string] => {
    const name = written.toLowerCase();
    const value = fill(text, subject, (plain) => plain);
    if (name === 'host' && value !== text) throw new Error('a tag may not be part of the Host header');
    return [name, value];
  });
  return Object.fromEntries(filled);
}

/** The type of a body for which the check names none. */
export function contentTypeOf(body: string): string {
  return /^\s*(\[|\{(?!\{))/.test(body) ? 'application/json' : 'text/plain';
}

export function fillBody(body: string, contentType: string, subject: Subject | undefined): string {
  return fill(body, subject, (value, before) => {
    if (/json/i.test(contentType)) return openString(before) ? inJsonString(value) : bare(value);
    return /urlencoded/i.test(contentType) ? encodeURIComponent(value) : value;
  });
}
