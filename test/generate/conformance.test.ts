import { describe, expect, test } from 'vitest';
import { applicationSetSpec } from '../../src/api/application-set.js';
import { schemaProblems } from '../../src/api/validate.js';
import { generate } from '../../src/generate/generate.js';
import { removePaths } from '../../src/lib/field-paths.js';
import { inputsOf } from '../support/generator-inputs.js';
import { casesIn, comparable, OWN_CASES, PUBLIC_CASES } from '../support/recorded-cases.js';

/** The set as Argo saw it: its API server drops unknown fields. */
function pruned(set) {
  const unknown = schemaProblems(applicationSetSpec, set.spec).filter((problem) => problem.unknown);
  return {
    ...set,
    spec: removePaths(
      set.spec,
      unknown.map(({ path }) => path),
    ),
  };
}

async function agrees({ applicationSet, clusters, repos, expect: recorded }) {
  const { applications, problems } = await generate(pruned(applicationSet), inputsOf({ secrets: clusters, repos }));
  if (!recorded.error) {
    expect(problems).toEqual([]);
    expect(comparable(applications)).toEqual(comparable(recorded.applications));
    return;
  }
  expect(problems).not.toEqual([]);
  // Argo drops every application on most errors, where Fleetstep keeps those that were fine.
  expect(comparable(applications)).toEqual(expect.arrayContaining(comparable(recorded.applications)));
  if (/FromParams|RenderTemplate|Validation/.test(recorded.reason)) expect(problems[0].reason).toBe(recorded.reason);
}

describe('a set gives what Argo CD gave', () => {
  for (const one of casesIn(OWN_CASES)) test(one.name, () => agrees(one));
});

describe('a set from another project gives what Argo CD gave', () => {
  const cases = casesIn(PUBLIC_CASES);
  if (cases.length === 0) test.skip('skipped: ../shared/conformance/public is absent');
  for (const one of cases) test(one.name, () => agrees(one));
});
