import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { scratchFolder } from '../../../src/sandbox/cleanup.js';
import { AllowList } from '../../../src/source/hosts/allow-list.js';
import { bearer, HostClient, MAX_REPLY_BYTES } from '../../../src/source/hosts/client.js';
import { selfSignedCertificate } from '../../support/launchers/certificate.js';
import { serve } from '../../support/loopback-server.js';

const START = Date.parse('2030-01-01T00:00:00Z');
const numbers = z.array(z.number());

function setUp(allowed?: string[]) {
  const clock = {
    time: START,
    now: () => clock.time,
    after(delay, callback) {
      clock.time += delay;
      callback();
      return () => {};
    },
  };
  return { clock, client: new HostClient({ clock, allowList: new AllowList(allowed) }) };
}

describe('a bad answer is an error', () => {
  test.each([
    [503, 'request 8f3a for s3cret', '503 Service Unavailable'],
    [200, '\n<!DOCTYPE html>', 'the reply is HTML, not JSON'],
    [200, '', 'the reply is not JSON'],
    [200, '[1,"x"]', 'unexpected reply at 1: Invalid input: expected number, received string'],
  ])('G1: %i %j, told without credentials or request IDs', async (status, body, cause) => {
    const { url } = await serve((_, response) => response.writeHead(status).end(body));
    const request = { url: `${url.replace('//', '//me:s3cret@')}/a?token=s3cret` };
    await expect(setUp().client.json(request, numbers)).rejects.toHaveProperty('message', `GET ${url}/a: ${cause}`);
  });

  test('a reply that stops half-way', async () => {
    const { url } = await serve((_, response) => response.write('[1]', () => response.destroy()));
    await expect(setUp().client.json({ url }, numbers)).rejects.toThrow('closed before the reply was complete');
  });

  test('a reply that never ends', async () => {
    const { url } = await serve((_, response) => response.write('['));
    await expect(setUp().client.send({ url, timeout: 100 })).rejects.toThrow('no complete reply within 100ms');
  });

  test('a reply past the size limit, as sent or once unpacked', async () => {
    const large = Buffer.alloc(MAX_REPLY_BYTES + 1);
    const { url } = await serve((request, response) =>
      request.url === '/plain'
        ? response.end(large)
        : response.setHeader('content-encoding', 'gzip').end(gzipSync(request.url === '/small' ? '[1]' : large)),
    );
    const { client } = setUp();
    await expect(client.send({ url: `${url}/plain` })).rejects.toThrow('larger than 32 MiB');
    await expect(client.send({ url: `${url}/packed` })).rejects.toThrow('larger than 32 MiB');
    expect(await client.json({ url: `${url}/small` }, numbers)).toEqual([1]);
  });

  test('a token with a line break, which is not repeated', async () => {
    const { url } = await serve((_, response) => response.end());
    await expect(setUp().client.send({ url, credentials: bearer('a\nb') })).rejects.toHaveProperty(
      'message',
      `GET ${url}/: a token or header holds a character that HTTP does not allow`,
    );
  });
});

test("G7: a repeated request is conditional, and one caller never gets another's reply", async () => {
  const { url, seen } = await serve(({ headers }, response) =>
    headers['if-none-match']
      ? response.writeHead(304).end()
      : response.setHeader('etag', '"v1"').end(headers.authorization === 'Bearer a' ? '[1]' : '[2]'),
  );
  const { client } = setUp();
  const ask = (token) => client.json({ url, credentials: bearer(token) }, numbers);
  expect([await ask('a'), await ask('a'), await ask('b')]).toEqual([[1], [1], [2]]);
  expect(seen.map(({ headers }) => headers['if-none-match'])).toEqual([undefined, '"v1"', undefined]);
});

describe('G7: rate limits', () => {
  const hostNow = Date.parse('2031-05-05T00:00:00Z');
  const date = new Date(hostNow).toUTCString();
  const reset = String(hostNow / 1000 + 600);

  test.each([
    ['Retry-After in seconds', 429, { 'retry-after': '600' }],
    ['Retry-After as a date', 503, { 'retry-after': new Date(hostNow + 600_000).toUTCString() }],
    ["GitHub's headers", 403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset }],
    ["GitLab's headers", 429, { 'ratelimit-remaining': '0', 'ratelimit-reset': reset }],
  ])("%s stops that caller's calls until the reset, whatever the host's clock says", async (_, status, headers) => {
    const { url, seen } = await serve((_, response) =>
      seen.length === 1 ? response.writeHead(status, { date, ...headers }).end() : response.end('[1]'),
    );
    const { client, clock } = setUp();
    const message = `${url} is rate limiting; no calls until 2030-01-01T00:10:00Z`;
    await expect(client.json({ url }, numbers)).rejects.toThrow(message);
    clock.time += 300_000;
    await expect(client.json({ url: `${url}/other` }, numbers)).rejects.toThrow(message);
    expect(seen).toHaveLength(1);
    expect(await client.json({ url, credentials: bearer('another') }, numbers)).toEqual([1]);
    clock.time += 300_000;
    expect(await client.json({ url }, numbers)).toEqual([1]);
  });

  test('the last allowed request succeeds, and the next is not sent', async () => {
    const headers = { date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset };
    const { url, seen } = await serve((_, response) => response.writeHead(200, headers).end('[1]'));
    const { client } = setUp();
    expect(await client.json({ url }, numbers)).toEqual([1]);
    await expect(client.json({ url }, numbers)).rejects.toThrow('rate limiting');
    expect(seen).toHaveLength(1);
  });

  test('a short pause is waited out, but not for ever', async () => {
    const { url, seen } = await serve((request, response) =>
      request.url === '/once' && seen.length > 1
        ? response.end('[1]')
        : response.writeHead(429, { 'retry-after': '2' }).end(),
    );
    const { client, clock } = setUp();
    expect(await client.json({ url: `${url}/once` }, numbers)).toEqual([1]);
    expect(clock.time).toBe(START + 2000);
    await expect(client.json({ url }, numbers)).rejects.toThrow('rate limiting');
    expect(seen).toHaveLength(5);
  });
});

describe('the allow-list', () => {
  const list = new AllowList(['https://git.example.test/api/', 'http://plugin.example.test:8080']);

  test.each([
    ['https://git.example.test/api', true],
    ['https://GIT.example.test:443/api/v4/groups/a%2Fb', true],
    ['http://plugin.example.test:8080/x', true],
    ['https://git.example.test/api2', false],
    ['https://git.example.test/api/../admin', false],
    ['https://git.example.test/api/x%2F..%2F..%2Fadmin', false],
    ['https://git.example.test.other.test/api/', false],
    ['https://git.example.test@other.test/api/', false],
    ['http://git.example.test/api/', false],
    ['http://plugin.example.test:80/', false],
  ])('names %s: %s', (url, named) => expect(list.names(new URL(url))).toBe(named));

  test('holds for the first request and for redirects', async () => {
    const outside = await serve((_, response) => response.end('[1]'));
    const inside = await serve((_, response) => response.writeHead(302, { location: outside.url }).end());
    const { client } = setUp([inside.url]);
    await expect(client.send({ url: outside.url })).rejects.toThrow('--allowed-urls');
    await expect(client.send({ url: inside.url })).rejects.toThrow('--allowed-urls');
    expect(outside.seen).toEqual([]);
    expect(await setUp().client.json({ url: inside.url }, numbers)).toEqual([1]);
  });

  test('when unset, still allows only http and https', async () => {
    await expect(setUp().client.send({ url: 'file:///no/such/file' })).rejects.toThrow('not an http or https URL');
  });
});

test('credentials follow a redirect within their origin, and no further', async () => {
  const other = await serve((_, response) => response.end('[]'));
  const targets = { '/moved': '/here', '/away': other.url, '/loop': '/loop' };
  const { url, seen } = await serve((request, response) =>
    targets[request.url] ? response.writeHead(301, { location: targets[request.url] }).end() : response.end('[1]'),
  );
  const ask = (path) => setUp().client.json({ url: url + path, credentials: bearer('t') }, numbers);
  expect(await ask('/moved')).toEqual([1]);
  expect(seen[1].headers.authorization).toBe('Bearer t');
  await expect(ask('/away')).rejects.toThrow('where credentials are not sent');
  expect(other.seen).toEqual([]);
  await expect(ask('/loop')).rejects.toThrow('more than 5 redirects');
});

async function serveTls() {
  const folder = await scratchFolder('tls');
  const { cert, key } = await selfSignedCertificate(folder.path).finally(folder.remove);
  return { cert, ...(await serve((_, response) => response.end('[1]'), { cert, key })) };
}

test('a private certificate is trusted only with its CA or with insecure', async () => {
  const { url, cert } = await serveTls();
  const { client } = setUp();
  expect(await client.json({ url, tls: { ca: cert } }, numbers)).toEqual([1]);
  expect(await client.json({ url, tls: { insecure: true } }, numbers)).toEqual([1]);
  await expect(client.json({ url }, numbers)).rejects.toThrow('certificate is not trusted');
});

describe('a proxy', () => {
  const through = (proxy) => new HostClient({ clock: setUp().clock, proxyFor: () => proxy });

  test('gets an http request by its whole URL, with its own login', async () => {
    const proxy = await serve((_, response) => response.end('[2]'));
    const client = through(proxy.url.replace('//', '//me:p%40ss@'));
    expect(await client.json({ url: 'http://git.example.test/a?b=c' }, numbers)).toEqual([2]);
    const headers = { host: 'git.example.test', 'proxy-authorization': `Basic ${btoa('me:p@ss')}` };
    expect(proxy.seen).toMatchObject([{ url: 'http://git.example.test/a?b=c', headers }]);
  });

  test('tunnels an https request, whose certificate is still checked', async () => {
    const { url, cert } = await serveTls();
    const proxy = await serve(() => {});
    const tunnels = [];
    proxy.server.on('connect', (request, socket) => {
      tunnels.push(request.url);
      const upstream = connect(Number(new URL(url).port), '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
      pipeline(socket, upstream, socket, () => {});
    });
    expect(await through(proxy.url).json({ url, tls: { ca: cert } }, numbers)).toEqual([1]);
    await expect(through(proxy.url).json({ url }, numbers)).rejects.toThrow('certificate is not trusted');
    expect(tunnels).toEqual(Array(2).fill(new URL(url).host));
  });

  test('that refuses or stays silent is an error', async () => {
    const proxy = await serve(() => {});
    const sockets = [];
    onTestFinished(() => sockets.forEach((socket) => socket.destroy()));
    proxy.server.on('connect', (request, socket) => {
      if (request.url.startsWith('refused')) socket.end('HTTP/1.1 404 Not Found\r\n\r\n');
      sockets.push(socket);
    });
    const ask = (host, timeout?) => through(proxy.url).send({ url: `https://${host}.example.test`, timeout });
    await expect(ask('refused')).rejects.toThrow('the proxy answered 404');
    await expect(ask('silent', 100)).rejects.toThrow('no complete reply within 100ms');
  });
});
