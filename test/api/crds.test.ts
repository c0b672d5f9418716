import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { customResourceDefinitions } from '../../scripts/crds.js';
import { generatedFiles } from '../../scripts/generated.js';

test('generated files match their sources (if not, run `npm run generate`)', async () => {
  const files = await generatedFiles();
  for (const [path, text] of files) expect(readFileSync(path, 'utf8') === text, `${path} is current`).toBe(true);
  expect(readdirSync('crds').filter((name) => !files.has(`crds/${name}`))).toEqual([]);
});

test("each CRD fits in the annotation that kubectl's client-side apply writes, with room to grow", () => {
  for (const crd of customResourceDefinitions()) expect(JSON.stringify(crd).length).toBeLessThan(128 * 1024);
});
