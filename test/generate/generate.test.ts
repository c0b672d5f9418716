import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { MAX_ROWS } from '../../src/generate/evaluation.js';
import { generate } from '../../src/generate/generate.js';
import { clusterSecret, inputsOf } from '../support/generator-inputs.js';

const repoURL = 'https://git.example.test/shop.git';
const list = (...elements) => ({ list: { elements } });
const files = (path = '*.yaml', more = {}) => ({ git: { repoURL, revision: 'HEAD', files: [{ path }], ...more } });
const matrix = (...generators) => ({ matrix: { generators } });
const merge = (mergeKeys, ...generators) => ({ merge: { mergeKeys, generators } });

function setOf(generators, { name = '{{ .id }}', value = '', labels = {}, app = {}, ...spec } = {}) {
  const template = {
    metadata: { name, labels, annotations: { value } },
    spec: { project: 'default', source: { repoURL }, destination: { name: 'in-cluster' }, ...app },
  };
  return { metadata: { name: 'shop', namespace: 'fleet' }, spec: { goTemplate: true, generators, template, ...spec } };
}

async function run(generators, options = {}, world = {}) {
  const generation = await generate(setOf(generators, options), inputsOf(world));
  return {
    ...generation,
    values: Object.fromEntries(
      generation.applications.map(({ metadata }) => [metadata.name, metadata.annotations.value]),
    ),
    messages: generation.problems.map(({ message }) => message),
    frozen: generation.problems.flatMap(({ application }) => application?.name ?? []),
  };
}

describe('rows', () => {
  test('G6: an override for one cluster leaves a shared nested value alone for the others', async () => {
    const base = matrix(list({ id: 'a' }, { id: 'b' }), list({ chart: { on: true, size: 2 } }));
    const { values } = await run([merge(['id'], base, list({ id: 'a', chart: { on: false } }))], {
      value: '{{ toJson .chart }}',
    });
    expect(values).toEqual({ a: '{"on":false,"size":2}', b: '{"on":true,"size":2}' });
  });

  test('G6: absent, null, false, 0 and "" are five different overrides', async () => {
    const overrides = [{}, { v: null }, { v: false }, { v: 0 }, { v: '' }].map((row, n) => ({ id: `r${n}`, ...row }));
    const base = overrides.map(({ id }) => ({ id, v: 'base' }));
    const { values } = await run([merge(['id'], list(...base), list(...overrides))], { value: '{{ toJson .v }}' });
    expect(Object.values(values)).toEqual(['"base"', 'null', 'false', '0', '""']);
  });

  test('G6: a template that changes its row changes no other row, nor the set', async () => {
    const shared = { seen: {} };
    const { values } = await run([matrix(list(shared), list({ id: 'a' }, { id: 'b' }))], {
      value: '{{ $_ := set .seen .id true }}{{ keys .seen }}',
    });
    expect(values).toEqual({ a: '[a]', b: '[b]' });
    expect(shared).toEqual({ seen: {} });
  });

  test('__proto__ is ordinary data in rows, merges, values and patches', async () => {
    const row = (text) => JSON.parse(`{"id":"a","__proto__":${text}}`);
    const { applications, problems } = await run([merge(['id'], list(row('{"x":1}')), list(row('{"y":2}')))], {
      value: '{{ toJson .__proto__ }}',
      app: { source: { repoURL, helm: { valuesObject: JSON.parse('{"__proto__":{"a":"{{ .id }}"}}') } } },
      templatePatch: 'spec: {source: {helm: {valuesObject: {__proto__: {b: 1}}}}}',
    });
    expect(problems).toEqual([]);
    expect(applications[0].metadata.annotations.value).toBe('{"x":1,"y":2}');
    expect(JSON.stringify(applications[0].spec.source.helm)).toBe('{"valuesObject":{"__proto__":{"a":"a","b":1}}}');
  });

  test.each([[[]], [['missingkey=error']]])(
    "a second child's values may use either row, with options %j",
    async (goTemplateOptions) => {
      const clusters = {
        clusters: { values: { own: '{{ .name }}', indexed: '{{ index . "name" }}', outer: '{{ .id }}' } },
      };
      const { values } = await run([matrix(list({ id: 'a' }), clusters)], {
        value: '{{ .values.own }} {{ .values.indexed }} {{ .values.outer }}',
        goTemplateOptions,
      });
      expect(values).toEqual({ a: 'in-cluster in-cluster a' });
    },
  );

  test('new file globbing keeps * inside a directory, and knows ** and braces', async () => {
    const repos = { [repoURL]: { 'a/c.yaml': 'id: top', 'a/b/c.yml': 'id: mid', 'a/b/b/c.yaml': 'id: low' } };
    const names = async (path) => Object.keys((await run([files(path)], {}, { repos, newFileGlobbing: true })).values);
    expect(await names('a/*/c.{yaml,yml}')).toEqual(['mid']);
    expect(await names('a/**/c.yaml')).toEqual(['low', 'top']);
  });

  test('a pattern of many stars takes no time on a long path', async () => {
    const repos = { [repoURL]: { ['a'.repeat(200)]: '' } };
    expect(await run([files(`${'*a'.repeat(50)}b`)], {}, { repos })).toMatchObject({ applications: [], problems: [] });
  });
});

describe('failures', () => {
  const repos = { [repoURL]: { 'a.yaml': 'v: 1', 'b.yaml': 'v: [', 'c.yaml': 'v: 3' } };
  const byFile = { name: '{{ trimSuffix ".yaml" .path.filename }}', value: '{{ .v }}' };

  test('G3: a broken file is named and costs only its own application', async () => {
    const { values, problems } = await run([files()], { ...byFile, labels: { env: 'prod' } }, { repos });
    expect(values).toEqual({ a: '1', c: '3' });
    expect(problems).toMatchObject([{ application: { name: 'b', labels: { env: 'prod' } } }]);
    expect(problems[0].message).toMatch(/^spec\.generators\[0\]\.git: file b\.yaml: line \d+, column \d+/);
  });

  test("a name that depends on a broken file's content is not guessed", async () => {
    const { problems } = await run([files()], { name: 'app-{{ .v | default 9 }}' }, { repos });
    expect(problems).toHaveLength(1);
    expect(problems[0].application).toBeUndefined();
  });

  test('a post selector cannot hide a broken file', async () => {
    const { values, frozen } = await run([{ ...files(), selector: { matchLabels: { v: '1' } } }], byFile, { repos });
    expect([values, frozen]).toEqual([{ a: '1' }, ['b']]);
  });

  test('G1: a failed generator is a problem, and the others go on', async () => {
    const { values, messages } = await run([files(), list({ id: 'a' })]);
    expect(values).toEqual({ a: '' });
    expect(messages).toEqual([`spec.generators[0].git: repository ${repoURL} not found`]);
  });

  test('G1: with no list of clusters, nothing is generated', async () => {
    const clusters = () => {
      throw new Error('cannot list Secrets');
    };
    expect(await run([list({ id: 'a' })], {}, { clusters })).toMatchObject({
      values: {},
      messages: ['cannot list Secrets'],
    });
  });

  test.each([
    ['fails', {}],
    ['has a broken file', { repos }],
  ])('a merge whose override %s gives no application that it might have changed', async (_, world) => {
    const { values, frozen } = await run([merge(['id'], list({ id: 'a' }, { id: 'b' }), files())], {}, world);
    expect([values, frozen]).toEqual([{}, ['a', 'b']]);
  });

  test('a broken override whose key is known costs only the row of that key', async () => {
    const base = list({ 'path.filename': 'a.yaml', id: 'a' }, { 'path.filename': 'b.yaml', id: 'b' });
    const legacy = { goTemplate: false, name: '{{id}}', value: '{{v}}' };
    const { values, frozen } = await run([merge(['path.filename'], base, files())], legacy, { repos });
    expect([values, frozen]).toEqual([{ a: '1' }, ['b']]);
  });

  test("a matrix's second child that fails for one row costs only that row", async () => {
    const first = list({ id: 'a', url: repoURL }, { id: 'b', url: 'https://gone.example.test' });
    const { values, frozen } = await run([matrix(first, files('a.yaml', { repoURL: '{{ .url }}' }))], {}, { repos });
    expect([values, frozen]).toEqual([{ a: '' }, ['b']]);
  });

  test('a template error gives the field, line, column, application and row', async () => {
    const { values, problems } = await run([list({ id: 'a', v: 1 }, { id: 'b' })], {
      value: 'one\n  {{ .v }}',
      goTemplateOptions: ['missingkey=error'],
    });
    expect(values).toEqual({ a: 'one\n  1' });
    expect(problems).toMatchObject([{ reason: 'RenderTemplateParamsError', field: { line: 2 } }]);
    expect(problems[0].message).toMatch(
      /^spec\.template\.metadata\.annotations\.value: line 2, column \d+: .*"v".* \(application b, from list element 2\)$/,
    );
  });

  test("an error in a generator's template names that template", async () => {
    const template = (spec) => [{ list: { elements: [{ id: 'a' }], template: { spec } } }];
    expect((await run(template({ source: { path: '{{ nope }}' } }))).messages[0]).toMatch(
      /^spec\.generators\[0\]\.list\.template\.spec\.source\.path: line 1/,
    );
    expect((await run(template({ sorce: {} }))).messages).toEqual([
      'spec.generators[0].list.template.spec.sorce: unknown field; did you mean "source"?',
    ]);
  });

  test.each([
    [{ name: 'Upper' }, /metadata\.name: "Upper" is not a valid name/],
    [{ labels: { 'a b': 'c' } }, /"a b" is not a valid key/],
    [{ templatePatch: 'metadata: {annotations: {fleetstep.dev/depends-on: other/db}}' }, /"other\/db" has a namespace/],
    [{ app: { project: 'gone' } }, /no AppProject named "gone"/],
    [{ app: { destination: { name: 'moon' } } }, /unknown cluster "moon"/],
    [{ app: { project: '' } }, /no AppProject named ""/],
    [{ app: { destination: {} } }, /neither server nor name/],
    [{ value: 'x'.repeat(300_000) }, /larger than 256 KiB/],
    [{ templatePatch: 'spec: {syncPolicy: {automated: {prune: "yes"}}}' }, /prune: must be true or false/],
    [{ templatePatch: 'metadata: {annotations: {fleetstep.dev/ticket: x}}' }, /only Fleetstep may write/],
  ])('an invalid application is refused (%#)', async (options, message) => {
    const { values, messages } = await run([list({ id: 'a' })], options, { projectExists: (name) => name !== 'gone' });
    expect(values).toEqual({});
    expect(messages).toEqual([expect.stringMatching(message)]);
  });

  test('a patch may spell a field in any case, and is warned about one that does not exist', async () => {
    const templatePatch = 'spec: {source: {repoUrl: other, pth: x}}';
    const { applications, warnings } = await run([list({ id: 'a' })], { templatePatch });
    expect(applications[0].spec.source).toEqual({ repoURL: 'other' });
    expect(warnings).toEqual(['spec.templatePatch: spec.source.pth has no effect; did you mean "path"?']);
  });

  test('random and clock functions work, except in a RollingSync set', async () => {
    const [options, world] = [{ value: '{{ now | unixEpoch }}' }, { entropy: { now: () => 5000, random: () => 0 } }];
    expect((await run([list({ id: 'a' })], options, world)).values).toEqual({ a: '5' });
    const rolling = await run([list({ id: 'a' })], { ...options, strategy: { type: 'RollingSync' } }, world);
    expect(rolling).toMatchObject({ applications: [], messages: [expect.stringContaining('cannot use now')] });
  });

  test('any spec gives applications or problems, never a crash', async () => {
    const kind = fc.constantFrom('list', 'clusters', 'git', 'matrix', 'merge', 'plugin', 'selector');
    const field = fc.constantFrom(
      'elements',
      'elementsYaml',
      'generators',
      'mergeKeys',
      'values',
      'template',
      'selector',
    );
    const entry = fc.dictionary(kind, fc.dictionary(field, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 }), {
      maxKeys: 2,
    });
    const property = fc.asyncProperty(
      fc.array(fc.oneof(entry, fc.jsonValue()), { maxLength: 3 }),
      async (generators) => {
        for (const { message } of (await run(generators)).problems) {
          expect(message).toMatch(/^spec\./);
          expect(message).not.toMatch(/is not (a function|iterable)|Cannot (read|convert)/);
        }
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 300 });
  });
});

describe('size', () => {
  const numbered = (key, length) => list(...Array.from({ length }, (_, n) => ({ [key]: `${key}${n}` })));

  test('10,000 rows are generated with pauses for other work, and one look at the repository', async () => {
    const inputs = inputsOf({ repos: { [repoURL]: { 'a.yaml': 'v: 1' } }, yieldToEventLoop: vi.fn(async () => {}) });
    const tree = vi.spyOn(inputs, 'tree');
    const set = setOf([matrix(numbered('id', 10_000), files('a.yaml', { values: { id: '{{ .id }}' } }))]);
    expect((await generate(set, inputs)).applications).toHaveLength(10_000);
    expect(tree).toHaveBeenCalledTimes(1);
    expect(inputs.yieldToEventLoop).toHaveBeenCalled();
  });

  test('a matrix of 100 million rows is refused before it is multiplied out', async () => {
    const { messages } = await run([matrix(numbered('a', 10_000), numbered('b', 10_000))]);
    expect(messages).toEqual([
      `spec.generators[0].matrix: gives more than the limit of ${MAX_ROWS} rows; split the set`,
    ]);
  });

  test('rows that are each within the limits cannot together fill the memory', async () => {
    const { applications, messages } = await run([numbered('id', 10_000)], { value: '{{ repeat 250000 "x" }}' });
    expect(applications).toEqual([]);
    expect(messages).toEqual([expect.stringContaining('put out more than the limit')]);
  });
});

describe('hosted generators', () => {
  const repository = (name, { labels = [], branches = ['main'], paths = [] } = {}) => ({
    organization: 'shop',
    repository: name,
    id: 12_345_678,
    url: `git@git.example.test:shop/${name}.git`,
    labels: vi.fn(async () => labels),
    branches: vi.fn(async () => branches.map((branch) => ({ name: branch, sha: '0123456789abcdef' }))),
    hasPath: vi.fn(async (branch, path) => paths.includes(`${branch.name}:${path}`)),
  });
  const scan = (found, filters = [], value = '') =>
    run(
      [{ scmProvider: { github: { organization: 'shop' }, filters } }],
      { name: '{{ .repository }}-{{ .branchNormalized }}', value },
      { repositories: async () => found },
    );

  test('a repository gives a row per branch', async () => {
    const { values } = await scan(
      [repository('cart', { labels: ['a', 'b'], branches: ['Fix/It'] })],
      [],
      '{{ toJson . }}',
    );
    expect(JSON.parse(values['cart-fix-it'])).toEqual({
      organization: 'shop',
      repository: 'cart',
      repository_id: 12_345_678,
      url: 'git@git.example.test:shop/cart.git',
      branch: 'Fix/It',
      branchNormalized: 'fix-it',
      sha: '0123456789abcdef',
      short_sha: '01234567',
      short_sha_7: '0123456',
      labels: 'a,b',
    });
  });

  test('G7: a row must pass both groups of filters, and a repository that fails by name costs no request', async () => {
    const found = [
      repository('cart', { branches: ['main', 'dev', 'old'], paths: ['main:deploy', 'old:deploy', 'old:retired'] }),
      repository('cart-docs'),
      repository('pay', { branches: ['dev'] }),
    ];
    const filters = [
      { repositoryMatch: '^cart' },
      { pathsExist: ['deploy/'], pathsDoNotExist: ['retired'] },
      { branchMatch: 'dev' },
    ];
    expect(Object.keys((await scan(found, filters)).values)).toEqual(['cart-dev', 'cart-main']);
    expect(found[2].branches).not.toHaveBeenCalled();
    expect(found[2].labels).not.toHaveBeenCalled();
  });

  test('one repository that cannot be read is a problem, and the others go on', async () => {
    const broken = { ...repository('pay'), branches: () => Promise.reject(new Error('503')) };
    const { values, messages } = await scan(
      [repository('cart', { labels: ['go'] }), broken],
      [{ labelMatch: '' }, { repositoryMatch: 'pay' }],
    );
    expect(values).toEqual({ 'cart-main': '' });
    expect(messages).toEqual(['spec.generators[0].scmProvider: 503 (from repository shop/pay)']);
  });

  const pulls = (more = {}) => ({ pullRequest: { github: { owner: 'shop', repo: 'cart' }, ...more } });
  const request = (number, branch, title = '') => ({
    number,
    branch,
    title,
    author: 'a',
    targetBranch: 'main',
    headSha: 'abc',
    labels: ['x'],
  });

  test('pull requests are filtered, and their branches made into slugs', async () => {
    const found = [request(1, 'Feat/Żółć_R&D@v1.2'), request(2, 'chore', 'WIP'), request(3, 'chore', 'Ready')];
    const { values } = await run(
      [pulls({ filters: [{ branchMatch: '(?i)^feat' }, { branchMatch: 'chore', titleMatch: 'Ready' }] })],
      { name: 'pr-{{ .number }}', value: '{{ .branch_slug }} {{ .labels }}' },
      { pullRequests: async () => found },
    );
    expect(values).toEqual({ 'pr-1': 'feat-zolc-randdatv1-2 [x]', 'pr-3': 'chore [x]' });
  });

  test('only a set that follows pull requests may be empty', async () => {
    const world = { pullRequests: async () => [] };
    expect((await run([matrix(list({ id: 'a' }), pulls())], {}, world)).mayBeEmpty).toBe(true);
    expect((await run([pulls(), list()], {}, world)).mayBeEmpty).toBe(false);
  });

  test("a plugin's rows carry its input under goTemplate, and are flattened without it", async () => {
    const plugin = { plugin: { configMapRef: { name: 'p' }, input: { parameters: { k: 'v' } }, values: { x: 'y' } } };
    const world = { plugin: async (name, { k }) => [{ id: `${name}-${k}`, size: { cpu: 2 } }] };
    const go = await run(
      [plugin],
      { value: '{{ .generator.input.parameters.k }} {{ .size.cpu }} {{ .values.x }}' },
      world,
    );
    const legacy = await run(
      [plugin],
      { goTemplate: false, name: '{{id}}', value: '{{size.cpu}} {{values.x}}' },
      world,
    );
    expect([go.values, legacy.values]).toEqual([{ 'p-v': 'v 2 y' }, { 'p-v': '2 y' }]);
  });

  test('a decision gives a row for each known cluster that it names', async () => {
    const decision = { configMapRef: 'placement', name: 'web', values: { raw: '{{ .name }}' } };
    const items = [{ cluster: 'pear', weight: 3 }, { cluster: 'moon' }];
    const world = { secrets: [clusterSecret('pear')], decisions: async () => ({ matchKey: 'cluster', items }) };
    const options = { name: '{{ .name }}', value: '{{ .server }} {{ .weight }} {{ .values.raw }}' };
    expect((await run([{ clusterDecisionResource: decision }], options, world)).values).toEqual({
      pear: 'https://pear.example.test 3 {{ .name }}',
    });
    expect((await run([{ clusterDecisionResource: { configMapRef: 'placement' } }], options, world)).messages).toEqual([
      'spec.generators[0].clusterDecisionResource: set one of name and labelSelector',
    ]);
  });
});
