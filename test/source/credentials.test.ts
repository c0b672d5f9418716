import { createServer, request as forward } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listen } from '../../src/sandbox/ports.js';
import { Credentials } from '../../src/source/credentials.js';
import { selfSignedCertificate } from '../support/launchers/certificate.js';
import {
  application,
  configMap,
  failureOf,
  observed,
  openSources,
  repositorySecret,
  serve,
  temporaryDirectory,
} from './support.js';

const FILES = { 'a.yaml': configMap('a') };
const auth = { username: 'deploy', password: 'p@ss "word" $HOME' };

async function listening(server) {
  onTestFinished(() => server.close().closeAllConnections());
  return listen(server);
}

/** Passes a request on to a server of the test. */
function relay(target, request, response) {
  const url = new URL(request.url, target);
  const onward = forward(target + url.pathname + url.search, { method: request.method, headers: request.headers });
  request.pipe(onward).on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
}

test('picks the Secret as Argo CD does: own project, then unscoped, then the longest template', () => {
  const secrets = [
    repositorySecret('open', { url: 'https://Git.example.test/org/a.git', password: 'open' }),
    repositorySecret('team', { url: 'https://git.example.test/org/a', project: 'team', password: 'team' }),
    repositorySecret('bare', { url: 'https://git.example.test/org/b', insecure: 'true' }),
    repositorySecret('host', { url: 'https://git.example.test', password: 'host' }, 'repo-creds'),
    repositorySecret('org', { url: 'https://git.example.test/org', password: 'org' }, 'repo-creds'),
    repositorySecret('ssh', { url: 'git@git.example.test:org/a.git', sshPrivateKey: 'key' }),
  ];
  const credentials = new Credentials({ secrets: () => secrets, configMap: () => undefined }, false);
  const fields = (url, project?) => credentials.access(url, project).fields;

  expect(fields('https://git.example.test/org/a.git', 'team')).toEqual({ password: 'team' });
  expect(fields('https://git.example.test/org/a.git', 'other')).toEqual({ password: 'open' });
  expect(fields('https://git.example.test/org/a')).toEqual({ password: 'open' });
  expect(fields('https://git.example.test/org/b')).toEqual({ password: 'org', insecure: 'true' });
  expect(fields('https://git.example.test/else/c')).toEqual({ password: 'host' });
  expect(fields('ssh://git@git.example.test/org/a')).toEqual({ sshPrivateKey: 'key' });
  expect(fields('https://git.example.test.other.test/org/a')).toEqual({});
});

test('a password opens a private repository, and stays out of arguments and messages', async () => {
  const { server, repoURL } = await serve(FILES, { auth });
  const git = observed('git');
  const { names, state } = openSources({
    programs: { git: git.path },
    secrets: [repositorySecret('s', { url: repoURL, ...auth })],
  });
  expect(await names({ repoURL })).toEqual(['a']);
  state.secrets = [];
  expect(await names({ repoURL: repoURL.replace('//', `//deploy:${encodeURIComponent(auth.password)}@`) })).toEqual([
    'a',
  ]);
  expect(git.runs().join()).not.toMatch(/word|deploy/);

  const wrong = await failureOf(names({ repoURL: repoURL.replace('//', '//deploy:mistaken@') }));
  expect(wrong).toEqual({
    transient: false,
    message: `${server.url}/repo.git: access denied; check the repository's Secret`,
  });
});

test.each([
  ['org', auth],
  ['deploy', { password: auth.password }],
])("a URL that names the user %s gets its Secret's password", async (user, fields) => {
  const { repoURL } = await serve(FILES, { auth });
  const named = repoURL.replace('//', `//${user}@`);
  for (const url of [named, repoURL]) {
    const { names } = openSources({ secrets: [repositorySecret('s', { url, ...fields })] });
    expect(await names({ repoURL: named })).toEqual(['a']);
  }
});

describe('the Secret for a dependency at oci://registry.example/charts', () => {
  const passwordOf = (urls, { project = 'team', permitted = () => true, scoped = {} } = {}) => {
    const secrets = urls.map((url, index) =>
      repositorySecret(`s${index}`, { url, type: 'helm', enableOCI: 'true', password: url, ...scoped }),
    );
    const settings = { secrets: () => secrets, configMap: () => undefined, permits: (_, url) => permitted(url) };
    return new Credentials(settings, false).dependencyAccess('oci://registry.example/charts', 'db', project).fields
      .password;
  };

  test.each([
    [['registry.example'], 'registry.example'],
    [['oci://registry.example/'], 'oci://registry.example/'],
    [['registry.example', 'registry.example/charts'], 'registry.example/charts'],
    [['registry.example', 'registry.example/charts/db'], 'registry.example/charts/db'],
    [['registry.example/charts/web'], 'registry.example/charts/web'],
    [['registry.example/chart', 'registry.example/other'], undefined],
    [['registry.exam', 'registry.example.test', 'registry.example:5000'], undefined],
  ])('among %j is %s', (urls, chosen) => {
    expect(passwordOf(urls)).toBe(chosen);
  });

  test("is not another project's, or one that the project's sourceRepos leave out", () => {
    const urls = ['registry.example'];
    expect(passwordOf(urls, { scoped: { project: 'other' } })).toBeUndefined();
    expect(passwordOf(urls, { permitted: (url) => url.startsWith('https://git.') })).toBeUndefined();
    expect(passwordOf(urls, { permitted: (url) => url === 'oci://registry.example/charts' })).toBe(urls[0]);
  });
});

test('what one project fetched is not served to a project without its credentials', async () => {
  const { repoURL, first } = await serve(FILES, { auth });
  const own = repositorySecret('team', { url: repoURL, project: 'team', ...auth });
  const guess = repositorySecret('guess', { url: repoURL, project: 'guesser', username: 'deploy', password: 'no' });
  const { names, sources, rendered } = openSources({ secrets: [own, guess] });
  expect(await names({ repoURL }, { project: 'team' })).toEqual(['a']);

  for (const project of ['other', 'guesser']) {
    await expect(rendered(application({ repoURL }, { project }), [first])).rejects.toThrow('access denied');
    await expect(sources.snapshot({ maxAge: 60_000 }).resolve({ repoURL }, project)).rejects.toThrow('access denied');
  }
  await expect(sources.snapshot().tree(repoURL, first)).rejects.toThrow('access denied');
});

test('a rotated password takes effect at once and keeps the cache', async () => {
  const { server, repoURL, first } = await serve(FILES, { auth });
  const { names, state } = openSources({ secrets: [repositorySecret('s', { url: repoURL, ...auth })] });
  await names({ repoURL });
  server.auth = { username: 'deploy', password: 'rotated' };
  state.secrets = [repositorySecret('s', { url: repoURL, ...server.auth })];
  server.requests.length = 0;
  expect(await names({ repoURL, targetRevision: first })).toEqual(['a']);
  expect(server.requests).toEqual([]);
  expect(await names({ repoURL })).toEqual(['a']);
});

test.each([{}, { forceHttpBasicAuth: 'true' }])(
  'credentials do not follow a redirect to another host (%o)',
  async (more) => {
    const seen = [];
    const elsewhere = await listening(
      createServer((request, response) => {
        seen.push(request.headers.authorization);
        response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
      }),
    );
    const port = await listening(
      createServer((request, response) =>
        response.writeHead(302, { location: `http://127.0.0.1:${elsewhere}${request.url}` }).end(),
      ),
    );
    const repoURL = `http://127.0.0.1:${port}/repo.git`;
    await failureOf(
      openSources({ secrets: [repositorySecret('s', { url: repoURL, ...auth, ...more })] }).names({ repoURL }),
    );
    expect(seen.filter(Boolean)).toEqual([]);
  },
);

test('https needs the private CA from argocd-tls-certs-cm, or insecure', async () => {
  const { server, repoURL } = await serve(FILES, { tls: true });
  expect(await failureOf(openSources().names({ repoURL }))).toEqual({
    transient: false,
    message: expect.stringContaining('argocd-tls-certs-cm'),
  });
  expect(
    await openSources({ configMaps: { 'argocd-tls-certs-cm': { '127.0.0.1': server.ca } } }).names({ repoURL }),
  ).toEqual(['a']);
  expect(
    await openSources({ secrets: [repositorySecret('s', { url: repoURL, insecure: 'true' })] }).names({ repoURL }),
  ).toEqual(['a']);
});

test('a client certificate and a bearer token are presented', async () => {
  const { server } = await serve(FILES);
  const { cert, key } = await selfSignedCertificate(temporaryDirectory());
  const front = createTlsServer({ cert, key, ca: cert, requestCert: true }, (request, response) =>
    request.headers.authorization === 'Bearer token'
      ? relay(server.url, request, response)
      : response.writeHead(403).end(),
  );
  const repoURL = `https://127.0.0.1:${await listening(front)}/repo.git`;
  const open = (fields) =>
    openSources({
      configMaps: { 'argocd-tls-certs-cm': { '127.0.0.1': cert } },
      secrets: [repositorySecret('s', { url: repoURL, ...fields })],
    });

  expect(
    await open({ tlsClientCertData: cert, tlsClientCertKey: key, bearerToken: 'token' }).names({ repoURL }),
  ).toEqual(['a']);
  await failureOf(open({ bearerToken: 'token' }).names({ repoURL }));
});

test('a proxy carries the traffic, but for hosts in noProxy', async () => {
  const { server, repoURL } = await serve(FILES);
  let carried = 0;
  const port = await listening(
    createServer((request, response) => {
      carried++;
      relay(server.url, request, response);
    }),
  );
  const through = (noProxy) =>
    openSources({
      secrets: [repositorySecret('s', { url: repoURL, proxy: `http://127.0.0.1:${port}`, noProxy })],
    }).names({ repoURL });
  expect([await through('127.0.0.1'), carried]).toEqual([['a'], 0]);
  expect(await through('')).toEqual(['a']);
  expect(carried).toBeGreaterThan(0);
});

test('keys of a Secret that are not supported are reported', async () => {
  const { repoURL } = await serve(FILES);
  const render = (fields) =>
    openSources({ secrets: [repositorySecret('s', { url: repoURL, ...fields })] }).rendered(application({ repoURL }));
  expect((await render({ depth: '1', enableLfs: 'false' })).warnings).toEqual([
    { type: 'UnsupportedSettingWarning', message: 'Secret s sets depth, which is not supported and has no effect' },
  ]);
});
