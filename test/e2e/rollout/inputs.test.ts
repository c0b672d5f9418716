import { describe, expect } from 'vitest';
import { step, test } from '../../support/fleet.js';

const MEMBERS = ['dev-cart', 'dev-search', 'prod-cart', 'prod-search'];
const rowOf = (member) => ({ member, env: member.split('-')[0], service: member.split('-')[1], after: '' });

/** A service's base. `smoke` says how its PostSync Job behaves. */
function base(service, version, smoke?) {
  const pod = {
    restartPolicy: 'Never',
    containers: [{ name: 'main', image: `example.test/smoke:${version}-${smoke}` }],
  };
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: `${service}-smoke`, annotations: { 'argocd.argoproj.io/hook': 'PostSync' } },
    spec: { backoffLimit: 0, template: { spec: pod } },
  };
  const config = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: service }, data: { version } };
  return {
    [`${service}/base/kustomization.yaml`]: 'resources: [all.yaml]',
    [`${service}/base/all.yaml`]: [config, ...(smoke ? [job] : [])]
      .map((one) => `---\n${JSON.stringify(one)}\n`)
      .join(''),
  };
}

/** Two services in two environments. They read a service's base as it is, or each through an overlay of its own. */
async function establish(fleet, folder: string, spec?: object) {
  const overlays = MEMBERS.map(rowOf).map(({ service, env }) => [
    `${service}/${env}/kustomization.yaml`,
    'resources: [../base]',
  ]);
  const rows = MEMBERS.map((member) => [`rows/${member}.json`, JSON.stringify(rowOf(member))]);
  const kustomize = { namePrefix: `${fleet.name}-{{env}}-` };
  await fleet.establish({
    members: MEMBERS,
    release: {
      only: [],
      files: { ...base('cart', 'v1'), ...base('search', 'v1'), ...Object.fromEntries([...overlays, ...rows]) },
    },
    steps: [step('dev', { maxFailures: 1 }), step('prod')],
    application: {
      source: { repoURL: fleet.t.repo.url, targetRevision: 'main', path: `{{service}}/${folder}`, kustomize },
    },
    spec: {
      generators: [{ git: { repoURL: fleet.t.repo.url, revision: 'main', files: [{ path: 'rows/*.json' }] } }],
      ...spec,
    },
  });
  return (files) => fleet.push('files', { only: [], files });
}

describe.concurrent('a failure within the budget proves nothing', () => {
  test.for([
    ['one folder', 'base'],
    ['overlays on one base', '{{env}}'],
  ])('a broken service stays out of prod when an unrelated commit lands, with %s', async ([, folder], { fleet }) => {
    const push = await establish(fleet, folder);
    await push(base('cart', 'v2', 'fail'));
    await fleet.memberIs('dev-cart', { status: 'Failed' });
    await push(base('search', 'v2'));
    await fleet.runs({ 'dev-search': 'v2' });
    const { message } = await fleet.stepIs('dev', { rollout: 3, reason: 'InputUnproven' });
    expect(message).toMatch(/\/\/cart\/base is unproven: \S+-dev-cart reads it and has failed, and \S+-prod-cart/);
    await fleet.reaches('Stalled', 'InputUnproven');
    await fleet.crash();
    await fleet.refresh();
    expect(await fleet.versions()).toMatchObject({ 'prod-cart': 'v1', 'prod-search': 'v1' });

    await push(base('cart', 'v1'));
    await fleet.reaches('Ready');
    expect(await fleet.versions()).toMatchObject({ 'prod-cart': 'v1', 'prod-search': 'v2' });
  });

  test('neither a skip nor dropping the row proves its input', async ({ fleet }) => {
    const push = await establish(fleet, '{{env}}');
    await push({ ...base('cart', 'v2', 'hold'), ...base('search', 'v2') });
    await fleet.memberIs('dev-cart', { message: expect.stringContaining('smoke') });
    await fleet.command('skip', [], 'dev-cart');
    const skipped = /\/\/cart\/base is unproven: \S+ reads it and was skipped/;
    await fleet.stepIs('dev', { reason: 'InputUnproven', message: expect.stringMatching(skipped) });

    await push({ 'rows/dev-cart.json': null });
    await fleet.stepIs('dev', {
      rollout: 3,
      reason: 'InputUnproven',
      message: expect.stringContaining('left the step'),
    });
    expect((await fleet.versions())['prod-cart']).toBe('v1');

    await push(base('cart', 'v3'));
    await fleet.runs({ 'dev-cart': undefined, 'prod-cart': 'v3', 'prod-search': 'v2' });
  });

  test('a broken row does not let prod have a change that dev never got, and holds up no other', async ({ fleet }) => {
    const push = await establish(fleet, '{{env}}');
    const broken = { 'rows/dev-cart.json': '{"member": [' };
    await push({ ...broken, 'cart/prod/kustomization.yaml': '# Only prod reads this.\nresources: [../base]' });
    await fleet.stepIs('prod', { rollout: 2, phase: 'Passed' });

    await push(base('cart', 'v2'));
    await fleet.stepIs('dev', { rollout: 3, reason: 'Frozen', message: expect.stringContaining('//cart/base') });
    expect((await fleet.versions())['prod-cart']).toBe('v1');
  });
});
