import { describe, expect } from 'vitest';
import { STRATEGY } from '../../../src/api/annotations.js';
import { ARGO_APPLICATION_SETS } from '../../../src/api/resources.js';
import { ARGO_STEPS as steps } from '../../support/argo-set.js';
import { step, test, type Fleet } from '../../support/fleet.js';
import { applyStrategy } from '../../support/strategy.js';

async function serve(fleet: Fleet, options = {}) {
  fleet.sets = ARGO_APPLICATION_SETS;
  await fleet.commit('v1');
  await fleet.apply({ steps });
  await fleet.startController({ ...options, args: ['--serve-argocd-sets', ...(options.args ?? [])] });
  await fleet.command('wait');
}

const viaStatus = async (fleet: Fleet) => JSON.parse(await fleet.command('status', ['-o', 'json'])).status;

// They run on Argo CD's own CRDs where ../shared/argocd-crds is present. Only those prune a status.
describe.concurrent("drop-in mode, on Argo CD's own sets", () => {
  test("a set rolls, Argo CD's UI gets its status, and at rest nothing is written", async ({ fleet, t }) => {
    const proxy = await t.startProxy();
    await serve(fleet, { kubeconfig: proxy.kubeconfig, args: ['--poll-interval=500ms'] });
    const v2 = await fleet.push('v2', { pods: 'hold' });
    await fleet.memberIs('dev', { step: '1', status: 'Progressing', targetRevisions: [v2] });
    await fleet.memberIs('prod', { step: '2', status: 'Waiting' });
    await fleet.pods('dev', 'v2');
    await fleet.pods('prod', 'v2');
    await fleet.command('wait', ['--revision', v2]);
    const { status } = await fleet.set();
    expect(status).toMatchObject({ resourcesCount: 2, health: { status: 'Healthy' } });
    expect(status.resources).toMatchObject(
      fleet.members.map((member) => ({
        kind: 'Application',
        name: fleet.full(member),
        status: 'Synced',
        health: { status: 'Healthy' },
      })),
    );
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'ResourcesUpToDate', status: 'True' }));
    expect(await viaStatus(fleet)).toMatchObject({
      rollout: 2,
      steps: [
        { name: '1', released: 2 },
        { name: '2', released: 2 },
      ],
    });

    const polls = async () => {
      const seen = t.git.requests.length;
      await t.eventually(() => t.git.requests.length >= seen + 4);
    };
    const writes = () => proxy.writes.map(({ path }) => path).filter((path) => !path.includes('/events'));
    await polls();
    const atRest = writes();
    await fleet.crash();
    await polls();
    expect(writes()).toEqual(atRest);
  });

  test('a webhook brings a commit in long before the next poll', async ({ fleet, t }) => {
    await serve(fleet, { args: ['--poll-interval=1h'] });
    await fleet.commit('v2');
    const body = JSON.stringify({ ref: 'refs/heads/main', repository: { html_url: t.repo.url } });
    const headers = { 'x-github-event': 'push' };
    expect((await fetch(`${fleet.controller.url}/api/webhook`, { method: 'POST', headers, body })).status).toBe(200);
    await fleet.runs({ dev: 'v2', prod: 'v2' });
  });

  test('retry and confirm-deletion work, across a restart', async ({ fleet, t }) => {
    await serve(fleet);
    await fleet.push('v2', { only: ['dev'], smoke: 'fail' });
    await fleet.memberIs('dev', { status: 'Progressing', message: expect.stringMatching(/^Failed: /) });
    expect((await t.fleetstep(['wait', fleet.name])).code).toBe(2);
    await fleet.command('retry');
    await t.eventually(async () => expect(await fleet.ticket('dev')).toMatchObject({ attempt: 2 }));

    fleet.members = [];
    await fleet.apply();
    await t.eventually(async () => expect((await viaStatus(fleet)).heldDeletions).toMatchObject({ count: 2 }));
    await fleet.crash();
    expect(await fleet.command('confirm-deletion')).toContain('2 applications');
    await t.eventually(async () => (await fleet.application('prod')) === undefined);
  });

  test('it stops when another controller writes the set, resumes when asked, and can be reverted', async ({
    fleet,
    t,
  }) => {
    await serve(fleet);
    const theirs = { type: 'ResourcesUpToDate', status: 'True', reason: 'ApplicationSetUpToDate', message: 'theirs' };
    const { metadata, status } = await fleet.set();
    const conditions = status.conditions.map((one) => (one.type === theirs.type ? theirs : one));
    await t.api.patch(
      ARGO_APPLICATION_SETS,
      metadata,
      { merge: { status: { conditions } } },
      { subresource: 'status', fieldManager: 'rival' },
    );
    await t.eventually(async () => expect(await fleet.command('status')).toContain('another controller (rival)'));
    expect((await fleet.set()).status.conditions).toContainEqual(theirs);
    await fleet.push('v2');
    await fleet.command('wait');
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v2' });

    await fleet.controller.kill();
    await fleet.command('migrate', ['--revert']);
    expect([(await fleet.set()).status, await fleet.ticket('dev'), await fleet.rollout(2)]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect((await fleet.application('dev')).spec.source.targetRevision).toBe('main');
  });

  test('it needs --engine argocd', async ({ t }) => {
    expect(await t.fleetstep(['controller', '--serve-argocd-sets'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('needs --engine argocd'),
    });
  });
});

test("a RolloutStrategy gives one of Argo CD's own sets the gates that its CRD drops", async ({ fleet, t }) => {
  fleet.sets = ARGO_APPLICATION_SETS;
  await applyStrategy(t, { steps: [step('dev'), step('prod', { approval: true })], lanes: { by: 'team' } });
  await fleet.commit('v1');
  await fleet.apply({ steps });
  await fleet.annotate({ [STRATEGY]: 'standard' });
  await fleet.startController({ args: ['--serve-argocd-sets'] });
  expect((await t.fleetstep(['wait', fleet.name])).stdout).toContain('both the annotation');
  await fleet.apply({ steps: null });
  await t.eventually(async () =>
    expect((await viaStatus(fleet)).lanes).toMatchObject([{ reason: 'AwaitingApproval' }]),
  );
  await fleet.crash();
  expect(await fleet.versions()).toEqual({ dev: 'v1', prod: undefined });
  await fleet.command('approve');
  await fleet.command('wait');
});
