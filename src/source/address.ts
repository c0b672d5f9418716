import { clip } from '../lib/json.js';
import { hasRawLogin } from '../lib/mask.js';
import { SourceError } from './sources.js';

/** A repository URL, taken apart. */
export interface Address {
  scheme: 'https' | 'http' | 'ssh' | 'oci' | 'file';
  /** Free of credentials, so fit for messages and command lines. */
  url: string;
  hostname: string;
  /** With the port, if one is written. */
  host: string;
  path: string;
  login?: { username: string; password: string };
}

const SCP_FORM = /^(\w[\w.+-]*)@(\w[\w.-]*):(.+)$/;
const BARE_REGISTRY = /^\w[\w.-]*(:\d+)?(\/|$)/;

/** `bare` says what a URL without a scheme is: for charts, an OCI registry. */
export function parseAddress(text: string, bare: 'git' | 'oci' = 'git'): Address {
  const written = text.trim().replace(/(?<!\/)\/+$/, '');
  if (written.length > 2048) throw invalid(written, 'it is over 2048 characters long');
  if (written.startsWith('/') || written.startsWith('file://')) {
    return { scheme: 'file', url: written, hostname: '', host: '', path: written.replace('file://', '') };
  }
  // Servers resolve dot segments, which would carry a URL out of the prefix that its credentials are for.
  if (/[^!-~]|[\\?#]|[/:](\.|%2e){1,2}(\/|%2f|$)/i.test(written)) {
    throw invalid(written, 'it holds a space, a query or a dot segment');
  }
  if (written.includes('://')) return parseUrl(written);
  if (bare === 'oci' && BARE_REGISTRY.test(written)) return parseUrl(`oci://${written}`);
  const [, , hostname, path] = SCP_FORM.exec(written) ?? [];
  if (!hostname || !path || path.startsWith('-'))
    throw invalid(written, 'use https://, http://, ssh:// or user@host:path');
  return { scheme: 'ssh', url: written, hostname, host: hostname, path: `/${path.replace(/^\//, '')}` };
}

function parseUrl(written: string): Address {
  if (hasRawLogin(written)) throw invalid(written, 'its login holds a /; write that as %2F');
  if (!URL.canParse(written)) throw invalid(written, 'it does not parse');
  const url = new URL(written);
  const scheme = (['https', 'http', 'ssh', 'oci'] as const).find((known) => url.protocol === `${known}:`);
  if (!scheme) throw invalid(written, `the scheme ${url.protocol.slice(0, -1)} is not supported`);
  if (!/^[\w[]/.test(url.hostname) || /^(-|%2d)/i.test(url.username)) throw invalid(written, 'it names no valid host');
  const path = url.pathname === '/' ? '' : url.pathname;
  const place = { scheme, hostname: url.hostname, host: url.host, path };
  const user = scheme === 'ssh' && url.username ? `${url.username}@` : '';
  const address = { ...place, url: `${scheme}://${user}${url.host}${path}` };
  if (scheme === 'ssh' || !(url.username || url.password)) return address;
  try {
    return {
      ...address,
      login: { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) },
    };
  } catch {
    throw invalid(written, 'its user name or password is not percent-encoded');
  }
}

/** The form in which URLs are compared: lower case, without a login or `.git`, and the scp form as ssh://. */
export function normalizeUrl(text: string): string {
  return text
    .trim()
    .toLowerCase()
    .replace(/^(\w[\w.+-]*@[\w.-]+):\/?(?!\/)/, 'ssh://$1/')
    .replace(/^(https?:\/\/)[^/]*@/, '$1')
    .replace(/^(https:\/\/[^/]*):443(?=\/|$)|^(http:\/\/[^/]*):80(?=\/|$)/, '$1$2')
    .replace(/^oci:\/\//, '')
    .replace(/(?<!\/)\/+$/, '')
    .replace(/\.git$/, '');
}

function invalid(written: string, why: string): SourceError {
  const shown = written.replace(/\/\/.*@/s, '//').replace(/\?.*/s, '?…');
  return new SourceError(`${JSON.stringify(clip(shown, 200))} is not a repository URL: ${why}`);
}
