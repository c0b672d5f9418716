/** One request and its reply, within a time and a size. What a status or a redirect means is the caller's to say. */
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { messageOf } from '../json.js';
import { formatDuration } from '../time.js';
import { startRequest } from './agents.js';
import { INVALID_PROXY, parseProxy } from './proxy.js';
import { trustHint, type Tls } from './trust.js';

export const MAX_REDIRECTS = 5;

export interface Exchange {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
  tls?: Tls;
  proxy?: string;
  /** Milliseconds until the last byte of the reply. */
  timeout: number;
  /** Of the body in bytes, as sent and once unpacked. */
  maxSize: number;
  /** Ask for gzip, and undo it. Not for archives, which some servers label as encoded in that way. */
  compress?: boolean;
  /** Leave the body unread, so that its size does not matter. */
  statusOnly?: boolean;
  signal?: AbortSignal;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** No usable reply came. The message is the cause alone, and is the same each time for one cause. */
export class ExchangeError extends Error {
  constructor(
    message: string,
    /** An outage may end by itself. The others last until somebody changes a setting or the content. */
    readonly kind: 'outage' | 'setting' | 'size',
  ) {
    super(message);
  }
}

/** Node's own messages name addresses and ports that change from call to call, so only the code is used. */
const OUTAGES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was closed before the reply was complete',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name could not be looked up',
};
const BAD_SETTINGS: Record<string, string> = {
  ERR_INVALID_CHAR: 'a token or header holds a character that HTTP does not allow',
  ERR_INVALID_HTTP_TOKEN: 'a header has a name that HTTP does not allow',
};

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? 'unknown cause';

const tooLarge = ({ maxSize }: Exchange): ExchangeError =>
  new ExchangeError(`the reply is larger than ${maxSize / 1024 / 1024} MiB`, 'size');

function explain(error: unknown, request: Exchange): ExchangeError {
  if (error instanceof ExchangeError) return error;
  const refused = /^Bad response: (\d+)$/.exec(messageOf(error));
  if (refused) return new ExchangeError(`the proxy answered ${refused[1]}`, 'outage');
  // What the SOCKS client throws has no code, but has the options that it was given.
  if (error instanceof Error && 'options' in error) return new ExchangeError('the proxy gave no connection', 'outage');
  const code = codeOf(error);
  if (code === 'ERR_BUFFER_TOO_LARGE') return tooLarge(request);
  if (code.startsWith('ERR_OSSL'))
    return new ExchangeError(`the client certificate or its key cannot be used (${code})`, 'setting');
  if (/^ERR_SSL.*ALERT.*(CERT|CA$)/.test(code))
    return new ExchangeError(`the server wants a client certificate that it trusts (${code})`, 'setting');
  if (/CERT|SIGNATURE/.test(code))
    return new ExchangeError(`the server's certificate is not trusted (${code})${trustHint(process.env)}`, 'setting');
  const setting = BAD_SETTINGS[code];
  return setting
    ? new ExchangeError(setting, 'setting')
    : new ExchangeError(OUTAGES[code] ?? `the request failed (${code})`, 'outage');
}

function open(request: Exchange, signal: AbortSignal): Promise<IncomingMessage> {
  const { method, url, body, tls = {}, compress } = request;
  return new Promise((resolve, reject) => {
    const proxy = request.proxy ? parseProxy(request.proxy) : undefined;
    if (request.proxy && !proxy) throw new ExchangeError(INVALID_PROXY, 'setting');
    const headers = { 'user-agent': 'fleetstep', ...(compress && { 'accept-encoding': 'gzip' }), ...request.headers };
    const outgoing = startRequest(url, { method, signal, headers }, tls, proxy);
    // Node reports an abort only once the request has a socket, which a silent proxy never gives it.
    signal.addEventListener('abort', () => reject(new Error('aborted')));
    outgoing.on('response', resolve).on('error', (error) => {
      // The server may close a kept-alive connection just as it is taken from the pool.
      if (outgoing.reusedSocket && codeOf(error) === 'ECONNRESET' && method !== 'POST') resolve(open(request, signal));
      else reject(error);
    });
    outgoing.end(body);
  });
}

async function readBody(incoming: IncomingMessage, request: Exchange): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > request.maxSize) throw tooLarge(request);
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  if (size === 0 || !request.compress || incoming.headers['content-encoding'] !== 'gzip') return body;
  return promisify(gunzip)(body, { maxOutputLength: request.maxSize });
}

/** Resolves whatever the status. Rejects with an ExchangeError. */
export async function exchange(request: Exchange): Promise<Reply> {
  const ending = new AbortController();
  const end = (): void => ending.abort();
  const timer = setTimeout(end, Math.min(Math.ceil(request.timeout), 2 ** 31 - 1));
  request.signal?.addEventListener('abort', end);
  try {
    request.signal?.throwIfAborted();
    const incoming = await open(request, ending.signal);
    if (request.statusOnly) incoming.destroy();
    const body = request.statusOnly ? Buffer.alloc(0) : await readBody(incoming, request);
    return { status: incoming.statusCode ?? 0, headers: incoming.headers, body };
  } catch (error) {
    if (request.signal?.aborted) throw new ExchangeError('the request was cancelled', 'outage');
    const limit = request.timeout < 1000 ? `${request.timeout}ms` : formatDuration(request.timeout);
    throw ending.signal.aborted
      ? new ExchangeError(`no complete reply within ${limit}`, 'outage')
      : explain(error, request);
  } finally {
    clearTimeout(timer);
    request.signal?.removeEventListener('abort', end);
  }
}

/** Where a reply redirects to, as the server wrote it. */
export function redirectOf({ status, headers }: Reply): string | undefined {
  return [301, 302, 303, 307, 308].includes(status) ? headers.location || undefined : undefined;
}

/** The request that follows a redirect. As in browsers, only 307 and 308 keep a POST. */
export function redirected(from: Exchange, { status }: Reply, url: URL): Exchange {
  const keepsMethod = status === 307 || status === 308 || from.method !== 'POST';
  return keepsMethod ? { ...from, url } : { ...from, url, method: 'GET', body: undefined };
}

export function withoutUser(url: URL): URL {
  return new URL(`${url.origin}${url.pathname}${url.search}`);
}
