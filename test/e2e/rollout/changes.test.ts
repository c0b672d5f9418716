import { describe, expect } from 'vitest';
import { CONFIG_MAPS } from '../../../src/api/resources.js';
import { ARGO, step, test, type Fleet } from '../../support/fleet.js';
import { webhookReceiver } from '../../support/webhook-receiver.js';

const CHART = (version: string) => `apiVersion: v2\nname: shop\nversion: ${version}`;
const object = (kind: string, suffix: string, body: string, annotations = '{}') =>
  `{apiVersion: v1, kind: ${kind}, metadata: {name: '{{.Release.Name}}${suffix}', annotations: ${annotations}}, ${body}}`;
const TEMPLATES = {
  'chart/templates/settings.yaml': object('ConfigMap', '', `data: {version: v1, colour: '{{.Values.colour}}'}`),
  'chart/templates/secret.yaml': object('Secret', '', `stringData: {password: '{{.Values.password}}'}`),
  'chart/templates/legacy.yaml': object('ConfigMap', '-legacy', 'data: {}'),
  'chart/templates/kept.yaml': object(
    'ConfigMap',
    '-kept',
    'data: {}',
    '{argocd.argoproj.io/sync-options: Prune=false}',
  ),
  'chart/templates/same.yaml': object('ConfigMap', '-same', 'data: {}'),
};
const deployment = (image: string) => `
apiVersion: apps/v1
kind: Deployment
metadata: {name: '{{.Release.Name}}'}
spec:
  selector: {matchLabels: {app: '{{.Release.Name}}'}}
  template: {metadata: {labels: {app: '{{.Release.Name}}'}}, spec: {containers: [{name: main, image: '${image}'}]}}`;
const MIGRATION = `
apiVersion: batch/v1
kind: Job
metadata: {name: '{{.Release.Name}}-migrate', annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'example.test/migrate:ok'}]}}}`;

const changesOf = async (fleet: Fleet, ...args: string[]) =>
  JSON.parse(await fleet.command('changes', ['--step', 'prod', '--timeout', '2m', '-o', 'json', ...args]));
const textsOf = (entries = []) => entries.map(({ text }) => text);

/** The content of every object of prod's applications, by the name under which `changes` shows it. */
async function prodObjects({ t, name }: Fleet) {
  const { items } = JSON.parse(await t.kubectl(['get', 'configmaps,secrets,deployments,jobs', '--output=json']));
  const own = items.filter(({ metadata }) => metadata.name.startsWith(`${name}-prod`));
  return new Map(
    own.map(({ kind, metadata, data, spec }) => [
      `${kind}/${t.namespace}/${metadata.name}`,
      JSON.stringify([data, spec]),
    ]),
  );
}

describe.concurrent('what a step would receive', () => {
  test('is what then reaches the cluster, and the request for approval sums it up', async ({
    fleet,
    t,
    onTestFinished,
  }) => {
    const receiver = await webhookReceiver(t, 'hook', onTestFinished);
    const valued = (valuesObject: object) => ({
      source: { repoURL: t.repo.url, targetRevision: 'main', path: 'chart', helm: { valuesObject } },
    });
    await fleet.establish({
      members: ['dev', 'prod-a', 'prod-b', 'prod-old'],
      steps: [step('dev'), step('prod', { approval: true })],
      application: valued({ colour: 'red', password: 'first-password' }),
      release: {
        files: {
          ...TEMPLATES,
          'chart/Chart.yaml': CHART('1.0.0'),
          'chart/templates/web.yaml': deployment('example.test/web:1-ok'),
        },
      },
    });
    await fleet.annotate({ 'fleetstep.dev/notify': 'hook' });
    expect(await fleet.command('changes', ['--step', 'prod'])).toContain('No rollout is on its way');
    const before = await prodObjects(fleet);

    await fleet.controller.kill();
    const commits = [
      await t.repo.commit(
        { 'chart/templates/web.yaml': deployment('example.test/web:2-ok'), 'chart/Chart.yaml': CHART('1.1.0') },
        'Ship web 2',
      ),
      await t.repo.commit(
        { 'chart/templates/legacy.yaml': null, 'chart/templates/kept.yaml': null },
        'Drop the legacy settings',
      ),
      await t.repo.commit({ 'chart/templates/migrate.yaml': MIGRATION }, 'Migrate first'),
    ];
    fleet.members = ['dev', 'prod-a', 'prod-b', 'prod-new'];
    await fleet.apply({ application: valued({ colour: 'blue', password: 'other-password' }) });
    await fleet.controller.restart();
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });

    const { complete, changes } = await changesOf(fleet);
    const { sections } = changes;
    expect({ complete, gaps: sections.gaps }).toEqual({ complete: true });
    expect(changes.commits).toMatchObject(
      commits.toReversed().map((revision) => ({
        revision,
        author: expect.stringMatching(/\w/),
        link: expect.stringContaining(`/commit/${revision}`),
      })),
    );
    expect(changes.applications.map(({ name, action }) => `${action} ${name}`)).toEqual(
      ['delete prod-old', 'create prod-new', 'update prod-a', 'update prod-b'].map((text) =>
        text.replace(' ', ` ${fleet.name}-`),
      ),
    );
    const inBoth = (text) =>
      expect.objectContaining({ text, applications: [fleet.full('prod-a'), fleet.full('prod-b')] });
    expect(sections.charts).toContainEqual(inBoth('shop 1.0.0 → shop 1.1.0'));
    expect(sections.images).toContainEqual(inBoth('example.test/web:1-ok → example.test/web:2-ok'));
    expect(sections.specs).toEqual([inBoth(expect.stringMatching(/- +colour: red[^]*\+ +colour: blue/))]);
    expect(sections.diffs).toContainEqual(inBoth(expect.stringMatching(/Secret.*\n[^]*\+ +password: '?\*\*\*/)));

    const printed = await fleet.command('changes', ['--step', 'prod']);
    const request = await t.eventually(
      () => receiver.seen.map(({ body }) => JSON.parse(body)).find(({ event }) => event === 'ApprovalNeeded') ?? false,
    );
    for (const part of ['-legacy', 'web:2-ok', 'Ship web 2', 'PreSync']) expect(printed).toContain(part);
    expect(request.message).toMatch(
      /creates 1 application, updates 2, and deletes 1; objects to be deleted: .*web:2-ok.*Next: fleetstep approve/,
    );
    expect(request.changes).toMatchObject({ complete: true, commits: { length: 3 } });
    expect(JSON.stringify([changes, request, printed])).not.toMatch(
      new RegExp(`(first|other)-password|${btoa('other-password')}`),
    );

    await fleet.command('approve');
    await fleet.reaches('Ready');
    await t.eventually(async () => (await fleet.application('prod-old')) === undefined);
    const after = await prodObjects(fleet);
    // A diff is that of the first of its applications, and stands for the objects of the same name in the others.
    const shownIn = ({ text, applications }) =>
      applications.map((name) => /^--- before\/(.*)/.exec(text)[1].replace(applications[0], name));
    const gone = [...before.keys()].filter((key) => !after.has(key));
    const changed = [...after.keys()].filter((key) => before.get(key) !== after.get(key));
    expect(textsOf(sections.deleted).sort()).toEqual(gone.sort());
    expect(
      sections.diffs
        .flatMap(shownIn)
        .filter((key) => !gone.includes(key))
        .sort(),
    ).toEqual(changed.sort());
    expect(textsOf(sections.hooks).sort()).toEqual(
      changed.filter((key) => key.startsWith('Job')).map((key) => `PreSync ${key}`),
    );
    expect(textsOf(sections.kept).map((text) => after.has(text.split(' ')[0]))).toEqual([true, true]);

    t.git.outage = true;
    await fleet.controller.kill();
    expect(await fleet.command('rollback', ['--dry-run'])).toMatch(
      /takes back what step prod received with rollout 2[^]*Ship web 2[^]*Back to rollout 1/,
    );
  });

  test.skipIf(ARGO)('follows the Rollout on offer and what runs, and is never stale', async ({ fleet, t }) => {
    await fleet.establish({ steps: [step('dev'), step('prod', { approval: true })] });
    const v2 = await fleet.push('v2');
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
    await fleet.push('v3');
    await fleet.stepIs('prod', { rollout: 3, reason: 'AwaitingApproval' });
    const versionsIn = ({ changes }) =>
      textsOf(changes.sections.diffs).map((text) => text.match(/(?<=^[-+] +version: ).*/gm).join(' to '));
    expect(versionsIn(await changesOf(fleet))).toEqual(['v1 to v3']);
    expect(versionsIn(await changesOf(fleet, '--rollout', '2'))).toEqual(['v1 to v2']);

    await fleet.command('approve', ['--rollout', '2']);
    await fleet.stepIs('prod', { released: 2 });
    const next = await changesOf(fleet);
    expect([versionsIn(next), next.changes.commits.map(({ subject }) => subject)]).toEqual([
      ['v2 to v3'],
      ['Release v3'],
    ]);
    expect(await fleet.command('status')).toMatch(
      new RegExp(`prod +Waiting +${v2.slice(0, 7)} +${next.changes.applications[0].to[0].slice(0, 7)}`),
    );

    // With no controller to work it out again, the stored answer must not pass for the present one.
    await fleet.controller.kill();
    await fleet.remove('prod');
    const stale = await t.fleetstep(['changes', fleet.name, '--step', 'prod', '--timeout', '1s']);
    expect(stale).toMatchObject({ code: 1, stdout: expect.stringContaining('INCOMPLETE') });
    expect(stale.stdout).not.toContain('version:');
  });

  test.skipIf(ARGO)(
    'is asked about by the next controller, if a crash came before the answer',
    async ({ fleet, t, onTestFinished }) => {
      const receiver = await webhookReceiver(t, 'hook', onTestFinished);
      const events = () => receiver.seen.map(({ body }) => JSON.parse(body).event);
      await fleet.establish({ members: ['prod'], steps: [step('prod', { approval: true })] });
      await fleet.push('v2');
      await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
      await changesOf(fleet);
      await fleet.controller.kill();
      const stored = (await t.kubectl(['get', 'controllerrevisions', '--output=name'])).split('\n');
      await t.kubectl(['delete', ...stored.filter((name) => name.includes('-changes-'))]);
      await fleet.annotate({ 'fleetstep.dev/notify': 'hook' });
      await fleet.controller.restart();
      await t.eventually(() => events().includes('ApprovalNeeded'));

      await fleet.crash();
      await fleet.refresh();
      await fleet.command('approve');
      await t.eventually(() => events().includes('RolloutCompleted'));
      expect(events().filter((event) => event === 'ApprovalNeeded')).toHaveLength(1);
    },
  );

  test.skipIf(ARGO)('is printed by a promotion, and names what cannot be rendered', async ({ fleet, t }) => {
    await fleet.establish({ members: ['dev', 'prod-a', 'prod-b'] });
    await fleet.commit('v2', { only: ['dev'], smoke: 'fail' });
    await fleet.push('v2', {
      only: ['prod-a'],
      files: { 'prod-b/all.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: [' },
    });
    await fleet.reaches('Stalled');
    expect(await changesOf(fleet)).toMatchObject({
      complete: false,
      remarks: [expect.stringContaining('step dev has not passed')],
      changes: {
        sections: { gaps: [{ applications: [fleet.full('prod-b')], text: expect.stringContaining('all.yaml') }] },
      },
    });
    expect(await fleet.command('promote', ['--step', 'prod', '--reason', 'fix', '--dry-run'])).toMatch(
      /INCOMPLETE[^]*\+ +version: v2/,
    );
    // The step that has failed shows what it was given.
    expect(await fleet.command('changes', ['--step', 'dev', '--timeout', '2m'])).toMatch(
      /has already taken rollout 2[^]*PostSync Job/,
    );
    expect(await t.api.get(CONFIG_MAPS, { namespace: t.namespace, name: fleet.full('prod-a') })).toMatchObject({
      data: { version: 'v1' },
    });
  });
});
