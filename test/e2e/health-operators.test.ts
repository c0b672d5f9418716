// The tests play the operator by writing status, so nothing depends on how fast one is.
import { describe, expect } from 'vitest';
import { deployment, object, widgetKind } from '../support/engine.js';
import { Fleet, step, test } from '../support/fleet.js';

const condition = (type, status, more = {}) => ({ type, status, ...more });
const READY = { conditions: [condition('Ready', 'True')] };
const withDeadline = (progressDeadline) => ({ steps: [step('dev', { progressDeadline }), step('prod')] });

/** Rolls a widget of size 1 out to dev and prod, whose operator reports `status`. */
async function withWidgets(fleet: Fleet, status: object, { domain = 'test' } = {}) {
  const { t } = fleet;
  const { crd, widget, resource } = widgetKind(`${t.namespace}.${domain}`, { status: true });
  await t.installCrds(crd);
  const read = (name) => t.api.get(resource, { namespace: t.namespace, name });
  const report = (name, next) =>
    t.api.patch(
      resource,
      { namespace: t.namespace, name },
      { json: [{ op: 'add', path: '/status', value: next }] },
      { subresource: 'status' },
    );
  const sized = (name, size) => t.eventually(async () => (await read(name))?.spec.size === size);
  const files = (size, suffix = '') =>
    Object.fromEntries(
      fleet.members.map((member) => [
        `${member}/widget${suffix}.yaml`,
        JSON.stringify(widget(member + suffix, { size })),
      ]),
    );
  const operate = async () => {
    for (const member of fleet.members) await sized(member, 1).then(() => report(member, status));
  };
  await Promise.all([fleet.establish({ release: { files: files(1) } }), operate()]);
  return { read, report, sized, files };
}

describe.concurrent('a bad spec stays out of prod', () => {
  test('with a late operator, also across a restart; a good spec passes as soon as it has reported', async ({
    fleet,
  }) => {
    const { read, report, sized, files } = await withWidgets(fleet, READY);
    await fleet.push('v2', { files: files(-1) });
    const awaited = { status: 'Progressing', message: expect.stringContaining('has not reported since the change') };
    await fleet.memberIs('dev', awaited);
    await fleet.crash();
    await fleet.patch('dev', { metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } } });
    await fleet.t.eventually(
      async () => !(await fleet.application('dev')).metadata.annotations['argocd.argoproj.io/refresh'],
    );
    expect((await fleet.application('dev')).status.health).toMatchObject(awaited);

    await report('dev', {
      conditions: [condition('Ready', 'False', { reason: 'InvalidSpec', message: 'size is negative' })],
    });
    expect((await fleet.reaches('Stalled', 'BudgetExceeded')).message).toContain('InvalidSpec: size is negative');
    expect((await read('prod')).spec.size).toBe(1);

    // The old failure is no verdict on the fix either.
    await fleet.push('v3', { files: files(3) });
    await sized('dev', 3);
    await fleet.memberIs('dev', awaited);
    await report('dev', READY);
    await sized('prod', 3);
  });

  test('with a lying operator, which says Ready beside its failure', async ({ fleet }) => {
    const { read, report, sized, files } = await withWidgets(fleet, { observedGeneration: 1, ...READY });
    await fleet.push('v2', { files: files(-1) });
    await sized('dev', -1);
    await report('dev', { observedGeneration: 2, phase: 'Failed', message: 'size is negative', ...READY });
    expect((await fleet.reaches('Stalled', 'BudgetExceeded')).message).toContain(
      'its phase is Failed: size is negative',
    );
    expect((await read('prod')).spec.size).toBe(1);
  });

  test.for([
    ['leaves its old status', '', 'has not yet seen the latest spec'],
    ['never writes the status that its rule expects', '-new', 'has not yet reported a status'],
  ])('with a silent operator, which %s', async ([, suffix, cause], { fleet }) => {
    const { read, files } = await withWidgets(
      fleet,
      { observedGeneration: 1, ...READY },
      { domain: 'toolkit.fluxcd.io' },
    );
    await fleet.push('v2', { files: files(-1, suffix) });
    await fleet.memberIs('dev', { status: 'Progressing', message: expect.stringContaining(cause) });
    await fleet.apply(withDeadline('1s'));
    await fleet.memberIs('dev', {
      status: 'Failed',
      reason: 'DeadlineExceeded',
      message: expect.stringContaining(cause),
    });
    await fleet.reaches('Stalled', 'BudgetExceeded');
    expect([(await read('prod')).spec.size, await read('prod-new')]).toEqual([1, undefined]);
  });
});

describe.concurrent('a set', () => {
  test('names the kinds that nothing can judge, and so does doctor', async ({ t, fleet }) => {
    await withWidgets(fleet, { colour: 'blue' });
    const named = `no health rule can judge the status of Widget.${t.namespace}.test`;
    await t.eventually(async () =>
      expect((await fleet.set()).status.warnings).toEqual([expect.stringContaining(named)]),
    );
    const { checks } = JSON.parse((await t.fleetstep(['doctor', '-o', 'json'])).stdout);
    expect(checks.filter(({ check }) => check === 'health')).toMatchObject([
      { outcome: 'warning', detail: expect.stringContaining(named) },
    ]);
  });

  /** Gives each member a child whose folder is `child-<word>`, with one Deployment that behaves as the word says. */
  function childFiles({ t, members }: Fleet, word: string, asChild: (name: string, spec: object) => object) {
    const entries = members.flatMap((member) => {
      const path = `child-${member}-${word}`;
      const source = { repoURL: t.repo.url, path, targetRevision: 'main' };
      const destination = { server: 'https://kubernetes.default.svc', namespace: t.namespace };
      const spec = { project: 'default', source, destination, syncPolicy: { automated: {} } };
      return [
        [`${path}/all.yaml`, deployment(`of-${member}`, `web:${word}`)],
        [`${member}/child.yaml`, asChild(`child-${member}`, spec)],
      ];
    });
    return Object.fromEntries(entries.map(([path, manifest]) => [path, JSON.stringify(manifest)]));
  }

  test('of parents does not pass while a child is unhealthy on the spec that we wrote', async ({ fleet }) => {
    const files = (word) =>
      childFiles(fleet, word, (name, spec) => object('fleetstep.dev/v1alpha1', 'Application', name, { spec }));
    await fleet.establish({
      release: { files: files('ok') },
    });
    await fleet.push('v2', { files: files('crash') });
    await fleet.memberIs('dev', { message: expect.stringMatching(/Application child-dev is \w+: Deployment of-dev/) });
    await fleet.apply(withDeadline('1s'));
    await fleet.reaches('Stalled', 'BudgetExceeded');
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v1' });
  });

  test("of parents stops a parent's deadline while its child set waits for an approval", async ({ t, fleet }) => {
    const childSet = (gate) => (name, spec) =>
      object('fleetstep.dev/v1alpha1', 'ApplicationSet', name, {
        spec: {
          generators: [{ list: { elements: [{ name }] } }],
          strategy: { type: 'RollingSync', rollingSync: { steps: [step('all', gate)] } },
          template: { metadata: { name: '{{name}}', labels: { env: 'all' } }, spec },
        },
      });
    await fleet.establish({
      release: { files: childFiles(fleet, 'ok', childSet({})) },
    });
    await fleet.push('v2', { files: childFiles(fleet, 'ok2', childSet({ approval: true })) });
    await fleet.memberIs('dev', {
      reason: 'AwaitingChild',
      message: expect.stringContaining('ApplicationSet child-dev waits'),
    });
    const { issuedAt } = await fleet.ticket('dev');
    await t.eventually(() => Date.now() > Date.parse(issuedAt) + 1000);
    await fleet.apply(withDeadline('1s'));
    await fleet.reaches('Reconciling', 'AwaitingChild');
    await fleet.memberIs('dev', { status: 'Progressing', reason: 'AwaitingChild' });
    await fleet.apply(withDeadline('10m'));
    await fleet.reaches('Reconciling');
    // Nor does it keep the next commit out.
    await fleet.push('v3');
    await fleet.runs({ dev: 'v3', prod: 'v1' });
    expect(await t.fleetstep(['approve', 'child-dev'])).toMatchObject({ code: 0 });
    await fleet.runs({ prod: 'v3' });
  });
});
