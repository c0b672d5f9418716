import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { endpointOf } from '../../src/kube/cluster-secret.js';
import { connectCluster } from '../../src/kube/connect.js';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { AWS_KEY, ENTRA_CLIENT, LOGINS, startClouds } from '../support/clouds.js';
import { ensurePrograms } from '../support/launchers/programs.js';
import { serve } from '../support/loopback-server.js';

let clouds: Awaited<ReturnType<typeof startClouds>>;
let folder: string;

beforeAll(async () => {
  const { paths } = await ensurePrograms(['argocd']);
  const scratch = await scratchFolder('login');
  folder = scratch.path;
  clouds = await startClouds();
  await symlink(paths.argocd, join(folder, 'argocd-k8s-auth'));
  for (const [name, text] of Object.entries(clouds.files)) await writeFile(join(folder, name), text);
  return async () => {
    await clouds.stop();
    await scratch.remove();
  };
}, 900_000);

function setEnvironment(env: Record<string, string> = {}) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
}

// The login program inherits the environment, and must find nothing of this machine's own clouds in it.
beforeEach(() => {
  for (const name of Object.keys(process.env)) vi.stubEnv(name, undefined);
  setEnvironment({ PATH: folder, HOME: folder, ...clouds.environment(folder) });
});
afterEach(() => {
  vi.unstubAllEnvs();
  expect(clouds.strays).toEqual([]);
});

const clusterOf = (server: string, config: object) => ({
  name: 'prod',
  server,
  project: '',
  secret: { metadata: { name: 'prod' }, stringData: { config: JSON.stringify(config) } },
});

test.each(Object.entries(LOGINS))('a cluster is reached by %s', async (_name, login) => {
  const { config, env, user } = login(folder, clouds.url);
  setEnvironment(env);
  const { url } = await serve(({ headers }, response) =>
    response.end(JSON.stringify({ user: clouds.identify(headers.authorization.replace('Bearer ', '')) })),
  );
  const { api, close } = connectCluster(clusterOf(url, config));
  onTestFinished(close);
  expect(await api.read('/')).toEqual({ user });
});

test.each([
  ['https://0123ABCD.gr7.eu-north-1.eks.amazonaws.com', {}, 'sts.eu-north-1.amazonaws.com'],
  ['https://0123abcd.yl4.cn-north-1.eks.amazonaws.com.cn/', {}, 'sts.cn-north-1.amazonaws.com.cn'],
  ['https://0123abcd.us-gov-west-1.api.aws:443', {}, 'sts.us-gov-west-1.amazonaws.com'],
  ['https://0123abcd.gr7.eu-north-1.eks.amazonaws.com', { AWS_REGION: 'us-east-2' }, 'sts.us-east-2.amazonaws.com'],
])('awsAuthConfig for %s, in a Pod with %j, signs for %s', async (server, env, host) => {
  setEnvironment({ ...AWS_KEY, ...env });
  // Signing sends nothing, and no connection to `server` is made.
  const { credential } = endpointOf(clusterOf(server, { awsAuthConfig: { clusterName: 'prod' } }));
  const { authorization, renewAt } = await credential();
  const signed = new URL(Buffer.from(authorization.replace('Bearer k8s-aws-v1.', ''), 'base64url').toString());
  expect(signed.host).toBe(host);
  expect(renewAt).toBeLessThan(Date.now() + 15 * 60_000);
});

test("a refused login gives the cloud's reason, and its secret reaches neither the error nor the log", async () => {
  const log = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => log.mockRestore());
  const env = { ...ENTRA_CLIENT, AAD_SERVICE_PRINCIPAL_CLIENT_SECRET: 'hunter2' };
  const config = { execProviderConfig: { command: 'argocd-k8s-auth', args: ['azure'], env } };
  const { message } = await endpointOf(clusterOf('https://aks.test', config))
    .credential()
    .catch((error) => error);
  for (const said of [message, log.mock.calls.join('')]) {
    expect(said).toContain('AADSTS7000215: Invalid client secret $AAD_SERVICE_PRINCIPAL_CLIENT_SECRET');
    expect(said).not.toContain('hunter2');
  }
});

test('awsAuthConfig says what to install on a machine that has no program for it', async () => {
  setEnvironment({ PATH: join(folder, 'absent') });
  const { credential } = endpointOf(clusterOf('https://eks.test', { awsAuthConfig: { clusterName: 'prod' } }));
  await expect(credential()).rejects.toThrow('argocd-k8s-auth is not installed. awsAuthConfig needs it or the AWS CLI');
});
