import { readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { MANIFEST_PATHS } from '../../src/api/annotations.js';
import { pinAll } from '../../src/controller/set/pinning.js';
import { run } from '../../src/sandbox/run.js';
import { DiskCache } from '../../src/source/disk-cache.js';
import { parseYamlDocuments } from '../../src/yaml/read.js';
import {
  application,
  chart,
  configMap,
  failureOf,
  observed,
  openFiles,
  openSources,
  PROGRAMS,
  REPO,
  serve,
  temporaryDirectory,
} from './support.js';

const FILES = {
  'plain/a.yaml': configMap('a'),
  'overlay/kustomization.yaml': 'resources: [../middle]',
  'middle/kustomization.yaml': 'resources: [../base]',
  'base/kustomization.yaml': 'resources: [a.yaml]',
  'base/a.yaml': configMap('a'),
  'web/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [{name: db, repository: "file://../db"}]',
  'db/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0',
  'env/prod.yaml': 'a: 1',
  'script/main.jsonnet': 'import "../lib/a.libsonnet"',
  'lib/a.libsonnet': 'importstr "b.txt"',
  'lib/b.txt': '',
  'linked/a.yaml': { symlink: '../plain/a.yaml' },
  'broken/kustomization.yaml': '[',
};
const SOURCES = {
  plain: [{ path: 'plain' }],
  overlay: [{ path: 'overlay' }],
  helm: [{ path: 'web', helm: { valueFiles: ['/env/prod.yaml', '/env/later.yaml'], ignoreMissingValueFiles: true } }],
  jsonnet: [{ path: 'script' }],
  declared: [{ path: 'overlay' }, { annotations: { [MANIFEST_PATHS]: '.;/env/p*.yaml' } }],
  linked: [{ path: 'linked' }],
  plugin: [{ path: 'plain', plugin: { name: 'x' } }],
  variable: [{ path: 'web', helm: { parameters: [{ name: 'a', value: '$ARGOCD_APP_REVISION_SHORT' }] } }],
  broken: [{ path: 'broken' }],
  misdeclared: [{ path: 'plain' }, { annotations: { [MANIFEST_PATHS]: '/typo' } }],
};
const WHOLE_COMMIT = ['linked', 'plugin', 'variable', 'broken', 'misdeclared'];

async function digests(sources, repoURL, revision) {
  const entries = Object.entries(SOURCES).map(async ([name, [source, more]]) => [
    name,
    (await sources.inputs(application({ repoURL, ...source }, more), [revision])).digest,
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

test.for([
  ['overlay', ['//base', '//middle', '//overlay']],
  ['helm', ['//db', '//env/prod.yaml', '//web']],
  ['plugin', ['', '//plain']],
  ['declaringPlugin', ['//base', '//plain']],
])('the %s source names what it reads, so that a step can tell which inputs it has proven', async ([name, paths]) => {
  const { repo, repoURL, first } = await serve(FILES);
  const { sources } = openSources();
  const declaringPlugin = [SOURCES.plugin[0], { annotations: { [MANIFEST_PATHS]: '/base' } }];
  const [source, more] = { ...SOURCES, declaringPlugin }[name];
  const readsAt = async (revision) =>
    (await sources.inputs(application({ repoURL, ...source }, more), [revision])).reads;
  const [before, after] = [await readsAt(first), await readsAt(await repo.commit({ 'base/b.yaml': '' }))];
  const nameOf = (path) => repoURL.replace(/\.git$/, '') + path;
  expect(Object.keys(before).sort()).toEqual(paths.map(nameOf));
  const changed = paths.filter((path) => before[nameOf(path)] !== after[nameOf(path)]);
  expect(changed).toEqual(paths.filter((path) => path === '' || path === '//base'));
});

test('targets that are carried over from the last commit are those that a fresh look finds', async () => {
  const { repo, repoURL } = await serve(FILES);
  const { sources } = openSources();
  const generated = Object.entries(SOURCES).map(([name, [source, more]]) =>
    application({ repoURL, ...source }, { ...more, name }),
  );
  const look = async (before?) => {
    const { applications } = await pinAll(sources, sources.snapshot(), generated, before);
    return { applications: new Map(applications.map((one) => [one.metadata.name, one])) };
  };
  const reads = vi.spyOn(sources, 'inputs');
  let before = await look();
  for (const files of [
    { 'plain/.argocd-source.yaml': '{}' },
    { 'base/a.yaml': configMap('b') },
    { 'db/values.yaml': 'a: 1' },
    { 'env/later.yaml': 'a: 2' },
    { 'env/plus.yaml': 'a: 2' },
    { 'env/prod.yaml': null },
    { 'lib/b.txt': 'b' },
    { typo: '' },
    { 'middle/kustomization.yaml': 'resources: [../plain/a.yaml]' },
    { 'plain/a.yaml': configMap('c') },
    { 'plain/a.yaml': null, 'plain/.argocd-source.yaml': null },
  ]) {
    await repo.commit(files);
    before = await look(before);
    expect(before, JSON.stringify(files)).toEqual(await look());
  }
  await repo.commit({ README: '' });
  reads.mockClear();
  await look(before);
  expect(reads.mock.calls.map(([{ metadata }]) => metadata.name)).not.toContain('helm');
});

test('a commit changes the digests of just those applications that read what it changes', async () => {
  const { repo, repoURL, first } = await serve(FILES);
  const { sources } = openSources();
  let before = await digests(sources, repoURL, first);
  for (const [path, readers] of [
    ['README', []],
    ['plain/.argocd-source.yaml', ['plain']],
    ['base/a.yaml', ['overlay']],
    ['db/values.yaml', ['helm']],
    ['env/prod.yaml', ['helm', 'declared']],
    ['env/later.yaml', ['helm']],
    ['env/staging.yaml', []],
    ['lib/b.txt', ['jsonnet']],
    ['lib/unused.libsonnet', []],
  ]) {
    const after = await digests(sources, repoURL, await repo.commit({ [path]: '# changed' }));
    expect(
      Object.keys(after).filter((name) => after[name] !== before[name]),
      path,
    ).toEqual([...readers, ...WHOLE_COMMIT]);
    before = after;
  }
});

// Clusters store digests. If this fails, an upgrade would roll every application of every fleet.
test('the recipe of the digest is frozen, and is the same for a commit and a directory', async () => {
  const local = await digests(openFiles(FILES).sources, REPO, 'a'.repeat(40));
  expect(local).toMatchInlineSnapshot(`
    {
      "broken": "9cec039475a95cdc15bb6cb2db6772b0",
      "declared": "c1efe490101ded70337a2f15a8558e81",
      "helm": "2d8c5c975f58b4aa76dee8271c3972f8",
      "jsonnet": "e7d9c2aa5538cec5eca63ae2abb0bbc4",
      "linked": "9cec039475a95cdc15bb6cb2db6772b0",
      "misdeclared": "9cec039475a95cdc15bb6cb2db6772b0",
      "overlay": "5684eabb091131ed443a960571ec4414",
      "plain": "1024a9c31d673e9031a3072a25fd743f",
      "plugin": "9cec039475a95cdc15bb6cb2db6772b0",
      "variable": "9cec039475a95cdc15bb6cb2db6772b0",
    }
  `);
  const { repoURL, first } = await serve(FILES);
  const committed = await digests(openSources().sources, repoURL, first);
  expect(Object.keys(local).filter((name) => local[name] !== committed[name])).toEqual(WHOLE_COMMIT);
});

test('equal digests mean equal renders, as the tools give them on the whole repository', async () => {
  const choices = {
    'overlay/kustomization.yaml': [
      'resources: [../middle]',
      'resources: [../base]',
      'resources: [../middle]\ncomponents: [../part]',
    ],
    'middle/kustomization.yaml': [
      'resources: [../base]',
      'bases: [../base]\ntransformers: [../prefix.yaml]',
      'configMapGenerator: [{name: g, envs: [../vars]}]',
    ],
    'part/kustomization.yaml': ['1', '2'].map(
      (n) => `{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, nameSuffix: "-${n}"}`,
    ),
    'prefix.yaml': ['p', 'q'].map(
      (p) =>
        `{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: x}, prefix: ${p}, fieldSpecs: [{path: metadata/name}]}`,
    ),
    'base/a.yaml': [configMap('a'), configMap('b'), { symlink: '../plain/a.yaml' }],
    'plain/a.yaml': [configMap('c'), configMap('d')],
    vars: ['A=1', 'A=2'],
    'web/values.yaml': ['w: 1', { symlink: '../env/other.yaml' }],
    'db/values.yaml': ['d: 1', 'd: 2'],
    'env/prod.yaml': ['p: 1', 'p: 2'],
    'env/other.yaml': ['o: 1', 'o: 2'],
    README: ['1', '2'],
  };
  const fixed = {
    ...chart('web', { more: 'dependencies: [{name: db, version: 1.0.0, repository: "file://../db"}]' }),
    ...chart('db', { name: 'db' }),
    'base/kustomization.yaml': 'resources: [a.yaml]',
  };
  const options = {
    configMaps: { 'argocd-cm': { 'kustomize.buildOptions': '--load-restrictor LoadRestrictionsNone' } },
  };
  const tools = [
    [
      { path: 'overlay' },
      (cwd) => run(PROGRAMS.kustomize, ['build', '--load-restrictor', 'LoadRestrictionsNone', 'overlay'], { cwd }),
    ],
    [
      { path: 'web', helm: { valueFiles: ['../env/prod.yaml'], kubeVersion: '1.30.2', apiVersions: ['a/v1'] } },
      async (cwd) => {
        await run('cp', ['-R', 'db', join(cwd, 'web/charts/')], { cwd });
        return run(
          PROGRAMS.helm,
          ['template', 'app', 'web', '-n', 'web', '--kube-version', '1.30.2', '-f', 'env/prod.yaml'],
          { cwd },
        );
      },
    ],
  ];
  const state = fc.record(
    Object.fromEntries(Object.entries(choices).map(([path, contents]) => [path, fc.constantFrom(...contents)])),
  );
  const changed = fc.constantFrom(...Object.keys(choices));
  let equal = 0;

  const property = fc.asyncProperty(state, changed, async (files, path) => {
    const other = { ...files, [path]: choices[path].find((content) => content !== files[path]) };
    const [a, b] = [files, other].map((tree) => openFiles({ ...fixed, 'web/charts/.keep': '', ...tree }, options));
    for (const [more, tool] of tools) {
      const source = { repoURL: REPO, ...more };
      if ((await a.inputs(source)).digest !== (await b.inputs(source)).digest) continue;
      equal++;
      expect(await a.render(source)).toEqual(parseYamlDocuments(await tool(b.directory)));
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 30 });
  expect(equal).toBeGreaterThan(12);
}, 180_000);

test('equal inputs are rendered once: across callers, applications and restarts', async () => {
  const helm = observed(PROGRAMS.helm);
  const files = { ...chart('web'), 'web/templates/random.yaml': configMap('r{{ randAlpha 20 | lower }}') };
  const source = { repoURL: REPO, path: 'web', helm: { releaseName: 'shared' } };
  const { names, cacheDir } = openFiles(files, { programs: { helm: helm.path } });
  const [first, ...others] = await Promise.all(['a', 'b', 'c'].map((name) => names(source, { name })));
  const restarted = () => openFiles({ ...files, README: 'more' }, { cacheDir, programs: { helm: helm.path } });

  expect([...others, await restarted().names(source)]).toEqual([first, first, first]);
  // A chart that calls for randomness is run twice for each render.
  expect(helm.runs()).toHaveLength(2);
  expect(await names(source, { namespace: 'other' })).not.toEqual(first);

  for (const name of readdirSync(join(cacheDir, 'content'))) truncateSync(join(cacheDir, 'content', name), 100);
  expect(await restarted().names(source)).toHaveLength(2);
  expect(helm.runs()).toHaveLength(6);
  await openFiles(chart('web'), { programs: { helm: helm.path } }).names(source);
  expect(helm.runs()).toHaveLength(7);
});

test('a cache directory that cannot be written gives the right result or an outage', async () => {
  const source = { repoURL: REPO, path: 'web' };
  const partly = openFiles(chart('web'));
  writeFileSync(join(partly.cacheDir, 'content'), 'in the way');
  expect(await partly.names(source)).toEqual(['app-web']);

  const { repoURL } = await serve(FILES);
  const { names } = openFiles(chart('web'), { cacheDir: join(partly.cacheDir, 'content', 'below') });
  for (const unusable of [source, { repoURL, path: 'plain' }]) {
    expect(await failureOf(names(unusable))).toEqual({
      transient: true,
      message: 'cannot use the cache directory: ENOTDIR',
    });
  }
});

test('the disk cache keeps to its size, and drops what was used longest ago', async () => {
  const directory = temporaryDirectory();
  const cache = new DiskCache(directory, 3500, pino({ level: 'silent' }));
  for (const key of ['a', 'b', 'c']) await cache.set(key, Buffer.alloc(1000, key));
  await cache.get('a');
  await cache.set('d', Buffer.alloc(1000, 'd'));
  await cache.set('huge', Buffer.alloc(4000));
  await vi.waitFor(() => expect(readdirSync(directory).sort()).toEqual(['a', 'c', 'd']), 20_000);
  expect(statSync(join(directory, 'a')).mode & 0o077).toBe(0);
});
