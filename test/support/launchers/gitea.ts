import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { scratchFolder, withCleanup } from '../../../src/sandbox/cleanup.js';
import { Daemon } from '../../../src/sandbox/daemon.js';
import { answers, freePort, LOOPBACK, retryingPorts } from '../../../src/sandbox/ports.js';
import { run } from '../../../src/sandbox/run.js';
import { ensurePrograms } from './programs.js';

export interface Gitea {
  url: string;
  /** With `ssh`: the root of its Git URLs. */
  sshUrl?: string;
  /** An administrator, who owns `organization`. */
  username: string;
  password: string;
  token: string;
  organization: string;
  /** Calls `/api/v1<path>` as that user, and throws unless it succeeds. */
  request: <T = unknown>(method: string, path: string, body?: object) => Promise<T>;
  stop: () => Promise<void>;
}

const USERNAME = 'sandbox';
const ORGANIZATION = 'fleet';

/** Real Gitea on SQLite: repositories, pull requests, webhooks to loopback, and Helm and OCI registries. */
export async function startGitea({ ssh = false } = {}): Promise<Gitea> {
  const { paths, PATH } = await ensurePrograms(['gitea']);
  return withCleanup(async (defer) => {
    const folder = await scratchFolder('gitea');
    defer(folder.remove);
    const env = { PATH, HOME: folder.path, USER: userInfo().username, GITEA_WORK_DIR: folder.path };
    const config = join(folder.path, 'app.ini');
    await mkdir(join(folder.path, 'data'));

    let sshPort: number | undefined;
    const url = await retryingPorts(async () => {
      const port = await freePort();
      sshPort = ssh ? await freePort() : undefined;
      await writeFile(config, settings(folder.path, port, sshPort));
      const daemon = new Daemon(paths.gitea, ['web', '--config', config], { cwd: folder.path, env });
      defer(() => daemon.kill());
      await daemon.ready(() => answers(`http://${LOOPBACK}:${port}/api/healthz`));
      return `http://${LOOPBACK}:${port}`;
    });

    const password = randomBytes(12).toString('hex');
    const user = ['--username', USERNAME, '--password', password, '--email', `${USERNAME}@fleetstep.invalid`];
    await run(
      paths.gitea,
      ['admin', 'user', 'create', '--config', config, '--admin', '--must-change-password=false', ...user],
      { env },
    );
    const basic = client(url, `Basic ${Buffer.from(`${USERNAME}:${password}`).toString('base64')}`);
    const { sha1: token } = await basic<{ sha1: string }>('POST', `/users/${USERNAME}/tokens`, {
      name: 'sandbox',
      scopes: ['all'],
    });
    const request = client(url, `token ${token}`);
    await request('POST', '/orgs', { username: ORGANIZATION });
    const sshUrl = ssh ? `ssh://git@${LOOPBACK}:${sshPort}` : undefined;
    return { url, sshUrl, username: USERNAME, password, token, organization: ORGANIZATION, request };
  });
}

function client(url: string, authorization: string): Gitea['request'] {
  return async <T>(method: string, path: string, body?: object) => {
    const headers = { authorization, 'content-type': 'application/json' };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${method} ${path} with ${response.status}: ${text}`);
    return (text === '' ? undefined : JSON.parse(text)) as T;
  };
}

function settings(folder: string, port: number, sshPort?: number): string {
  return `
RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = ${LOOPBACK}
HTTP_PORT = ${port}
ROOT_URL = http://${LOOPBACK}:${port}/
APP_DATA_PATH = ${folder}/data
DISABLE_SSH = ${sshPort === undefined}
START_SSH_SERVER = ${sshPort !== undefined}
SSH_LISTEN_HOST = ${LOOPBACK}
SSH_LISTEN_PORT = ${sshPort ?? 0}
BUILTIN_SSH_SERVER_USER = git
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${folder}/data/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[repository]
DEFAULT_BRANCH = main
ENABLE_PUSH_CREATE_ORG = true
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
`;
}
