import { describe, expect } from 'vitest';
import { SECRET_TYPE } from '../../src/api/annotations.js';
import { ARGO_APPLICATIONS } from '../../src/api/resources.js';
import { createGeneratorInputs } from '../../src/controller/set/generator-inputs/inputs.js';
import { test } from '../support/fixture.js';
import { configMap, hostContext, secret } from '../support/host-context.js';
import { serve } from '../support/loopback-server.js';

async function inputsOf(t, generators, outbound?) {
  const context = await hostContext(t, outbound);
  const inputsFor = createGeneratorInputs(context);
  const pass = ({ fresh = false, ...metadata } = {}) => {
    const set = {
      metadata: { name: 'web', namespace: t.namespace, uid: 'u', generation: 1, ...metadata },
      spec: { generators },
    };
    return inputsFor(set, undefined, { fresh });
  };
  return { pass, skip: context.skip };
}

describe('a plugin', () => {
  const generators = [{ plugin: { configMapRef: { name: 'plugin' }, requeueAfterSeconds: 300 } }];
  const ROWS = '{"output":{"parameters":[{"a":1,"__proto__":"data"}]}}';

  test('is called with its token, and again only when its answer is old, unwanted or was a failure', async ({ t }) => {
    let status = 200;
    const { url, seen } = await serve((_, response) => response.writeHead(status).end(ROWS));
    await t.apply(
      configMap('plugin', { baseUrl: `${url}/`, token: '$tokens:plugin' }),
      secret('tokens', { plugin: 's3cret\n' }),
    );
    const { pass, skip } = await inputsOf(t, generators);
    const callsAfter = async (options?) => (await pass(options).plugin('plugin', { env: 'prod' }), seen.length);

    expect(JSON.stringify(await pass().plugin('plugin', { env: 'prod' }))).toBe('[{"a":1,"__proto__":"data"}]');
    expect(seen).toMatchObject([
      { method: 'POST', url: '/api/v1/getparams.execute', headers: { authorization: 'Bearer s3cret' } },
    ]);
    expect(JSON.parse(seen[0].body)).toEqual({ applicationSetName: 'web', input: { parameters: { env: 'prod' } } });
    expect(await callsAfter()).toBe(1);
    expect(await callsAfter({ fresh: true })).toBe(2);
    expect(await callsAfter({ generation: 2 })).toBe(3);
    skip(300_000);
    expect(await callsAfter()).toBe(4);

    status = 503;
    await expect(callsAfter({ fresh: true })).rejects.toThrow('503 Service Unavailable');
    await expect(callsAfter()).rejects.toThrow('503 Service Unavailable');
    status = 200;
    expect(await callsAfter()).toBe(7);
  });

  test('gives no rows with an empty reply, and fails with anything that is not rows', async ({ t }) => {
    const { url } = await serve(({ body }, response) => response.end(JSON.parse(body).input.parameters.reply));
    await t.apply(
      configMap('plugin', { baseUrl: url, token: '$plugin.token' }),
      secret('argocd-secret', { 'plugin.token': 'x' }),
    );
    const inputs = (await inputsOf(t, generators)).pass();
    for (const reply of ['', '{}']) expect(await inputs.plugin('plugin', { reply })).toEqual([]);
    await expect(inputs.plugin('plugin', { reply: '<html>' })).rejects.toThrow('HTML, not JSON');
    await expect(inputs.plugin('plugin', { reply: '{"output":{"parameters":[1]}}' })).rejects.toThrow(
      'must be a mapping',
    );
  });

  test('that is set up wrongly is told what is wrong', async ({ t }) => {
    const baseUrl = 'http://plugin.invalid';
    await t.apply(
      configMap('literal', { baseUrl, token: 's3cret' }),
      configMap('slow', { baseUrl, token: '$a', requestTimeout: '1m' }),
      configMap('unkeyed', { baseUrl, token: '$a' }),
    );
    const inputs = (await inputsOf(t, generators)).pass();
    await expect(inputs.plugin('absent', {})).rejects.toThrow('/absent does not exist');
    await expect(inputs.plugin('literal', {})).rejects.toThrow(/needs a token of the form \$key or \$secret:key$/);
    await expect(inputs.plugin('slow', {})).rejects.toThrow('requestTimeout must be a number of seconds');
    await expect(inputs.plugin('unkeyed', {})).rejects.toThrow('/argocd-secret does not exist');
  });
});

describe('a token reference', () => {
  const asking = (api, secretName, key = 'token') => ({
    github: { api, owner: 'a', repo: 'b', tokenRef: { secretName, key } },
  });

  test("is read from the set's own namespace, and no other", async ({ t }) => {
    const { url, seen } = await serve((_, response) => response.end('[]'));
    const tenant = await t.createNamespace('tenant');
    await t.apply(
      secret('admin', { token: 'admin' }),
      secret('own', { token: 'own', blank: '\n' }, { namespace: tenant }),
    );
    const inputs = (await inputsOf(t, [])).pass({ namespace: tenant });
    await expect(inputs.pullRequests(asking(url, 'admin'))).rejects.toThrow(`Secret ${tenant}/admin does not exist`);
    await expect(inputs.pullRequests(asking(url, `../../${t.namespace}/secrets/admin`))).rejects.toThrow(
      'not the name of',
    );
    await expect(inputs.pullRequests(asking(url, 'own', 'blank'))).rejects.toThrow('has an empty key "blank"');
    await inputs.pullRequests(asking(url, 'own'));
    expect(seen.map(({ headers }) => headers.authorization)).toEqual(['Bearer own']);
  });

  test('needs the scm-creds label in strict mode', async ({ t }) => {
    const { url } = await serve((_, response) => response.end('[]'));
    await t.apply(
      secret('plain', { token: 'x' }),
      secret('meant', { token: 'x' }, { labels: { [SECRET_TYPE]: 'scm-creds' } }),
    );
    const inputs = (await inputsOf(t, [], { tokenRefStrictMode: true })).pass();
    await expect(inputs.pullRequests(asking(url, 'plain'))).rejects.toThrow('needs the label');
    expect(await inputs.pullRequests(asking(url, 'meant'))).toEqual([]);
  });
});

test('a failed look-up of a branch is repeated alone, and has the listing read again within minutes', async ({ t }) => {
  const listing = [{ id: 1, name: 'web', owner: { login: 'a' }, ssh_url: '', clone_url: '', default_branch: 'main' }];
  let branch = '<html>';
  const { url, seen } = await serve((request, response) =>
    response.end(request.url.includes('/orgs/') ? JSON.stringify(listing) : branch),
  );
  const { pass, skip } = await inputsOf(t, []);
  const branches = async () => (await pass().repositories({ github: { api: url, organization: 'a' } }))[0].branches();
  await expect(branches()).rejects.toThrow('HTML');
  branch = '{"name":"main","commit":{"sha":"abc"}}';
  expect([await branches(), await branches()]).toEqual(Array(2).fill([{ name: 'main', sha: 'abc' }]));
  expect(seen).toHaveLength(3);
  skip(5 * 60_000);
  await branches();
  expect(seen).toHaveLength(5);
});

test('decisions are read from the named or the selected resources', async ({ t }) => {
  // Any kind with a free-form status will do.
  const decide = (name, labels, decisions) =>
    t.api.create(ARGO_APPLICATIONS, {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name, namespace: t.namespace, labels },
      status: { decisions },
    });
  await decide('a', { tier: 'web' }, [{ cluster: 'one' }]);
  await decide('b', { tier: 'web' }, [{ cluster: 'two' }]);
  await decide('c', {}, 'three');
  await t.apply(
    configMap('duck', {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'applications',
      statusListKey: 'decisions',
      matchKey: 'cluster',
    }),
  );
  const inputs = (await inputsOf(t, [])).pass();
  const ask = (selection) => inputs.decisions({ configMapRef: 'duck', ...selection });
  expect(await ask({ name: 'b' })).toEqual({ matchKey: 'cluster', items: [{ cluster: 'two' }] });
  expect((await ask({ labelSelector: { matchLabels: { tier: 'web' } } })).items).toHaveLength(2);
  await expect(ask({ name: 'absent' })).rejects.toThrow('has no applications named "absent"');
  await expect(ask({ name: 'c' })).rejects.toThrow('status.decisions of applications "c" is not a list of objects');
});
