import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { expect, onTestFinished, test } from 'vitest';
import { noImportCycles } from '../../scripts/no-import-cycles.js';

test('lint names each file of an import cycle, even one that closes through a type', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'cycle-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const files = {
    a: "import { b } from './b.js';",
    b: "import type { A } from './a.js';",
    c: "import { b } from './b.js';",
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, `${name}.ts`), text);
  const overrideConfig = {
    files: ['*.ts'],
    languageOptions: { parser: typescript.parser },
    plugins: { local: { rules: { cycles: noImportCycles } } },
    rules: { 'local/cycles': 'error' },
  };
  const results = await new ESLint({ cwd, overrideConfigFile: true, overrideConfig }).lintFiles([
    'a.ts',
    'b.ts',
    'c.ts',
  ]);
  expect(results.map(({ messages }) => messages[0]?.message)).toEqual([
    'Import cycle: b.ts → a.ts',
    'Import cycle: a.ts → b.ts',
    undefined,
  ]);
});
