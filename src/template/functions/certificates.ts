import { Buffer } from 'node:buffer';
import { createPrivateKey, generateKeyPairSync, X509Certificate, type KeyObject } from 'node:crypto';
import { URL } from 'node:url';
import { getKey } from '../../lib/json.js';
import { fn, impure, type FunctionTable } from '../callable.js';
import { show } from '../format/value.js';
import { LIMITS, orElse, spend } from '../limits.js';
import { Typed, type Entropy } from '../values.js';
import { decodeBase64 } from './encodings.js';
import { randomBytes } from './random.js';
import { certificatePem, privateKeyPem, type CertificateRequest } from './x509.js';

class Certificate extends Typed {
  readonly type = 'sprig.certificate';
  readonly kind = 'struct';

  constructor(
    readonly certificate: string,
    readonly key: string,
  ) {
    super();
  }

  override fields(): Record<string, string> {
    return { Cert: this.certificate, Key: this.key };
  }
}

interface KeyKind {
  /** Of the step limit: finding primes can take seconds. */
  share: number;
  generate(): { privateKey: KeyObject };
}

const RSA_2048: KeyKind = { share: 0.15, generate: () => generateKeyPairSync('rsa', { modulusLength: 2048 }) };
const KEY_KINDS: Record<string, KeyKind> = {
  rsa: { share: 0.4, generate: () => generateKeyPairSync('rsa', { modulusLength: 4096 }) },
  dsa: { share: 0.4, generate: () => generateKeyPairSync('dsa', { modulusLength: 2048, divisorLength: 256 }) },
  ecdsa: { share: 0.001, generate: () => generateKeyPairSync('ec', { namedCurve: 'P-256' }) },
  ed25519: { share: 0.001, generate: () => generateKeyPairSync('ed25519') },
};
const SIGNING_STEPS = LIMITS.steps / 100;

/** Key material comes from the system, never from a source that a caller could have seeded. */
function generateKey(kind: KeyKind, entropy: Entropy): KeyObject {
  // Fails where randomness is not allowed.
  entropy.random();
  spend(kind.share * LIMITS.steps);
  return kind.generate().privateKey;
}

function addressBytes(value: unknown): Buffer {
  const text = typeof value === 'string' ? value : '';
  const v4 = /^(?:(?:0|[1-9]\d{0,2})(?:\.(?!$)|$)){4}$/.test(text) ? text.split('.').map(Number) : [];
  if (v4.length === 4 && v4.every((part) => part < 256)) return Buffer.from(v4);
  if (!/^[\da-f:.]+$/i.test(text) || !URL.canParse(`ip://[${text}]`))
    throw new Error(`error parsing ip: ${show(value)}`);
  const halves = new URL(`ip://[${text}]`).hostname.slice(1, -1).split('::');
  const [head = '', tail = ''] = halves.map((half) =>
    half.replace(/[^:]+:?/g, (group) => group.replace(':', '').padStart(4, '0')),
  );
  return Buffer.from(head + tail.padStart(32 - head.length, '0'), 'hex');
}

function nameOf(value: unknown): string {
  if (typeof value !== 'string') throw new Error(`error processing alternate dns name: ${show(value)} is not a string`);
  return value;
}

function readKey(pem: string): KeyObject {
  spend(SIGNING_STEPS);
  return orElse(
    () => createPrivateKey(pem),
    () => {
      throw new Error('error parsing private key: it is not an unencrypted key in PEM form');
    },
  );
}

function readPair({ certificate, key }: Certificate): CertificateRequest['issuer'] {
  const parsed = orElse(
    () => new X509Certificate(certificate),
    () => {
      throw new Error('error parsing certificate: it is not a certificate in PEM form');
    },
  );
  return { certificate: parsed, key: readKey(key) };
}

interface Order {
  name: string;
  days: number;
  ips?: unknown[];
  dns?: unknown[];
  authority?: boolean;
  signer?: Typed;
  keyPem?: string;
}

function issue(
  { name, days, ips = [], dns = [], authority = false, signer, keyPem }: Order,
  entropy: Entropy,
): Certificate {
  spend(SIGNING_STEPS + 1000 * (ips.length + dns.length) + 10 * name.length);
  const from = Math.floor(entropy.now() / 1000) * 1000;
  const request: CertificateRequest = {
    commonName: name,
    addresses: ips.map(addressBytes),
    names: dns.map(nameOf),
    authority,
    serial: randomBytes(16, entropy),
    from: new Date(from),
    until: new Date(from + days * 86_400_000),
    issuer: signer && readPair(signer as Certificate),
    key: keyPem === undefined ? generateKey(RSA_2048, entropy) : readKey(keyPem),
  };
  return new Certificate(certificatePem(request), privateKeyPem(request.key));
}

const LEAF = ['string', '[]interface {}', '[]interface {}', 'int'] as const;

export const certificates: FunctionTable = {
  genPrivateKey: impure(['string'], ([name], entropy) => {
    const kind = getKey(KEY_KINDS, name || 'rsa');
    return kind ? privateKeyPem(generateKey(kind, entropy)) : `Unknown type ${name}`;
  }),
  buildCustomCert: fn(['string', 'string'], (certificate, key) => {
    const pair = new Certificate(decodeBase64(certificate).toString(), decodeBase64(key).toString());
    readPair(pair);
    return pair;
  }),
  genCA: impure(['string', 'int'], ([name, days], entropy) => issue({ name, days, authority: true }, entropy)),
  genCAWithKey: impure(['string', 'int', 'string'], ([name, days, keyPem], entropy) =>
    issue({ name, days, authority: true, keyPem }, entropy),
  ),
  genSelfSignedCert: impure(LEAF, ([name, ips, dns, days], entropy) => issue({ name, ips, dns, days }, entropy)),
  genSelfSignedCertWithKey: impure([...LEAF, 'string'], ([name, ips, dns, days, keyPem], entropy) =>
    issue({ name, ips, dns, days, keyPem }, entropy),
  ),
  genSignedCert: impure([...LEAF, 'sprig.certificate'], ([name, ips, dns, days, signer], entropy) =>
    issue({ name, ips, dns, days, signer }, entropy),
  ),
  genSignedCertWithKey: impure(
    [...LEAF, 'sprig.certificate', 'string'],
    ([name, ips, dns, days, signer, keyPem], entropy) => issue({ name, ips, dns, days, signer, keyPem }, entropy),
  ),
};
