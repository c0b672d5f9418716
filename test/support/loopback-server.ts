import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A server on a free loopback port that records its requests and stops with the test. A concurrent test passes its own hook. */
export async function serve(
  answer: (request: Seen, response: ServerResponse) => unknown,
  tls?: { cert: string; key: string },
  whenFinished = onTestFinished,
) {
  const seen: Seen[] = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('request', async (incoming, response) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await text(incoming),
    };
    seen.push(request);
    answer(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  whenFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`, seen, server };
}
