import { setImmediate as settle } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { IN_CLUSTER_SERVER } from '../../src/api/application-spec.js';
import { CONFIG_MAPS } from '../../src/api/resources.js';
import { connectCluster, connectEndpoint } from '../../src/kube/connect.js';
import { Limiter } from '../../src/kube/limiter.js';
import { eventually } from '../support/eventually.js';
import { serve } from '../support/loopback-server.js';
import { stoppedClock } from '../support/stopped-clock.js';

function open(limits) {
  const [clock, sent] = [stoppedClock(), []];
  const limiter = new Limiter(limits, clock);
  const send = (name, { hold = undefined, flow = undefined } = {}) =>
    limiter.run({ send: async () => void sent.push(name), pushback: () => hold, flow });
  return { limiter, sent, send, advance: (by) => settle(clock.advance(by)) };
}

function cluster(server, stringData = {}, options = {}) {
  const secret = { metadata: { name: 'edge' }, stringData };
  const { api, close } = connectCluster({ name: 'edge', server, project: '', secret }, options);
  onTestFinished(close);
  return api;
}

test('a server that pushes back gets half as many requests at once, until it recovers', async () => {
  const { limiter } = open({ concurrency: 8 });
  const peakOf = async (count, hold?) => {
    let [active, peak] = [0, 0];
    const request = async () => {
      peak = Math.max(peak, ++active);
      await settle();
      active -= 1;
    };
    await Promise.all(Array.from({ length: count }, () => limiter.run({ send: request, pushback: () => hold })));
    return peak;
  };
  expect(await peakOf(20)).toBe(8);
  await peakOf(8, 0);
  expect(await peakOf(5)).toBe(4);
  expect(await peakOf(100)).toBe(8);
});

test('a remote cluster gets two connections, and another for each 100 ms that requests keep waiting', async () => {
  const { limiter, advance } = open({ concurrency: 5, ramp: true });
  const underWay = [];
  const burst = async (count) => {
    for (let index = 0; index < count; index++)
      void limiter.run({ send: () => new Promise((finish) => underWay.push(finish)) });
    await settle();
    return underWay.length;
  };
  const finishAll = async () => {
    while (underWay.length > 0) await settle(underWay.shift()());
  };
  expect(await burst(20)).toBe(2);
  await finishAll();
  await advance(1000);
  expect(await burst(20)).toBe(2);
  for (const width of [3, 4, 5, 5]) {
    await advance(100);
    expect(underWay).toHaveLength(width);
  }
  await finishAll();
  expect(await burst(20)).toBe(5);
  await finishAll();
  await advance(26_000);
  expect(await burst(20)).toBe(2);
});

test.for([
  [2000, 2000],
  [3_600_000, 10_000],
])('when one request is told to wait %i ms, all wait %i ms', async ([hold, waited]) => {
  const { sent, send, advance } = open({});
  await send('refused', { hold });
  void send('another');
  await advance(waited - 1);
  expect(sent).toEqual(['refused']);
  await advance(1);
  expect(sent).toEqual(['refused', 'another']);
});

test("a rate allows a burst of one second's requests, however long the rest before it", async () => {
  const { sent, send, advance } = open({ qps: 10 });
  await advance(60_000);
  for (let index = 0; index < 100; index++) void send(index);
  await settle();
  expect(sent).toHaveLength(10);
  for (let tick = 0; tick < 40; tick++) await advance(50);
  expect(sent).toHaveLength(30);
});

test("a set's backlog holds up another's request by one turn", async () => {
  const { sent, send } = open({ concurrency: 1 });
  const huge = Array.from({ length: 5000 }, () => send('huge', { flow: 'huge' }));
  await Promise.all([...huge, send('small', { flow: 'small' })]);
  expect(sent.indexOf('small')).toBe(2);
});

test.for([
  ['an overload holds up its cluster', 'too many requests', ['first', 'elsewhere', 'second']],
  ['one kind holds up nothing', 'storage is (re)initializing', ['first', 'second', 'elsewhere']],
])('a 429 for %s, and no other cluster', async ([, message, order]) => {
  const arrived = [];
  const answer = ({ url }, response) => {
    arrived.push(url.slice(1));
    if (url !== '/first') return response.end('{}');
    response.writeHead(429, { 'retry-after': 3600 }).end(JSON.stringify({ kind: 'Status', code: 429, message }));
  };
  const [busy, calm] = [cluster((await serve(answer)).url), cluster((await serve(answer)).url)];
  await expect(busy.read('/first')).rejects.toMatchObject({ status: 429 });
  const second = busy.read('/second').catch(() => undefined);
  if (order[1] === 'second') await second;
  for (let round = 0; round < 5; round++) await calm.read('/elsewhere');
  expect([...new Set(arrived)]).toEqual(order[1] === 'second' ? order : order.slice(0, 2));
});

/** A server that answers only when told to, and a check that exactly so many requests have reached it. */
async function slowServer() {
  const waiting = [];
  const { url } = await serve(({ url }, response) => {
    if (url === '/ping') response.end('{}');
    else if (url === '/504') response.writeHead(504).end();
    else if (url !== '/never') waiting.push(response);
  });
  const other = cluster(url);
  const holds = async (count) => {
    await eventually(() => waiting.length >= count);
    for (let round = 0; round < 5; round++) await other.read('/ping');
    expect(waiting).toHaveLength(count);
  };
  return { url, holds };
}

const flood = (api) => {
  for (let index = 0; index < 40; index++) api.get(CONFIG_MAPS, { namespace: 'a', name: 'b' }).catch(() => undefined);
};

test.for([
  ['nothing', {}, {}, 32],
  ['the default', {}, { concurrency: 5 }, 5],
  ['its Secret', { concurrency: '2' }, { concurrency: 5 }, 2],
  ["its Secret's rate", { qps: '1' }, {}, 1],
  ['a Secret that lifts the default rate', { qps: '0' }, { qps: 1 }, 32],
])('a cluster limited by %s', async ([, secret, defaults, count]) => {
  const { url, holds } = await slowServer();
  flood(cluster(url, secret, defaults));
  await holds(count);
});

test.for(['/504', '/never'])('a cluster that has answered %s gets half as many requests at once', async (path) => {
  const { url, holds } = await slowServer();
  const api = cluster(url, {}, { concurrency: 8, timeout: path === '/never' ? 2000 : undefined });
  await expect(api.read(path)).rejects.toMatchObject({ transient: true });
  flood(api);
  await holds(4);
});

test('of ten large objects, only four are sent at once', async () => {
  const { url, holds } = await slowServer();
  const api = cluster(url);
  const large = { metadata: { namespace: 'a', name: 'b' }, data: { schema: 'x'.repeat(600_000) } };
  for (let index = 0; index < 10; index++) api.apply(CONFIG_MAPS, large).catch(() => undefined);
  await holds(4);
});

test("limits on the destination in-cluster leave the controller's own requests alone", async () => {
  const { url, holds } = await slowServer();
  const endpoint = { server: url, credential: async () => ({}) };
  const home = { ...connectEndpoint(endpoint), endpoint, namespace: 'a' };
  onTestFinished(home.close);
  expect(cluster(IN_CLUSTER_SERVER, {}, { home })).toBe(home.api);
  flood(cluster(IN_CLUSTER_SERVER, { concurrency: '3' }, { home }));
  await holds(3);
  expect(await home.api.read('/ping')).toEqual({});
});

test.for([
  [{ concurrency: '0' }, 'concurrency must be a whole number from 1 to 999999'],
  [{ qps: 'fast' }, 'qps must be a whole number from 0 to 999999'],
])('a bad limit is reported: %o', ([secret, message]) => {
  expect(() => cluster('http://127.0.0.1:1', secret)).toThrow(`cluster Secret edge: ${message}`);
});
