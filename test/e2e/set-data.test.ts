// Promise 9 across a whole rollout, on the built-in engine.
import { describe, expect } from 'vitest';
import { NOTIFY } from '../../src/api/annotations.js';
import { CONFIG_MAPS, EVENTS, NAMESPACES, ROLLOUTS } from '../../src/api/resources.js';
import { claim, CLAIMS, configMap, eventsOf, inNamespace, object, widgetKind } from '../support/engine.js';
import { step, test } from '../support/fleet.js';
import { webhookReceiver } from '../support/webhook-receiver.js';
import { argoSecret } from '../support/tenant.js';

const file = (...objects: object[]) => objects.map((one) => `---\n${JSON.stringify(one)}\n`).join('');

describe.concurrent('a rollout', () => {
  test("that drops a row leaves its claim, and its Namespace with another application's claim", async ({
    fleet,
    t,
  }) => {
    const shared = `${t.namespace}-shared`;
    const files = {
      'dev-2/data.yaml': file(claim('data'), object('v1', 'Namespace', shared)),
      'prod/data.yaml': file(inNamespace(shared, claim('theirs', { 'sync-options': 'Delete=false' }))),
    };
    await fleet.establish({ members: ['dev', 'dev-2', 'prod'], release: { files } });
    fleet.members = ['dev', 'prod'];
    await fleet.apply();
    await t.eventually(async () => expect(await eventsOf(t, 'ResourcesKept')).toContain(`${t.namespace}/data`));
    const left = [
      await t.api.get(CLAIMS, { namespace: t.namespace, name: 'data' }),
      await t.api.get(CLAIMS, { namespace: shared, name: 'theirs' }),
      await t.api.get(NAMESPACES, { name: shared }),
    ];
    expect(left.map((one) => one!.metadata.deletionTimestamp)).toEqual([undefined, undefined, undefined]);
  });

  test('whose set is deleted leaves its claim', async ({ fleet, t }) => {
    await fleet.establish({ release: { files: { 'dev/data.yaml': file(claim('data')) } } });
    await t.kubectl(['delete', 'fset', fleet.name]);
    await t.eventually(async () => expect(await eventsOf(t, 'ResourcesKept')).toContain(`${t.namespace}/data`));
    const left = await t.api.get(CLAIMS, { namespace: t.namespace, name: 'data' });
    expect(left!.metadata.deletionTimestamp).toBeUndefined();
  });

  test('whose folder moves to another set leaves its claim for that set to take', async ({ fleet, t }) => {
    const data = async () => (await t.api.get(CLAIMS, { namespace: t.namespace, name: 'data' }))!.metadata;
    const files = { 'dev-2/data.yaml': file(claim('data')) };
    await fleet.establish({ members: ['dev', 'dev-2', 'prod'], release: { files } });
    const { uid } = await data();
    fleet.members = ['dev-2'];
    const other = { ...fleet.manifest({ steps: null }), metadata: { namespace: t.namespace, name: 'other' } };
    other.spec.template.metadata.name = 'moved';
    fleet.members = ['dev', 'prod'];
    await fleet.apply();
    await t.eventually(async () => expect(await eventsOf(t, 'ResourcesKept')).toContain(`${t.namespace}/data`));
    await t.api.create(fleet.sets, other);
    await t.eventually(async () =>
      expect((await data()).annotations!['argocd.argoproj.io/tracking-id']).toContain('moved:'),
    );
    const now = await data();
    expect([now.uid, now.deletionTimestamp]).toEqual([uid, undefined]);
  });

  test('that moves an object to a later step keeps it, across a restart', async ({ fleet, t }) => {
    const moving = () => t.api.get(CONFIG_MAPS, { namespace: t.namespace, name: 'moving' });
    const steps = [step('dev'), step('prod', { approval: true })];
    await fleet.establish({ steps, release: { files: { 'dev/moving.yaml': file(configMap('moving')) } } });
    const { uid } = (await moving())!.metadata;
    await fleet.push('v2', { files: { 'dev/moving.yaml': null, 'prod/moving.yaml': file(configMap('moving')) } });
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    await fleet.crash();
    await fleet.command('approve', ['--step=prod']);
    await fleet.runs({ prod: 'v2' });
    await fleet.reaches('Ready');
    expect((await moving())!.metadata).toMatchObject({
      uid,
      annotations: { 'argocd.argoproj.io/tracking-id': expect.stringContaining('-prod:') },
    });
  });

  test('that moves an object to another lane keeps it', async ({ fleet, t }) => {
    const moving = () => t.api.get(CONFIG_MAPS, { namespace: t.namespace, name: 'moving' });
    const manifest = file(configMap('moving'));
    await fleet.establish({
      members: ['dev-cart', 'prod-search'],
      lanes: { by: 'service' },
      steps: [step('dev'), step('prod', { approval: true })],
      release: { files: { 'dev-cart/moving.yaml': manifest } },
    });
    const { uid } = (await moving())!.metadata;
    const files = { 'dev-cart/moving.yaml': null, 'prod-search/moving.yaml': manifest };
    await fleet.command('wait', ['--lane', 'cart', '--revision', await fleet.push('v2', { files })]);
    await fleet.laneIs('search', { reason: 'AwaitingApproval' });
    await fleet.command('approve');
    await fleet.runs({ 'prod-search': 'v2' });
    expect((await moving())!.metadata.uid).toBe(uid);
  });

  test('that is rolled back finishes, and leaves the claim and the CRD that it had added', async ({ fleet, t }) => {
    const { crd } = widgetKind(`${t.namespace}.example.test`);
    await fleet.establish({ members: ['dev', 'dev-2', 'prod'], steps: [step('dev', { maxUpdate: 1 }), step('prod')] });
    await fleet.push('v2', { files: { 'dev/data.yaml': file(claim('data'), crd) } });
    await fleet.runs({ prod: 'v2' });
    await fleet.reaches('Ready');
    await fleet.command('rollback', ['--yes']);
    await fleet.runs({ dev: 'v1', 'dev-2': 'v1', prod: 'v1' });
    const { resources } = (await fleet.application('dev')).status;
    expect(
      resources
        .filter((one) => one.requiresDeletionConfirmation)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['data', crd.metadata.name]);
  });

  test('shows no login of a repository or a cluster, and still uses them', async ({ fleet, t, onTestFinished }) => {
    const receiver = await webhookReceiver(t, 'chat', onTestFinished);
    const source = { repoURL: t.repo.url.replace('//', '//bot:hunter2@'), targetRevision: 'main', path: '{{member}}' };
    await fleet.establish({ application: { source } });
    await fleet.annotate({ [NOTIFY]: 'chat' });
    await fleet.crash();
    await fleet.push('v2');
    await fleet.runs({ dev: 'v2', prod: 'v2' });
    await fleet.reaches('Ready');

    const shown: unknown[] = [];
    const look = async () => {
      const statuses = [await fleet.set(), await fleet.application('dev')].map(({ status }) => status);
      const [rollouts, events] = await Promise.all(
        [ROLLOUTS, EVENTS].map((kind) => t.api.list(kind, { namespace: t.namespace })),
      );
      const printed = [['doctor'], ['status', fleet.name, '-o=json'], ['preview', '-', '-o=json']].map((args) =>
        t.fleetstep(args, { input: JSON.stringify(manifest) }),
      );
      shown.push(
        statuses,
        rollouts.items.map(({ spec, status }) => [spec.pins, status]),
        events,
        await Promise.all(printed),
      );
    };
    let manifest = fleet.manifest({ application: { source } });
    await look();
    const server = 'https://admin:123/hunter2@cluster.example.test';
    await t.apply(argoSecret('cluster', 'remote', { name: 'remote', server }));
    const broken = {
      source: { ...source, repoURL: t.repo.url.replace('//', '//bot:hun/ter2@') },
      destination: { server },
    };
    await fleet.apply({ application: broken });
    await fleet.reaches('Stalled');
    manifest = fleet.manifest({ application: broken });
    await look();
    await t.eventually(() => receiver.seen.some(({ body }) => body.includes('is not a repository URL')));
    expect(
      JSON.stringify([shown, receiver.seen, fleet.controller.lines]).match(/.{0,200}(hunter2|ter2|admin:123).{0,50}/g),
    ).toBeNull();
  });
});
