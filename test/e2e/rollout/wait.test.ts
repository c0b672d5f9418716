import { describe, expect } from 'vitest';
import { REFRESH } from '../../../src/api/annotations.js';
import { ARGO, test, type Fleet } from '../../support/fleet.js';

const waitFor = ({ t, name }: Fleet, ...args: string[]) => t.fleetstep(['wait', name, '--timeout', '2m', ...args]);
const LOOK_AGAIN = { metadata: { annotations: { [REFRESH]: 'normal' } } };

describe.concurrent('wait', () => {
  test('judges the applications of a set without steps', async ({ fleet }) => {
    const first = await fleet.establish({ members: ['dev'], steps: null });
    expect(await waitFor(fleet, '--revision', first, '--strict')).toMatchObject({ code: 0 });
    expect(await fleet.versions()).toEqual({ dev: 'v1' });

    const bad = await fleet.commit('v2', { smoke: 'fail' });
    expect(await waitFor(fleet, '--revision', bad, '--timeout', '1s')).toMatchObject({ code: 3 });
    await fleet.patch('dev', LOOK_AGAIN);
    expect(await waitFor(fleet, '--revision', bad)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining(fleet.full('dev')),
    });
    expect(await waitFor(fleet)).toMatchObject({ code: 2 });
    if (ARGO) return;

    const fix = await fleet.commit('v3');
    await fleet.commit('v4');
    const waiting = waitFor(fleet, '--revision', fix);
    await fleet.patch('dev', LOOK_AGAIN);
    expect(await waiting).toMatchObject({ code: 0 });
    expect(await fleet.versions()).toEqual({ dev: 'v4' });
  });

  test.skipIf(ARGO)("awaits the parent that brings a commit's change of the template", async ({ fleet, t }) => {
    const at = (path: string) =>
      JSON.stringify(
        fleet.manifest({ application: { source: { repoURL: t.repo.url, targetRevision: 'main', path } } }),
      );
    await fleet.commit('v1', { files: { 'sets/set.json': at('{{member}}') } });
    await t.apply({
      apiVersion: 'fleetstep.dev/v1alpha1',
      kind: 'Application',
      metadata: { name: fleet.full('parent') },
      spec: { ...fleet.manifest().spec.template.spec, source: { repoURL: t.repo.url, path: 'sets' } },
    });
    await fleet.startController();
    await fleet.reaches('Ready');

    const moved = (member: string) => [
      `new/${member}/map.json`,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: fleet.full(member) },
        data: { version: 'v2' },
      }),
    ];
    const revision = await t.repo.commit({
      'sets/set.json': at('new/{{member}}'),
      ...Object.fromEntries(fleet.members.map(moved)),
    });
    await fleet.refresh();
    expect(await waitFor(fleet, '--revision', revision, '--timeout', '2s')).toMatchObject({ code: 3 });

    const waiting = waitFor(fleet, '--revision', revision);
    await fleet.patch('parent', LOOK_AGAIN);
    expect(await waiting).toMatchObject({ code: 0 });
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v2' });
  });
});
