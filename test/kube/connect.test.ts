import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect as connectSocket, createServer as createSocketServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/resources.js';
import { connectCluster, connectEndpoint } from '../../src/kube/connect.js';
import { inCluster, loadAccess } from '../../src/kube/kubeconfig.js';
import { listen } from '../../src/sandbox/ports.js';
import { selfSignedCertificate } from '../support/launchers/certificate.js';
import { serve } from '../support/loopback-server.js';

const base64 = (text) => Buffer.from(text).toString('base64');
const ok = (_request, response) => response.end('{}');

async function folderWith(files = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'fleetstep-kube-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text, { mode: 0o700 });
  return folder;
}

function closing({ api, close }) {
  onTestFinished(close);
  return api;
}

function cluster(server, config, options?) {
  const stringData = { config: typeof config === 'string' ? config : JSON.stringify(config) };
  return closing(
    connectCluster({ name: 'a', server, project: '', secret: { metadata: { name: 'edge' }, stringData } }, options),
  );
}

test('kubeconfigs merge as in kubectl: the first file with a name wins', async () => {
  const { url, seen } = await serve(ok);
  const folder = await folderWith({
    one: `current-context: a\nusers: [{name: u, user: {token: first, as: dev, as-groups: [x, y]}}]\nclusters: null`,
    two: `
current-context: b
users: [{name: u, user: {token: second}}]
clusters: [{name: c, cluster: {server: "${url}/k8s/clusters/c-1/"}}]
contexts: [{name: a, context: {cluster: c, user: u, namespace: team}}, {name: b, context: {cluster: c}}]`,
  });
  const env = { KUBECONFIG: ['one', 'absent', 'two'].map((name) => join(folder, name)).join(delimiter) };
  const { endpoint, namespace } = loadAccess({}, env);
  await closing(connectEndpoint(endpoint)).read('/version');
  expect(namespace).toBe('team');
  expect(seen[0]).toMatchObject({
    url: '/k8s/clusters/c-1/version',
    headers: { authorization: 'Bearer first', 'impersonate-user': 'dev', 'impersonate-group': 'x, y' },
  });
  expect(loadAccess({ context: 'b' }, env).namespace).toBe('default');
  expect(() => loadAccess({ context: 'z' }, env)).toThrow('no context "z" in kubeconfig');
});

test('a broken kubeconfig is named, and not quoted', async () => {
  const folder = await folderWith({ bad: 'users:\n- token: hunter2\n  x: [', empty: '' });
  const load = (name) => () => loadAccess({ kubeconfig: join(folder, name) }, {});
  expect(load('bad')).toThrow(/^cannot read kubeconfig \S+bad: invalid YAML at line \d$/);
  expect(load('absent')).toThrow('no such file');
  expect(load('empty')).toThrow('no current context');
});

test("a Pod connects with its ServiceAccount's files", async () => {
  const tls = await selfSignedCertificate(await folderWith());
  const { url, seen } = await serve(ok, tls);
  const folder = await folderWith({ 'ca.crt': tls.cert, token: 'pod\n', namespace: 'ops\n' });
  const { endpoint, namespace } = inCluster(
    { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(url).port },
    folder,
  );
  await closing(connectEndpoint(endpoint)).read('/version');
  expect([namespace, seen[0].headers.authorization]).toEqual(['ops', 'Bearer pod']);
});

test('a client certificate is presented, through a proxy too, and an unknown authority is refused', async () => {
  const [tls, client] = [
    await selfSignedCertificate(await folderWith()),
    await selfSignedCertificate(await folderWith()),
  ];
  const { url } = await serve(ok, { ...tls, ca: client.cert, requestCert: true });
  const tunnels = [];
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url);
    const upstream = connectSocket(Number(new URL(url).port), '127.0.0.1');
    void once(upstream, 'connect').then(() => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket
      .on('error', () => upstream.destroy())
      .pipe(upstream)
      .on('error', () => socket.destroy())
      .pipe(socket);
  });
  const proxyUrl = `http://127.0.0.1:${await listen(proxy)}`;
  onTestFinished(() => void proxy.close());

  const identity = { certData: base64(client.cert), keyData: base64(client.key) };
  const tlsClientConfig = { ...identity, caData: base64(tls.cert) };
  expect(await cluster(url, { tlsClientConfig }).read('/')).toEqual({});
  expect(await cluster(url, { tlsClientConfig, proxyUrl }).read('/')).toEqual({});
  expect(tunnels).toEqual([new URL(url).host]);
  expect(await cluster(url, { tlsClientConfig: { ...identity, insecure: true } }).read('/')).toEqual({});
  await expect(cluster(url, { tlsClientConfig: identity }).read('/')).rejects.toThrow('self-signed certificate');
  await expect(cluster(url, { tlsClientConfig: { insecure: true } }).read('/')).rejects.toThrow('cannot reach');
});

test("each login of Argo's cluster Secret reaches the server", async () => {
  const { url, seen } = await serve(ok);
  const plugin = `#!/bin/sh\nprintf '{"status":{"token":"%s"}}' "$WHO$*"`;
  const folder = await folderWith({ aws: plugin, plugin });
  vi.stubEnv('PATH', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const configs = [
    { bearerToken: 'token', tlsClientConfig: null },
    { username: 'a', password: 'b' },
    { execProviderConfig: { command: 'plugin', args: ['$(x)'], env: { WHO: 'me' } } },
    { awsAuthConfig: { clusterName: 'c', roleARN: 'r' } },
  ];
  for (const config of configs) await cluster(url, config).read('/');
  expect(seen.map(({ headers }) => headers.authorization)).toEqual([
    'Bearer token',
    'Basic YTpi',
    'Bearer me$(x)',
    'Bearer eks get-token --output=json --cluster-name=c --role-arn=r',
  ]);
});

test('a cluster Secret that cannot be used says why, without its values', async () => {
  const { url } = await serve(ok);
  expect(() => cluster(url, '{"bearerToken": hunter2}')).toThrow(/^cluster Secret edge: config is not valid JSON$/);
  expect(() => cluster(url, { later: 'hunter2' })).toThrow(/^cluster Secret edge: config.later is not supported$/);
  expect(() => cluster('ftp://a.test', {})).toThrow('not an http or https URL');
  const run = (execProviderConfig) => cluster(url, { execProviderConfig }).read('/');
  await expect(run({ command: 'no-such-plugin', installHint: 'Get it.' })).rejects.toThrow('is not installed. Get it.');
  await expect(run({ command: 'echo', args: ['hunter2'] })).rejects.toThrow(
    /printed no ExecCredential with a token or a certificate$/,
  );
  await expect(run({ command: 'false' })).rejects.toThrow('failed with exit code 1');
});

test("the in-cluster server is the controller's own, and a Secret for it can only change the login", async () => {
  const { url, seen } = await serve(ok);
  const endpoint = { server: url, credential: async () => ({ authorization: 'Bearer own' }) };
  const home = { api: closing(connectEndpoint(endpoint)), endpoint };
  expect(cluster('https://kubernetes.default.svc/', {}, { home })).toBe(home.api);
  await cluster('https://kubernetes.default.svc', { bearerToken: 'lesser' }, { home }).read('/');
  expect(seen[0].headers.authorization).toBe('Bearer lesser');
});

test("a proxy's error page is not quoted, and its 404 does not mean that the object is gone", async () => {
  let status = 404;
  const { url } = await serve((_request, response) => response.writeHead(status).end(`request ${Math.random()}`));
  const get = () => cluster(url, {}).get(CONFIG_MAPS, { namespace: 'a', name: 'b' });
  await expect(get()).rejects.toMatchObject({
    transient: true,
    message: `a proxy in front of ${url} answered 404 Not Found`,
  });
  status = 502;
  await expect(get()).rejects.toMatchObject({ transient: true, message: `${url} answered 502 Bad Gateway` });
});

test('a compressed answer is read', async () => {
  const { url } = await serve((_request, response) =>
    response.setHeader('content-encoding', 'gzip').end(gzipSync('{"a":"é"}')),
  );
  expect(await cluster(url, {}).read('/')).toEqual({ a: 'é' });
});

test("the oidc auth provider's token is sent", async () => {
  const { url, seen } = await serve(ok);
  const token = ['{}', '{"exp":99999999999}', 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
  const folder = await folderWith({
    config: `
current-context: a
users: [{name: u, user: {auth-provider: {name: oidc, config: {id-token: ${token}}}}}]
clusters: [{name: c, cluster: {server: "${url}"}}]
contexts: [{name: a, context: {cluster: c, user: u}}]`,
  });
  await closing(connectEndpoint(loadAccess({ kubeconfig: join(folder, 'config') }, {}).endpoint)).read('/');
  expect(seen[0].headers.authorization).toBe(`Bearer ${token}`);
});

test("through a SOCKS5 proxy the cluster's own authority still counts", async () => {
  const tls = await selfSignedCertificate(await folderWith());
  const { url } = await serve(ok, tls);
  let tunnels = 0;
  const proxy = createSocketServer(async (socket) => {
    for (const reply of [
      [5, 0],
      [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
    ]) {
      await once(socket, 'data');
      socket.write(Buffer.from(reply));
    }
    tunnels += 1;
    const upstream = connectSocket(Number(new URL(url).port), '127.0.0.1');
    socket
      .on('error', () => upstream.destroy())
      .pipe(upstream)
      .on('error', () => socket.destroy())
      .pipe(socket);
  });
  const proxyUrl = `socks5://127.0.0.1:${await listen(proxy)}`;
  onTestFinished(() => void proxy.close());
  expect(await cluster(url, { proxyUrl, tlsClientConfig: { caData: base64(tls.cert) } }).read('/')).toEqual({});
  expect(tunnels).toBe(1);
  await expect(cluster(url, { proxyUrl }).read('/')).rejects.toThrow('self-signed certificate');
});
