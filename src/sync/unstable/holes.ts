/**
 * A text that differs between two renders may be a whole password, or a settings file with one in it. Only the parts
 * that differ, its holes, keep their live values, so that a change to the rest of the file is still applied.
 */
import { diffArrays } from 'diff';

/** A PEM block, a run that may be one random word, or any other character. */
const TOKEN = /-----BEGIN [^-]+-----[^-]*-----END [^-]+-----|[\w+/.-]+=*|[^]/g;
/** Less than this in common, between two holes or in a whole text, may be chance. */
const MIN_GAP = 4;
const MIN_STABLE = 8;
const MAX_EDITS = 2000;
/** Stands for a hole among tokens, none of which is empty. */
const HOLE = '';

const tokensOf = (text: string): string[] => text.match(TOKEN) ?? [];

/** A text in pieces: the stable ones, with one hole between each two. */
export interface Pattern {
  stable: string[];
  holes: string[];
}

const wholeHole = (text: string): Pattern => ({ stable: ['', ''], holes: [text] });

/** Undefined if the two differ only in order, as when a template ranges over `keys`. */
export function patternOf(first: string, second: string): Pattern | undefined {
  const [a, b] = [tokensOf(first), tokensOf(second)];
  if (a.toSorted().join() === b.toSorted().join()) return undefined;
  const changes = diffArrays(a, b, { maxEditLength: MAX_EDITS });
  if (!changes) return wholeHole(first);
  const [stable, holes] = [[''], [] as string[]];
  for (const { added, removed, value } of changes) {
    const text = added ? '' : value.join('');
    const gap = stable.pop() ?? '';
    if (!added && !removed) stable.push(gap + text);
    else if (holes.length > 0 && gap.length < MIN_GAP && !gap.includes('\n')) {
      holes.push(`${holes.pop()}${gap}${text}`);
      stable.push('');
    } else {
      holes.push(text);
      stable.push(gap, '');
    }
  }
  return stable.join('').length < MIN_STABLE ? wholeHole(first) : { stable, holes };
}

/** The holes of a text whose stable pieces are all as they were. */
function exactHoles({ stable }: Pattern, text: string): string[] | undefined {
  const [head = '', ...rest] = stable;
  if (!text.startsWith(head)) return undefined;
  const holes: string[] = [];
  let at = head.length;
  for (const [index, piece] of rest.entries()) {
    const end = index === rest.length - 1 ? text.length - piece.length : text.indexOf(piece, at);
    if (end < at || !text.startsWith(piece, end)) return undefined;
    holes.push(text.slice(at, end));
    at = end + piece.length;
  }
  return holes;
}

/** What a live text has in place of each hole. Undefined for a hole that it lacks. */
export function holesIn(pattern: Pattern, live: string): (string | undefined)[] {
  const lines = (text: string): number => text.split('\n').length;
  const isWhole = pattern.stable.join('') === '';
  const exact = exactHoles(pattern, live);
  // A hole that has grown by lines has swallowed settings that the render no longer has.
  const fits = (hole: string, index: number): boolean =>
    isWhole || hole.startsWith('-----') || lines(hole) === lines(pattern.holes[index] ?? '');
  if (exact?.every(fits)) return exact;
  const tokens = pattern.stable.flatMap((piece, index) => [...(index > 0 ? [HOLE] : []), ...tokensOf(piece)]);
  const changes = diffArrays(tokens, tokensOf(live), { maxEditLength: MAX_EDITS }) ?? [];
  const found = changes.flatMap(({ removed, value }, index) => {
    const next = changes[index + 1];
    return removed
      ? value.flatMap((token, at) => (token === HOLE ? [opposite(value, at, next?.added ? next.value : [])] : []))
      : [];
  });
  return pattern.holes.map((_, index) => found[index]);
}

/** The live token or tokens that stand where a hole does, in a stretch where the two texts differ. */
function opposite(ours: string[], at: number, theirs: string[]): string | undefined {
  if (theirs.length === 0) return undefined;
  if (ours.length === theirs.length) return theirs[at];
  const lineEnd = theirs.indexOf('\n', 1);
  if (ours.length === 1) return (lineEnd === -1 ? theirs : theirs.slice(0, lineEnd)).join('');
  return at === 0 ? theirs[0] : at === ours.length - 1 ? theirs.at(-1) : undefined;
}

export function filled({ stable }: Pattern, holes: readonly string[]): string {
  return stable.map((piece, index) => piece + (holes[index] ?? '')).join('');
}
