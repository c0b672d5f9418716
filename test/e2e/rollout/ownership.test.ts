import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { APPLICATION_SETS } from '../../../src/api/resources.js';
import { MANAGER } from '../../../src/sandbox/api-server.js';
import { CHART, helm } from '../../support/chart.js';
import { ARGO, step, test } from '../../support/fleet.js';

describe.concurrent('owning and deleting applications', () => {
  test('F4: an Application deleted while its event is lost comes back at its released pin', async ({ fleet, t }) => {
    const proxy = await t.startProxy();
    const controller = { kubeconfig: proxy.kubeconfig, args: ['--poll-interval=1s'] };
    const v1 = await fleet.establish({ steps: [step('dev'), step('prod', { approval: true })], controller });
    await fleet.push('v2');
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });

    const lost = proxy.dropEvents({ path: '/applications' });
    await fleet.patch('prod', { metadata: { finalizers: null } });
    const uid = await fleet.remove('prod');
    await t.eventually(async () => expect((await fleet.application('prod')).metadata.uid).not.toBe(uid));
    expect(lost.hits.length).toBeGreaterThan(0);
    lost.clear();
    await t.eventually(async () =>
      expect(await fleet.ticket('prod')).toMatchObject({ revisions: [v1], outcome: { state: 'Healthy' } }),
    );
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v1' });
  });

  test('R14: at rest nothing is written, across polls, an outage that lasts, and a restart', async ({ fleet, t }) => {
    const proxy = await t.startProxy();
    const source = { repoURL: t.repo.url, targetRevision: 'main', path: '{{member}}', directory: {}, helm: {} };
    await fleet.establish({
      application: { source },
      controller: { kubeconfig: proxy.kubeconfig, args: ['--poll-interval=200ms'] },
    });
    const polls = async () => {
      const seen = t.git.requests.length;
      await t.eventually(() => t.git.requests.length >= seen + 8);
    };
    const writes = () => proxy.writes.filter(({ path }) => !path.includes('/events')).map(({ path }) => path);
    await polls();
    const atRest = writes();
    await polls();
    await fleet.crash();
    await polls();
    expect(writes()).toEqual(atRest);

    t.git.outage = true;
    expect((await fleet.reaches('Stalled', 'GenerationFailed')).message).toContain('The last complete answer is from');
    await polls();
    const inOutage = writes();
    await polls();
    expect(writes()).toEqual(inOutage);
    t.git.outage = false;
    await fleet.reaches('Ready');
  });

  test('G5: a second set that generates the same name gets a condition, and writes nothing', async ({ fleet, t }) => {
    await fleet.establish();
    const before = await fleet.application('dev');
    const rival = fleet.manifest({ application: { info: [{ name: 'from', value: 'rival' }] } });
    const address = { namespace: t.namespace, name: `${fleet.name}-rival` };
    await t.api.create(APPLICATION_SETS, { ...rival, metadata: address });
    await t.eventually(async () =>
      expect((await t.api.get(APPLICATION_SETS, address)).status.conditions).toContainEqual(
        expect.objectContaining({
          type: 'Stalled',
          status: 'True',
          reason: 'OwnedByAnother',
          message: expect.stringContaining(fleet.name),
        }),
      ),
    );
    expect(await fleet.application('dev')).toEqual(before);
    await fleet.reaches('Ready');
  });

  test('an unowned Application that runs its target is adopted without an operation or gates', async ({ fleet, t }) => {
    const v1 = await fleet.establish({ steps: null });
    await fleet.memberIs('prod', { status: 'Healthy' });
    await fleet.memberIs('dev', { status: 'Healthy' });
    const before = await fleet.application('prod');
    await t.kubectl(['delete', 'fset', fleet.name, '--cascade=orphan']);

    await fleet.apply({ steps: [step('dev', { approval: true }), step('prod', { approval: true, soak: '1h' })] });
    await fleet.reaches('Ready', 'RolloutComplete');
    const after = await fleet.application('prod');
    expect([after.metadata.uid, after.status.history]).toEqual([before.metadata.uid, before.status.history]);
    expect(after.spec.source.targetRevision).toBe(v1);
    expect(after.metadata.ownerReferences[0].uid).toBe((await fleet.set()).metadata.uid);
  });

  test('a set without RollingSync keeps its Applications as generated', async ({ fleet, t }) => {
    await fleet.establish({ steps: null, spec: { preservedFields: { labels: ['mine'] } } });
    await fleet.runs({ dev: 'v1', prod: 'v1' });
    await fleet.patch('dev', { metadata: { labels: { mine: 'kept', stray: 'dropped' } }, spec: { project: 'other' } });
    await t.eventually(async () => {
      const { metadata, spec } = await fleet.application('dev');
      expect([metadata.labels, spec.project, spec.source.targetRevision]).toEqual([
        { env: 'dev', mine: 'kept' },
        'default',
        'main',
      ]);
    });
    expect(await fleet.rollout(1)).toBeUndefined();

    fleet.members = ['dev'];
    await fleet.apply();
    await t.eventually(async () => (await fleet.application('prod')) === undefined);
  });

  test('an application is deleted only once the last step has released a plan without it, and nobody holds it', async ({
    fleet,
    t,
  }) => {
    await fleet.establish({
      members: ['dev-a', 'dev-b', 'prod'],
      steps: [step('dev'), step('prod', { approval: true })],
    });
    await fleet.push('v2');
    fleet.members = ['dev-a', 'prod'];
    await fleet.apply();
    await fleet.stepIs('prod', { rollout: 3, reason: 'AwaitingApproval' });
    await fleet.refresh();
    expect((await fleet.application('dev-b')).metadata.deletionTimestamp).toBeUndefined();

    await fleet.command('hold', [], 'dev-b');
    await fleet.command('approve', ['--rollout', '3']);
    await fleet.reaches('Ready');
    await fleet.refresh();
    expect((await fleet.application('dev-b')).metadata.deletionTimestamp).toBeUndefined();

    await fleet.command('unhold', [], 'dev-b');
    await t.eventually(async () => (await fleet.application('dev-b')) === undefined);
    await fleet.reaches('Ready');
  });

  test('G2: a mass deletion is held and listed, and a confirmation releases exactly that list', async ({
    fleet,
    t,
  }) => {
    const members = ['dev', 'prod-a', 'prod-b', 'prod-c', 'prod-d', 'prod-e'];
    await fleet.establish({ members });
    fleet.members = members.slice(0, 2);
    await fleet.apply();
    await fleet.reaches('Stalled', 'DeletionsHeld');
    expect((await fleet.set()).status.heldDeletions).toMatchObject({
      count: 4,
      applications: members.slice(2).map(fleet.full),
    });

    // The list is confirmed while no controller runs, and then the generators yield even less.
    await fleet.controller.kill();
    expect(await fleet.command('confirm-deletion')).toContain('4 applications');
    fleet.members = [];
    await fleet.apply();
    await fleet.controller.restart();
    await t.eventually(async () =>
      expect((await fleet.set()).status.heldDeletions.applications).toEqual(members.slice(0, 2).map(fleet.full)),
    );
    expect((await fleet.reaches('Stalled', 'DeletionsHeld')).message).toContain('the generators yield nothing');
    fleet.members = members;
    await fleet.runs({ dev: 'v1', 'prod-a': 'v1', 'prod-b': undefined, 'prod-e': undefined });
  });

  test('G3: a broken file freezes its application and its step, stops deletions, and the others go on', async ({
    fleet,
    t,
  }) => {
    const members = ['dev-a', 'dev-b', 'dev-c', 'prod'];
    const row = (member) => JSON.stringify({ member, env: member.split('-')[0] });
    const generators = [{ git: { repoURL: t.repo.url, revision: 'main', files: [{ path: 'rows/*.json' }] } }];
    await fleet.establish({
      members,
      spec: { generators },
      release: { files: Object.fromEntries(members.map((one) => [`rows/${one}.json`, row(one)])) },
    });
    await fleet.push('v2', { files: { 'rows/dev-b.json': '{"member": [', 'rows/dev-c.json': null } });
    expect((await fleet.reaches('Stalled', 'GenerationFailed')).message).toContain('rows/dev-b.json');
    await fleet.stepIs('dev', { rollout: 2, reason: 'Frozen' });
    expect(await fleet.versions()).toEqual({ 'dev-a': 'v2', 'dev-b': 'v1', 'dev-c': 'v1', prod: 'v1' });

    await fleet.push('v2', { files: { 'rows/dev-b.json': row('dev-b') } });
    await fleet.runs({ 'dev-b': 'v2', 'dev-c': undefined, prod: 'v2' });
    await fleet.reaches('Ready');
  });

  test('G4: the applications of a create-update set outlive it, even a deletion in the foreground', async ({
    fleet,
    t,
  }) => {
    await fleet.establish({ spec: { syncPolicy: { applicationsSync: 'create-update' } } });
    const { uid } = (await fleet.set()).metadata;
    await fleet.controller.kill();
    await t.kubectl(['delete', 'fset', fleet.name, '--cascade=foreground']);
    for (const member of fleet.members) {
      const { metadata } = await fleet.application(member);
      expect([metadata.deletionTimestamp, metadata.ownerReferences.some((owner) => owner.uid === uid)]).toEqual([
        undefined,
        false,
      ]);
    }
  });

  test.for([
    ['while no controller runs', { command: true, cascade: 'background' }],
    ['in the foreground', { command: false, cascade: 'foreground' }],
    ['in reverse', { command: false, cascade: 'background', deletionOrder: 'Reverse' }],
  ])('a held application stays when its set is deleted %s', async ([, how], { fleet, t }) => {
    const { command, cascade, deletionOrder } = how;
    await fleet.establish({ members: ['dev-a', 'dev-b', 'prod'], deletionOrder });
    const owners = async (member) => (await fleet.application(member)).metadata.ownerReferences.map(({ kind }) => kind);
    await fleet.command('hold', [], 'dev-b');
    await fleet.command('unhold', [], 'dev-b');
    await t.eventually(async () => expect(await owners('dev-b')).toEqual(['ApplicationSet']));

    if (command || deletionOrder) await fleet.controller.kill();
    if (command) await fleet.command('hold', [], 'prod');
    else await fleet.patch('prod', { metadata: { annotations: { 'fleetstep.dev/hold': 'debugging' } } });
    if (cascade === 'foreground') await fleet.memberIs('prod', { reason: 'Held' });
    await t.kubectl(['delete', 'fset', fleet.name, '--wait=false', `--cascade=${cascade}`]);
    if (command) await t.eventually(async () => expect(await owners('prod')).toEqual(['Namespace']));
    if (command || deletionOrder) await fleet.controller.restart();

    await fleet.runs({ 'dev-a': undefined, 'dev-b': undefined });
    await t.eventually(async () => expect(await owners('prod')).toEqual(['Namespace']));
    expect((await fleet.application('prod')).metadata.deletionTimestamp).toBeUndefined();
    expect((await fleet.versions()).prod).toBe('v1');
  });

  test.for(['background', 'foreground'])(
    'a hold that no controller has seen survives a %s deletion of the set, unless it has expired',
    async (cascade, { fleet, t }) => {
      const policy = join(t.folder, 'policy.yaml');
      const template = ['template', 'fleetstep', CHART, '--show-only=templates/hold-policy.yaml'];
      await writeFile(policy, await helm(t, template, { engine: ARGO ? 'argocd' : 'builtin' }));
      await t.kubectl(['apply', '-f', policy]);
      await fleet.establish({ members: ['dev-a', 'dev-b', 'prod'] });
      await fleet.controller.kill();
      const hold = (member, value) =>
        fleet.patch(member, { metadata: { annotations: { 'fleetstep.dev/hold': value } } });
      await hold('prod', 'debugging');
      await hold('dev-b', '{"until":"2020-01-01T00:00:00Z"}');
      const remove = ['delete', `applications.${fleet.resource.group}`, fleet.full('prod'), '--dry-run=server'];
      await t.eventually(() =>
        expect(t.kubectl([...remove, `--as=${MANAGER}`, '--as-group=system:masters'])).rejects.toThrow('outlives'),
      );
      expect(await t.kubectl(remove)).toContain('deleted');

      await t.kubectl(['delete', 'fset', fleet.name, '--wait=false', `--cascade=${cascade}`]);
      await t.eventually(async () =>
        expect((await fleet.application('dev-a'))?.metadata ?? { deletionTimestamp: 'gone' }).toHaveProperty(
          'deletionTimestamp',
        ),
      );
      await fleet.controller.restart();
      await fleet.runs({ 'dev-a': undefined, 'dev-b': undefined, prod: 'v1' });
      await t.eventually(async () => {
        const { ownerReferences, deletionTimestamp } = (await fleet.application('prod')).metadata;
        expect([ownerReferences, deletionTimestamp, await fleet.set()]).toMatchObject([
          [{ kind: 'Namespace' }],
          undefined,
          undefined,
        ]);
      });
      await t.kubectl(['delete', '-f', policy]);
    },
  );

  test('a create-only set never rewrites or deletes an Application', async ({ fleet }) => {
    await fleet.establish({ steps: null, spec: { syncPolicy: { applicationsSync: 'create-only' } } });
    fleet.members = ['dev'];
    await fleet.apply({ labels: { team: 'shop' } });
    await fleet.refresh();
    expect((await fleet.application('dev')).metadata.labels).toEqual({ env: 'dev' });
    expect((await fleet.application('prod')).metadata.deletionTimestamp).toBeUndefined();
  });

  test('an Application whose finalizer never clears fails at its deadline and gives up its slot', async ({ fleet }) => {
    const prod = (fields) => ({ steps: [step('prod', { maxUpdate: 1, maxFailures: 1, ...fields })] });
    await fleet.establish({ members: ['prod-1', 'prod-2'], ...prod({}) });
    await fleet.push('v2', { only: ['prod-1'], pods: 'hold' });
    await fleet.memberIs('prod-1', { reason: 'AwaitingHealth' });
    // A running controller would take off a finalizer that the template lacks.
    await fleet.controller.kill();
    await fleet.patch('prod-1', { metadata: { finalizers: ['example.test/never'] } });
    await fleet.remove('prod-1');
    await fleet.apply(prod({ progressDeadline: '1s' }));
    await fleet.controller.restart();
    const stuck = { status: 'Failed', reason: 'DeletionStuck', message: expect.stringContaining('example.test/never') };
    await fleet.memberIs('prod-1', stuck);

    // Whether prod-2 can also finish within that second is up to the machine.
    await fleet.push('v3');
    await fleet.t.eventually(async () => expect(await fleet.ticket('prod-2')).toMatchObject({ rollout: 3 }));
    await fleet.apply(prod({}));
    await fleet.patch('prod-1', { metadata: { finalizers: null } });
    await fleet.push('v4');
    await fleet.runs({ 'prod-1': 'v4', 'prod-2': 'v4' });
  });

  test('a deletion that outlasts its deadline stalls the set, and so does one in its teardown', async ({
    fleet,
    t,
  }) => {
    const members = ['dev', 'prod-1', 'prod-2'];
    const steps = [step('dev'), step('prod', { progressDeadline: '1s' })];
    await fleet.establish({ members, steps, deletionOrder: 'Reverse' });
    const stuckOn = (member: string) =>
      t.eventually(async () =>
        expect((await fleet.set()).status.conditions.find(({ type }) => type === 'Stalled')).toMatchObject({
          status: 'True',
          reason: 'DeletionStuck',
          message: expect.stringContaining(fleet.full(member)),
        }),
      );
    await fleet.controller.kill();
    await fleet.patch('prod-2', { metadata: { finalizers: ['example.test/never'] } });
    await fleet.remove('prod-2');
    fleet.members = ['dev', 'prod-1'];
    await fleet.apply();
    await fleet.controller.restart();
    await stuckOn('prod-2');
    await fleet.patch('prod-2', { metadata: { finalizers: null } });
    await fleet.reaches('Ready');

    await fleet.controller.kill();
    await fleet.patch('prod-1', { metadata: { finalizers: ['example.test/never'] } });
    await t.kubectl(['delete', 'fset', fleet.name, '--wait=false']);
    await fleet.controller.restart();
    await stuckOn('prod-1');
    expect((await fleet.application('dev')).metadata.deletionTimestamp).toBeUndefined();
    await fleet.patch('prod-1', { metadata: { finalizers: null } });
    await t.eventually(async () => (await fleet.set()) === undefined);
  });

  test.for([
    ['a rolling set', undefined],
    ['a set without RollingSync', null],
  ])('nothing is created for %s whose deletion has not been heard of', async ([, steps], { fleet, t }) => {
    const proxy = await t.startProxy();
    await fleet.commit('v1');
    await fleet.apply({ steps });
    const [set, deaf] = [await fleet.set(), proxy.silence({ path: '/applicationsets', watch: true })];
    const listing = proxy.holdReply({ path: /\/applicationsets(\?|$)/, watch: false });
    const starting = fleet.startController({ kubeconfig: proxy.kubeconfig });
    await listing.reached;
    await t.api.delete(APPLICATION_SETS, set.metadata, { uid: set.metadata.uid });
    listing.clear();
    await starting;
    await t.eventually(() => proxy.requests.some(({ path, status }) => path.includes(fleet.name) && status === 404));
    expect(proxy.writes.filter(({ method, path }) => method === 'POST' && /rollouts|applications/.test(path))).toEqual(
      [],
    );
    deaf.clear();
  });

  test('R11: a set is torn down last step first, though delete events are lost and an application is mid-sync', async ({
    fleet,
    t,
  }) => {
    const proxy = await t.startProxy();
    await fleet.establish({ deletionOrder: 'Reverse', controller: { kubeconfig: proxy.kubeconfig } });
    await fleet.push('v2', { smoke: 'hold' });
    await fleet.memberIs('dev', { message: expect.stringContaining('smoke') });
    const { finalizers } = (await fleet.application('prod')).metadata;
    await fleet.controller.kill();
    await fleet.patch('prod', { metadata: { finalizers: [...finalizers, 'example.test/slow'] } });
    await t.kubectl(['delete', 'fset', fleet.name, '--wait=false']);
    await fleet.controller.restart();
    await t.eventually(async () =>
      expect((await fleet.application('prod')).metadata.finalizers).toEqual(['example.test/slow']),
    );
    expect((await fleet.application('dev')).metadata.deletionTimestamp).toBeUndefined();

    const lost = proxy.dropEvents({ path: '/applications' });
    await fleet.patch('prod', { metadata: { finalizers: null } });
    await t.eventually(async () => (await fleet.set()) === undefined);
    expect(lost.hits.length).toBeGreaterThan(0);
    expect(await fleet.versions()).toEqual({ dev: undefined, prod: undefined });
  });
});
