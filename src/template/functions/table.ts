import type { Callable } from '../values.js';
import { argo } from './argo.js';
import { builtins } from './builtins.js';
import { casing } from './casing.js';
import { certificates } from './certificates.js';
import { cryptography } from './cryptography.js';
import { dates } from './dates.js';
import { encodings } from './encodings.js';
import { json } from './json.js';
import { lists } from './lists.js';
import { logic } from './logic.js';
import { maps } from './maps.js';
import { numbers } from './numbers.js';
import { paths } from './paths.js';
import { random } from './random.js';
import { regex } from './regex.js';
import { strings } from './strings.js';
import { urls } from './urls.js';
import { versions } from './versions.js';

/** Go's built-in functions, Sprig's and Argo CD's. `and` and `or` belong to the evaluator. */
export const FUNCTIONS: ReadonlyMap<string, Callable> = new Map(
  Object.entries({
    ...builtins,
    ...argo,
    ...casing,
    ...certificates,
    ...cryptography,
    ...dates,
    ...encodings,
    ...json,
    ...lists,
    ...logic,
    ...maps,
    ...numbers,
    ...paths,
    ...random,
    ...regex,
    ...strings,
    ...urls,
    ...versions,
  }),
);

export function isFunction(name: string): boolean {
  return FUNCTIONS.has(name) || name === 'and' || name === 'or';
}
