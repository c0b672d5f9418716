// Each token service is a loopback server that the Secret or the environment names, so no other address is asked.
import { generateKeyPairSync, verify } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TokenCache } from '../../src/source/logins/token-cache.js';
import { selfSignedCertificate } from '../support/launchers/certificate.js';
import { serve as serveHttp } from '../support/loopback-server.js';
import {
  archive,
  chart,
  configMap,
  failureOf,
  openSources,
  repositorySecret,
  serve,
  temporaryDirectory,
} from './support.js';

const FILES = { 'a.yaml': configMap('a') };
const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const json = (response, status, body) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
const withSecret = (url, fields, more?) =>
  openSources({ secrets: [repositorySecret('s', { url, ...fields })], ...more });

function verifiedClaims(token) {
  const [header, claims, signature] = token.split('.');
  const signed = verify('sha256', Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, 'base64url'));
  return signed && JSON.parse(Buffer.from(claims, 'base64url').toString());
}

/** A chart repository that wants this login. `other` may answer a request first. */
async function serveChart(login, other = (_request, _response) => false) {
  const body = await archive(chart('web'));
  const { url } = await serveHttp((request, response) => {
    if (other(request, response)) return;
    if (request.headers.authorization !== `Basic ${btoa(login)}`) response.writeHead(401).end();
    else response.end(request.url === '/index.yaml' ? 'entries: {web: [{version: 1.0.0, urls: [web.tgz]}]}' : body);
  });
  return { repoURL: url, chart: 'web', targetRevision: '1.0.0' };
}

describe('a GitHub App', () => {
  async function openGitHub(installations, fields) {
    const { server } = await serve({}, { auth: { username: 'x-access-token', password: 'token-of-34' } });
    const repo = await server.createRepository('Acme/web');
    await repo.commit(FILES);
    const api = await serveHttp(({ method, url, headers }, response) => {
      const { iss, iat, exp } = verifiedClaims(headers.authorization.replace('Bearer ', ''));
      const page = Number(new URL(url, api.url).searchParams.get('page'));
      if (iss !== '12' || exp - iat > 600) json(response, 401, {});
      else if (method === 'GET') json(response, 200, installations.slice((page - 1) * 100, page * 100));
      else json(response, 201, { token: `token-of-${/installations\/(\d+)\/access_tokens$/.exec(url)[1]}` });
    });
    const { names } = withSecret(repo.url, {
      githubAppID: '12',
      githubAppPrivateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }),
      githubAppEnterpriseBaseUrl: `${api.url}/api/v3`,
      ...fields,
    });
    return {
      names: () => names({ repoURL: repo.url }),
      calls: () => api.seen.map(({ method, url }) => `${method} ${url}`),
    };
  }
  const others = Array.from({ length: 100 }, (_, id) => ({ id: 1000 + id, account: { login: `org-${id}` } }));

  test('exchanges its key for a token, once', async () => {
    const { names, calls } = await openGitHub([], { githubAppInstallationID: '34' });
    expect([await names(), await names()]).toEqual([['a'], ['a']]);
    expect(calls()).toEqual(['POST /api/v3/app/installations/34/access_tokens']);
  });

  test.each([{}, { githubAppInstallationID: '0' }])(
    "with %j finds its installation on the repository's owner",
    async (fields) => {
      const enterprise = { id: 7, account: { slug: 'acme' } };
      const { names, calls } = await openGitHub(
        [...others, enterprise, { id: 34, account: { login: 'ACME' } }],
        fields,
      );
      expect([await names(), await names()]).toEqual([['a'], ['a']]);
      expect(calls()).toHaveLength(3);
    },
  );

  test('says where it is not installed', async () => {
    const { names } = await openGitHub(others, {});
    expect(await failureOf(names())).toEqual({
      transient: false,
      message: expect.stringContaining('not installed on acme'),
    });
  });
});

describe('gcpServiceAccountKey', () => {
  const email = 'reader@project.iam.gserviceaccount.com';
  async function openGoogle(status = 200) {
    const service = await serveHttp(({ body }, response) => {
      const form = new URLSearchParams(body);
      const { iss, aud, scope } = verifiedClaims(form.get('assertion'));
      const valid =
        form.get('grant_type') === 'urn:ietf:params:oauth:grant-type:jwt-bearer' &&
        [iss, aud, scope].join() ===
          [email, `${service.url}/token`, 'https://www.googleapis.com/auth/cloud-platform'].join();
      if (valid && status === 200)
        json(response, 200, { access_token: 'granted', expires_in: 3599, token_type: 'Bearer' });
      else json(response, valid ? status : 400, { error: 'invalid_grant', error_description: body });
    });
    const key = { type: 'service_account', client_email: email, token_uri: `${service.url}/token` };
    const private_key = privateKey.export({ type: 'pkcs8', format: 'pem' });
    return { service, fields: { gcpServiceAccountKey: JSON.stringify({ ...key, private_key }) } };
  }

  test('opens a Git repository and a chart repository, with one token', async () => {
    const { service, fields } = await openGoogle();
    const { repoURL } = await serve(FILES, { auth: { username: email, password: 'granted' } });
    const source = await serveChart('oauth2accesstoken:granted');
    const { names } = openSources({
      secrets: [repoURL, source.repoURL].map((url, index) => repositorySecret(`s${index}`, { url, ...fields })),
    });
    expect([await names({ repoURL }), await names(source), service.seen.length]).toEqual([['a'], ['app-web'], 1]);
  });

  test.each([
    [400, false],
    [503, true],
  ])('an answer of %i names the account and quotes nothing', async (status, transient) => {
    const { service, fields } = await openGoogle(status);
    const { repoURL } = await serve(FILES);
    expect(await failureOf(withSecret(repoURL, fields).names({ repoURL }))).toEqual({
      transient,
      message: `the service account ${email} got no token from ${service.url}/token: HTTP ${status} invalid_grant`,
    });
  });

  test.each(['{', '{"type": "external_account"}'])('%s is refused', async (gcpServiceAccountKey) => {
    const { repoURL } = await serve(FILES);
    await expect(withSecret(repoURL, { gcpServiceAccountKey }).names({ repoURL })).rejects.toThrow('key file, in JSON');
  });
});

describe('useAzureWorkloadIdentity', () => {
  const fields = { useAzureWorkloadIdentity: 'true' };
  async function openEntra(podToken = 'token-of-the-pod') {
    const folder = temporaryDirectory();
    const certificate = await selfSignedCertificate(folder);
    const entra = await serveHttp(({ url, body }, response) => {
      const form = new URLSearchParams(body);
      const asked = [url.split('?')[0], form.get('grant_type'), form.get('client_id'), form.get('client_assertion')];
      if (asked.join(' ') !== '/tenant/oauth2/v2.0/token client_credentials client token-of-the-pod')
        json(response, 401, { error: 'invalid_client', error_codes: [700213], error_description: body });
      else json(response, 200, { access_token: `for:${form.get('scope')}`, expires_in: 3599, token_type: 'Bearer' });
    }, certificate);
    writeFileSync(join(folder, 'token'), podToken);
    vi.stubEnv('AZURE_AUTHORITY_HOST', `${entra.url}/`);
    vi.stubEnv('AZURE_TENANT_ID', 'tenant');
    vi.stubEnv('AZURE_CLIENT_ID', 'client');
    vi.stubEnv('AZURE_FEDERATED_TOKEN_FILE', join(folder, 'token'));
    onTestFinished(() => void vi.unstubAllEnvs());
    return (url) =>
      withSecret(url, fields, { configMaps: { 'argocd-tls-certs-cm': { '127.0.0.1': certificate.cert } } });
  }

  test('Git gets a bearer token for Azure DevOps', async () => {
    const open = await openEntra();
    const host = await serveHttp((_, response) => response.writeHead(404).end());
    const repoURL = `${host.url}/org/project/_git/web`;
    await failureOf(open(repoURL).names({ repoURL }));
    expect(host.seen[0].headers.authorization).toBe('Bearer for:499b84ac-1321-427f-aa17-267ca6975798/.default');
  });

  test("a registry gets its own refresh token, in exchange for Entra ID's", async () => {
    const open = await openEntra();
    const source = await serveChart(
      '00000000-0000-0000-0000-000000000000:refresh',
      ({ url, body, headers }, response) => {
        const form = {
          grant_type: 'access_token',
          service: headers.host,
          access_token: 'for:https://management.core.windows.net/.default',
        };
        return (
          url === '/oauth2/exchange' &&
          body === String(new URLSearchParams(form)) &&
          json(response, 200, { refresh_token: 'refresh' })
        );
      },
    );
    expect(await open(source.repoURL).names(source)).toEqual(['app-web']);
  });

  test("a refusal gives Entra ID's code, and a Pod without an identity is told of the label", async () => {
    const open = await openEntra('token-of-another-pod');
    const { repoURL } = await serve(FILES);
    expect((await failureOf(open(repoURL).names({ repoURL }))).message).toMatch(
      /HTTP 401 invalid_client AADSTS700213$/,
    );
    vi.stubEnv('AZURE_FEDERATED_TOKEN_FILE', undefined);
    await expect(open(repoURL).names({ repoURL })).rejects.toThrow('azure.workload.identity/use');
  });
});

test('a token is reused until ten minutes before its end, and a failure is not kept', async () => {
  let [now, issued] = [0, 0];
  const tokens = new TokenCache({ now: () => now });
  const at = (minutes) => {
    now = minutes * 60_000;
    return tokens.get('me', async () => ({ token: `token ${++issued}`, lifetime: 3_600_000 }));
  };
  await expect(tokens.get('me', () => Promise.reject(new Error('down')))).rejects.toThrow('down');
  expect([await at(0), await at(49), await at(50)]).toEqual(['token 1', 'token 1', 'token 2']);
  tokens.forget('me');
  expect(await at(51)).toBe('token 3');
});
