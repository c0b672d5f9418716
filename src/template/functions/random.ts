import { Buffer } from 'node:buffer';
import { impure, type FunctionTable } from '../callable.js';
import { spend } from '../limits.js';
import type { Callable, Entropy } from '../values.js';

const DIGITS = '0123456789';
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const PRINTABLE = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 32 + index));

function below(bound: number, entropy: Entropy): number {
  return Math.floor(entropy.random() * bound);
}

function draw(count: number, bound: number, entropy: Entropy): number[] {
  spend(Math.max(count, 0) * 4);
  return Array.from({ length: count }, () => below(bound, entropy));
}

export function randomBytes(count: number, entropy: Entropy): Buffer {
  if (count < 0) throw new Error(`length ${count} is negative`);
  return Buffer.from(draw(count, 256, entropy));
}

function randomText(alphabet: string): Callable {
  return impure(['int'], ([count], entropy) =>
    draw(count, alphabet.length, entropy)
      .map((index) => alphabet[index])
      .join(''),
  );
}

function uuid(entropy: Entropy): string {
  const bytes = randomBytes(16, entropy);
  bytes[6] = (bytes.readUInt8(6) & 0x0f) | 0x40;
  bytes[8] = (bytes.readUInt8(8) & 0x3f) | 0x80;
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function shuffle(text: string, entropy: Entropy): string {
  spend(text.length * 4);
  const shuffled: string[] = [];
  for (const character of text) {
    const place = below(shuffled.length + 1, entropy);
    shuffled.push(shuffled[place] ?? character);
    shuffled[place] = character;
  }
  return shuffled.join('');
}

export const random: FunctionTable = {
  randAlphaNum: randomText(LETTERS + DIGITS),
  randAlpha: randomText(LETTERS),
  randNumeric: randomText(DIGITS),
  randAscii: randomText(PRINTABLE),
  randBytes: impure(['int'], ([count], entropy) => randomBytes(count, entropy).toString('base64')),
  randInt: impure(['int', 'int'], ([min, max], entropy) => {
    if (max <= min) throw new Error(`no number is at least ${min} and less than ${max}`);
    return BigInt(min + below(max - min, entropy));
  }),
  uuidv4: impure([], (_, entropy) => uuid(entropy)),
  shuffle: impure(['string'], ([text], entropy) => shuffle(text, entropy)),
};
