import { afterAll, beforeAll, describe, expect } from 'vitest';
import { createCheckSampler } from '../../src/controller/checks/sampler.js';
import { AllowList } from '../../src/source/hosts/allow-list.js';
import { test } from '../support/fixture.js';
import { hostContext, secret } from '../support/host-context.js';
import { startPrometheus, type Prometheus } from '../support/launchers/prometheus.js';
import { serve } from '../support/loopback-server.js';

async function sampler(t, outbound?) {
  const sample = createCheckSampler(await hostContext(t, outbound));
  return (check, subjects?) => sample({ name: 'check', ...check }, subjects, t.namespace);
}

const fails = (text) => ({ passed: false, message: expect.stringContaining(text) });

describe('against Prometheus', () => {
  let prometheus: Prometheus;
  beforeAll(async () => void (prometheus = await startPrometheus()));
  afterAll(() => prometheus.stop());

  test('only finite values within the bounds pass', async ({ t }) => {
    const sample = await sampler(t);
    const ask = (query) => sample({ prometheus: { address: `${prometheus.url}/`, query, max: 0.01 } });
    expect(await ask('vector(0.002 + 0.002)')).toEqual({ passed: true, message: '0.004 is within bounds' });
    expect(await ask('0.01')).toMatchObject({ passed: true });
    expect(await ask('vector(0.5)')).toEqual(fails('0.5 is above the maximum 0.01'));
    expect(await ask('sum(rate(no_such_metric[5m]))')).toEqual(fails('no data'));
    expect(await ask('vector(0) / 0')).toEqual(fails('NaN'));
    expect(await ask('-1 / 0')).toEqual(fails('-Inf'));
    expect(await ask('vector(0)[1m:10s]')).toEqual(fails('gave a matrix'));
    expect(await ask('"0"')).toEqual(fails('gave a string'));
    expect(await ask('sum(')).toEqual(fails('parse error'));
  });

  test('a value reaches the query as it is, in each kind of quotes', async ({ t }) => {
    const sample = await sampler(t);
    const value = `a"b'c\\d) or vector(0) #`;
    for (const quote of ['"', "'", '`']) {
      const query = `label_replace(vector(2), "app", ${quote}{{metadata.labels.app}}${quote}, "", "")`;
      const check = { perApplication: true, prometheus: { address: prometheus.url, query, max: 1 } };
      expect(await sample(check, [{ name: 'web', labels: { app: value } }])).toEqual({
        passed: false,
        message: `web: 2 is above the maximum 1 for {app=${JSON.stringify(value)}}`,
      });
    }
  });
});

test('an HTTP check sends its credentials, headers and body for each application, a few at a time', async ({ t }) => {
  const held = [];
  let most = 0;
  const { url, seen } = await serve((_, response) => {
    most = Math.max(most, held.push(response));
    if (held.length === 8) for (const each of held.splice(0)) each.writeHead(204).end();
  });
  await t.apply(secret('probe', { token: 's3cret\n' }));
  const http = {
    url: `${url}/apps/{{name}}`,
    method: 'POST',
    body: '{"namespace": "{{namespace}}"}',
    headers: { 'X-App': '{{name}}' },
    bearerToken: { tokenRef: { secretName: 'probe', key: 'token' } },
  };
  const subjects = Array.from({ length: 24 }, (_, index) => ({ name: `web-${index}`, namespace: 'shop' }));
  const sample = await sampler(t);
  expect(await sample({ perApplication: true, http }, subjects)).toEqual({
    passed: true,
    message: 'passed for 24 of 24 applications',
  });
  expect(most).toBe(8);
  expect(seen.find((request) => request.url === '/apps/web-3')).toMatchObject({
    body: '{"namespace": "shop"}',
    headers: { authorization: 'Bearer s3cret', 'content-type': 'application/json', 'x-app': 'web-3' },
  });
});

test('whatever keeps a check from being sampled is a failed sample that says why', async ({ t }) => {
  const { url } = await serve((request, response) => {
    if (request.url === '/moved') response.writeHead(302, { location: '/outside' }).end();
    else if (request.url !== '/hang') response.writeHead(500).end();
  });
  const sample = await sampler(t, { allowList: new AllowList(['/moved', '/hang', '/bad'].map((path) => url + path)) });
  const bad = { url: `${url}/bad` };
  const basicAuth = { username: 'me', passwordRef: { secretName: 'absent', key: 'password' } };
  expect(await sample({ http: bad })).toEqual(fails('status 500, expected 2xx'));
  expect(await sample({ http: { url: `${url}/hang` }, timeout: '50ms' })).toEqual(
    fails('no complete reply within 50ms'),
  );
  expect(await sample({ http: { url: `${url}/moved` } })).toEqual(fails('/outside is not allowed'));
  expect(await sample({ http: { url: `${url}/moved`, expectedStatus: 302 } })).toMatchObject({ passed: true });
  expect(await sample({ http: { ...bad, basicAuth } })).toEqual(fails('/absent does not exist'));
  expect(await sample({ http: { ...bad, body: 'x' } })).toEqual(fails('a body needs method: POST'));
  expect(await sample({ http: { url: 'healthz' } })).toEqual(fails('not an http or https URL'));
  expect(await sample({})).toEqual(fails('set one of prometheus and http'));
  expect(await sample({ perApplication: true, http: bad }, [])).toEqual(fails('no application'));
  expect(await sample({ perApplication: true, http: { url: `${url}/{{app}}` } }, [{ name: 'a' }])).toEqual(
    fails('a: {{app}} is not one of'),
  );
});

test.for([400, 200])(
  'a server that repeats the credentials in a %i answer gets none into the message',
  async (status, { t }) => {
    const { url } = await serve(({ headers }, response) => {
      const echo = `${headers.authorization} ${headers['x-key']}`;
      const data = { resultType: 'vector', result: [{ metric: { echo }, value: [0, '2'] }] };
      response
        .writeHead(status)
        .end(JSON.stringify(status === 200 ? { status: 'success', data } : { status: 'error', error: echo }));
    });
    await t.apply(secret('probe', { token: 's3cret' }));
    const prometheus = {
      address: url,
      query: 'up',
      max: 1,
      bearerToken: { tokenRef: { secretName: 'probe', key: 'token' } },
      headers: { 'X-Key': 'k3y-k3y' },
    };
    expect(await (await sampler(t))({ prometheus })).toEqual(fails('*** ***'));
  },
);
