import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { getKey, messageOf } from '../../lib/json.js';

export type Route = (request: IncomingMessage, response: ServerResponse) => void | Promise<void>;

export interface HttpAddress {
  /** Absent means every interface. */
  host?: string;
  port: number;
}

export interface HttpServer {
  address: string;
  close(): void;
}

function reply(response: ServerResponse, status: number, text: string, type = 'text/plain; charset=utf-8'): void {
  response.writeHead(status, { 'content-type': type }).end(text);
}

function readOnly(route: Route): Route {
  return (request, response) => {
    if (request.method === 'GET' || request.method === 'HEAD') return route(request, response);
    return reply(response.setHeader('allow', 'GET, HEAD'), 405, 'method not allowed\n');
  };
}

/** `unready` says why the replica is not ready, or nothing if it is. */
export function probeRoutes(registry: Registry, unready: () => string | undefined): Record<string, Route> {
  return {
    '/healthz': readOnly((_request, response) => reply(response, 200, 'ok\n')),
    '/readyz': readOnly((_request, response) => {
      const cause = unready();
      reply(response, cause ? 503 : 200, `${cause ?? 'ok'}\n`);
    }),
    '/metrics': readOnly(async (_request, response) =>
      reply(response, 200, await registry.metrics(), registry.contentType),
    ),
  };
}

/** Serves each route at exactly its path. */
export async function serveHttp(
  { host, port }: HttpAddress,
  routes: Record<string, Route>,
  log: Logger,
): Promise<HttpServer> {
  const handle = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const [path = ''] = (request.url ?? '').split('?');
    const route = getKey(routes, path);
    try {
      await (route ? route(request, response) : reply(response, 404, 'not found\n'));
    } catch (error) {
      log.error({ path, error: messageOf(error) }, 'a request failed');
      if (response.headersSent) response.destroy();
      else reply(response, 500, 'internal error\n');
    }
  };
  const limits = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 5000 };
  const server = createServer(limits, (request, response) => void handle(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new Error(`cannot serve HTTP (${messageOf(error)}); choose another --http-address`, { cause: error });
  }
  const bound = server.address() as AddressInfo;
  return {
    address: `${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    close: () => server.close().closeAllConnections(),
  };
}
