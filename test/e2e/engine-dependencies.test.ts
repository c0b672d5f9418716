import { describe, expect } from 'vitest';
import { DEPENDS_ON, REFRESH, RESOURCES_FINALIZER } from '../../src/api/annotations.js';
import { APPLICATIONS } from '../../src/api/resources.js';
import { step, test, type Fleet } from '../support/fleet.js';

/** An Application for a member's folder, with no set. */
function create(fleet: Fleet, member: string, after = '', finalizers: string[] = []) {
  const { spec } = fleet.manifest().spec.template;
  return fleet.t.api.create(APPLICATIONS, {
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'Application',
    metadata: {
      namespace: fleet.t.namespace,
      name: fleet.full(member),
      annotations: { [DEPENDS_ON]: after },
      finalizers: [RESOURCES_FINALIZER, ...finalizers],
    },
    spec: { ...spec, source: { ...spec.source, path: member } },
  });
}

const says = (fleet: Fleet, member: string, type: string, text: string) =>
  fleet.t.eventually(async () =>
    expect((await fleet.application(member)).status.conditions).toContainEqual(
      expect.objectContaining({ type, message: expect.stringContaining(text) }),
    ),
  );

const refresh = (fleet: Fleet, member: string) =>
  fleet.patch(member, { metadata: { annotations: { [REFRESH]: 'normal' } } });
const controller = { args: ['--poll-interval=1h'] };

describe.concurrent('Applications with no set', () => {
  test('come up in order, take one commit in order, and go in reverse', async ({ fleet, t }) => {
    fleet.members = ['base', 'user'];
    await fleet.commit('v1');
    await fleet.startController(controller);
    await create(fleet, 'user', fleet.full('base'), ['example.test/keep']);
    await says(fleet, 'user', 'DependencyWarning', `${fleet.full('base')} does not exist`);
    await create(fleet, 'base');
    await fleet.runs({ base: 'v1', user: 'v1' });

    // Only the dependant hears of the commit.
    await fleet.commit('v2', { pods: 'hold' });
    await refresh(fleet, 'user');
    await fleet.runs({ base: 'v2' });
    await fleet.crash();
    await says(fleet, 'user', 'DependencyWarning', `${fleet.full('base')} is Progressing`);
    expect(await fleet.versions()).toMatchObject({ user: 'v1' });
    await fleet.pods('base', 'v2');
    await fleet.runs({ user: 'v2' });

    await t.kubectl(['delete', 'fapp', fleet.full('base'), fleet.full('user'), '--wait=false']);
    await t.eventually(async () =>
      expect((await fleet.application('user')).metadata.finalizers).toEqual(['example.test/keep']),
    );
    await t.eventually(async () =>
      expect((await fleet.application('base')).status.deletion.message).toContain('must go first'),
    );
    expect(await fleet.versions()).toEqual({ base: 'v2', user: undefined });
    await fleet.patch('user', { metadata: { finalizers: null } });
    await t.eventually(async () => (await fleet.application('base')) === undefined);
  });

  test("wait for a set's application to get the same commit", async ({ fleet }) => {
    await fleet.establish({ members: ['dev'], steps: [step('dev', { approval: true })], controller });
    fleet.members = ['dev', 'user'];
    await fleet.commit('v2');
    await create(fleet, 'user', fleet.full('dev'));
    await says(fleet, 'user', 'DependencyWarning', 'has a change that goes first');
    expect(await fleet.versions()).toEqual({ dev: 'v1', user: undefined });
    await fleet.command('approve');
    await fleet.runs({ dev: 'v2', user: 'v2' });
  });

  test('refuse a cycle by its path, and a dependency in another namespace', async ({ fleet }) => {
    fleet.members = ['a', 'b', 'c'];
    await fleet.commit('v1');
    await Promise.all([
      create(fleet, 'a', fleet.full('b')),
      create(fleet, 'b', fleet.full('a')),
      create(fleet, 'c', 'other/db'),
    ]);
    await fleet.startController();
    await says(fleet, 'b', 'DependencyError', ['a', 'b', 'a'].map(fleet.full).join(' → '));
    await says(fleet, 'c', 'DependencyError', 'only on others of its own');
    expect(Object.values(await fleet.versions()).filter(Boolean)).toEqual([]);
  });
});
