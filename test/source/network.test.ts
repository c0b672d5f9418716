import { request as forward } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createHostAccess } from '../../src/controller/host-access.js';
import { systemClock } from '../../src/kube/clock.js';
import { openPool, proxyOf } from '../../src/kube/endpoint.js';
import { listen } from '../../src/sandbox/ports.js';
import { pack } from '../../src/source/registry/archive.js';
import { startHttpProxy, startSocksProxy } from '../support/forward-proxy.js';
import { selfSignedCertificate } from '../support/launchers/certificate.js';
import {
  chart,
  configMap,
  failureOf,
  openFiles,
  openSources,
  REPO,
  repositorySecret,
  serve,
  temporaryDirectory,
} from './support.js';

/** Only the tests' proxies can resolve it. */
const HOST = 'inside.test';

beforeEach(() => {
  const inherited = /_proxy$|^SSL_CERT_|^GIT_SSL_|^NODE_EXTRA_CA_CERTS$/i;
  for (const name of Object.keys(process.env).filter((name) => inherited.test(name))) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

/** A server under a private CA that is a Git host, a chart repository, a registry and a plain web server. */
async function startEstate() {
  const { server: git } = await serve({ 'a.yaml': configMap('a'), 'kustomization.yaml': 'resources: [a.yaml]' });
  const certificate = await selfSignedCertificate(temporaryDirectory(), [HOST]);
  const files = Object.entries(chart('web')).map(([path, text]) => [path, Buffer.from(text)]);
  const pages = {
    '/index.yaml': 'apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: [web.tgz]}]}',
    '/web.tgz': await pack(files),
    '/v2/charts/web/tags/list?n=1000': '{"tags": ["1.0.0"]}',
    '/a.yaml': configMap('a'),
    '/schema.json': '{"type": "object"}',
  };
  const server = createServer(certificate, (request, response) => {
    if (pages[request.url]) return response.end(pages[request.url]);
    request
      .pipe(forward(git.url + request.url, { method: request.method, headers: request.headers }))
      .on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
  });
  onTestFinished(() => server.close().closeAllConnections());
  return { port: await listen(server), certificate };
}

const kustomize = (content, configMaps = {}) =>
  openFiles({ 'kustomization.yaml': content }, { configMaps }).names({ repoURL: REPO });

/** Each way out of the controller, and what it gets from the estate at `host`. */
const CALLERS = {
  git: [(host) => openSources().names({ repoURL: `https://${host}/repo.git` }), ['a']],
  'a chart repository': [
    (host) => openSources().names({ repoURL: `https://${host}`, chart: 'web', targetRevision: '*' }),
    ['app-web'],
  ],
  'a registry': [
    (host) =>
      openSources()
        .sources.snapshot()
        .holds({ repoURL: `${host}/charts`, chart: 'web' }, '1.0.0', 'default'),
    true,
  ],
  "Kustomize's remote base": [(host) => kustomize(`resources: ["https://${host}/repo.git"]`), ['a']],
  "Kustomize's remote file": [(host) => kustomize(`resources: ["https://${host}/a.yaml"]`), ['a']],
  "Kustomize's chart": [
    (host) =>
      kustomize(`helmCharts: [{name: web, releaseName: own, version: 1.0.0, repo: "https://${host}"}]`, {
        'argocd-cm': { 'kustomize.buildOptions': '--enable-helm' },
      }),
    ['own-web'],
  ],
  "Helm's schema": [
    (host) =>
      openFiles({ ...chart('web'), 'web/values.schema.json': `{"$ref": "https://${host}/schema.json"}` }).names({
        repoURL: REPO,
        path: 'web',
      }),
    ['app-web'],
  ],
  'a generator, check or notification': [
    async (host) => {
      const access = createHostAccess({ clock: systemClock, namespace: 'own', outbound: { env: process.env } })('own');
      return (await access.client.send({ url: `https://${host}/a.yaml` })).status;
    },
    200,
  ],
  'a cluster': [
    async (host) => {
      const endpoint = { server: `https://${host}` };
      const pool = openPool(endpoint, proxyOf(endpoint), {});
      onTestFinished(() => pool.destroy());
      return (await pool.request({ origin: endpoint.server, path: '/a.yaml', method: 'GET' })).statusCode;
    },
    200,
  ],
};

describe.each(Object.entries(CALLERS))('%s', (_, [call, expected]) => {
  test('goes through HTTPS_PROXY=host:port, and trusts GIT_SSL_CAINFO', async () => {
    const [{ port, certificate }, proxy] = await Promise.all([startEstate(), startHttpProxy()]);
    vi.stubEnv('HTTPS_PROXY', proxy.address);
    vi.stubEnv('NO_PROXY', '10.0.0.0/8,.svc');
    await expect(call(`${HOST}:${port}`)).rejects.toThrow(/certificate/i);
    vi.stubEnv('GIT_SSL_CAINFO', certificate.certFile);
    expect(await call(`${HOST}:${port}`)).toEqual(expected);
    expect(new Set(proxy.carried)).toEqual(new Set([`${HOST}:${port}`]));
  });
});

describe.each(['git', 'a chart repository'])('%s', (caller) => {
  const [call, expected] = CALLERS[caller];

  test('goes through a SOCKS proxy, and through a proxy that is under the private CA', async () => {
    const { port, certificate } = await startEstate();
    const [socks, secure] = await Promise.all([startSocksProxy('me:p@ss'), startHttpProxy(certificate)]);
    vi.stubEnv('SSL_CERT_DIR', join(certificate.certFile, '..'));
    for (const proxy of [
      `socks5://me:p%40ss@${socks.address}`,
      `https://${secure.address.replace('127.0.0.1', 'localhost')}`,
    ]) {
      vi.stubEnv('https_proxy', proxy);
      expect(await call(`${HOST}:${port}`)).toEqual(expected);
    }
    expect([socks.carried[0], secure.carried[0]]).toEqual([`${HOST}:${port}`, `${HOST}:${port}`]);
  });

  test('names a CA variable that leads to no certificate', async () => {
    const { port } = await startEstate();
    vi.stubEnv('GIT_SSL_CAINFO', join(temporaryDirectory(), 'absent.pem'));
    expect(await failureOf(call(`127.0.0.1:${port}`))).toEqual({
      transient: false,
      message: expect.stringContaining('no certificate can be read from GIT_SSL_CAINFO'),
    });
  });
});

test.each([
  ['Git', '/repo.git', {}],
  ['a chart repository', '', { chart: 'web', targetRevision: '*' }],
])("for %s, a Secret's proxy outranks NO_PROXY, and its noProxy takes networks and ports", async (_, path, more) => {
  const [{ port, certificate }, proxy] = await Promise.all([startEstate(), startHttpProxy()]);
  const other = await selfSignedCertificate(temporaryDirectory());
  vi.stubEnv('NO_PROXY', '127.0.0.0/8');
  vi.stubEnv('GIT_SSL_CAINFO', other.certFile);
  const repoURL = `https://127.0.0.1:${port}${path}`;
  const isProxied = async (noProxy) => {
    proxy.carried.length = 0;
    await openSources({
      secrets: [repositorySecret('s', { url: repoURL, proxy: proxy.address, noProxy })],
      configMaps: { 'argocd-tls-certs-cm': { '127.0.0.1': certificate.cert } },
    }).names({ repoURL, ...more });
    return proxy.carried.length > 0;
  };
  expect(await isProxied('a.test, 127.0.0.0/24')).toBe(false);
  expect(await isProxied(`127.0.0.1:${port}`)).toBe(false);
  expect(await isProxied('127.0.1.0/24,127.0.0.1:1')).toBe(true);
});
