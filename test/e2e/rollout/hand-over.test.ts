import { describe, expect } from 'vitest';
import { HAND_OVER } from '../../../src/api/annotations.js';
import { APPLICATION_SETS, PODS } from '../../../src/api/resources.js';
import { ARGO, test } from '../../support/fleet.js';

describe.concurrent('a set that is renamed', () => {
  // Argo CD cascades the moment that the garbage collector deletes an Application.
  test.for(ARGO ? ['background'] : ['background', 'foreground', 'unseen'])(
    'hands its Applications over, and no pod restarts (%s)',
    async (how, { fleet, t }) => {
      await fleet.establish({ release: { pods: 'ok' } });
      const pods = async () =>
        (await t.api.list(PODS, { namespace: t.namespace })).items.map(({ metadata }) => [
          metadata.uid,
          metadata.deletionTimestamp,
        ]);
      const [before, { metadata: old }] = [await pods(), await fleet.application('prod')];
      const address = { namespace: t.namespace, name: `${fleet.name}-renamed` };
      if (how === 'unseen') await fleet.controller.kill();
      await t.api.create(APPLICATION_SETS, { ...fleet.manifest(), metadata: address });
      if (how !== 'unseen')
        await t.eventually(async () => expect((await fleet.set()).metadata.finalizers).toContain(HAND_OVER));
      await t.kubectl(['delete', 'fset', fleet.name, `--cascade=${how === 'foreground' ? how : 'background'}`]);
      if (how === 'unseen') {
        await t.eventually(async () =>
          expect((await fleet.application('prod')).metadata).toHaveProperty('deletionTimestamp'),
        );
        await fleet.controller.restart();
      }
      await t.kubectl(['wait', '--for=condition=Ready', '--timeout=100s', 'fset', address.name]);
      const { metadata } = await fleet.application('prod');
      expect(metadata.ownerReferences).toMatchObject([{ name: address.name }]);
      if (how === 'background') expect(metadata.uid).toBe(old.uid);
      expect([before.length, await pods()]).toEqual([2, before]);
    },
  );
});
