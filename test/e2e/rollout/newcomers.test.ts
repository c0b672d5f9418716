import { describe, expect } from 'vitest';
import { step, test } from '../../support/fleet.js';

const STEPS = ['operator', 'issuers', 'apps'];

/** A fleet on one cluster, every step of which needs approval. Returns the means to let a second cluster join. */
async function establish(fleet, operator: object, issuers: object = {}) {
  const [first, second] = [1, 2].map((number) => STEPS.map((name) => `${name}-${number}`));
  const edge = fleet.full('edge');
  const generators = (members) => {
    const rowOf = (member) => ({
      member,
      env: member.split('-')[0],
      cluster: first.includes(member) ? 'in-cluster' : edge,
    });
    return { generators: [{ list: { elements: members.map(rowOf) } }] };
  };
  await fleet.addCluster(edge, fleet.t.plane.access);
  await fleet.commit('v1', { only: ['operator-2'], ...operator });
  await fleet.commit('v1', { only: ['issuers-2'], pods: 'hold', ...issuers });
  await fleet.commit('v1', { only: ['apps-2'] });
  await fleet.establish({
    members: first,
    steps: STEPS.map((name) => step(name, { approval: true, maxFailures: 1 })),
    application: { destination: { name: '{{cluster}}', namespace: fleet.t.namespace } },
    spec: generators(first),
  });
  fleet.members = [...first, ...second];
  return () => fleet.apply({ spec: generators(fleet.members) });
}

/** An operator's CRD, and an object of its kind. Argo CD does not wake for a CRD, so a sync with hooks may wait minutes for one. */
function issuerFiles(fleet) {
  const group = `${fleet.t.namespace}.example.com`;
  const definition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `issuers.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Issuer', plural: 'issuers' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  };
  const issuer = { apiVersion: `${group}/v1`, kind: 'Issuer', metadata: { name: 'acme' } };
  const file = (member, object) => ({ files: { [`${member}/more.json`]: JSON.stringify(object) } });
  return { definition: file('operator-2', definition), issuer: file('issuers-2', issuer) };
}

describe.concurrent('a cluster that joins', () => {
  test('comes up in the order of the steps, with no person', async ({ fleet }) => {
    const { definition, issuer } = issuerFiles(fleet);
    const join = await establish(fleet, { pods: 'hold', ...definition }, issuer);
    await join();
    await fleet.memberIs('operator-2', { reason: 'AwaitingHealth' });
    const behind = (member) => ({
      reason: 'AwaitingEarlierStep',
      message: expect.stringContaining(fleet.full(member)),
    });
    await fleet.memberIs('issuers-2', behind('operator-2'));
    await fleet.crash();
    await fleet.refresh();
    expect([await fleet.application('issuers-2'), await fleet.application('apps-2')]).toEqual([undefined, undefined]);

    await fleet.pods('operator-2', 'v1');
    await fleet.memberIs('issuers-2', { reason: 'AwaitingHealth' });
    await fleet.memberIs('apps-2', behind('issuers-2'));
    expect(await fleet.application('apps-2')).toBeUndefined();
    await fleet.pods('issuers-2', 'v1');
    await fleet.reaches('Ready', 'RolloutComplete');
    expect(await fleet.t.kubectl(['get', `issuers.${fleet.t.namespace}.example.com`, '-o', 'name'])).toContain('/acme');
    await fleet.removeCluster(fleet.full('edge'));
  });

  test('fails with its first application, within the budgets, and goes on once that is skipped or mended', async ({
    fleet,
  }) => {
    const join = await establish(fleet, { smoke: 'fail' });
    await join();
    await fleet.reaches('Ready', 'CompletedWithExceptions');
    for (const member of ['issuers-2', 'apps-2']) {
      await fleet.memberIs(member, { status: 'Failed', reason: 'EarlierStepFailed' });
      expect(await fleet.application(member)).toBeUndefined();
    }

    await fleet.push('v2', { only: ['operator-2'] });
    await fleet.stepIs('operator', { reason: 'AwaitingApproval' });
    expect(await fleet.application('issuers-2')).toBeUndefined();
    await fleet.command('approve');
    await fleet.memberIs('issuers-2', { reason: 'AwaitingHealth' });
    await fleet.command('skip', [], 'issuers-2');
    await fleet.runs({ 'apps-2': 'v1' });
    await fleet.removeCluster(fleet.full('edge'));
  });
});
