import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt } from '../../src/sandbox/run.js';
import { ensurePrograms } from '../support/launchers/programs.js';

export type Answer = { text: string } | { error: string };

// Each case gets its own copy of the row, read from JSON as a generator's would be.
const manifest = (index: number) => `kind: Answer
case: ${index}
base64: "{{ tpl (index .Values.cases ${index}) (fromJson .Values.row) | b64enc }}"
`;

async function runOnce(templates: string[], row: unknown) {
  const { paths } = await ensurePrograms(['helm']);
  const chart = await mkdtemp(join(tmpdir(), 'fleetstep-tpl-'));
  try {
    await mkdir(join(chart, 'templates'));
    await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: cases\nversion: 1.0.0\n');
    await writeFile(join(chart, 'values.yaml'), JSON.stringify({ row: JSON.stringify(row), cases: templates }));
    await writeFile(join(chart, 'templates', 'all.yaml'), templates.map((_, index) => manifest(index)).join('---\n'));
    return await attempt(paths.helm, ['template', chart], { env: { HOME: chart, TZ: 'UTC' } });
  } finally {
    await rm(chart, { recursive: true });
  }
}

/** Renders with real Helm. One run serves all the templates, but it ends at the first that fails. */
export async function helmTpl(templates: string[], row: unknown): Promise<Answer[]> {
  if (templates.length === 0) return [];
  const { code, stdout, stderr } = await runOnce(templates, row);
  if (code === 0) {
    const answers: Answer[] = [];
    for (const [, index, base64] of stdout.matchAll(/case: (\d+)\nbase64: "(.*)"/g)) {
      answers[Number(index)] = { text: Buffer.from(base64, 'base64').toString('latin1') };
    }
    return answers;
  }
  const line = /all\.yaml:(\d+)/.exec(stderr)?.[1];
  if (line === undefined) throw new Error(`helm failed outside any template: ${stderr}`);
  const failed = Math.floor(Number(line) / 4);
  const [before, after] = [templates.slice(0, failed), templates.slice(failed + 1)];
  return [...(await helmTpl(before, row)), { error: stderr }, ...(await helmTpl(after, row))];
}
