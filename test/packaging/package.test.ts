import { cp, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { join, relative } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { attempt, run } from '../../src/sandbox/run.js';
import { parseFirstYamlDocument } from '../../src/yaml/read.js';
import { setOf } from '../support/hosted-set.js';
import { ensurePrograms } from '../support/launchers/programs.js';

const manifest = JSON.parse(await readFile('package.json', 'utf8'));

async function scratch() {
  const { path, remove } = await scratchFolder('package');
  onTestFinished(remove);
  return path;
}

async function filesUnder(folder: string) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
}

test('the package holds its programs and all that they read, and no tests', async () => {
  const root = await scratch();
  await cp(inject('dist'), join(root, 'dist'), { recursive: true });
  for (const name of ['crds', 'charts', 'schemas', '.gitignore']) await cp(name, join(root, name), { recursive: true });
  // Without its scripts, since `prepare` would build it anew.
  await writeFile(join(root, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const needed = (await filesUnder(root)).map((path) => relative(root, path)).filter((path) => path !== '.gitignore');
  await cp('test/packaging', join(root, 'test'), { recursive: true });
  const [{ files }] = JSON.parse(await run('npm', ['pack', '--dry-run', '--json', '--offline'], { cwd: root }));
  expect(files.map(({ path }) => path).sort()).toEqual(needed.sort());
  expect(needed).toEqual(expect.arrayContaining(Object.values(manifest.bin)));
}, 120_000);

test('the package imports only what an installation of it has', async () => {
  const imported = new Set<string>();
  for (const path of (await filesUnder(inject('dist'))).filter((file) => file.endsWith('.js'))) {
    const code = await readFile(path, 'utf8');
    for (const [, name] of code.matchAll(
      /(?:^(?:import|\}).* from |\bimport\(|\blazily\()"((?:@[\w-]+\/)?\w[\w:.-]*)/gm,
    ))
      imported.add(name);
  }
  expect(imported).toContain('zod');
  const missing = [...imported].filter(
    (name) => !name.startsWith('node:') && !isBuiltin(name) && !manifest.dependencies[name],
  );
  expect(missing).toEqual([]);
});

test('the chart has the version of the package', async () => {
  const chart = parseFirstYamlDocument(await readFile('charts/fleetstep/Chart.yaml', 'utf8'));
  expect(chart).toMatchObject({ version: manifest.version, appVersion: manifest.version });
});

test('actionlint accepts the release workflow', async () => {
  const { paths, PATH } = await ensurePrograms(['actionlint']);
  const result = await attempt(paths.actionlint, ['.github/workflows/release.yaml'], { env: { PATH } });
  expect(result).toMatchObject({ code: 0, stdout: '' });
}, 900_000);

test("an editor's schema accepts a set, and finds a misspelt field inside a nested generator", async () => {
  // Helm checks a chart's values with a JSON Schema validator that is not ours.
  const chart = join(await scratch(), 'chart');
  await mkdir(chart);
  await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: schema\nversion: 1.0.0\n');
  await cp('schemas/applicationset.json', join(chart, 'values.schema.json'));
  const { paths } = await ensurePrograms(['helm']);
  const check = async (inner: object) => {
    const strategy = { type: 'RollingSync', rollingSync: { steps: [{ name: 'prod', maxUpdate: '25%', soak: '5m' }] } };
    const generator = { matrix: { generators: [{ clusters: {} }, inner] } };
    const set = setOf('shop', generator, { name: '{{.name}}', repoURL: 'https://example.test/shop.git' }, { strategy });
    await writeFile(join(chart, 'values.yaml'), JSON.stringify(set));
    return attempt(paths.helm, ['template', chart]);
  };
  expect(await check({ list: { elements: [{ env: 'prod' }] } })).toMatchObject({ code: 0, stderr: '' });
  expect(await check({ list: { elemnts: [] } })).toMatchObject({ code: 1, stderr: expect.stringContaining('elemnts') });
});
