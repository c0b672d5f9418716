// Chart repositories and registries that behave as hosted ones do, and as Gitea cannot be made to.
import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { serve } from '../support/loopback-server.js';
import { application, archive, chart, failureOf, openSources, repositorySecret } from './support.js';

test('credentials reach another host that serves a chart only with passCredentials', async () => {
  const body = await archive(chart('web'));
  const store = await serve((_, response) => response.end(body));
  const logins = () => store.seen.map(({ headers }) => Boolean(headers.authorization));
  const { url: repoURL } = await serve((_, response) =>
    response.end(`entries: {web: [{version: 1.0.0, urls: ["${store.url}/web.tgz"]}]}`),
  );
  for (const passCredentials of [false, true]) {
    const { pin } = openSources({ secrets: [repositorySecret('s', { url: repoURL, username: 'u', password: 'pw' })] });
    await pin(application({ repoURL, chart: 'web', targetRevision: '1.0.0', helm: { passCredentials } }));
  }
  expect(logins()).toEqual([false, true]);

  const asTenant = (project) => {
    const secrets = [repositorySecret('s', { url: repoURL, username: 'u', password: 'pw', project })];
    const settings = { secrets: () => secrets, configMap: () => undefined, confinement: () => () => undefined };
    const source = { repoURL, chart: 'web', targetRevision: '1.0.0', helm: { passCredentials: true } };
    return openSources({ settings }).pin(application(source, { project: 'team' }));
  };
  await expect(asTenant('')).rejects.toThrow('would send shared credentials');
  await asTenant('team');
  expect(logins()).toEqual([false, true, true]);
});

test.each([503, 200])('a chart repository that answers %i with a web page is an outage', async (status) => {
  const { url: repoURL } = await serve((_, response) => response.writeHead(status).end('<h1>Back soon</h1>'));
  expect((await failureOf(openSources().render({ repoURL, chart: 'web', targetRevision: '*' }))).transient).toBe(true);
});

test("an index's stale digest is passed over, but the archive must be of the pinned version", async () => {
  const body = await archive(chart('web'));
  const releases = ['1.0.0', '2.0.0'].map((version) => ({ version, digest: '0'.repeat(64), urls: ['web.tgz'] }));
  const { url: repoURL } = await serve(({ url }, response) =>
    response.end(url === '/index.yaml' ? JSON.stringify({ entries: { web: releases } }) : body),
  );
  const render = (targetRevision) => openSources().render({ repoURL, chart: 'web', targetRevision });
  expect(await render('1.0.0')).toMatchObject([{ data: { version: '1.0.0' } }]);
  await expect(render('2.0.0')).rejects.toThrow('as version 2.0.0, but it holds 1.0.0');
});

test.each([400, 401, 403])(
  'a registry that answers an expired token with %i is asked for a new one',
  async (status) => {
    const layer = await archive(chart('web'));
    const digest = `sha256:${createHash('sha256').update(layer).digest('hex')}`;
    const layers = [{ mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', digest }];
    let token = 'first';
    const registry = await serve(({ url, headers: { authorization } }, response) => {
      const challenge = { 'www-authenticate': `Bearer realm="${registry.url}/token",service="registry"` };
      if (url.startsWith('/token')) response.end(JSON.stringify({ token }));
      else if (!authorization) response.writeHead(401, challenge).end();
      else if (authorization !== `Bearer ${token}`) response.writeHead(status).end();
      else response.end(url.includes('/blobs/') ? layer : JSON.stringify({ tags: ['1.0.0'], layers }));
    });
    const repoURL = `${new URL(registry.url).host}/charts`;
    const { pin } = openSources({ secrets: [repositorySecret('s', { url: repoURL, insecureOCIForceHttp: 'true' })] });
    const app = application({ repoURL, chart: 'web', targetRevision: '^1' });
    const grants = () => registry.seen.filter(({ url }) => url.startsWith('/token')).length;

    expect([await pin(app), await pin(app), grants()]).toEqual([['1.0.0'], ['1.0.0'], 1]);
    token = 'second';
    expect([await pin(app), grants()]).toEqual([['1.0.0'], 2]);
  },
);
