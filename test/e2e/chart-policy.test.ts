import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { COMMANDS } from '../../src/api/annotations.js';
import { ownerReferenceTo } from '../../src/api/object.js';
import { APPLICATION_SETS, ROLLOUTS, SECRETS } from '../../src/api/resources.js';
import type { Rollout } from '../../src/api/rollout.js';
import { connect } from '../../src/kube/connect.js';
import { CHART, helm, serviceAccountKubeconfig } from '../support/chart.js';
import { openFixture, type Fixture } from '../support/fixture.js';
import { Fleet } from '../support/fleet.js';

let t: Fixture;
const as: Record<string, ReturnType<typeof connect>> = {};
let number = 0;

const rollout = (spec = {}): Rollout => ({
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'Rollout',
  metadata: { name: `web-${++number}`, namespace: t.namespace },
  spec: { format: 1, set: 'web', number, steps: ['prod'], plan: { format: 1, digest: 'd', inline: '{}' }, ...spec },
});

/** A new Rollout, and the means to patch its spec as someone. */
async function editor() {
  const { metadata } = await as.controller!.api.create(ROLLOUTS, rollout());
  return (user: string, spec: object) => as[user]!.api.patch<Rollout>(ROLLOUTS, metadata, { merge: { spec } });
}

beforeAll(async () => {
  t = await openFixture();
  const people = ['viewer', 'operator', 'approver'];
  const roles = Object.fromEntries(people.map((name) => [name, [{ kind: 'User', name }]]));
  await helm(t, ['install', 'fleetstep', CHART], {
    crds: { install: false },
    roles,
    rbac: { workloadRules: [] },
    admissionPolicy: { exemptUsers: ['admin'] },
  });
  for (const name of people) as[name] = connect({ kubeconfig: await t.kubeconfigOf(name) });
  as.controller = connect({ kubeconfig: await serviceAccountKubeconfig(t) });
  // The API server takes a moment to load a policy.
  await t.eventually(() =>
    expect(as.controller!.api.create(ROLLOUTS, rollout({ abort: { by: 'viewer' } }), { dryRun: true })).rejects.toThrow(
      'must have by',
    ),
  );
});

afterAll(async () => {
  for (const connection of Object.values(as)) await connection.close();
  await t?.stop();
});

describe("the chart's roles and admission policy", () => {
  it.each(['approvals', 'promotions', 'expedites'])(
    'lets only an approver add %s, under their own name',
    async (list) => {
      const edit = await editor();
      const entry = (by: string) => ({ [list]: [{ step: 'prod', by, reason: 'why' }] });
      await expect(edit('viewer', entry('viewer'))).rejects.toThrow('cannot patch resource');
      await expect(edit('operator', entry('operator'))).rejects.toThrow(
        'operator may not approve, promote or expedite',
      );
      await expect(edit('operator', entry('approver'))).rejects.toThrow('must have by: operator');
      await expect(edit('approver', entry('operator'))).rejects.toThrow('must have by: approver');
      expect((await edit('approver', entry('approver'))).spec).toMatchObject(entry('approver'));
    },
  );

  it.each([
    ['approvals', 'step'],
    ['promotions', 'step'],
    ['expedites', 'step'],
    ['skips', 'application'],
  ])('keeps the entries of %s as they were written', async (list, subject) => {
    const edit = await editor();
    const entry = (name: string) => ({ [subject]: name, by: 'approver', reason: 'why' });
    const [first, second] = [entry('one'), entry('two')];
    await edit('approver', { [list]: [first] });
    await edit('approver', { [list]: [first, second] });
    for (const changed of [null, [first], [second, first], [first, second, first], [first, entry('three')]]) {
      await expect(edit('approver', { [list]: changed })).rejects.toThrow(`spec.${list} only grows`);
    }
    expect((await edit('operator', { retries: 1 })).spec).toMatchObject({ retries: 1, [list]: [first, second] });
  });

  it('lets an operator sign a command on a set with their own name only', async () => {
    const { metadata } = await t.api.create(APPLICATION_SETS, new Fleet(t).manifest());
    const sign = (...lines: string[]) =>
      as.operator!.api.patch(APPLICATION_SETS, metadata, {
        merge: { metadata: { annotations: { [COMMANDS]: lines.join('\n') } } },
      });
    await t.api.patch(APPLICATION_SETS, metadata, {
      merge: { metadata: { annotations: { [COMMANDS]: 'admin\t{}' } } },
    });
    let tries = 0;
    await t.eventually(() =>
      expect(sign('admin\t{}', `approver\t{"id":${++tries}}`)).rejects.toThrow('must begin with operator'),
    );
    expect((await sign('admin\t{}', 'operator\t{}')).metadata.annotations[COMMANDS]).toContain('operator');
  });

  it('lets an operator skip, under their own name', async () => {
    const edit = await editor();
    const skips = (by: string) => ({ skips: [{ application: 'eu-7', by }] });
    await expect(edit('operator', skips('approver'))).rejects.toThrow('must have by: operator');
    expect((await edit('operator', skips('operator'))).spec).toMatchObject(skips('operator'));
  });

  it.each(['abort', 'rollback'])('takes one %s, signed by whoever asks', async (field) => {
    const edit = await editor();
    for (const by of ['approver', 'fleetstep']) {
      await expect(edit('operator', { [field]: { by } })).rejects.toThrow('must have by: operator');
    }
    await expect(edit('controller', { [field]: { by: 'operator' } })).rejects.toThrow('must have by: fleetstep');
    await edit('operator', { [field]: { by: 'operator', reason: 'errors' } });
    for (const changed of [null, { by: 'approver' }, { reason: 'another' }]) {
      await expect(edit('approver', { [field]: changed })).rejects.toThrow(/cannot be (changed|removed|undone)/);
    }
    const own = { [field]: { by: 'fleetstep' } };
    expect((await (await editor())('controller', own)).spec).toMatchObject(own);
  });

  it.each(['operator', 'approver'])('lets the %s change nothing that the controller wrote in a spec', async (user) => {
    const pin = (revision: string) => ({ repoURL: 'https://git.example.test/web', targetRevision: 'main', revision });
    const written = { pins: [pin('a')], cause: 'why', restores: 1, deletes: { count: 1, applications: ['web'] } };
    const forged = { pins: [pin('b')], cause: 'not', restores: 2, deletes: { count: 0, applications: [] } };
    const [full, bare] = await Promise.all([written, {}].map((spec) => t.api.create(ROLLOUTS, rollout(spec))));
    for (const [field, value] of Object.entries(forged)) {
      for (const [{ metadata }, change] of [
        [full, value],
        [full, null],
        [bare, value],
      ]) {
        const patch = as[user]!.api.patch(ROLLOUTS, metadata, { merge: { spec: { [field]: change } } });
        await expect(patch, field).rejects.toThrow('immutable');
      }
    }
  });

  it.each(['operator', 'approver'])("keeps the %s from a Rollout's owners and from its marks", async (user) => {
    const owner = await t.api.create(ROLLOUTS, rollout());
    const ownerReferences = [ownerReferenceTo(owner)];
    const own = rollout();
    Object.assign(own.metadata, { ownerReferences, labels: { 'fleetstep.dev/set': 'web' } });
    const { metadata } = await t.api.create(ROLLOUTS, own);
    const edit = (who: string, change: object) =>
      as[who]!.api.patch(ROLLOUTS, metadata, { merge: { metadata: change } });
    const completed = { annotations: { 'fleetstep.dev/completed-at': '2030-01-01T00:00:00Z' } };
    for (const change of [
      { ownerReferences: [{ ...ownerReferences[0], uid: 'gone' }] },
      { ownerReferences: null },
      { labels: null },
      { labels: { 'fleetstep.dev/set': 'other' } },
      completed,
    ]) {
      await expect(edit(user, change)).rejects.toThrow('takes the verb delete on rollouts');
    }
    const noted = await edit(user, { annotations: { ticket: 'OPS-1' } });
    expect(noted.metadata).toMatchObject({ ownerReferences, annotations: { ticket: 'OPS-1' } });
    expect((await edit('controller', completed)).metadata).toMatchObject(completed);

    // The garbage collector may still take an owner off.
    await t.kubectl(['delete', 'froll', owner.metadata.name, '--cascade=orphan']);
    expect((await t.api.get(ROLLOUTS, metadata))!.metadata.ownerReferences).toBeUndefined();
  });

  it('lets the controller repeat a promotion in a Rollout that it creates, and approve nothing', async () => {
    const entries = [{ step: 'prod', by: 'fleetstep', reason: 'why' }];
    const create = (spec: object) => as.controller!.api.create(ROLLOUTS, rollout(spec));
    expect((await create({ promotions: entries })).spec.promotions).toEqual(entries);
    await expect(create({ approvals: entries })).rejects.toThrow('may not approve');
    await expect((await editor())('controller', { promotions: entries })).rejects.toThrow('may not approve');
  });

  it('checks a new Rollout too, unless an exempt user restores it', async () => {
    const approved = rollout({ approvals: [{ step: 'prod', by: 'approver' }] });
    await expect(as.controller!.api.create(ROLLOUTS, approved)).rejects.toThrow('must have by');
    expect((await t.api.create(ROLLOUTS, approved)).spec).toEqual(approved.spec);
  });

  it.each(['viewer', 'operator', 'approver'])(
    'shows the %s Rollouts, but neither Secrets nor a way to pass a step',
    async (user) => {
      const { api } = as[user]!;
      const { metadata } = await t.api.create(ROLLOUTS, rollout());
      expect(await api.get(ROLLOUTS, metadata)).toBeDefined();
      const merge = { status: { phase: 'Completed', steps: [] } };
      await expect(api.patch(ROLLOUTS, metadata, { merge }, { subresource: 'status' })).rejects.toMatchObject({
        status: 403,
      });
      await expect(api.list(SECRETS, { namespace: t.namespace })).rejects.toMatchObject({ status: 403 });
    },
  );
});
