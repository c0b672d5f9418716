import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import { messageOf } from '../../lib/json.js';
import { fromBytes, toBytes } from '../bytes.js';
import { fn, type FunctionTable } from '../callable.js';
import { orElse, spend } from '../limits.js';
import type { Callable } from '../values.js';

interface Alphabet {
  name: string;
  digit: RegExp;
  /** Characters in a padded group. */
  group: number;
  /** How many digits may stand before the padding. */
  partial: number[];
}

const BASE64: Alphabet = { name: 'base64', digit: /[A-Za-z0-9+/]/, group: 4, partial: [2, 3] };
const BASE32: Alphabet = { name: 'base32', digit: /[A-Z2-7]/, group: 8, partial: [2, 4, 5, 7] };
const BASE32_DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';

/** The offset that Go reports for text that does not decode, or undefined. `text` holds no line breaks. */
function faultIn(text: string, { digit, group, partial, name }: Alphabet): number | undefined {
  const other = text.search(new RegExp(digit.source.replace('[', '[^')));
  const digits = other < 0 ? text.length : other;
  const inGroup = digits % group;
  if (other < 0) return inGroup === 0 ? undefined : digits - inGroup;
  if (text[other] !== '=' || inGroup < 2) return other;
  const end = digits - inGroup + group;
  if (text.length < end) return text.length;
  const notPadding = text.slice(digits + 1, end).search(/[^=]/);
  if (notPadding >= 0 || !partial.includes(inGroup)) return digits + Math.max(notPadding, 0);
  return text.length > end && name === 'base64' ? end : undefined;
}

function digitsOf(encoded: string, alphabet: Alphabet): string {
  const text = encoded.replace(/[\r\n]+/g, '');
  const fault = faultIn(text, alphabet);
  if (fault === undefined) return text.split('=', 1)[0] ?? '';
  const offset = alphabet === BASE64 ? withLineBreaks(fault, encoded) : fault;
  throw new Error(`illegal ${alphabet.name} data at input byte ${offset}`);
}

function withLineBreaks(offset: number, encoded: string): number {
  let moved = offset;
  for (let at = 0; at <= moved; at++) if (encoded[at] === '\n' || encoded[at] === '\r') moved++;
  return moved;
}

export function decodeBase64(text: string): Buffer {
  return Buffer.from(digitsOf(text, BASE64), 'base64');
}

/** Cuts a run of `from`-bit numbers into `to`-bit numbers. The last is filled up with zeros. */
function regroup(numbers: Iterable<number>, from: number, to: number): number[] {
  const result: number[] = [];
  let [held, count] = [0, 0];
  for (const number of numbers) {
    spend(1);
    held = ((held << from) | number) & 0xffff;
    for (count += from; count >= to; count -= to) result.push((held >> (count - to)) & ((1 << to) - 1));
  }
  if (count > 0) result.push((held << (to - count)) & ((1 << to) - 1));
  return result;
}

function encodeBase32(text: string): string {
  const digits = regroup(toBytes(text), 8, 5).map((digit) => BASE32_DIGITS.charAt(digit));
  return digits.join('').padEnd(Math.ceil(digits.length / 8) * 8, '=');
}

function decodeBase32(text: string): Buffer {
  const digits = Buffer.from(digitsOf(text, BASE32)).map((code) => BASE32_DIGITS.indexOf(String.fromCharCode(code)));
  return Buffer.from(regroup(digits, 5, 8).slice(0, Math.floor((digits.length * 5) / 8)));
}

/** Sprig's decoders give their error as the result. */
function decoder(decode: (text: string) => Buffer): Callable {
  return fn(['string'], (text) => orElse(() => fromBytes(decode(text)), messageOf));
}

function digest(algorithm: string): Callable {
  return fn(['string'], (text) => {
    spend(10);
    return createHash(algorithm).update(toBytes(text)).digest('hex');
  });
}

function adler32(text: string): string {
  let [low, high] = [1, 0];
  for (const byte of toBytes(text)) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  return String(high * 65536 + low);
}

export const encodings: FunctionTable = {
  b64enc: fn(['string'], (text) => toBytes(text).toString('base64')),
  b64dec: decoder(decodeBase64),
  b32enc: fn(['string'], encodeBase32),
  b32dec: decoder(decodeBase32),
  sha1sum: digest('sha1'),
  sha256sum: digest('sha256'),
  sha512sum: digest('sha512'),
  adler32sum: fn(['string'], adler32),
};
