import { RE2JS } from 're2js';
import type { FieldPath } from '../../api/validate.js';
import { messageOf } from '../../lib/json.js';
import { Fault } from '../fault.js';

export type TextTest = (text: string) => boolean;

/** A filter's regular expression: RE2, unanchored. An absent one passes everything. */
export function patternTest(pattern: string | undefined, path: FieldPath): TextTest {
  if (pattern === undefined) return () => true;
  try {
    const compiled = RE2JS.compile(pattern);
    return (text) => compiled.matcher(text).find();
  } catch (error) {
    throw new Fault(path, messageOf(error));
  }
}
