import { createHmac } from 'node:crypto';
import { expect } from 'vitest';
import { REFRESH, SET_REFRESH, TICKET } from '../../src/api/annotations.js';
import { APPLICATION_SETS, APPLICATIONS, ARGO_APPLICATIONS, LEASES } from '../../src/api/resources.js';
import { MAX_BODY_BYTES } from '../../src/controller/webhook/rate-limit.js';
import { test } from '../support/fixture.js';
import { secret } from '../support/host-context.js';

const WEB = 'https://git.example.test/acme/web';
const PUSH = JSON.stringify({ ref: 'refs/heads/main', repository: { html_url: WEB, default_branch: 'main' } });
const destination = { name: 'in-cluster' };

const deliver = async (controller, { key = 'key', body = PUSH, event = 'push' } = {}) => {
  const signature = `sha256=${createHmac('sha256', key).update(body).digest('hex')}`;
  const headers = { 'x-github-event': event, 'x-hub-signature-256': signature };
  const response = await fetch(`${controller.url}/api/webhook`, { method: 'POST', headers, body });
  return `${response.status} ${await response.text()}`.trim();
};

/** A replica that never leads, so that nothing acts on the annotations, or on these made-up URLs. */
async function startStandby(t, ...args) {
  const spec = { holderIdentity: 'another', leaseDurationSeconds: 3600, renewTime: '2030-01-01T00:00:00.000000Z' };
  await t.api.create(LEASES, {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'fleetstep', namespace: t.namespace },
    spec,
  });
  return t.startController({ args: ['--leader-elect=true', ...args] });
}

async function annotated(t, resource, annotation) {
  const { items } = await t.api.list(resource, { namespace: t.namespace });
  return Object.fromEntries(
    items.flatMap(({ metadata }) =>
      metadata.annotations?.[annotation] ? [[metadata.name, metadata.annotations[annotation]]] : [],
    ),
  );
}

test.for([
  ['builtin', APPLICATIONS],
  ['argocd', ARGO_APPLICATIONS],
])('a standby of the %s engine refreshes what a push concerns, and nothing else', async ([engine, resource], { t }) => {
  const application = (name, source, annotations = {}) => ({
    apiVersion: `${resource.group}/v1alpha1`,
    kind: 'Application',
    metadata: { name, annotations },
    spec: { project: 'default', destination, source: { repoURL: WEB, path: '.', ...source } },
  });
  const set = (name, git) => ({
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name },
    spec: { generators: [{ git }], template: { metadata: { name }, spec: { project: 'default', destination } } },
  });
  await t.apply(
    secret('argocd-secret', { 'webhook.github.secret': '$hooks:github' }),
    secret('hooks', { github: 'key' }),
    set('reads-web', { repoURL: 'git@git.example.test:acme/web.git' }),
    set('reads-another', { repoURL: `${WEB}-2` }),
    application('follows-main', { targetRevision: 'main' }),
    application('follows-next', { targetRevision: 'next' }),
    application('pinned', {}, { [TICKET]: '{}' }),
    application('awaits-hard', {}, { [REFRESH]: 'hard' }),
  );
  const standby = await startStandby(t, `--engine=${engine}`);

  expect(await deliver(standby, { key: 'wrong' })).toBe('400 the signature or token is missing or wrong');
  expect(await deliver(standby)).toBe('200 accepted');
  const refreshed = () => annotated(t, APPLICATION_SETS, SET_REFRESH);
  await t.eventually(async () => expect(Object.keys(await refreshed())).toEqual(['reads-web']));
  const first = (await refreshed())['reads-web'];
  await deliver(standby);
  await t.eventually(async () => expect((await refreshed())['reads-web']).not.toBe(first));
  await t.eventually(async () =>
    expect(await annotated(t, resource, REFRESH)).toEqual({ 'awaits-hard': 'hard', 'follows-main': 'normal' }),
  );
  const counts = () => standby.logs().filter(({ msg }) => msg === 'webhook');
  await t.eventually(() => expect(counts()).toMatchObject(Array(2).fill({ sets: 1, applications: 2 })));
  expect(await standby.metrics()).toContain('fleetstep_webhook_deliveries_total{provider="github",code="400"} 1');
});

test('the endpoint refuses what it cannot use or cannot check, and goes on serving', async ({ t }) => {
  const standby = await startStandby(t);
  const url = `${standby.url}/api/webhook`;
  expect((await fetch(url)).status).toBe(405);
  expect((await fetch(url, { method: 'POST', body: PUSH })).status).toBe(400);
  expect(await deliver(standby, { event: 'issues' })).toMatch(/^400 this event is not used/);
  expect(await deliver(standby, { body: '{' })).toBe('400 the body is not JSON');

  const large = ' '.repeat(MAX_BODY_BYTES + 1);
  expect(await deliver(standby, { body: large })).toBe('413 the body is larger than 25 MiB');
  const unannounced = {
    method: 'POST',
    headers: { 'x-github-event': 'push' },
    body: new Blob([large]).stream(),
    duplex: 'half',
  };
  expect((await fetch(url, unannounced)).status).toBe(413);
  expect(await deliver(standby)).toBe('200 accepted');

  await t.apply(secret('argocd-secret', { 'webhook.github.secret': '$shared.key', 'shared.key': 'other' }));
  expect(await deliver(standby, { key: '$shared.key' })).toMatch(/^400/);
  expect(await deliver(standby, { key: 'other' })).toBe('200 accepted');

  await t.apply(secret('argocd-secret', { 'webhook.github.secret': '$absent:key' }));
  expect(await deliver(standby)).toMatch(/^503 the delivery could not be checked/);
});
