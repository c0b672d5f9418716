import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fromBinary, toValidText } from '../../src/template/bytes.js';
import { renderGo, TemplateError } from '../../src/template/go.js';
import { generated, ROW } from './generated.js';
import { helmTpl, type Answer } from './helm-tpl.js';

const SEED = Number(process.env.TEMPLATE_SEED ?? 1);
const CASES = Number(process.env.TEMPLATE_CASES ?? 600);
/** A template that fails needs a run of Helm to itself. */
const FAILING_CASES = CASES / 100;

/** Helm sets missingkey=zero, and erases `<no value>` from the output. */
function ours(template: string): Answer {
  try {
    return { text: renderGo(template, ROW, { options: ['missingkey=zero'] }).replaceAll('<no value>', '') };
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    return { error: error.message };
  }
}

function agree(mine: Answer, theirs: Answer): boolean {
  if ('error' in mine || 'error' in theirs) return 'error' in mine && 'error' in theirs;
  return mine.text === toValidText(fromBinary(theirs.text));
}

describe("generated templates give what Helm's tpl gives", () => {
  test.each(Object.entries(generated))('%s', { timeout: 300_000 }, async (_, arbitrary) => {
    const templates = [...new Set(fc.sample(arbitrary, { seed: SEED, numRuns: CASES }))];
    const transient = templates.filter((template) => 'text' in ours(template));
    const failing = templates.filter((template) => 'error' in ours(template)).slice(0, FAILING_CASES);
    expect(transient.length).toBeGreaterThan(templates.length / 4);

    const answers = await helmTpl(transient, ROW);
    for (const template of failing) answers.push(...(await helmTpl([template], ROW)));
    const differences = [...transient, ...failing]
      .map((template, index) => ({ template, ours: ours(template), helm: answers[index] }))
      .filter((result) => !agree(result.ours, result.helm));
    expect(differences).toEqual([]);
  });
});
