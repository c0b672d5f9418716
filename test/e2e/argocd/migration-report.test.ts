import { describe, expect } from 'vitest';
import { SET_REFRESH, SKIP_RECONCILE } from '../../../src/api/annotations.js';
import { ownerReferenceTo } from '../../../src/api/object.js';
import { PERMIT_ALL } from '../../../src/api/project.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  ARGO_APPLICATION_SETS,
  ARGO_APPLICATIONS,
} from '../../../src/api/resources.js';
import { ARGO_STEPS as steps } from '../../support/argo-set.js';
import { widgetKind } from '../../support/engine.js';
import { ARGO, test, type Fleet } from '../../support/fleet.js';
import { secret } from '../../support/host-context.js';
import { serve } from '../../support/loopback-server.js';

const migrate = (fleet: Fleet, ...args: string[]) => fleet.t.fleetstep(['migrate', fleet.name, ...args]);

describe.concurrent('the report of a migration', () => {
  /** In a test's own namespace no controller of Argo CD's touches the set, so it stays as it is written here. */
  async function unservedSet(fleet: Fleet, options = {}) {
    fleet.sets = ARGO_APPLICATION_SETS;
    await fleet.commit('v1');
    const set = await fleet.apply({ steps: null, ...options });
    const add = (member: string, spec = {}, annotations?) => {
      const { metadata, spec: template } = JSON.parse(
        JSON.stringify(set.spec.template).replaceAll(/{{(member|env)}}/g, member),
      );
      return fleet.t.api.create(ARGO_APPLICATIONS, {
        apiVersion: set.apiVersion,
        kind: 'Application',
        metadata: {
          ...metadata,
          annotations,
          namespace: fleet.t.namespace,
          finalizers: ['resources-finalizer.argocd.argoproj.io'],
          ownerReferences: [ownerReferenceTo(set)],
        },
        spec: { ...template, ...spec },
      });
    };
    return { set, add };
  }

  test('lists each difference, and the set moves only with --force', async ({ fleet }) => {
    fleet.members = ['dev', 'prod', 'lab'];
    const { set, add } = await unservedSet(fleet);
    await Promise.all([add('dev'), add('prod', { revisionHistoryLimit: 3 }), add('old')]);
    const refused = await migrate(fleet, '--apply');
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('--force') });
    expect(refused.stdout.split('\n').map((line) => line.replaceAll(fleet.name, 'shop'))).toEqual([
      'shop: 4 applications, 1 identical, 3 differ (Argo CD -> Fleetstep on Argo CD)',
      '  shop-lab: it does not exist, and would be created',
      '  shop-old: it is not generated, and would be deleted',
      '  shop-prod: spec.revisionHistoryLimit: 3 -> (absent)',
      '',
    ]);
    expect(await fleet.set()).toEqual(set);
    expect(JSON.parse((await migrate(fleet, '-o', 'json')).stdout).sets).toMatchObject([
      { set: fleet.name, clean: false },
    ]);
    expect(await fleet.t.fleetstep(['migrate', '--apply'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--all'),
    });

    expect(await fleet.t.fleetstep(['migrate', '--apply', '--force', '--all'])).toMatchObject({ code: 0 });
    expect(await fleet.set()).toBeUndefined();
    expect(await migrate(fleet, '--apply')).toMatchObject({ code: 0, stderr: expect.stringContaining('already with') });
  });

  test('names a parent that would recreate the set, and what the built-in engine cannot do', async ({ fleet, t }) => {
    fleet.members = ['dev'];
    const source = { repoURL: t.repo.url, targetRevision: 'main', path: 'dev', plugin: { name: 'cue' } };
    const { add } = await unservedSet(fleet, { application: { source, project: fleet.name, syncPolicy: {} } });
    const account = { server: '*', namespace: '*', defaultServiceAccount: 'deployer' };
    await fleet.applyProject({ ...PERMIT_ALL, destinationServiceAccounts: [account] });
    await add('dev');
    await fleet.annotate({
      'argocd.argoproj.io/tracking-id': `root:argoproj.io/ApplicationSet:${t.namespace}/${fleet.name}`,
    });
    const { stdout } = await migrate(fleet, '--engine', 'builtin');
    expect(stdout).toContain('warning: its parent, root, would recreate the old set');
    expect(stdout).toContain('unsupported: it needs plugin cue, and no controller says which plugins it has');
    expect(stdout).toMatch(/warning: .*syncs will act as the destinationServiceAccounts/);
  });

  test('names a login that the controller could not run, and runs none itself', async ({ fleet, t }) => {
    fleet.members = ['dev', 'prod'];
    await unservedSet(fleet, { application: { destination: { name: '{{member}}', namespace: 'web' } } });
    const cluster = (name, config) =>
      secret(
        name,
        { name, server: `https://127.0.0.1:1/${name}`, config: JSON.stringify(config) },
        { labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
      );
    await t.apply(
      cluster('dev', { execProviderConfig: { command: 'true' } }),
      cluster('prod', { execProviderConfig: { command: 'absent-login' } }),
    );
    await fleet.startController({ args: ['--leader-elect=true'] });
    await t.eventually(async () =>
      expect((await migrate(fleet, '--engine', 'builtin')).stdout).toMatch(
        /dev: unsupported: its cluster cannot be checked: .* --run-logins.*\n.*\n.*prod: unsupported: cluster prod: its login runs absent-login, which the controller does not have/,
      ),
    );
    expect((await migrate(fleet, '--engine', 'builtin', '--run-logins')).stdout).toContain('printed no ExecCredential');
  });

  test('names each object that the built-in engine would render differently, and no value', async ({ fleet, t }) => {
    // The same revision renders one way for Argo CD, and then another.
    let before = true;
    const values = await serve((_, response) => response.end(`before: ${before}`));
    const map = (name, data) => JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
    const files = {
      'dev/all.yaml': null,
      'dev/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0',
      'dev/templates/all.yaml': `{{ if .Values.before }}
${map('changed', { a: 'old-value', dropped: 'x' })}
---
${map('pruned', {})}
{{ else }}
${map('changed', { a: 'new-value' })}
---
${map('created', {})}
{{ end }}`,
    };
    const source = {
      repoURL: t.repo.url,
      targetRevision: 'main',
      path: 'dev',
      helm: { valueFiles: [`${values.url}/values.yaml`] },
    };
    await fleet.establish({ members: ['dev'], steps: [steps[0]], release: { files }, application: { source } });
    const report = () => migrate(fleet, '--engine', 'builtin', '--controller-namespace', ARGO!.namespace);
    expect((await report()).stdout).not.toContain('unsupported');

    before = false;
    const { stdout } = await report();
    expect(stdout.match(/(?<=its render differs: ).*/g)).toEqual([
      `ConfigMap changed would change in data.a, data.dropped`,
      `ConfigMap created would be created`,
      `ConfigMap pruned would be pruned`,
    ]);
    expect(stdout).not.toContain('-value');
  });

  test('keeps a preserved skip-reconcile on the way to the built-in engine', async ({ fleet, t }) => {
    const { add } = await unservedSet(fleet, { spec: { preservedFields: { annotations: [SKIP_RECONCILE] } } });
    await Promise.all([add('dev'), add('prod', {}, { [SKIP_RECONCILE]: 'true' })]);
    // This set has no controller, so the move is spared the wait for its answer.
    const moving = fleet.command('migrate', ['--apply', '--engine', 'builtin', '--force']);
    await t.eventually(async () => expect((await fleet.set()).metadata.annotations).toHaveProperty([SET_REFRESH]));
    await fleet.annotate({ [SET_REFRESH]: null, 'example.test/added': 'in the middle of the move' });
    await moving;

    Object.assign(fleet, { sets: APPLICATION_SETS, resource: APPLICATIONS });
    const annotationsOf = async (member) => (await fleet.application(member)).metadata.annotations;
    expect([await annotationsOf('dev'), await annotationsOf('prod')]).toEqual([
      undefined,
      { [SKIP_RECONCILE]: 'true' },
    ]);
    expect((await fleet.set()).metadata.annotations).toEqual({
      'example.test/added': 'in the middle of the move',
      'fleetstep.dev/engine': 'builtin',
    });
  });

  test('no flag lets a move back end a pause or a hold', async ({ fleet }) => {
    await fleet.establish({ steps });
    await fleet.command('pause');
    await fleet.command('hold', [], 'prod');
    const { code, stdout } = await migrate(fleet, '--revert', '--force');
    expect(stdout).toContain('cannot move: the set is paused');
    expect(stdout).toContain(`cannot move: application ${fleet.full('prod')} is held`);
    expect([code, (await fleet.set()).kind]).toEqual([1, 'ApplicationSet']);
  });

  test('warns when the built-in engine would not know the workloads by their tracking IDs', async ({ fleet, t }) => {
    await fleet.establish({ members: ['dev'], steps: [steps[0]] });
    const warning = `Argo CD runs in namespace ${ARGO!.namespace} and Fleetstep is taken to run in ${t.namespace}`;
    expect((await migrate(fleet, '--engine', 'builtin')).stdout).toContain(warning);
    const beside = await migrate(fleet, '--engine', 'builtin', '--controller-namespace', ARGO!.namespace);
    expect(beside.stdout).toContain('1 identical');
    expect(beside.stdout).not.toContain('tracking IDs');
  });

  test('names the kinds that the built-in engine cannot judge, or would judge more strictly', async ({ fleet, t }) => {
    // This Argo CD does not watch the kind, so the test writes the Application's status.
    const { crd, widget, resource } = widgetKind(`${t.namespace}.test`);
    await t.installCrds(crd);
    await t.apply({ ...widget('odd'), status: { colour: 'blue' } }, { ...widget('bad'), status: { phase: 'Failed' } });
    fleet.members = ['dev'];
    const { add } = await unservedSet(fleet, { application: { syncPolicy: {} } });
    await add('dev', {}, { [SKIP_RECONCILE]: 'true' });
    const resources = ['odd', 'bad'].map((name) => ({
      group: resource.group,
      version: 'v1',
      kind: 'Widget',
      namespace: t.namespace,
      name,
    }));
    await fleet.patch('dev', { status: { health: { status: 'Healthy' }, resources } });
    const { stdout } = await migrate(fleet, '--engine', 'builtin');
    expect(stdout).toContain(`no health rule can judge the status of Widget.${resource.group}`);
    expect(stdout).toContain('Argo CD finds it Healthy, but for the built-in engine Widget bad is Degraded');
  });

  test('holds a set back while a release is pending, and goes back during a Git outage when forced', async ({
    fleet,
    t,
  }) => {
    fleet.rows = { prod: { after: fleet.full('dev') } };
    await fleet.establish({ steps: [steps[0], { ...steps[1], approval: true }] });
    await fleet.push('v2');
    await fleet.stepIs('2', { reason: 'AwaitingApproval' });
    const { code, stdout } = await migrate(fleet, '--revert');
    expect(code).toBe(1);
    expect(stdout).toContain(`${fleet.full('prod')}: would be synced: its sources have moved on`);
    expect(stdout).toContain('Argo CD has no dependencies, steps[].approval');

    await fleet.controller.kill();
    t.git.outage = true;
    const proxy = await t.startProxy();
    proxy.refuse(
      ({ method, path }) => method === 'POST' && path.includes('/applicationsets') && !path.includes('dryRun'),
      403,
    );
    const cut = await migrate(fleet, '--revert', '--force', '--kubeconfig', proxy.kubeconfig);
    expect(cut.stderr).toContain('the same command resumes it');
    expect((await migrate(fleet, '--apply')).stderr).toContain('midway through another move');
    expect((await fleet.application('prod')).spec).toMatchObject({
      source: { targetRevision: 'main' },
      syncPolicy: { automated: { enabled: false } },
    });
  });
});
