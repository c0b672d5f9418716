import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { step, test } from '../../support/fleet.js';
import { filesOf } from '../../support/launchers/git-repository.js';

const SAMPLE = fileURLToPath(new URL('../../../../shared/sample-repo', import.meta.url));
const FOLDER = 'applicationset/examples/list-generator/guestbook';
const ENVIRONMENTS = ['dev', 'prod'];

test("Argo CD's guestbook example rolls through two steps (reads ../shared/sample-repo)", async ({
  fleet,
  t,
  skip,
}) => {
  skip(!existsSync(SAMPLE), '../shared/sample-repo is absent');
  const files = await filesOf(SAMPLE);
  await t.repo.commit(files, 'Add the guestbook');
  await fleet.startController({ args: ['--poll-interval=1s'] });
  await t.apply({
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: 'guestbook' },
    spec: {
      generators: [{ list: { elements: ENVIRONMENTS.map((env) => ({ env, cluster: `engineering-${env}` })) } }],
      strategy: { type: 'RollingSync', rollingSync: { steps: ENVIRONMENTS.map((env) => step(env)) } },
      template: {
        metadata: { name: '{{cluster}}-guestbook', labels: { env: '{{env}}' } },
        spec: {
          project: 'default',
          source: { repoURL: t.repo.url, targetRevision: 'HEAD', path: `${FOLDER}/{{cluster}}` },
          destination: { server: 'https://kubernetes.default.svc', namespace: `${t.namespace}-{{env}}` },
          syncPolicy: { syncOptions: ['CreateNamespace=true'] },
        },
      },
    },
  });
  expect(await t.fleetstep(['wait', 'guestbook'])).toMatchObject({ code: 0 });

  const scaled = ENVIRONMENTS.map((env) => `${FOLDER}/engineering-${env}/guestbook-ui-deployment.yaml`).map((path) => [
    path,
    Buffer.from(files[path]).toString().replace('replicas: 1', 'replicas: 2'),
  ]);
  const commit = await t.repo.commit(Object.fromEntries(scaled), 'Run two replicas');
  expect(await t.fleetstep(['wait', 'guestbook', '--revision', commit])).toMatchObject({ code: 0 });
  for (const env of ENVIRONMENTS) {
    const query = [
      'get',
      'deployment',
      'guestbook-ui',
      '-n',
      `${t.namespace}-${env}`,
      '-o',
      'jsonpath={.status.availableReplicas}',
    ];
    expect(await t.kubectl(query)).toBe('2');
  }
  const { stdout } = await t.fleetstep(['status', 'guestbook']);
  console.info(stdout);
  expect(stdout).toMatch(new RegExp(`prod +2 +Passed +1/1 +0 +0 +${commit.slice(0, 7)} Run two replicas`));
});
