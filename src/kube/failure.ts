import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { clip, isObject } from '../lib/json.js';
import { ApiError } from './api.js';

// These messages end up in statuses. One that differed from call to call would cause a write each time.

const RESET = 'the connection was reset';
const TIMED_OUT = 'the request timed out';
const NO_CONNECTION = 'the connection timed out';

const CAUSES: Record<string, [reason: string, cause: string]> = {
  ECONNREFUSED: ['Unreachable', 'the connection was refused'],
  ENOTFOUND: ['Unreachable', 'its name does not resolve'],
  EAI_AGAIN: ['Unreachable', 'its name does not resolve'],
  EHOSTUNREACH: ['Unreachable', 'there is no route to it'],
  ENETUNREACH: ['Unreachable', 'there is no route to it'],
  ETIMEDOUT: ['Unreachable', NO_CONNECTION],
  UND_ERR_CONNECT_TIMEOUT: ['Unreachable', NO_CONNECTION],
  ECONNRESET: ['Reset', RESET],
  EPIPE: ['Reset', RESET],
  UND_ERR_SOCKET: ['Reset', RESET],
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: ['Reset', RESET],
  UND_ERR_HEADERS_TIMEOUT: ['Timeout', TIMED_OUT],
  UND_ERR_BODY_TIMEOUT: ['Silence', TIMED_OUT],
};

/** The error for a request that got no whole answer. */
export function noAnswer(server: string, error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  const { code = '', message = '' } = error as Partial<NodeJS.ErrnoException>;
  // OpenSSL's own messages start with a thread ID.
  const [reason, cause] = CAUSES[code] ?? ['Unreachable', /^ERR_O?SSL/.test(code) ? code : message || code];
  return new ApiError(0, reason, `cannot reach ${server}: ${clip(cause, 300)}`);
}

const statusDetails = z.object({
  causes: z.array(z.object({ reason: z.string().default(''), field: z.string().default('') })),
});

/** A patched object that cannot be decoded is quoted whole, Secret or not, ahead of the reason. */
function withoutDocument(text: string): string {
  const start = text.indexOf('patch: Invalid value: "');
  if (start === -1) return text;
  const quoted = text.slice(text.indexOf('"', start)).replace(/\\./gs, '  ');
  return text.slice(text.length - quoted.length + quoted.indexOf('"', 1) + '": '.length);
}

/** The error that a Status object describes, or undefined if the value is none. */
export function errorOfStatus(value: unknown, fallback = 500): ApiError | undefined {
  if (!isObject(value) || value.kind !== 'Status') return undefined;
  const { code, reason, message } = value;
  const status = typeof code === 'number' && code >= 400 ? code : fallback;
  const text = typeof message === 'string' && message ? message : (STATUS_CODES[status] ?? `status ${status}`);
  const causes = statusDetails.safeParse(value.details).data?.causes;
  if (causes?.some(({ field }) => field === 'patch'))
    return new ApiError(400, 'BadRequest', clip(withoutDocument(text), 4096));
  // The server quotes its own failed calls, to a webhook or to etcd, with their ephemeral ports.
  const steady = clip(text.replace(/:\d+->/g, '->'), 4096);
  return new ApiError(status, typeof reason === 'string' ? reason : '', steady, causes);
}

/** The error for an answer that is no success. `fromServer` says that it bears the API server's own headers. */
export function refusal(server: string, status: number, body: string, fromServer: boolean): ApiError {
  let parsed: unknown;
  try {
    parsed = JSON.parse(body);
  } catch {
    // A proxy's error page, which is not quoted: it may hold a request ID.
  }
  const described = errorOfStatus(parsed, status);
  if (described) return described;
  const answer = `${status} ${STATUS_CODES[status] ?? ''}`.trim();
  // A 404 means "this object is gone" to every caller, and a proxy that lost its route does not know that.
  if (status === 404 && !fromServer)
    return new ApiError(502, 'BadGateway', `a proxy in front of ${server} answered ${answer}`);
  return new ApiError(status, (STATUS_CODES[status] ?? '').replaceAll(' ', ''), `${server} answered ${answer}`);
}
