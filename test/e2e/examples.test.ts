import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { parseYamlDocuments } from '../../src/yaml/read.js';
import { test } from '../support/fixture.js';
import { filesOf } from '../support/launchers/git-repository.js';

const EXAMPLES = fileURLToPath(new URL('../../examples/', import.meta.url));
const REPOSITORY = 'https://git.example.test/fleet.git';
const files = readdirSync(EXAMPLES).filter((name) => name.endsWith('.yaml'));

test.concurrent.for(files)('examples/%s previews offline, and rolls out to every site', async (file, { t }) => {
  const preview = await t.fleetstep([
    'preview',
    EXAMPLES + file,
    '--repo',
    `${REPOSITORY}=${EXAMPLES}repo`,
    '-o',
    'json',
  ]);
  const namespaces = JSON.parse(preview.stdout).applications.map(({ spec }) => spec.destination.namespace);
  expect(new Set(namespaces).size).toBe(3);

  await t.repo.commit(await filesOf(`${EXAMPLES}repo`), 'Start');
  await t.startController();
  const text = readFileSync(EXAMPLES + file, 'utf8');
  await t.kubectl(['apply', '--filename=-'], text.replaceAll(REPOSITORY, t.repo.url));
  const [{ metadata, spec }] = parseYamlDocuments(text);
  if (spec.strategy.rollingSync?.steps.some(({ approval }) => approval)) {
    await t.kubectl([
      'wait',
      `fset/${metadata.name}`,
      '--timeout=2m',
      '--for=jsonpath={.status.steps[1].reason}=AwaitingApproval',
    ]);
    expect(await t.fleetstep(['approve', metadata.name])).toMatchObject({ code: 0 });
  }
  await t.kubectl(['wait', `fset/${metadata.name}`, '--timeout=2m', '--for=condition=Ready']);
  for (const namespace of namespaces) {
    expect(
      await t.kubectl(['get', 'deployment/web', '-n', namespace, '-o', 'jsonpath={.status.availableReplicas}']),
    ).toBe('1');
  }
});
