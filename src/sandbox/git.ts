import { spawn } from 'node:child_process';
import { appendFile, mkdir, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { dirname, join } from 'node:path';
import { listen, LOOPBACK } from './ports.js';
import { run } from './run.js';

export const AUTHOR = { name: 'Fleetstep sandbox', email: 'sandbox@fleetstep.invalid' };

/** The user's own Git settings (hooks, signing, another repository) must not reach the sandbox. */
export function gitEnvironment(): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_NAME: AUTHOR.name,
    GIT_AUTHOR_EMAIL: AUTHOR.email,
    GIT_COMMITTER_NAME: AUTHOR.name,
    GIT_COMMITTER_EMAIL: AUTHOR.email,
  };
}

/** Makes a bare repository that takes pushes and partial fetches over HTTP. Its default branch is `main`. */
export async function initRepository(path: string): Promise<void> {
  await run('git', ['init', '--quiet', '--bare', '--template=', '--initial-branch=main', path], {
    env: gitEnvironment(),
  });
  await appendFile(
    join(path, 'config'),
    '[http]\nreceivepack = true\n[uploadpack]\nallowFilter = true\nallowReachableSHA1InWant = true\n[core]\nfsync = none\n',
  );
}

export interface ServedRepository {
  url: string;
  /** Changes these files and keeps the rest. Returns the commit. */
  commit(files: Record<string, string>, message: string): Promise<string>;
  stop(this: void): void;
}

/** Makes an empty repository in a folder, and serves it on loopback for fetch and push. */
export async function serveRepository(folder: string): Promise<ServedRepository> {
  const [path, tree] = [join(folder, 'repo.git'), join(folder, 'tree')];
  const git = (...args: string[]): Promise<string> => run('git', args, { env: { ...gitEnvironment(), GIT_DIR: path } });
  await initRepository(path);
  const server = createServer((request, response) => serveGit(folder, request, response));
  return {
    url: `http://${LOOPBACK}:${await listen(server)}/repo.git`,
    async commit(files, message) {
      for (const [name, text] of Object.entries(files)) {
        await mkdir(dirname(join(tree, name)), { recursive: true });
        await writeFile(join(tree, name), text);
      }
      await git('-C', tree, '--work-tree=.', 'add', '--all');
      await git('-C', tree, '--work-tree=.', 'commit', '--message', message);
      return (await git('rev-parse', 'main')).trim();
    },
    stop: () => server.close().closeAllConnections(),
  };
}

/** Answers in Git's smart HTTP protocol for the repositories under `root`, by running `git http-backend`. */
export function serveGit(root: string, request: IncomingMessage, response: ServerResponse): void {
  const [path = '', query = ''] = (request.url ?? '').split('?');
  const backend = spawn('git', ['http-backend'], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {
      ...gitEnvironment(),
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol']?.toString(),
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    },
  });
  backend.on('error', () => response.destroy());
  request.pipe(backend.stdin).on('error', () => undefined);
  response.on('close', () => {
    backend.stdin.destroy();
    backend.stdout.destroy();
  });

  let head = Buffer.alloc(0);
  const readHead = (chunk: Buffer): void => {
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf('\r\n\r\n');
    if (end < 0) return;
    const lines = head.subarray(0, end).toString().split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(
      lines.map((line) => line.split(': ', 2) as [string, string]),
    );
    response.writeHead(parseInt(Status), headers).write(head.subarray(end + 4));
    backend.stdout.off('data', readHead).pipe(response);
  };
  backend.stdout.on('data', readHead).on('end', () => {
    if (!response.headersSent) response.writeHead(500).end();
  });
}
