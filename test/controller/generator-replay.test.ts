import { expect, test } from 'vitest';
import { KnownClusters } from '../../src/api/cluster.js';
import { generateOrRepeat } from '../../src/controller/set/generator-inputs/replay.js';
import { openSources, serve } from '../source/support.js';

async function generating() {
  const { repo, repoURL } = await serve({ 'fleet/a.json': '{"id": "a"}' });
  const { sources } = openSources();
  const set = {
    metadata: { name: 'shop' },
    spec: {
      generators: [{ git: { repoURL, revision: 'main', files: [{ path: 'fleet/*.json' }] } }],
      template: {
        metadata: { name: '{{id}}' },
        spec: { project: 'default', source: { repoURL, path: '.' }, destination: { name: 'in-cluster' } },
      },
    },
  };
  const run = (last?, { basis = 1, ...more } = {}) => {
    const snapshot = sources.snapshot();
    const inputs = {
      clusters: () => new KnownClusters([]),
      projectExists: () => true,
      tree: (...ref) => snapshot.tree(...ref),
      ...Object.fromEntries(['repositories', 'pullRequests', 'plugin', 'decisions'].map((name) => [name, () => []])),
      ...more,
    };
    return generateOrRepeat(set, inputs, [basis], last);
  };
  return { repo, run };
}

const namesIn = ({ generation }) => generation.applications.map(({ metadata }) => metadata.name);

test.for([
  ['changes a row', { 'fleet/a.json': '{"id": "z"}' }, ['z']],
  ['adds a row', { 'fleet/b.json': '{"id": "b"}' }, ['a', 'b']],
  ['removes a row', { 'fleet/a.json': null, other: '' }, []],
])('a run is made anew after a commit that %s', async ([, files, names]) => {
  const { repo, run } = await generating();
  const first = await run();
  await repo.commit(files);
  expect(namesIn(await run(first))).toEqual(names);
});

test('a run is repeated while its generators would read the same, and settings are the same', async () => {
  const { repo, run } = await generating();
  await repo.commit({ 'apps/a.yaml': '1' });
  const first = await run();
  await repo.commit({ 'apps/a.yaml': '2' });
  expect(await run(first)).toBe(first);
  expect(await run(first, { basis: 2 })).not.toBe(first);
});

test.for([
  ['runs into the limit of a template', '{{range until 2000}}{{range until 2000}}{{end}}{{end}}', /more than 5 rows/],
  ['is just within that limit', '{{range until 900}}{{range until 900}}{{end}}{{end}}', /the set needs more than/],
])(
  'a set whose every row %s is refused after a few, and not again until an input changes',
  async ([, loop, message]) => {
    let [rows, rendered] = [400, 0];
    const spec = {
      goTemplate: true,
      generators: [{ plugin: { configMapRef: { name: 'rows' } } }],
      template: {
        metadata: { name: `a{{.id}}${loop}` },
        spec: {
          project: 'default',
          source: { repoURL: 'https://example.test/r' },
          destination: { name: 'in-cluster' },
        },
      },
    };
    const inputs = {
      clusters: () => new KnownClusters([]),
      projectExists: () => true,
      plugin: async () => Array.from({ length: rows }, (_, id) => ({ id })),
      entropy: { now: Date.now, random: Math.random },
      yieldToEventLoop: async () => void (rendered += 1),
    };
    const run = (last?) => generateOrRepeat({ metadata: { name: 'shop' }, spec }, inputs, [], last);
    const refused = await run();
    expect(refused.generation.problems).toMatchObject([{ message: expect.stringMatching(message) }]);
    expect(rendered).toBeLessThan(10);
    expect(await run(refused)).toBe(refused);
    rows = 1;
    expect(await run(refused)).not.toBe(refused);
  },
);

const refuse = () => {
  throw new Error('the connection was refused');
};
test.for([{ clusters: refuse }, { tree: async () => refuse() }])(
  'a run that failed is not repeated: %o',
  async (fault) => {
    const { run } = await generating();
    const failed = await run(undefined, fault);
    expect([namesIn(failed), namesIn(await run(failed))]).toEqual([[], ['a']]);
  },
);
