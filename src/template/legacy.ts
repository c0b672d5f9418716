import { getKey } from '../lib/json.js';
import { positionAt, TemplateError } from './error.js';
import { LIMITS } from './limits.js';

/** Argo CD treats text as a template only if some line of it holds a whole tag. */
function hasWholeTag(text: string): boolean {
  return text.split('\n').some((line) => {
    const open = line.indexOf('{{');
    return open >= 0 && line.includes('}}', open + 2);
  });
}

/** Replaces each `{{key}}` once. A tag that is blank, unknown or not a string stays as written. */
export function renderLegacy(text: string, params: Record<string, unknown>): string {
  let open = text.indexOf('{{');
  if (open < 0 || !hasWholeTag(text)) return text;
  const fail = (reason: string): TemplateError => new TemplateError(reason, positionAt(text, open));
  if (text.length > LIMITS.templateSize) {
    throw fail(`template is longer than the limit of ${LIMITS.templateSize} characters`);
  }

  let output = '';
  let done = 0;
  for (; open >= 0; open = text.indexOf('{{', done)) {
    const close = text.indexOf('}}', open + 2);
    if (close < 0) throw fail('unclosed tag: "{{" has no "}}"');
    const key = text.slice(open + 2, close).trim();
    const value = key === '' ? undefined : getKey(params, key);
    output += text.slice(done, open) + (typeof value === 'string' ? value : text.slice(open, close + 2));
    if (output.length > LIMITS.output) throw fail(`output is longer than the limit of ${LIMITS.output} characters`);
    done = close + 2;
  }
  return output + text.slice(done);
}
