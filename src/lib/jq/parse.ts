/** Reads the part of jq that picks out fields. It has no loops, definitions, variables or access to the host. */

export type JqNode =
  | { op: 'self' }
  | { op: 'literal'; value: unknown }
  | { op: 'each' | 'collect'; of: JqNode }
  | { op: 'index'; of: JqNode; key: JqNode }
  | { op: 'slice'; of: JqNode; from: JqNode; to: JqNode }
  | { op: 'binary'; operator: string; left: JqNode; right: JqNode }
  | { op: 'if'; test: JqNode; then: JqNode; otherwise: JqNode }
  | { op: 'call'; name: string; args: JqNode[] };

export class JqError extends Error {
  override readonly name = 'JqError';
}

const MAX_TOKENS = 500;
const MAX_LENGTH = 4096;
const SELF: JqNode = { op: 'self' };
const TOKEN = /#.*|"(?:[^"\\]|\\.)*"|\.\.|\.?[A-Za-z_]\w*|-?\d+(?:\.\d+)?|[=!<>]=|\/\/|\S/g;
/** From the loosest to the tightest. */
const OPERATORS = [['|'], [','], ['//'], ['or'], ['and'], ['==', '!=', '<', '<=', '>', '>=']];

export function parseJq(text: string): JqNode {
  if (text.length > MAX_LENGTH) throw new JqError(`it is longer than ${MAX_LENGTH} characters`);
  const tokens = (text.match(TOKEN) ?? []).filter((token) => !token.startsWith('#'));
  if (tokens.length > MAX_TOKENS) throw new JqError(`it has more than ${MAX_TOKENS} parts`);
  const node = expression(tokens);
  if (tokens.length > 0) unexpected(tokens[0]);
  return node;
}

function unexpected(token: string | undefined): never {
  throw new JqError(token === undefined ? 'it ends too early' : `${token} is not supported at this place`);
}

const peek = (tokens: string[]): string => tokens[0] ?? '';

function take(tokens: string[], token: string): boolean {
  return tokens[0] === token && tokens.shift() !== undefined;
}

function closedBy(tokens: string[], closer: string): JqNode {
  const node = expression(tokens);
  return take(tokens, closer) ? node : unexpected(tokens[0]);
}

function expression(tokens: string[], level = 0): JqNode {
  const operators = OPERATORS[level];
  if (!operators) return postfix(tokens);
  let left = expression(tokens, level + 1);
  while (operators.includes(peek(tokens))) {
    left = { op: 'binary', operator: tokens.shift() ?? '', left, right: expression(tokens, level + 1) };
  }
  return left;
}

function literal(token: string): JqNode {
  try {
    return { op: 'literal', value: JSON.parse(token) };
  } catch {
    return unexpected(token);
  }
}

/** What follows a `[` after a value: `]`, `key]` or `from:to]`. */
function bracketed(tokens: string[], of: JqNode): JqNode {
  if (take(tokens, ']')) return { op: 'each', of };
  const key = peek(tokens) === ':' ? literal('null') : expression(tokens);
  if (take(tokens, ']')) return { op: 'index', of, key };
  if (!take(tokens, ':')) unexpected(tokens[0]);
  return { op: 'slice', of, from: key, to: take(tokens, ']') ? literal('null') : closedBy(tokens, ']') };
}

function postfix(tokens: string[]): JqNode {
  let of = /^\.(\w|$)/.test(peek(tokens)) ? SELF : term(tokens);
  for (;;) {
    if (/^\.\w/.test(peek(tokens))) {
      of = { op: 'index', of, key: { op: 'literal', value: tokens.shift()?.slice(1) } };
    } else if (take(tokens, '[')) {
      of = bracketed(tokens, of);
    } else if (take(tokens, '.')) {
      if (peek(tokens).startsWith('"')) of = { op: 'index', of, key: literal(tokens.shift() ?? '') };
      else if (of !== SELF && tokens[0] !== '[') unexpected('.');
    } else if (!take(tokens, '?')) {
      return of;
    }
  }
}

function term(tokens: string[]): JqNode {
  const token = tokens.shift() ?? unexpected(undefined);
  if (token === '(') return closedBy(tokens, ')');
  if (token === '[') return take(tokens, ']') ? literal('[]') : { op: 'collect', of: closedBy(tokens, ']') };
  if (token === '..') return { op: 'call', name: 'recurse', args: [] };
  if (token === 'if') return conditional(tokens);
  if (/^(true|false|null)$|^[^A-Za-z_]/.test(token)) return literal(token);
  const args: JqNode[] = [];
  if (take(tokens, '(')) {
    do args.push(expression(tokens));
    while (take(tokens, ';'));
    if (!take(tokens, ')')) unexpected(tokens[0]);
  }
  return { op: 'call', name: token, args };
}

function conditional(tokens: string[]): JqNode {
  const test = closedBy(tokens, 'then');
  const then = expression(tokens);
  if (take(tokens, 'elif')) return { op: 'if', test, then, otherwise: conditional(tokens) };
  if (take(tokens, 'else')) return { op: 'if', test, then, otherwise: closedBy(tokens, 'end') };
  return take(tokens, 'end') ? { op: 'if', test, then, otherwise: SELF } : unexpected(tokens[0]);
}
