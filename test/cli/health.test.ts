import { existsSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { unpackArgoHealthScripts } from '../support/argo-health-scripts.js';
import { fleetstep } from '../support/cli.js';
import { ensurePrograms } from '../support/launchers/programs.js';
import { object, saying } from '../sync/health-objects.js';

const CASES = join(import.meta.dirname, '../../../shared/health/cases.jsonl');
const documents = (...objects) => objects.map((one) => JSON.stringify(one)).join('\n---\n');

async function folderWith(files: Record<string, string | Buffer>) {
  const { path, remove } = await scratchFolder('health');
  onTestFinished(remove);
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(path, name)), { recursive: true });
    await writeFile(join(path, name), content);
  }
  return path;
}

async function judge(cwd: string, ...args: string[]) {
  const result = await fleetstep(['health', 'objects.yaml', '-o', 'json', ...args], { cwd });
  expect(result, result.stderr).toMatchObject({ code: 0 });
  return JSON.parse(result.stdout).objects;
}

test('each object gets the verdict of the first rule that applies, in the order of the file', async () => {
  const key = 'resource.customizations.health.example.test_Widget';
  const lua = (status) => `-- é\r\nreturn { status = "${status}", message = obj.kind }\r\n`;
  const cwd = await folderWith({
    'objects.yaml': documents(
      ...['example.test/Widget', 'db.example.test/Table', '/Secret', 'apps/Deployment', 'other.test/Thing'].map(
        (kind) => object(kind, saying('Ready=True')),
      ),
      object('/ConfigMap'),
    ),
    'argocd-cm.yaml': documents({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'argocd-cm' },
      data: { [key]: lua('Degraded') },
    }),
    'scripts/example.test/Widget/health.lua': lua('Healthy'),
    'scripts/_.example.test/_/health.lua': `\ufeff${lua('Suspended')}`,
    'scripts/Secret/health.lua': Buffer.from(`\ufeff${lua('Missing')}`, 'utf16le'),
    'scripts/README.md': 'not a script',
  });
  const entry = (kind, status, rule, message = kind) => ({ kind, name: 'x', status, message, rule });
  expect(await judge(cwd, '--settings', 'argocd-cm.yaml', '--health-scripts', 'scripts')).toEqual([
    entry('Widget', 'Degraded', key),
    entry('Table', 'Suspended', '_.example.test/_/health.lua'),
    entry('Secret', 'Missing', 'Secret/health.lua'),
    entry('Deployment', 'Progressing', 'built-in', 'its controller has not yet seen the latest spec'),
    entry('Thing', 'Healthy', 'general', ''),
    entry('ConfigMap', null, null, ''),
  ]);
  expect((await fleetstep(['health', 'objects.yaml'], { cwd })).stdout).toMatch(/^Thing +x +Healthy +general/m);
});

test.each([
  [['absent.yaml'], 'absent.yaml: error: no such file'],
  [['empty.yaml'], 'no object in empty.yaml'],
  [['bare.yaml'], 'bare.yaml:1: error: this is no Kubernetes object'],
  [['objects.yaml', '--settings', 'objects.yaml'], 'holds no ConfigMap argocd-cm'],
  [['objects.yaml', '--health-scripts', 'absent'], '--health-scripts cannot be read'],
  [['objects.yaml', '--health-scripts', '.'], 'holds no <group>/<Kind>/health.lua'],
])('health %j fails, and names the cause', async (args, cause) => {
  const cwd = await folderWith({
    'objects.yaml': documents(object('/Pod')),
    'empty.yaml': '# none',
    'bare.yaml': 'phase: Up',
  });
  expect(await fleetstep(['health', ...args], { cwd })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(cause),
  });
});

describe("on Argo CD's fixtures", () => {
  if (!existsSync(CASES)) return void test.skip('skipped: ../shared/health is absent');
  const WITH_RULES =
    /cert-manager|external-secrets|bitnami|fluxcd|crossplane|upbound|strimzi|cnpg|elastic|rabbitmq|gateway\.networking|cluster\.x-k8s|keda|karpenter|coreos|openshift|flagger|rook/;
  const cases = readFileSync(CASES, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const files = { 'objects.yaml': documents(...cases.map((one) => one.object)) };

  test('without Lua, few Degraded objects pass and few Healthy ones are held up', async () => {
    const verdicts = await judge(await folderWith(files));
    const judged = cases.map((one, index) => ({ ...one, passes: (verdicts[index].status ?? 'Healthy') === 'Healthy' }));
    const [degraded, healthy] = ['Degraded', 'Healthy'].map((status) => judged.filter(({ argo }) => argo === status));
    const [passed, held] = [degraded.filter(({ passes }) => passes), healthy.filter(({ passes }) => !passes)];
    console.log(
      `${passed.length} of ${degraded.length} Degraded pass; ${held.length} of ${healthy.length} Healthy are held up`,
    );
    expect(passed.map((one) => one.object.apiVersion).filter((version) => WITH_RULES.test(version))).toEqual([]);
    expect(passed.length / degraded.length).toBeLessThanOrEqual(0.1);
    expect(held.length / healthy.length).toBeLessThanOrEqual(0.1);
  });

  test("with Argo CD's library loaded, 99% get Argo CD's verdict", async () => {
    const cwd = await folderWith(files);
    const count = await unpackArgoHealthScripts((await ensurePrograms(['argocd'])).paths.argocd, join(cwd, 'library'));
    const verdicts = await judge(cwd, '--health-scripts', 'library');
    const agreeing = cases.filter(({ argo }, index) => verdicts[index].status === argo);
    console.log(`with ${count} scripts, ${agreeing.length} of ${cases.length} get Argo CD's verdict`);
    expect(agreeing.length / cases.length).toBeGreaterThanOrEqual(0.99);
  });
});
