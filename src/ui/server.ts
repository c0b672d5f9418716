import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import { ApiError } from '../kube/api.js';
import { systemClock } from '../kube/clock.js';
import { getKey, messageOf } from '../lib/json.js';
import { Refusal } from '../lib/requests.js';
import { answerCall, isCall, type UiContext } from './calls.js';
import { Feed } from './feed.js';
import { checkCaller, checkHost, HEADERS } from './guard.js';

const FILES: Record<string, [file: string, type: string]> = {
  '/': ['index.html', 'text/html'],
  '/main.js': ['main.js', 'text/javascript'],
  '/style.css': ['style.css', 'text/css'],
  '/icon.svg': ['icon.svg', 'image/svg+xml'],
};
const MAX_BODY = 64 * 1024;
/** A page that is this far behind is cut off. It starts again from the present. */
const MAX_BACKLOG = 64 * 1024 * 1024;
const HEARTBEAT = 10_000;

export interface Dashboard {
  /** With the key, so it is for this person alone. */
  address: string;
  stop(this: void): void;
}

interface Site extends UiContext {
  feed: Feed;
  key: string;
}

function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
}

function stream(response: ServerResponse, feed: Feed): void {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const write = (event: string): unknown =>
    response.writableLength > MAX_BACKLOG ? response.destroy() : response.write(`${event}\n\n`);
  const unsubscribe = feed.subscribe((update) => write(`data: ${JSON.stringify(update)}`));
  const heartbeat = setInterval(() => write(':'), HEARTBEAT);
  response.on('close', () => {
    unsubscribe();
    clearInterval(heartbeat);
  });
}

async function bodyOf(request: IncomingMessage): Promise<unknown> {
  if (request.headers['content-type'] !== 'application/json') throw new Refusal(415, 'send application/json');
  if (!(Number(request.headers['content-length']) <= MAX_BODY)) {
    throw new Refusal(413, `send a Content-Length of at most ${MAX_BODY}`);
  }
  try {
    return JSON.parse(await text(request));
  } catch {
    throw new Refusal(400, 'the request is not JSON');
  }
}

async function serve(request: IncomingMessage, response: ServerResponse, site: Site): Promise<void> {
  checkHost(request);
  const [path = ''] = (request.url ?? '').split('?');
  const file = request.method === 'GET' && getKey(FILES, path);
  if (file) return send(response, 200, file[1], await readFile(new URL(`page/${file[0]}`, import.meta.url)));
  if (!path.startsWith('/api/')) throw new Refusal(404, 'not found');
  checkCaller(request, site.key);
  const name = path.slice('/api/'.length);
  if (name === 'events' && request.method === 'GET') return stream(response, site.feed);
  if (!isCall(name)) throw new Refusal(404, 'not found');
  if (request.method !== 'POST') throw new Refusal(405, 'use POST');
  send(response, 200, 'application/json', JSON.stringify(await answerCall(name, await bodyOf(request), site)));
}

/** A command's own refusal is a plain Error. The API server's 401 must not read as a wrong key. */
function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  if (error instanceof ApiError) return error.transient ? 502 : error.status;
  return 422;
}

/** Serves the dashboard on loopback, once the fleet has been listed. Port 0 takes any that is free. */
export async function startDashboard({ port, ...context }: UiContext & { port: number }): Promise<Dashboard> {
  const log = pino({ level: 'silent' });
  const { home, namespace, controllerNamespace } = context;
  const feed = new Feed({ api: home.api, namespace, controllerNamespace, clock: systemClock, log });
  const site = { ...context, feed, key: randomBytes(16).toString('base64url') };
  const server = createServer((request, response) => {
    response.setHeaders(new Map(Object.entries(HEADERS)));
    serve(request, response, site).catch((error: unknown) =>
      response.headersSent ? response.destroy() : send(response, statusOf(error), 'text/plain', messageOf(error)),
    );
  });
  const stop = (): void => {
    feed.stop();
    server.close().closeAllConnections();
  };
  try {
    await feed.start();
    await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
      throw new Error(`cannot serve the dashboard (${messageOf(error)}); choose another --port`, { cause: error });
    });
  } catch (error) {
    stop();
    throw error;
  }
  return { address: `http://127.0.0.1:${(server.address() as AddressInfo).port}/#key=${site.key}`, stop };
}
