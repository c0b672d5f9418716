import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { workspace } from '../support/set-files.js';

const [SET, STRATEGY] = readFileSync('examples/lanes.yaml', 'utf8').split('\n---\n');
const REPO = ['--repo', `https://git.example.test/fleet.git=${resolve('examples/repo')}`];

async function run(command: string[], { set = SET, strategy = STRATEGY } = {}) {
  const { run } = await workspace({ 'sets/set.yaml': set, 'sets/strategy.yaml': strategy });
  return run([...command, 'sets', ...REPO]);
}

test.for(['preview', 'validate'])('%s shows the order, with a strategy from another file', async (command) => {
  const { code, stdout } = await run([command]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/1\. gateway-dev\n.*2\. .*web-dev\n.*3\. web-prod-eu/)]);
});

test('preview lists the lanes, and names a dependency that the files lack', async () => {
  const { stdout } = await run(['preview', '-o', 'json'], { set: SET.replace('after: gateway', 'after: mesh') });
  const { rollouts, order } = JSON.parse(stdout);
  expect(rollouts[0].lanes.map(({ name }) => name)).toEqual(['gateway', 'web']);
  expect(order[0].elsewhere).toEqual(['mesh-dev', 'mesh-prod-eu', 'mesh-prod-us']);
});

const BAD = [
  ['a cycle', { set: SET.replace("after: ''", 'after: web') }, 'gateway-dev → web-dev → gateway-dev'],
  ['a dependency in another namespace', { set: SET.replace('after: gateway', 'after: other/db') }, 'namespace'],
  ['a missing strategy', { strategy: '' }, 'no RolloutStrategy by-service'],
  [
    'a strategy of another namespace',
    {
      set: SET.replace('name: services', 'name: services\n  namespace: shop'),
      strategy: STRATEGY.replace('name: by-service', 'name: by-service\n  namespace: other'),
    },
    'no RolloutStrategy by-service in namespace shop',
  ],
  [
    'both ref and rollingSync',
    { set: SET.replace('ref: by-service', 'ref: by-service\n    rollingSync: { steps: [{}] }') },
    'rollingSync',
  ],
  ['a bad label key', { strategy: STRATEGY.replace('by: service', 'by: a b') }, 'lanes.by'],
  ['no place for any lane', { strategy: STRATEGY.replace('maxConcurrent: 3', 'maxConcurrent: 0') }, 'maxConcurrent'],
  ['a misspelt field', { strategy: STRATEGY.replace('lanes:', 'lane:') }, 'did you mean "lanes"'],
];

test.for(['preview', 'validate'].flatMap((command) => BAD.map((bad) => [command, ...bad])))(
  '%s refuses %s',
  async ([command, , files, words]) =>
    expect(await run([command], files)).toMatchObject({ code: 1, stderr: expect.stringContaining(words) }),
);
