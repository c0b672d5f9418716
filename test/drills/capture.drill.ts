import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CONTROLLER_REVISIONS } from '../../src/api/resources.js';
import { FLEETSTEP_CRDS, startControlPlane } from '../../src/sandbox/control-plane.js';
import { configMap, job, object, widgetKind } from '../support/engine.js';
import { fixture } from '../support/fixture.js';
import { Fleet, step } from '../support/fleet.js';

test('captures a sample of every stored format into a new folder', async () => {
  const folder = join('test/fixtures/stored', `format-${process.env.FORMAT}`);
  expect(process.env.FORMAT, 'set FORMAT to the number of the new format').toMatch(/^\d+$/);
  // Fails if it exists: a sample is never captured twice.
  await mkdir(folder);
  const plane = await startControlPlane({ crds: [FLEETSTEP_CRDS] });
  onTestFinished(plane.stop);
  const t = await fixture({ plane });
  const fleet = new Fleet(t);
  const samples = {};

  const steps = [step('dev', { soak: '1s' }), step('prod', { approval: true, maxUpdate: 1 })];
  await fleet.establish({ steps });
  const many = Array.from(
    { length: 90 },
    (_, index) => `---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: one-of-many-${index}}}\n`,
  );
  await fleet.push('v2', { files: { 'dev/many.yaml': many.join('') } });
  await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
  await fleet.command('changes', ['--step', 'prod']);
  await fleet.command('approve', ['--step', 'prod']);
  await fleet.reaches('Ready');
  samples['changes'] = (await t.api.list(CONTROLLER_REVISIONS, { namespace: t.namespace })).items.find(({ metadata }) =>
    metadata.name.includes('-2-changes-'),
  );
  samples['rollout-inline'] = await fleet.rollout(2);
  samples['application-chunked'] = await fleet.application('dev');

  await fleet.push('v3', { smoke: 'hold', only: ['dev'] });
  samples['application-running'] = await t.eventually(async () => {
    const application = await fleet.application('dev');
    expect(application.status.operationState.message).toContain('PostSync');
    return application;
  });
  await fleet.command('hold', ['--reason', 'an incident', '--until', '2100-01-01T00:00:00Z'], 'prod');
  samples['application-held'] = await fleet.application('prod');
  await fleet.command('unhold', [], 'prod');
  await fleet.pods('dev', 'v3');
  await fleet.reaches('Ready');

  fleet.members = ['dev', 'prod', ...Array.from({ length: 14 }, (_, index) => `dev-${index}`)];
  await fleet.commit('v4', { only: fleet.members.slice(2) });
  await fleet.apply();
  await fleet.reaches('Ready');
  samples['rollout-chunked'] = await fleet.rollout((await fleet.set()).status.rollout);
  fleet.members = ['dev', 'prod'];
  await fleet.apply();
  await t.eventually(async () => (await fleet.set()).status.heldDeletions?.count === 14);
  samples['set-held-deletions'] = await fleet.set();

  // A cluster joins while one application has relapsed and been dropped, and another has lost its label.
  await fleet.command('confirm-deletion');
  await fleet.push('v5', { pods: 'ok', only: ['dev'] });
  await fleet.reaches('Ready');
  await fleet.pods('dev', 'v5', 'unready');
  await fleet.memberIs('dev', { reason: 'Unavailable' });
  await fleet.command('pause');
  await t.eventually(async () => (await fleet.set()).status.record.entries.at(-1).action === 'pause');
  samples['set-record'] = await fleet.set();
  samples['application-relapsed'] = await fleet.application('dev');
  const elements = [
    { member: 'prod', env: 'prdo' },
    { member: 'dev-0', env: 'dev' },
  ];
  await fleet.apply({ spec: { generators: [{ list: { elements } }] } });
  await fleet.stepIs('prod', { reason: 'StepDeserted' });
  samples['rollout-departures'] = await fleet.rollout((await fleet.set()).status.rollout);

  // Health: a Job that its TTL has removed and a child at a gate, then a resource whose operator has yet to report.
  const parents = new Fleet(t);
  const { crd, widget } = widgetKind('example.test', { status: true });
  const { spec } = parents.manifest({ application: { syncPolicy: {} } }).spec.template;
  const child = object('fleetstep.dev/v1alpha1', 'Application', 'child', {
    spec: { ...spec, source: { ...spec.source, path: 'child' } },
  });
  const held = [job('task', 'task:ok', undefined, { ttlSecondsAfterFinished: 0 }), crd, widget('one'), child];
  parents.members = ['dev-parent'];
  await parents.commit('v6', {
    files: {
      'child/all.yaml': JSON.stringify(configMap('of-child')),
      'dev-parent/more.yaml': held.map((one) => JSON.stringify(one)).join('\n---\n'),
    },
  });
  await parents.apply({ steps: [step('dev')] });
  samples['application-health-notes'] = await t.eventually(async () => {
    const application = await parents.application('dev-parent');
    expect(JSON.stringify(application.status.resources)).toMatch(/TTL removed/);
    return application;
  });
  await parents.memberIs('dev-parent', { reason: 'AwaitingChild' });
  samples['application-child-gate'] = await parents.application('dev-parent');

  // An object that a commit has moved to an application whose step waits for its approval.
  const movers = new Fleet(await fixture({ plane }));
  const moving = JSON.stringify(configMap('moving'));
  await movers.establish();
  await movers.push('v7', { files: { 'dev/moving.yaml': moving } });
  await movers.reaches('Ready');
  await movers.apply({ steps: [step('dev'), step('prod', { approval: true })] });
  await movers.push('v8', { files: { 'dev/moving.yaml': null, 'prod/moving.yaml': moving } });
  await movers.stepIs('prod', { reason: 'AwaitingApproval' });
  samples['application-moving'] = await movers.application('dev');

  // A set gains lanes while a commit is stuck in dev, and parts prod from it. Then prod is promoted, and its lane paused.
  const laned = new Fleet(await fixture({ plane }));
  laned.rows = { 'prod-search': { after: laned.full('prod-cart') } };
  await laned.establish({ members: ['dev-cart', 'prod-cart', 'prod-search'] });
  await laned.push('v9', { smoke: 'hold' });
  await laned.stepIs('dev', { rollout: 2, phase: 'Progressing' });
  await laned.apply({ lanes: { by: 'service' } });
  const { rollout } = await laned.laneIs('search', { reason: 'AwaitingFormerLane' });
  await laned.command('pause', ['--lane', 'search', '--until', '2100-01-01T00:00:00Z', '--reason', 'a sale']);
  await laned.command('promote', ['--lane', 'search', '--step', 'prod', '--reason', 'an outage']);
  await laned.laneIs('search', { reason: 'Paused' });
  samples['rollout-lane'] = await laned.rollout(rollout);
  samples['set-lanes'] = await laned.set();

  const { items } = await t.api.list(CONTROLLER_REVISIONS, { namespace: t.namespace });
  const text = (value) => JSON.stringify(value, (key, member) => (key === 'managedFields' ? undefined : member), 2);
  samples['chunks'] = items.filter(({ metadata }) => text({ ...samples }).includes(metadata.name));
  for (const [name, value] of Object.entries(samples))
    await writeFile(join(folder, `${name}.json`), `${text(value)}\n`);
});
