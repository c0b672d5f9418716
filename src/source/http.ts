import { setMaxListeners } from 'node:events';
import { loginOf } from '../lib/http/agents.js';
import {
  exchange,
  ExchangeError,
  MAX_REDIRECTS,
  redirected,
  redirectOf,
  withoutUser,
  type Exchange,
  type Reply,
} from '../lib/http/exchange.js';
import { proxyFor } from '../lib/http/proxy.js';
import { withoutLogins } from '../lib/mask.js';
import { isOn, type Access, type Credentials } from './credentials.js';
import { formatSize } from './limits.js';
import { SourceError } from './sources.js';

export interface HttpRequest {
  url: string;
  method?: 'GET' | 'POST';
  accept?: string;
  /** Sent to the origin of `url` only, never after a redirect to another. Default: the login in `url`. */
  authorization?: string;
  /** Like `authorization`, they are for the origin of `url` only. Names are in lower case. */
  headers?: Record<string, string>;
  body?: string;
  /** Return a redirect as the reply. For a body that holds a credential. */
  keepRedirect?: boolean;
  /** Let the server send text with gzip. */
  compress?: boolean;
  /** Milliseconds, for the request and again for each redirect. */
  deadline: number;
  maxSize: number;
}

export interface HttpReply {
  /** Where the reply came from, after redirects. */
  url: URL;
  status: number;
  header(name: string): string | undefined;
  body: Buffer;
}

/** Requests on behalf of a repository: with its Secret's TLS and proxy settings, and failing as a source does. */
export class Http {
  private readonly closing = new AbortController();

  constructor(private readonly credentials: Credentials) {
    // Each request under way listens, and stops when it ends.
    setMaxListeners(0, this.closing.signal);
  }

  /** Resolves whatever the status. No answer at all is an outage. */
  async send(access: Access | undefined, wanted: HttpRequest): Promise<HttpReply> {
    const { method = 'GET', accept = '*/*', body, compress, deadline: timeout, maxSize } = wanted;
    const first = httpUrl(wanted.url);
    const authorization = wanted.authorization ?? loginOf(first);
    const own = { accept, ...wanted.headers, ...(authorization && { authorization }) };
    let next: Exchange = { method, url: withoutUser(first), headers: own, body, compress, timeout, maxSize };
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      // Archives are handed off to object stores, which need no credentials and must not see ours.
      const headers = next.url.origin === first.origin ? own : { accept };
      const reply = await this.exchange(access, { ...next, headers }, shown(wanted.url));
      const location = redirectOf(reply);
      if (wanted.keepRedirect || !location) {
        return {
          url: next.url,
          status: reply.status,
          header: (name) => [reply.headers[name]].flat()[0],
          body: reply.body,
        };
      }
      next = redirected(next, reply, withoutUser(httpUrl(location, next.url)));
    }
    throw new SourceError(`${shown(wanted.url)} redirects more than ${MAX_REDIRECTS} times`);
  }

  close(): void {
    this.closing.abort();
  }

  private async exchange(access: Access | undefined, request: Exchange, name: string): Promise<Reply> {
    const { hostname } = request.url;
    const fields = access?.fields ?? {};
    const tls = {
      ca: this.credentials.certificateAuthority(hostname),
      insecure: isOn(fields.insecure),
      ...(hostname === access?.address.hostname && { cert: fields.tlsClientCertData, key: fields.tlsClientCertKey }),
    };
    const proxy = proxyFor(request.url, process.env, fields);
    try {
      return await exchange({ ...request, tls, proxy, signal: this.closing.signal });
    } catch (error) {
      if (!(error instanceof ExchangeError)) throw error;
      if (error.kind === 'size') throw new SourceError(`${name} is over the limit of ${formatSize(request.maxSize)}`);
      throw new SourceError(`cannot reach ${name}: ${error.message}`, error.kind === 'outage');
    }
  }
}

function httpUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new SourceError(`${shown(text)} is not an http or https URL`);
}

/** The error for an answer that is not the one hoped for. */
export function refusal(what: string, { status }: HttpReply): SourceError {
  if (status === 401 || status === 403)
    return new SourceError(`${what}: access denied (HTTP ${status}); check the repository's Secret`);
  if (status === 404) return new SourceError(`${what}: not found`);
  return new SourceError(`${what}: HTTP ${status}`, status >= 500 || status === 429 || status === 408);
}

export function basicAuthorization(username = '', password = ''): string {
  return `Basic ${Buffer.from(`${username.trim()}:${password.trim()}`).toString('base64')}`;
}

/** A URL without its login and its query, which may hold a token. */
export function shown(url: string): string {
  return withoutLogins(url)
    .replace(/[?#].*/s, '')
    .replace(/\/\/[^/]*@/, '//');
}
