import { Buffer } from 'node:buffer';
import { createCipheriv, createDecipheriv, createHmac, scryptSync } from 'node:crypto';
import { getKey } from '../../lib/json.js';
import { byteLength, fromBytes, toBytes, toValidText } from '../bytes.js';
import { fn, impure, type FunctionTable } from '../callable.js';
import { bcrypt } from '../libraries.js';
import { LIMITS, spend } from '../limits.js';
import type { Entropy } from '../values.js';
import { decodeBase64 } from './encodings.js';
import { randomBytes } from './random.js';

/** These hashes are slow on purpose, so one template may make only a few. */
const SLOW_HASH = LIMITS.steps / 10;
const BLOCK = 16;

function bcryptHash(password: string, entropy: Entropy): string {
  if (byteLength(password) > 72)
    return 'failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes';
  spend(SLOW_HASH);
  const salt = bcrypt().encodeBase64(randomBytes(16, entropy), 16);
  return bcrypt().hashSync(toValidText(password), `$2a$10$${salt}`);
}

function aesKey(password: string): Buffer {
  spend(20);
  return Buffer.concat([toBytes(password)], 32);
}

function encrypt(password: string, text: string, entropy: Entropy): string {
  if (text === '') return '';
  const iv = randomBytes(BLOCK, entropy);
  const cipher = createCipheriv('aes-256-cbc', aesKey(password), iv);
  return Buffer.concat([iv, cipher.update(toBytes(text)), cipher.final()]).toString('base64');
}

function decrypt(password: string, encoded: string): string {
  if (encoded === '') return '';
  const bytes = decodeBase64(encoded);
  const cipher = createDecipheriv('aes-256-cbc', aesKey(password), bytes.subarray(0, BLOCK));
  return fromBytes(Buffer.concat([cipher.update(bytes.subarray(BLOCK)), cipher.final()]));
}

// The Master Password algorithm: a shape is chosen, then a character of each class in it.
const SCOPE = Buffer.from('com.lyndir.masterpassword');
const SHAPES: Record<string, string> = {
  maximum: 'anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno',
  long:
    'CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv ' +
    'CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv ' +
    'CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno',
  medium: 'CvcnoCvc CvcCvcno',
  short: 'Cvcn',
  basic: 'aaanaaan aannaaan aaannaaa',
  pin: 'nnnn',
};
const CLASSES: Record<string, string> = {
  C: 'BCDFGHJKLMNPQRSTVWXYZ',
  v: 'aeiou',
  c: 'bcdfghjklmnpqrstvwxyz',
  a: 'AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz',
  n: '0123456789',
  o: "@&%?,=[]_:-+*$#!'^~;()/.",
  x: 'AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()',
};

function uint32(value: number): Buffer {
  return Buffer.from([value >>> 24, value >>> 16, value >>> 8, value]);
}

function scoped(text: string): Buffer {
  return Buffer.concat([SCOPE, uint32(byteLength(text)), toBytes(text)]);
}

function derivePassword(...[counter, type, password, user, site]: [number, string, string, string, string]): string {
  const shapes = getKey(SHAPES, type)?.split(' ');
  if (!shapes) return `cannot find password template ${type}`;
  spend(SLOW_HASH);
  const key = scryptSync(toBytes(password), scoped(user), 64, { N: 32768, r: 8, p: 2, maxmem: 64 << 20 });
  const seed = createHmac('sha256', key).update(scoped(site)).update(uint32(counter)).digest();
  const choose = (choices: ArrayLike<string>, index: number): string =>
    choices[seed.readUInt8(index) % choices.length] ?? '';
  return [...choose(shapes, 0)].map((letter, index) => choose(CLASSES[letter] ?? '', index + 1)).join('');
}

export const cryptography: FunctionTable = {
  bcrypt: impure(['string'], ([password], entropy) => bcryptHash(password, entropy)),
  htpasswd: impure(['string', 'string'], ([user, password], entropy) =>
    user.includes(':') ? `invalid username: ${user}` : `${user}:${bcryptHash(password, entropy)}`,
  ),
  encryptAES: impure(['string', 'string'], ([password, text], entropy) => encrypt(password, text, entropy)),
  decryptAES: fn(['string', 'string'], decrypt),
  derivePassword: fn(['uint32', 'string', 'string', 'string', 'string'], derivePassword),
};
