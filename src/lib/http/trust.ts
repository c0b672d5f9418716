/** Which certificate authorities count. Git, Go and Node each have variables for that; here each counts for all. */
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { digestOf } from '../json.js';
import type { Environment } from './proxy.js';

const FILE_VARIABLES = ['GIT_SSL_CAINFO', 'SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS'];
const FOLDER_VARIABLES = ['GIT_SSL_CAPATH', 'SSL_CERT_DIR'];
const SYSTEM_FOLDER = '/etc/ssl/certs';
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface Tls {
  /** PEM certificates to trust beside the others. */
  ca?: string;
  insecure?: boolean;
  /** A client certificate and its key, as PEM. */
  cert?: string;
  key?: string;
}

export interface Authorities {
  /** The public ones, the system's and those that the environment names. */
  pem: string;
  /** The variables whose path gave no certificate. */
  empty: string[];
}

const bundles = new LRUCache<string, Authorities>({ max: 4 });
const contexts = new LRUCache<string, SecureContext>({ max: 64 });

const pathsIn = (env: Environment): string =>
  JSON.stringify([...FILE_VARIABLES, ...FOLDER_VARIABLES].map((name) => env[name]));

export function namesAuthorities(env: Environment): boolean {
  return [...FILE_VARIABLES, ...FOLDER_VARIABLES].some((name) => env[name]);
}

/** The files are read once, on first use. */
export function authorities(env: Environment): Authorities {
  const known = bundles.get(pathsIn(env));
  if (known) return known;
  const named = [
    ...FILE_VARIABLES.map((name) => ({ name, found: inFile(env[name] ?? '') })),
    ...FOLDER_VARIABLES.map((name) => ({ name, found: (env[name] ?? '').split(delimiter).flatMap(inFolder) })),
  ];
  const all = [...rootCertificates, ...inFolder(SYSTEM_FOLDER), ...named.flatMap(({ found }) => found)];
  const distinct = new Map(all.map((certificate) => [certificate.replace(/\s/g, ''), certificate]));
  const bundle = {
    pem: `${[...distinct.values()].join('\n')}\n`,
    empty: named.filter(({ name, found }) => env[name] && found.length === 0).map(({ name }) => name),
  };
  bundles.set(pathsIn(env), bundle);
  return bundle;
}

/** To follow the news that a certificate is not trusted: the likely cause, if the environment holds one. */
export function trustHint(env: Environment): string {
  return authorities(env)
    .empty.map((name) => `; no certificate can be read from ${name}`)
    .join('');
}

/** Shared, since parsing the authorities costs many times as much as a handshake. */
export function secureContext({ ca = '', cert, key }: Tls, env: Environment): SecureContext {
  const id = digestOf([pathsIn(env), ca, cert, key]);
  const context = contexts.get(id) ?? createSecureContext({ ca: [authorities(env).pem, ca], cert, key });
  contexts.set(id, context);
  return context;
}

/** Like Go, this passes over what it cannot read: an image's variables often outlive their files. */
function inFile(path: string): string[] {
  try {
    return readFileSync(path, 'utf8').match(CERTIFICATE) ?? [];
  } catch {
    return [];
  }
}

function inFolder(path: string): string[] {
  try {
    return readdirSync(path).flatMap((name) => inFile(join(path, name)));
  } catch {
    return [];
  }
}
