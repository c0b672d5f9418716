import { setMaxListeners } from 'node:events';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { messageOf } from '../lib/json.js';
import { withoutEchoes } from '../lib/mask.js';
import { ApiError } from './api.js';
import { pause, steadyClock, systemClock } from './clock.js';
import { Credentials, type Credential } from './credentials.js';
import { isLoopback, openPool, parseServer, proxyOf, type Endpoint } from './endpoint.js';
import { noAnswer, refusal } from './failure.js';
import { Limiter, type RequestLimits } from './limiter.js';
import type { RequestObserver } from './metrics.js';
import { parseJson } from './wire.js';
import type { WriteBarrier } from './write-barrier.js';

export interface TransportOptions extends RequestLimits {
  /** Milliseconds that a request may go without a byte of answer. Default: 30 s. */
  timeout?: number;
  /** Milliseconds after which a silent watch is taken for dead. Default: 90 s, as bookmarks come each minute. */
  silence?: number;
  /** Each write enters it just before it leaves. */
  barrier?: WriteBarrier;
  observe?: RequestObserver;
}

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  headers: Record<string, string | string[]>;
  body?: string;
  flow?: string;
  /** Present for a watch, whose body is not read here. */
  stream?: AbortSignal;
}

interface Answer {
  response: Dispatcher.ResponseData;
  credential: Credential;
  /** Empty for a watch that was accepted. */
  text: string;
}

const ATTEMPTS = 6;
/** A longer Retry-After is the caller's to wait out, without holding a worker. */
const LONGEST_RETRY_AFTER = 30_000;

const succeeded = ({ statusCode }: Dispatcher.ResponseData): boolean => statusCode >= 200 && statusCode < 300;

/** A delete names its UID, so it can be repeated. Any other write may have been carried out without our knowing. */
const repeatable = ({ method }: Request): boolean => method === 'GET' || method === 'DELETE';

function askedWait({ headers }: Dispatcher.ResponseData): number {
  const header = String(headers['retry-after'] ?? '');
  return /^\d+$/.test(header) ? Number(header) * 1000 : 1000;
}

/** The server also answers 429 for one kind whose cache is not ready, and for good if its conversion webhook is broken. */
function pushback({ response, text }: Answer): number | undefined {
  if (response.statusCode === 504) return 0;
  return response.statusCode === 429 && !text.includes('storage is (re)initializing') ? askedWait(response) : undefined;
}

/** Milliseconds to wait before trying again, or undefined not to. A 429 is given before any work is done. */
function retryAfter(request: Request, response: Dispatcher.ResponseData): number | undefined {
  const { statusCode, headers } = response;
  if (statusCode !== 429 && !(statusCode >= 500 && headers['retry-after'] && repeatable(request))) return undefined;
  const delay = askedWait(response);
  return delay <= LONGEST_RETRY_AFTER ? delay * (1 + Math.random() / 4) : undefined;
}

/** HTTP to one API server: credentials, pooled connections, request limits, and the retries that are safe. */
export class Transport {
  readonly #url: URL;
  /** The server as messages name it, without any password. */
  readonly #name: string;
  readonly #prefix: string;
  readonly #proxy?: string;
  readonly #credentials: Credentials;
  readonly #limiter: Limiter;
  readonly #closed = new AbortController();
  readonly #pools = new Set<Dispatcher>();
  #pool?: { cert?: string; dispatcher: Dispatcher };

  constructor(
    private readonly endpoint: Endpoint,
    private readonly options: TransportOptions = {},
  ) {
    this.#url = parseServer(endpoint.server);
    this.#prefix = this.#url.pathname.replace(/\/+$/, '');
    this.#name = this.#url.origin + this.#prefix;
    this.#proxy = proxyOf(endpoint);
    this.#credentials = new Credentials(endpoint.credential);
    this.#limiter = new Limiter(options, steadyClock);
    setMaxListeners(0, this.#closed.signal);
  }

  async json(request: Request): Promise<unknown> {
    const { text } = await this.#exchange(request);
    try {
      return parseJson(text);
    } catch {
      throw new ApiError(0, 'BadAnswer', `${this.#name} answered with something that is not JSON`);
    }
  }

  /** Each line of a watch, parsed. It ends quietly when the signal aborts or the stream falls silent. */
  async *lines(request: Request & { stream: AbortSignal }): AsyncGenerator<unknown> {
    try {
      const { response } = await this.#exchange(request);
      const decoder = new TextDecoder();
      let partial = '';
      for await (const bytes of response.body as AsyncIterable<Buffer>) {
        const [first = '', ...rest] = decoder.decode(bytes, { stream: true }).split('\n');
        const lines = [partial + first, ...rest];
        partial = lines.pop() ?? '';
        for (const line of lines.filter((text) => text.trim() !== '')) yield parseJson(line);
      }
    } catch (error) {
      // The parser's message quotes its input, which may be a Secret.
      const failure = noAnswer(
        this.#name,
        error instanceof SyntaxError ? new Error('a watch event is not JSON') : error,
      );
      if (!request.stream.aborted && failure.reason !== 'Silence') throw failure;
    }
  }

  /** Fails the requests under way. */
  async close(): Promise<void> {
    this.#closed.abort();
    this.#limiter.rejectWaiting(this.#closedError());
    await Promise.all([...this.#pools].map((pool) => pool.destroy()));
  }

  async #exchange(request: Request): Promise<Answer> {
    let renewed = false;
    for (let attempt = 1; ; attempt += 1) {
      const answer = await this.#attempt(request).catch((error: unknown) => {
        const failure = noAnswer(this.#name, error);
        if (failure.reason === 'Reset' && repeatable(request) && attempt < 3) return undefined;
        throw failure;
      });
      if (!answer) continue;
      const { response, text, credential } = answer;
      if (succeeded(response)) return answer;
      if (response.statusCode === 401 && !renewed) {
        renewed = true;
        if (await this.#authenticating(this.#credentials.renew(credential))) continue;
      }
      const delay = attempt < ATTEMPTS ? retryAfter(request, response) : undefined;
      if (delay === undefined) {
        const said = withoutEchoes(text, [credential.authorization]);
        throw refusal(this.#name, response.statusCode, said, 'audit-id' in response.headers);
      }
      await pause(systemClock, delay, request.stream ?? this.#closed.signal);
    }
  }

  #attempt(request: Request): Promise<Answer> {
    if (this.#closed.signal.aborted) return Promise.reject(this.#closedError());
    return this.#limiter.run({
      send: () => this.#send(request),
      pushback,
      flow: request.flow,
      bytes: request.body?.length,
    });
  }

  #closedError(): ApiError {
    return new ApiError(0, 'Closed', `the connection to ${this.#name} is closed`);
  }

  async #send(request: Request): Promise<Answer> {
    const credential = await this.#authenticating(this.#credentials.get());
    if (this.#closed.signal.aborted) throw this.#closedError();
    const settled = request.method === 'GET' ? undefined : this.options.barrier?.enter();
    const started = performance.now();
    let status = 0;
    try {
      const response = await this.#poolFor(credential).request(this.#optionsFor(request, credential));
      const text = request.stream && succeeded(response) ? '' : await textOf(response);
      status = response.statusCode;
      return { response, credential, text };
    } catch (error) {
      const failure = noAnswer(this.#name, error);
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'UND_ERR_CONNECT_TIMEOUT') this.#limiter.rejectWaiting(failure);
      throw failure;
    } finally {
      settled?.();
      const method = request.stream ? 'WATCH' : request.method;
      this.options.observe?.({ method, status, seconds: (performance.now() - started) / 1000 });
    }
  }

  #optionsFor(
    { method, path, headers, body, stream }: Request,
    { authorization }: Credential,
  ): Dispatcher.RequestOptions {
    const { timeout = 30_000, silence = 90_000 } = this.options;
    const compress = !stream && !this.endpoint.disableCompression && !isLoopback(this.#url);
    return {
      origin: this.#url.origin,
      path: this.#prefix + path,
      method,
      headers: {
        'user-agent': 'fleetstep',
        ...(authorization && { authorization }),
        ...(compress && { 'accept-encoding': 'gzip' }),
        // Groups that the kubeconfig impersonates must not be lent to another user.
        ...(!('impersonate-user' in headers) && this.endpoint.headers),
        ...headers,
      },
      body,
      signal: stream,
      idempotent: false,
      headersTimeout: timeout,
      bodyTimeout: stream ? silence : timeout,
    };
  }

  /** A new client certificate needs new connections. The old ones finish what they carry. */
  #poolFor(credential: Credential): Dispatcher {
    if (this.#pool && this.#pool.cert === credential.cert) return this.#pool.dispatcher;
    const old = this.#pool?.dispatcher;
    old?.close(() => this.#pools.delete(old));
    this.#pool = { cert: credential.cert, dispatcher: openPool(this.endpoint, this.#proxy, credential) };
    this.#pools.add(this.#pool.dispatcher);
    return this.#pool.dispatcher;
  }

  async #authenticating<T>(step: Promise<T>): Promise<T> {
    try {
      return await step;
    } catch (error) {
      throw new ApiError(0, 'NoCredentials', `no credentials for ${this.#name}: ${messageOf(error)}`);
    }
  }
}

async function textOf({ headers, body }: Dispatcher.ResponseData): Promise<string> {
  if (headers['content-encoding'] !== 'gzip') return body.text();
  return (await promisify(gunzip)(await body.arrayBuffer(), { maxOutputLength: 500 * 1024 * 1024 })).toString();
}
