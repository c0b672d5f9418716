import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../src/sandbox/ports.js';
import { ensurePrograms } from '../support/launchers/programs.js';
import {
  application,
  chart,
  configMap,
  failureOf,
  observed,
  openFiles,
  PROGRAMS,
  REPO as repoURL,
  serve,
} from './support.js';

const valuesOf = ([{ data }]) => JSON.parse(data.values);
const source = (helm?) => ({ repoURL, path: 'web', helm });

test('helm.version picks the program, and neither Helm stands in for the other', async () => {
  const { paths } = await ensurePrograms(['helm3']);
  const files = {
    ...chart('web'),
    'web/templates/seen.yaml': configMap('v', { helm: '{{ .Capabilities.HelmVersion.Version }}' }),
  };
  const { render } = openFiles(files, { programs: { helm3: paths.helm3 } });
  const majorOf = async (version) => (await render(source({ version })))[0].data.helm.slice(0, 2);
  expect([await majorOf(undefined), await majorOf('v3'), await majorOf('v4')]).toEqual(['v4', 'v3', 'v4']);

  const without = openFiles(files, { programs: { helm3: '/absent' } });
  await expect(without.render(source({ version: 'v3' }))).rejects.toThrow('put Helm 3 on the PATH as helm3');
});

test("defaults come from the application and its cluster, and the source's own fields beat them", async () => {
  const { render, sources, pin } = openFiles(chart('web'));
  expect(await render(source())).toMatchObject([
    { metadata: { name: 'app-web' }, data: { namespace: 'web', kube: 'v1.30.2', monitoring: 'true' } },
  ]);

  const own = application(
    source({ releaseName: 'shop', namespace: 'store', kubeVersion: '1.28.0', apiVersions: ['a/v1'] }),
  );
  const { manifests } = await sources.render(own, await pin(own), () =>
    Promise.reject(new Error('the cluster is not needed')),
  );
  expect(manifests).toMatchObject([
    { metadata: { name: 'shop-web' }, data: { namespace: 'store', kube: 'v1.28.0', monitoring: 'false' } },
  ]);
});

test('values apply from low to high: chart, files, inline, parameters', async () => {
  const { render } = openFiles({
    ...chart('web', { values: '{a: chart, b: chart, c: chart, d: chart}' }),
    'env/app.yaml': '{b: file, c: file, d: file}',
    'web/motd.txt': 'hello\n',
  });
  const parameters = [
    { name: 'd', value: 'first', forceString: true },
    { name: 'd', value: '7' },
    { name: 'text', value: '7', forceString: true },
    { name: 'commas', value: 'x,y=z' },
    { name: 'list', value: '{x,y}' },
    { name: 'vars', value: '$ARGOCD_APP_NAME ${ARGOCD_APP_NAMESPACE} $$HOME $PATH.' },
  ];
  const helm = {
    valueFiles: ['/env/$ARGOCD_APP_NAME.yaml'],
    values: 'replaced: true',
    valuesObject: { c: '$ARGOCD_APP_NAME', d: 'inline' },
    parameters,
    fileParameters: [{ name: 'motd', path: 'motd.txt' }],
  };
  expect(valuesOf(await render(source(helm)))).toEqual({
    ...{ a: 'chart', b: 'file', c: '$ARGOCD_APP_NAME', d: 7, text: '7' },
    ...{ commas: 'x,y=z', list: ['x', 'y'], vars: 'app web $HOME .', motd: 'hello\n' },
  });
});

test('globs of value files load in order, and a listed file keeps its own place', async () => {
  const { render } = openFiles({
    ...chart('web'),
    'env/a.yaml': '{x: a, w: a}',
    'env/b.yaml': '{x: b, w: b}',
    'env/deep/c.yaml': 'z: c',
  });
  const values = async (...valueFiles) => valuesOf(await render(source({ valueFiles, ignoreMissingValueFiles: true })));
  expect(await values('../env/*.yaml', 'absent.yaml', 'none-*.yaml')).toEqual({ x: 'b', w: 'b' });
  expect(await values('../env/**/*.yaml', '/env/a.yaml')).toEqual({ x: 'a', w: 'a', z: 'c' });
  await expect(render(source({ valueFiles: ['absent.yaml'] }))).rejects.toThrow(
    'the value file absent.yaml does not exist',
  );
});

test('$ref reads values from another source, but not from another commit of the same repository', async () => {
  const values = await serve({ ...chart('web'), 'prod.yaml': 'x: prod' });
  const { render, inputs } = openFiles(chart('web'));
  const sources = [source({ valueFiles: ['$values/prod.yaml'] }), { repoURL: values.repoURL, ref: 'values' }];
  expect(valuesOf(await render(sources))).toEqual({ x: 'prod' });
  const { digest, reads } = await inputs(sources);
  expect(Object.keys(reads)).toContain(`${values.repoURL.replace(/\.git$/, '')}//prod.yaml`);
  await values.repo.commit({ 'other.yaml': '' });
  expect((await inputs(sources)).digest).toBe(digest);
  await values.repo.commit({ 'prod.yaml': 'x: new' });
  expect((await inputs(sources)).digest).not.toBe(digest);
  expect(valuesOf(await render(sources))).toEqual({ x: 'new' });

  await expect(render([sources[0]])).rejects.toThrow('no source has the ref values');
  await expect(
    render([{ ...sources[0], repoURL: values.repoURL, targetRevision: values.first }, sources[1]]),
  ).rejects.toThrow('same repository');
});

test('a value file may be a URL of an allowed scheme, and is reported as unpinned', async () => {
  const server = createServer((_, response) => response.end('x: remote'));
  const url = `http://127.0.0.1:${await listen(server)}/values.yaml`;
  onTestFinished(() => server.close().closeAllConnections());
  const { render, inputs } = openFiles(chart('web'));
  expect(valuesOf(await render(source({ valueFiles: [url] })))).toEqual({ x: 'remote' });
  expect((await inputs(source({ valueFiles: [`${url}?token=t`] }))).unpinned).toEqual([`the value file ${url}`]);
  const strict = openFiles(chart('web'), { configMaps: { 'argocd-cm': { 'helm.valuesFileSchemes': 'https' } } });
  await expect(strict.render(source({ valueFiles: [url] }))).rejects.toThrow('scheme that is not allowed');
});

test('skipCrds, skipTests and skipSchemaValidation', async () => {
  const { names } = openFiles({
    ...chart('web'),
    'web/crds/a.yaml': configMap('crd'),
    'web/templates/test.yaml': configMap('test\n  annotations: {helm.sh/hook: test}'),
    'web/values.schema.json': '{"required": ["x"]}',
  });
  await expect(names(source())).rejects.toThrow('schema');
  expect(await names(source({ skipSchemaValidation: true }))).toEqual(['crd', 'app-web', 'test']);
  expect(await names(source({ values: 'x: 1', skipCrds: true, skipTests: true }))).toEqual(['app-web']);
});

test('local dependencies are built, and theirs in turn, through symlinks too', async () => {
  const needs = (name, path) => `dependencies: [{name: ${name}, version: "*", repository: "file://${path}"}]`;
  const { names } = openFiles({
    ...chart('web', { more: needs('db', '../lib/db') }),
    ...chart('lib/db', { name: 'db', more: needs('disk', '../disk') }),
    ...chart('lib/disk', { name: 'disk' }),
    'web/templates/linked.yaml': { symlink: '../../shared.yaml' },
    'shared.yaml': configMap('linked'),
  });
  expect((await names(source())).sort()).toEqual(['app-db', 'app-disk', 'app-web', 'linked']);
});

test.each([
  [{ valueFiles: ['../../x.yaml'] }, {}, 'outside the repository'],
  [{ valueFiles: ['file:///absent/x.yaml'] }, {}, 'scheme that is not allowed'],
  [{ valueFiles: ['../out'] }, { out: { symlink: '/absent' } }, 'outside the repository'],
  [{ fileParameters: [{ name: 'a=/absent,b', path: 'values.yaml' }] }, {}, 'not a name for a file parameter'],
  [{}, { 'web/files/token': { symlink: '../../../x' } }, 'outside the repository'],
  [{}, chart('web', { more: 'dependencies: [{name: a, repository: "file:///absent"}]' }), 'outside the repository'],
  [{}, { 'web/values.schema.json': '{"$ref": "file:///absent.json"}' }, 'outside the repository'],
  [{}, chart('web', { more: 'dependencies: [{name: a, repository: "file://."}]' }), 'nested more than 8 deep'],
  [{ releaseName: '--version' }, {}, 'release name'],
  [{ version: 'v2' }, {}, 'not supported'],
  [{ valueFiles: ['bad.yaml'] }, { 'web/bad.yaml': 'a: [' }, 'failed to parse bad.yaml'],
  [{}, { 'web/templates/bad.yaml': '{{ fail "no" }}' }, 'web/templates/bad.yaml:1'],
  [{}, { 'web/templates/bad.yaml': 'kind: Pod' }, 'web/templates/bad.yaml (Pod) has no apiVersion'],
])('refuses %j with %j', async (helm, files, cause) => {
  const { render, cacheDir } = openFiles({ ...chart('web'), ...files });
  const failure = await failureOf(render(source(helm)));
  expect(failure).toEqual({ transient: false, message: expect.stringContaining(cause) });
  expect(failure.message).not.toContain(cacheDir);
});

test("Helm runs once for a render, with nothing of the controller's environment", async () => {
  vi.stubEnv('CONTROLLER_TOKEN', 'secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const helm = observed(PROGRAMS.helm);
  await openFiles(chart('web'), { programs: { helm: helm.path } }).render(source());
  expect(helm.runs()).toEqual([expect.stringMatching(/^template /)]);
  expect(helm.environment()).not.toContain('CONTROLLER_TOKEN');
});

test('output over the limit is refused', async () => {
  await expect(openFiles(chart('web'), { limits: { renderSize: 50 } }).render(source())).rejects.toThrow(
    'the output of helm is over the limit',
  );
});

test('value files and dependencies count together, without what .helmignore leaves out', async () => {
  const large = `text: ${'x'.repeat(3000)}`;
  const needs = (...names) => ({
    more: `dependencies: ${JSON.stringify(names.map((name) => ({ name, version: '*', repository: `file://../${name}` })))}`,
  });
  const { render } = openFiles(
    {
      ...chart('one', needs('a')),
      ...chart('two', needs('a', 'b')),
      ...chart('a', { name: 'a', values: large }),
      ...chart('b', { name: 'b', values: large }),
      'a/.helmignore': 'notes.txt',
      'a/notes.txt': large,
    },
    { limits: { dependencySize: 5000, checkoutSize: 5000 } },
  );
  const withValues = (...valueFiles) => render({ repoURL, path: 'one', helm: { valueFiles } });
  expect(await withValues('/a/values.yaml')).toHaveLength(2);
  await expect(withValues('/a/values.yaml', '/b/values.yaml')).rejects.toThrow(
    'the value files are over the limit of 5000',
  );
  await expect(render({ repoURL, path: 'two' })).rejects.toThrow("the chart's dependencies are over the limit of 5000");
});

test("a dependency obeys its own .helmignore, and not its parent's", async () => {
  const { names } = openFiles({
    ...chart('web', { more: 'dependencies: [{name: db, version: "*", repository: "file://../db"}]' }),
    ...chart('db', { name: 'db' }),
    'web/.helmignore': 'kept.yaml',
    'db/.helmignore': '# Not for release\ndraft-*\n/templates/old/',
    'db/templates/kept.yaml': configMap('kept'),
    'db/templates/draft-1.yaml': configMap('draft'),
    'db/templates/old/a.yaml': configMap('old'),
  });
  expect((await names(source())).sort()).toEqual(['app-db', 'app-web', 'kept']);
});
