import { STATUS_CODES } from 'node:http';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { loginOf } from '../../lib/http/agents.js';
import {
  exchange,
  MAX_REDIRECTS,
  redirected,
  redirectOf,
  withoutUser,
  type Exchange,
  type Reply,
} from '../../lib/http/exchange.js';
import type { Tls } from '../../lib/http/trust.js';
import { digestOf, messageOf } from '../../lib/json.js';
import { timestamp, type Clock } from '../../lib/time.js';
import { AllowList, parseHttpUrl } from './allow-list.js';
import { HostError, shown } from './host-error.js';
import { pauseAfter } from './rate-limit.js';

export const MAX_REPLY_BYTES = 32 * 1024 * 1024;
const DEFAULT_TIMEOUT = 30_000;
const CACHE_BYTES = 64 * 1024 * 1024;
/** A pause up to this long is waited out. Token buckets ask for such pauses in the middle of a listing. */
const SHORT_PAUSE = 5000;
const MAX_ATTEMPTS = 3;
/** What a 304 may leave out, and a listing still needs. */
const PAGING_HEADERS = ['link', 'x-next-page', 'x-total-count'];

export interface HostRequest {
  /** Default: GET. */
  method?: string;
  url: string;
  headers?: Record<string, string>;
  /** Headers that only the origin of `url` may see. */
  credentials?: Record<string, string>;
  /** Stands for credentials that change from request to request, such as a signature, in caches and rate limits. */
  identity?: string;
  body?: string;
  tls?: Tls;
  /** Milliseconds. Default: 30 seconds. */
  timeout?: number;
  statusOnly?: boolean;
  /** Return a redirect as the reply instead of following it. */
  keepRedirect?: boolean;
  /** Ask for the whole reply even if an earlier one is known. */
  unconditional?: boolean;
}

export interface HostReply extends Reply {
  /** The host answered 304, and the body is the one that it sent earlier. */
  cached?: boolean;
}

export const bearer = (token: string): Record<string, string> => ({ authorization: `Bearer ${token}` });

export const basic = (username: string, password: string): Record<string, string> => ({
  authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`,
});

export const succeeded = ({ status }: Reply): boolean => status >= 200 && status < 300;

/** A request as messages name it. */
export const described = ({ method = 'GET', url }: HostRequest): string => `${method} ${shown(parseHttpUrl(url))}`;

const HTML = /^\s*</;

const HINTS: Record<number, string> = {
  401: '; check the credentials',
  403: '; check what the credentials may read',
  404: '; check the name, and that the credentials may see it',
};

/** The body is left out: hosts put request IDs there, and some repeat the token. */
export function refusal(request: HostRequest, { status, body }: Reply): HostError {
  const answer = `${status} ${STATUS_CODES[status] ?? ''}`.trim();
  // An HTML 404 comes from a proxy or a wrong base URL. It does not say that the thing asked for is gone.
  if (status === 404 && HTML.test(body.toString())) return new HostError(`${described(request)}: ${answer}, as HTML`);
  return new HostError(`${described(request)}: ${answer}${HINTS[status] ?? ''}`, status);
}

/** The JSON of a successful reply. A refusal, a login page or another shape is an error, never an empty answer. */
export function parseReply<T>(request: HostRequest, reply: Reply, schema: z.ZodType<T>): T {
  if (!succeeded(reply)) throw refusal(request, reply);
  const text = new TextDecoder().decode(reply.body);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new HostError(`${described(request)}: the reply is ${HTML.test(text) ? 'HTML, not' : 'not'} JSON`);
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const place = issue?.path.length ? ` at ${issue.path.join('.')}` : '';
  throw new HostError(`${described(request)}: unexpected reply${place}: ${issue?.message}`);
}

/** The secret headers of a request, the login in its URL included. */
export function credentialsOf(request: HostRequest): Record<string, string> {
  const login = loginOf(parseHttpUrl(request.url));
  return { ...(login ? { authorization: login } : {}), ...request.credentials };
}

export interface HostClientOptions {
  clock: Clock;
  allowList?: AllowList;
  /** The URL of the proxy through which a URL is reached, if any. */
  proxyFor?: (url: URL) => string | undefined;
}

/** Calls the services that sets name: Git hosts, plugins, receivers and the targets of checks. */
export class HostClient {
  readonly allowList: AllowList;
  readonly #clock: Clock;
  readonly #proxyFor: HostClientOptions['proxyFor'];
  readonly #replies = new LRUCache<string, Reply>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (reply) => reply.body.length + 2048,
  });
  /** When each caller may call each host again. */
  readonly #pauses = new LRUCache<string, number>({ max: 10_000 });

  constructor({ clock, allowList = new AllowList(), proxyFor }: HostClientOptions) {
    this.#proxyFor = proxyFor;
    this.#clock = clock;
    this.allowList = allowList;
  }

  /** A client for addresses that come from the controller's environment, not from a set. */
  unrestricted(): HostClient {
    return new HostClient({ clock: this.#clock, proxyFor: this.#proxyFor });
  }

  /** Sends a request and follows its redirects. Nothing is cached or held back. */
  async send(request: HostRequest): Promise<Reply> {
    const first = parseHttpUrl(request.url);
    const credentials = credentialsOf(request);
    let next: Exchange = {
      ...request,
      method: request.method ?? 'GET',
      url: withoutUser(first),
      headers: { ...request.headers, ...credentials },
      timeout: request.timeout ?? DEFAULT_TIMEOUT,
      maxSize: MAX_REPLY_BYTES,
      compress: true,
    };
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      this.allowList.require(next.url);
      const reply = await this.#exchange(next);
      const location = redirectOf(reply);
      if (request.keepRedirect || !location) return reply;
      next = redirected(next, reply, withoutUser(parseHttpUrl(location, next.url)));
      // Going on without the credentials would not do: an anonymous answer lacks what is private, yet looks complete.
      if (next.url.origin !== first.origin && Object.keys(credentials).length > 0) {
        throw new HostError(`${described(request)}: redirected to ${next.url.origin}, where credentials are not sent`);
      }
    }
    throw new HostError(`${described(request)}: more than ${MAX_REDIRECTS} redirects`);
  }

  /** Calls an API: `send`, within the host's rate limit, and conditional on what it answered last time. */
  async call(request: HostRequest): Promise<HostReply> {
    const { origin, username, password } = parseHttpUrl(request.url);
    const caller = digestOf([origin, username, password, request.identity ?? request.credentials]);
    for (let attempt = 1; ; attempt++) {
      await this.#awaitTurn(caller, origin, attempt > MAX_ATTEMPTS ? -Infinity : SHORT_PAUSE);
      const reply = await this.#sendConditionally(request, caller);
      const pause = pauseAfter(reply, this.#clock.now());
      if (pause > 0) this.#pauses.set(caller, Math.max(this.#clock.now() + pause, this.#pauses.get(caller) ?? 0));
      if (pause === 0 || ![403, 429, 503].includes(reply.status)) return reply;
    }
  }

  async json<T>(request: HostRequest, schema: z.ZodType<T>): Promise<T> {
    return parseReply(request, await this.call(request), schema);
  }

  #exchange(request: Exchange): Promise<Reply> {
    return exchange({ ...request, proxy: this.#proxyFor?.(request.url) }).catch((error: unknown) => {
      throw new HostError(`${request.method} ${shown(request.url)}: ${messageOf(error)}`);
    });
  }

  async #awaitTurn(caller: string, origin: string, patience: number): Promise<void> {
    const until = this.#pauses.get(caller);
    if (until === undefined) return;
    const wait = until - this.#clock.now();
    if (wait > patience) throw new HostError(`${origin} is rate limiting; no calls until ${timestamp(until)}`);
    if (wait > 0) await new Promise<void>((resolve) => this.#clock.after(wait, resolve));
  }

  async #sendConditionally(request: HostRequest, caller: string): Promise<HostReply> {
    if ((request.method ?? 'GET') !== 'GET') return this.send(request);
    const key = digestOf([caller, request.url, request.headers]);
    const known = request.unconditional ? undefined : this.#replies.get(key);
    const etag = known?.headers.etag;
    const reply = await this.send(
      etag ? { ...request, headers: { ...request.headers, 'if-none-match': etag } } : request,
    );
    if (known && reply.status === 304) {
      const paging = Object.entries(known.headers).filter(([name]) => PAGING_HEADERS.includes(name));
      return { ...known, cached: true, headers: { ...Object.fromEntries(paging), ...reply.headers } };
    }
    if (reply.status === 200 && reply.headers.etag) this.#replies.set(key, reply);
    return reply;
  }
}
