import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { messageOf } from '../lib/json.js';

export const LOOPBACK = '127.0.0.1';

export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

/** A port that is free now. It lies below the ephemeral range, so no outgoing connection takes it during a restart. */
export function freePort(): Promise<number> {
  return retryingPorts(async () => {
    const server = createServer();
    const port = await listen(server, randomInt(12_000, 32_000));
    await once(server.close(), 'close');
    return port;
  });
}

/** Another process can take a free port before our program binds it, so `start` is run again to choose anew. */
export async function retryingPorts<T>(start: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await start();
    } catch (error) {
      if (tries === 10 || !/address already in use|EADDRINUSE/i.test(messageOf(error))) throw error;
    }
  }
}

/** Whether a GET of `url` gets a 200. */
export function answers(url: string, options: https.RequestOptions = {}): Promise<boolean> {
  return new Promise((resolve) => {
    const { get } = url.startsWith('https:') ? https : http;
    get(url, { agent: false, signal: AbortSignal.timeout(10_000), ...options }, (response) => {
      resolve(response.resume().statusCode === 200);
    }).on('error', () => resolve(false));
  });
}
