import { expect, onTestFinished, test } from 'vitest';
import { FLEETSTEP_CRDS, startControlPlane } from '../../src/sandbox/control-plane.js';
import { fixture } from '../support/fixture.js';
import { SCHEMALESS_ARGO_CRDS } from '../support/launchers/argocd-crds.js';

const object = (properties: object) => ({ type: 'object', properties });

test('--engine argocd refuses an Argo CD on which a ticket could not turn automated sync off', async () => {
  const [applications, ...others] = structuredClone(SCHEMALESS_ARGO_CRDS);
  const automated = object({ prune: { type: 'boolean' } });
  applications.spec.versions[0].schema.openAPIV3Schema = object({
    spec: object({ syncPolicy: object({ automated }) }),
  });
  const plane = await startControlPlane({ crds: [FLEETSTEP_CRDS, applications, ...others] });
  onTestFinished(plane.stop);
  const t = await fixture({ plane });
  await t.eventually(async () =>
    expect(JSON.stringify(await t.api.read('/openapi/v3/apis/argoproj.io/v1alpha1'))).toContain('automated'),
  );
  const flags = ['--engine=argocd', '--http-address=127.0.0.1:0', `--cache-dir=${t.folder}/cache`];
  const { code, stdout, stderr } = await t.fleetstep(['controller', ...flags]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('needs Argo CD 3.1 or later')]);
});
