import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { scratchFolder, withCleanup } from '../../../src/sandbox/cleanup.js';
import { serveGit } from '../../../src/sandbox/git.js';
import { listen, LOOPBACK } from '../../../src/sandbox/ports.js';
import { selfSignedCertificate } from './certificate.js';
import { GitRepository } from './git-repository.js';

export interface GitServerOptions {
  auth?: { username: string; password: string };
  tls?: boolean;
}

export interface GitServer {
  url: string;
  /** With `tls`: the certificate to trust, as PEM. */
  ca?: string;
  /** The credentials that it demands. May be changed while it runs. */
  auth?: GitServerOptions['auth'];
  /** While set, every request gets a 503 (`true`), a broken connection, or no answer. */
  outage: boolean | 'reset' | 'hang';
  /** `METHOD /path?query` of every request so far. */
  requests: string[];
  /** An empty repository at `<url>/<name>.git`. */
  createRepository: (name?: string) => Promise<GitRepository>;
  stop: () => Promise<void>;
}

/** Git's smart HTTP protocol on loopback, for fetch and push, served by `git http-backend`. */
export function startGitServer({ auth, tls = false }: GitServerOptions = {}): Promise<GitServer> {
  return withCleanup(async (defer) => {
    const folder = await scratchFolder('git');
    defer(folder.remove);
    const root = join(folder.path, 'repositories');
    const certificate = tls ? await selfSignedCertificate(folder.path) : undefined;
    const server = certificate ? https.createServer(certificate) : http.createServer();
    const url = `${tls ? 'https' : 'http'}://${LOOPBACK}:${await listen(server)}`;
    defer(async () => {
      server.close().closeAllConnections();
      await once(server, 'close');
    });

    const state: Omit<GitServer, 'stop'> = {
      url,
      ca: certificate?.cert,
      auth,
      outage: false,
      requests: [],
      createRepository: (name = 'repo') => GitRepository.create(join(root, `${name}.git`), `${url}/${name}.git`),
    };
    server.on('request', (request: IncomingMessage, response: ServerResponse) => {
      state.requests.push(`${request.method} ${request.url}`);
      if (state.outage === 'hang') return;
      if (state.outage === 'reset') response.destroy();
      else if (state.outage) response.writeHead(503).end('The Git server is down.\n');
      else if (admits(state.auth, request)) serveGit(root, request, response);
      else response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    });
    return state;
  });
}

function admits(auth: GitServerOptions['auth'], { headers }: IncomingMessage): boolean {
  return (
    !auth || headers.authorization === `Basic ${Buffer.from(`${auth.username}:${auth.password}`).toString('base64')}`
  );
}
