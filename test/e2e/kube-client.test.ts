import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { APPLICATIONS, CONFIG_MAPS, EVENTS } from '../../src/api/resources.js';
import { systemClock } from '../../src/kube/clock.js';
import { connect, connectCluster } from '../../src/kube/connect.js';
import { Discovery } from '../../src/kube/discovery.js';
import { EventRecorder } from '../../src/kube/events.js';
import { WriteBarrier } from '../../src/kube/write-barrier.js';
import { mapLimit } from '../../src/lib/concurrency/map-limit.js';
import { configMap, log, test } from '../support/kube.js';
import { clusterSecret } from '../support/launchers/clusters.js';

const POLICIES = {
  group: 'networking.k8s.io',
  version: 'v1',
  kind: 'NetworkPolicy',
  plural: 'networkpolicies',
  namespaced: true,
};
const ROLES = { group: 'rbac.authorization.k8s.io', version: 'v1', kind: 'Role', plural: 'roles', namespaced: true };

test("no field is lost on the way: a NetworkPolicy keeps its 'from'", async ({ t }) => {
  const ingress = [{ from: [{ podSelector: { matchLabels: { app: 'web' } } }] }];
  const metadata = { namespace: t.namespace, name: 'only-web' };
  await t.api.apply(POLICIES, {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata,
    spec: { podSelector: {}, ingress },
  });
  expect(JSON.parse(await t.kubectl(['get', 'netpol', 'only-web', '-ojson'])).spec.ingress).toEqual(ingress);
});

test('integers above 2^53 and unusual characters survive an apply and its reply', async ({ t }) => {
  const valuesObject = { id: 9007199254740993n, text: 'a\u0085b\u007f\u2028 \ufeff😀 [12345678901234567]' };
  const spec = { project: 'default', destination: {}, source: { repoURL: 'x', helm: { valuesObject } } };
  const metadata = { namespace: t.namespace, name: 'big' };
  const reply = await t.api.apply(APPLICATIONS, {
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'Application',
    metadata,
    spec,
  });
  expect(reply.spec).toEqual(spec);
  expect(await t.kubectl(['get', 'fapp', 'big', '-ojson'])).toContain('9007199254740993');
});

test('a name is never read as part of a URL', async ({ t }) => {
  const metadata = { namespace: t.namespace, name: 'system:a b?watch=1#c' };
  await t.api.apply(ROLES, { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata });
  expect((await t.api.get(ROLES, metadata)).metadata.name).toBe(metadata.name);
  for (const name of ['', '..', '../secrets/x']) {
    await expect(t.api.get(CONFIG_MAPS, { namespace: t.namespace, name })).rejects.toThrow(
      'not a valid ConfigMap name',
    );
  }
});

test('a list is paged to its end, even if its snapshot expires half-way', async ({ t, faulty }) => {
  const { namespace } = t;
  const names = Array.from({ length: 510 }, (_, index) => `c${index}`);
  await mapLimit(names, 16, (name) => t.api.create(CONFIG_MAPS, configMap(namespace, name, { a: 'b' })));
  const api = faulty.connect();
  const { items } = await api.list(CONFIG_MAPS, { namespace, metadataOnly: true });
  expect(items).toHaveLength(510);
  expect(items[0]).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', metadata: expect.any(Object) });
  const expired = faulty.refuse('continue=', 410);
  expect((await api.list(CONFIG_MAPS, { namespace })).items).toHaveLength(510);
  expect(expired.hits).toHaveLength(1);
});

test('a delete spares a newer object of the same name, and returns one that a finalizer holds', async ({ t }) => {
  const old = await t.api.create(CONFIG_MAPS, configMap(t.namespace, 'a'));
  const remove = ({ metadata }) => t.api.delete(CONFIG_MAPS, metadata, { uid: metadata.uid });
  expect(await remove(old)).toBeUndefined();
  expect(await remove(old)).toBeUndefined();
  const held = configMap(t.namespace, 'a');
  const newer = await t.api.create(CONFIG_MAPS, { ...held, metadata: { ...held.metadata, finalizers: ['a.test/b'] } });
  expect(await remove(old)).toBeUndefined();
  expect((await t.api.get(CONFIG_MAPS, old.metadata)).metadata.deletionTimestamp).toBeUndefined();
  expect((await remove(newer)).metadata.deletionTimestamp).toBeDefined();
});

test('a 429 is tried again once its Retry-After has passed', async ({ t, faulty }) => {
  const rule = faulty.refuse({ write: true }, 429, { times: 1, retryAfter: 2 });
  const started = performance.now();
  await faulty.connect().create(CONFIG_MAPS, configMap(t.namespace, 'a'));
  expect(rule.hits).toHaveLength(1);
  // A lower bound holds however slow the machine is.
  expect(performance.now() - started).toBeGreaterThan(1900);
});

test('a write whose reply was lost is not repeated, but a read is', async ({ t, faulty }) => {
  const api = faulty.connect();
  faulty.loseReply({ write: true });
  const lost = api.create(CONFIG_MAPS, configMap(t.namespace, 'a'));
  await expect(lost).rejects.toMatchObject({
    status: 0,
    message: `cannot reach ${faulty.access.server}: the connection was reset`,
  });
  faulty.refuse({ write: true }, 500, { retryAfter: 0 });
  await expect(api.create(CONFIG_MAPS, configMap(t.namespace, 'b'))).rejects.toMatchObject({ status: 500 });
  expect(faulty.requests).toHaveLength(2);
  faulty.loseReply({ write: false });
  expect(await api.get(CONFIG_MAPS, { namespace: t.namespace, name: 'a' })).toBeDefined();
});

test('a request that gets no answer times out', async ({ faulty }) => {
  faulty.hold('/version');
  await expect(faulty.connect({ timeout: 200 }).read('/version')).rejects.toThrow('the request timed out');
});

test('open watches hold up no request', async ({ t, faulty }) => {
  const { namespace } = t;
  const api = faulty.connect({ concurrency: 1 });
  const { resourceVersion } = await api.list(CONFIG_MAPS, { namespace });
  const { signal } = new AbortController();
  const firsts = [1, 2, 3].map(() => api.watch(CONFIG_MAPS, { namespace, resourceVersion }, signal).next());
  await api.create(CONFIG_MAPS, configMap(namespace, 'a'));
  expect((await Promise.all(firsts)).map(({ value }) => value.type)).toEqual(['ADDED', 'ADDED', 'ADDED']);
});

test('a write that was queued when the lead was lost never leaves', async ({ t, faulty }) => {
  let leading = true;
  const api = faulty.connect({ concurrency: 1, barrier: new WriteBarrier(() => leading) });
  const slow = faulty.hold('/version');
  const read = api.read('/version');
  const write = api.create(CONFIG_MAPS, configMap(t.namespace, 'a'));
  await slow.reached;
  leading = false;
  slow.clear();
  await expect(write).rejects.toThrow('not the leader');
  await read;
  expect(faulty.requests.filter(({ write }) => write)).toEqual([]);
});

async function connectAs(t, user: object, cluster = {}) {
  const { server, ca } = t.plane.access;
  const kubeconfig = join(t.folder, 'config');
  await writeFile(join(t.folder, 'ca.crt'), ca);
  const config = {
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server, 'certificate-authority': 'ca.crt', ...cluster } }],
    users: [{ name: 'a', user }],
  };
  await writeFile(kubeconfig, JSON.stringify(config));
  return connect({ kubeconfig });
}

test('a token file is read again after a 401', async ({ t }) => {
  await writeFile(join(t.folder, 'token'), 'expired\n');
  const { api, close } = await connectAs(t, { tokenFile: 'token' });
  await expect(api.read('/apis')).rejects.toMatchObject({ status: 401 });
  await writeFile(join(t.folder, 'token'), `${t.plane.access.token}\n`);
  expect(await t.eventually(() => api.read('/apis'), { timeout: 20_000 })).toHaveProperty('groups');
  await close();
});

test('an exec plugin runs once for many requests, and once more when its token is refused', async ({ t }) => {
  const script = `
    const fs = require('fs');
    fs.appendFileSync(process.env.RUNS, 'x');
    const runs = fs.readFileSync(process.env.RUNS, 'utf8').length;
    const token = runs === 2 ? process.env.TOKEN : 'expired';
    console.log(JSON.stringify({ kind: 'ExecCredential', status: { token } }));`;
  const env = Object.entries({ RUNS: join(t.folder, 'runs'), TOKEN: t.plane.access.token }).map(([name, value]) => ({
    name,
    value,
  }));
  const { api, close } = await connectAs(t, { exec: { command: process.execPath, args: ['-e', script], env } });
  // Only the second run gives a good token.
  const answers = await Promise.all(Array.from({ length: 20 }, () => api.read('/apis')));
  expect(answers.filter((answer) => answer.groups)).toHaveLength(20);
  await close();
});

test('the server is checked against tls-server-name', async ({ t }) => {
  const user = { token: t.plane.access.token };
  const right = await connectAs(t, user, { 'tls-server-name': 'kubernetes.default.svc' });
  expect(await right.api.read('/apis')).toHaveProperty('groups');
  const wrong = await connectAs(t, user, { 'tls-server-name': 'other.test' });
  await expect(wrong.api.read('/apis')).rejects.toThrow('other.test');
  await Promise.all([right.close(), wrong.close()]);
});

test("a cluster Secret's credentials work, and impersonation drops their rights", async ({ t }) => {
  const { namespace } = t;
  const secret = clusterSecret(t.plane.access, { name: 'remote', namespace });
  const { api, close } = connectCluster({ name: 'remote', server: t.plane.access.server, project: '', secret });
  expect((await api.list(CONFIG_MAPS, { namespace })).items).toEqual([]);
  await expect(api.impersonating('nobody').list(CONFIG_MAPS, { namespace })).rejects.toThrow(
    'User "nobody" cannot list',
  );
  await close();
});

test('discovery tells served, absent and unknown apart, and a gap changes no capability', async ({ faulty }) => {
  const discovery = new Discovery({ api: faulty.connect(), clock: systemClock });
  expect(await discovery.lookup('networking.k8s.io/v1', 'NetworkPolicy')).toEqual({
    kind: 'served',
    resource: POLICIES,
  });
  expect(await discovery.lookup('v1', 'Namespace')).toMatchObject({ resource: { group: '', namespaced: false } });
  expect(await discovery.lookup('apps/v1', 'Scale')).toEqual({ kind: 'absent' });
  expect(await discovery.lookup('nothing.test/v1', 'Thing')).toEqual({ kind: 'absent' });
  const before = await discovery.capabilities();
  expect(before.kubeVersion).toMatch(/^1\.\d+\.\d+$/);
  expect(before.apiVersions).toEqual(expect.arrayContaining(['v1', 'apps/v1', 'batch/v1/Job']));

  faulty.refuse('/apis/batch/', 503);
  discovery.invalidate();
  expect(await discovery.lookup('batch/v1', 'Job')).toMatchObject({
    kind: 'unknown',
    cause: expect.stringContaining('503'),
  });
  expect(await discovery.lookup('apps/v1', 'Deployment')).toMatchObject({ kind: 'served' });
  expect(await discovery.capabilities()).toEqual(before);
});

test('a repeated Event raises the count of the first, and a refused one harms nobody', async ({ t, faulty }) => {
  const object = await t.api.create(CONFIG_MAPS, configMap(t.namespace, 'a'));
  const events = new EventRecorder({ api: faulty.connect(), clock: systemClock, log });
  faulty.refuse({ body: 'Refused' }, 403);
  for (const reason of ['Refused', 'Again', 'Again', 'Other', 'Again']) {
    events.record(object, { type: 'Warning', reason, message: 'x'.repeat(5000) });
    await events.flush();
  }
  const { items } = await t.api.list(EVENTS, {
    namespace: t.namespace,
    fieldSelector: `involvedObject.uid=${object.metadata.uid}`,
  });
  expect(items.map(({ reason, count }) => `${reason} ${count}`).sort()).toEqual(['Again 3', 'Other 1']);
});
