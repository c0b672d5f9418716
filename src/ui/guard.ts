import type { IncomingMessage } from 'node:http';
import { matchesSecret, Refusal } from '../lib/requests.js';

/** On every answer. Trusted Types with no policy make the browser itself refuse to parse text as HTML. */
export const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** A site that points its own name at 127.0.0.1 still sends that name. Any port will do, for SSH tunnels. */
export function checkHost({ headers: { host = '' } }: IncomingMessage): void {
  if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i.test(host)) {
    throw new Refusal(403, 'the dashboard answers only as 127.0.0.1 or localhost');
  }
}

/** Admits only the dashboard's own page. The key also keeps out the other users of this machine. */
export function checkCaller({ headers }: IncomingMessage, key: string): void {
  const ownOrigin = `http://${headers.host}`;
  const { origin = ownOrigin, 'sec-fetch-site': site = 'same-origin', authorization = '' } = headers;
  if (origin !== ownOrigin || site !== 'same-origin') throw new Refusal(403, 'other sites may not use the dashboard');
  if (!matchesSecret(authorization, `Bearer ${key}`)) {
    throw new Refusal(401, 'open the address that "fleetstep ui" printed');
  }
}
