import { describe, expect, test } from 'vitest';
import { importsIn } from '../../src/source/render/jsonnet-imports.js';
import { ensurePrograms } from '../support/launchers/programs.js';
import { application, configMap, failureOf, openFiles, REPO as repoURL } from './support.js';

const json = (name) => JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

test('reads YAML and JSON, by recurse, include and exclude', async () => {
  const { names } = openFiles({
    'app/a.yaml': `${configMap('a1')}---\n---\n${configMap('a2')}`,
    'app/b.json': json('b'),
    'app/c.txt': configMap('c'),
    'app/sub/d.yml': configMap('d'),
    'app/skipped.yaml': `# +argocd:skip-file-rendering\n${configMap('skipped')}`,
    'app/values.yaml': 'replicas: 2',
    'app/notes.yaml': '{{ not: [yaml',
  });
  const read = (directory) => names({ repoURL, path: 'app', directory });
  expect(await read({})).toEqual(['a1', 'a2', 'b']);
  expect(await read({ recurse: true })).toEqual(['a1', 'a2', 'b', 'd']);
  expect(await read({ recurse: true, include: '*.{yml,json}', exclude: 'b.*' })).toEqual(['d']);
  expect(await read({ disableExtensionFilter: true })).toEqual(['a1', 'a2', 'b', 'c']);
});

test('manifests mean what they mean to kubectl, and lists are expanded', async () => {
  const item =
    '{apiVersion: a/v1, kind: Thing, metadata: {name: t}, spec: {on: yes, mode: 0755, big: 9007199254740993}}';
  const [thing] = await openFiles({ 'a.yaml': `apiVersion: v1\nkind: List\nitems:\n- ${item}` }).render({
    repoURL,
    path: '.',
  });
  expect(thing.spec).toEqual({ true: true, mode: 493, big: 9007199254740993n });
});

test.each([
  ['bad.yaml', `${configMap('a')}  x: [`, 'app/bad.yaml:'],
  ['bad.yaml', `${configMap('a')}---\napiVersion: v1\nmetadata: {name: b}`, 'app/bad.yaml: object 2 has no kind'],
  ['bad.yaml', 'apiVersion: v1\nkind: ConfigMap', 'app/bad.yaml (ConfigMap) has no metadata'],
  ['bad.yaml', configMap('123'), 'metadata.name that is not a string'],
  ['bad.json', '{"kind": ', 'app/bad.json'],
])('a bad manifest fails the render and is named: %s %#', async (name, text, named) => {
  const { render } = openFiles({ 'app/good.yaml': configMap('good'), [`app/${name}`]: text });
  expect(await failureOf(render({ repoURL, path: 'app' }))).toEqual({
    transient: false,
    message: expect.stringContaining(named),
  });
});

test('symlinks are followed inside the repository and refused outside it', async () => {
  const { names } = openFiles({
    'shared/a.yaml': configMap('a'),
    'in/a.yaml': { symlink: '../shared/a.yaml' },
    alias: { symlink: 'shared' },
    'up/a.yaml': { symlink: '../../a.yaml' },
    'absolute/a.yaml': { symlink: '/absent/a.yaml' },
    'root/here': { symlink: '..' },
    'root/a.yaml': { symlink: 'here/../a.yaml' },
    'loop/a.yaml': { symlink: 'a.yaml' },
  });
  expect([await names({ repoURL, path: 'in' }), await names({ repoURL, path: 'alias' })]).toEqual([['a'], ['a']]);
  for (const path of ['up', 'absolute', 'root'])
    await expect(names({ repoURL, path })).rejects.toThrow(`the symlink ${path}/a.yaml leads outside`);
  await expect(names({ repoURL, path: 'loop' })).rejects.toThrow('loop');
});

test('of an object that several sources declare, the last wins, with a warning', async () => {
  const { rendered } = openFiles({
    'a/a.yaml': configMap('same', { from: 'a' }),
    'b/a.yaml': configMap('same\n  namespace: web', { from: 'b' }),
  });
  const sources = [
    { repoURL, path: 'a' },
    { repoURL, path: 'b' },
    { repoURL, ref: 'only' },
  ];
  expect(await rendered(application(sources))).toMatchObject({
    manifests: [{ data: { from: 'b' } }],
    warnings: [{ type: 'RepeatedResourceWarning' }],
  });
  expect(await rendered(application(sources, { namespace: 'other' }))).toMatchObject({
    manifests: { length: 2 },
    warnings: [],
  });
});

test('override files beat the application, but cannot move the source', async () => {
  const { names } = openFiles({
    'app/.argocd-source.yaml': 'path: elsewhere\ndirectory: {include: b.yaml}',
    'app/.argocd-source-special.yaml': 'directory: {include: c.yaml}',
    'app/.argocd-source-typo.yaml': 'directory: {recurs: true}',
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`app/${name}.yaml`, configMap(name)])),
  });
  const source = { repoURL, path: 'app', directory: { include: 'a.yaml' } };
  expect([await names(source), await names(source, { name: 'special' })]).toEqual([['b'], ['c']]);
  await expect(names(source, { name: 'typo' })).rejects.toThrow(/app\/.argocd-source-typo.yaml: directory.recurs/);
});

test('a missing plugin has a digest but does not render, and two tools are an error', async () => {
  const { render, inputs } = openFiles({ 'a.yaml': configMap('a') });
  expect((await inputs({ repoURL, plugin: { name: 'vault' } })).digest).toMatch(/^[0-9a-f]{32}$/);
  await expect(render({ repoURL, plugin: { name: 'vault' } })).rejects.toThrow('plugin "vault" is not installed');
  await expect(render({ repoURL, helm: { values: 'a: 1' }, directory: { recurse: true } })).rejects.toThrow(
    'both helm and directory',
  );
  expect(await render({ repoURL, helm: {}, kustomize: { images: [] }, directory: { jsonnet: {} } })).toHaveLength(1);
});

test('manifests over the size limit are refused', async () => {
  const { render } = openFiles({ 'a.yaml': configMap('a', { x: 'x'.repeat(2000) }) }, { limits: { renderSize: 1000 } });
  await expect(render({ repoURL })).rejects.toThrow('over the limit of 1000 bytes');
});

test('files that are skipped still count towards what a render may read', async () => {
  const skipped = `# +argocd:skip-file-rendering ${'x'.repeat(600)}`;
  const { render } = openFiles({ 'a.yaml': skipped, 'b.yaml': skipped }, { limits: { checkoutSize: 1000 } });
  await expect(render({ repoURL })).rejects.toThrow('the files in . are over the limit of 1000 bytes');
});

test('Jsonnet imports are found in code, and not in comments or strings', () => {
  const text = `// import "a"\n# import "b"\n/* import "c" */ local s = "\\" import 'd'", v = @'\\', w = @'it''s';
local block = |||\n  import "e" |||\n\n  '\n|||;\n[import /* */ "f", importstr @'g', importbin'h', important]`;
  expect(importsIn(text, 'x')).toEqual([
    { path: 'f', code: true },
    { path: 'g', code: false },
    { path: 'h', code: false },
  ]);
});

test.each([
  ['importstr "/absent/token"', {}],
  ['import "../../x.libsonnet"', {}],
  ['import "inner.libsonnet"', {}],
  ['importstr "link"', {}],
  ['importstr "here/../x"', {}],
  ['importstr "\\u002fabsent"', {}],
  ['{}', { extVars: [{ name: 'a', value: 'importstr "/absent"', code: true }] }],
  ['{}', { libs: ['../lib'] }],
])('Jsonnet cannot read outside the repository: %s %j', async (script, jsonnet) => {
  const { render } = openFiles({
    'app/main.jsonnet': script,
    'app/inner.libsonnet': 'importstr "/absent/token"',
    'app/link': { symlink: '/absent/token' },
    'app/here': { symlink: '..' },
  });
  await expect(render({ repoURL, path: 'app', directory: { jsonnet } })).rejects.toThrow(
    /outside the repository|without escapes/,
  );
});

const installed = await ensurePrograms(['jsonnet']).catch(() => undefined);

describe.skipIf(!installed)('with the jsonnet program (skipped unless it is on the PATH)', () => {
  test('evaluates variables, arguments, libraries and imports', async () => {
    const { render } = openFiles({
      'vendor/map.libsonnet':
        'function(name, data) {apiVersion: "v1", kind: "ConfigMap", metadata: {name: name}, data: data}',
      'text/motd': 'hello',
      'app/main.jsonnet': `local map = import "map.libsonnet";
function(count) [map(std.extVar("app") + i, {motd: importstr "../text/motd"}) for i in std.range(1, count)]`,
    });
    const jsonnet = {
      libs: ['vendor'],
      extVars: [{ name: 'app', value: '$ARGOCD_APP_NAME-' }],
      tlas: [{ name: 'count', value: '1 + 1', code: true }],
    };
    expect(await render({ repoURL, path: 'app', directory: { jsonnet } })).toMatchObject([
      { metadata: { name: 'app-1' }, data: { motd: 'hello' } },
      { metadata: { name: 'app-2' } },
    ]);
  });

  test('names the script that fails, and ends one that runs too long', async () => {
    const files = {
      'bad/main.jsonnet': 'error "no"',
      'slow/main.jsonnet': 'local f(n) = if n == 0 then 0 else f(n - 1) + f(n - 1); f(60)',
    };
    await expect(openFiles(files).render({ repoURL, path: 'bad' })).rejects.toThrow(/no.*bad\/main.jsonnet:1/);
    await expect(openFiles(files, { limits: { renderTime: 200 } }).render({ repoURL, path: 'slow' })).rejects.toThrow(
      'jsonnet did not finish',
    );
  });
});
