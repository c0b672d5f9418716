import { expect } from 'vitest';
import { SKIP_RECONCILE } from '../../../src/api/annotations.js';
import { test } from '../../support/fleet.js';

test('a step waits for a cluster whose Secret has skip-reconcile, and says so', async ({ t, fleet }) => {
  await fleet.establish();
  const annotations = { [SKIP_RECONCILE]: 'true' };
  await t.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'here', labels: { 'argocd.argoproj.io/secret-type': 'cluster' }, annotations },
    stringData: { name: 'in-cluster', server: 'https://kubernetes.default.svc' },
  });
  const before = { operationId: (await fleet.ticket('dev')).operationId };
  await fleet.push('v2');
  await fleet.stepIs('dev', { reason: 'ReconcileSkipped', message: expect.stringContaining('Secret here') });
  expect([await fleet.ticket('dev'), await fleet.versions()]).toMatchObject([before, { dev: 'v1', prod: 'v1' }]);

  await t.kubectl(['annotate', 'secret/here', `${SKIP_RECONCILE}-`]);
  await fleet.runs({ dev: 'v2', prod: 'v2' });
});
