import type { GeneratedApplication } from '../api/application.js';
import { applicationSetSpec, type ApplicationSet, type ApplicationSetSpec } from '../api/application-set.js';
import { generator as generatorSchema, type Generator } from '../api/generators.js';
import { schemaProblems, withoutNulls, type FieldPath } from '../api/validate.js';
import { forEachInTurns } from '../lib/concurrency/turns.js';
import { clip, compareText, messageOf } from '../lib/json.js';
import { applicationProblem, type Surroundings } from './check-application.js';
import { ignoreRuleFaults } from './check-set.js';
import { checkRowCount, Evaluation } from './evaluation.js';
import { Fault, faultOf, OverBudget } from './fault.js';
import type { Generation, Problem, ProblemReason } from './generation.js';
import type { GeneratorInputs } from './inputs.js';
import { isObjectName, quoted } from './names.js';
import type { Row } from './rows.js';
import { runGenerator } from './run.js';
import { kindsOf, structureFaults } from './structure.js';
import { ApplicationTemplate } from './template.js';

/** What came of one row. `guessed` marks a name that was told from a broken row. */
type Outcome = Pick<Row, 'origin' | 'pullRequest'> &
  ({ application: GeneratedApplication } | { problem: Problem; guessed?: boolean });

const GENERATOR_ERROR = 'ApplicationGenerationFromParamsError';

function problemOf(reason: ProblemReason, fault: Fault, origin = '', application?: Problem['application']): Problem {
  const about = [application && `application ${application.name}`, origin && `from ${clip(origin, 200)}`];
  const context = about.filter(Boolean).join(', ');
  return {
    reason,
    message: context ? `${fault.message} (${context})` : fault.message,
    field: { path: fault.path, ...(fault.line === undefined ? {} : { line: fault.line }) },
    ...(application ? { application } : {}),
  };
}

function identityOf({ metadata: { name, labels } }: GeneratedApplication): Problem['application'] {
  return isObjectName(name) ? { name, ...(labels ? { labels } : {}) } : undefined;
}

function outcomeOf(row: Row, template: ApplicationTemplate, surroundings: Surroundings): Outcome {
  const { origin, fault } = row;
  if (fault)
    return { origin, problem: problemOf(GENERATOR_ERROR, fault, origin, template.identify(row)), guessed: true };
  try {
    const application = template.render(row);
    const invalid = applicationProblem(application, surroundings);
    if (!invalid) return { origin, pullRequest: row.pullRequest, application };
    const cause = new Fault(template.locate(invalid.path), invalid.message);
    return { origin, problem: problemOf('ApplicationValidationError', cause, origin, identityOf(application)) };
  } catch (error) {
    const cause = faultOf(error, ['spec', 'template']);
    return { origin, problem: problemOf('RenderTemplateParamsError', cause, origin, template.identify(row)) };
  }
}

function faultsOf(entry: Generator, path: FieldPath): Fault[] {
  const misfits = schemaProblems(generatorSchema, entry);
  if (misfits.length === 0) return structureFaults(entry, path);
  return misfits.map((misfit) => new Fault([...path, ...misfit.path], misfit.message));
}

async function outcomesOf(evaluation: Evaluation, surroundings: Surroundings): Promise<Outcome[]> {
  const outcomes: Outcome[][] = [];
  const fail = (fault: Fault): unknown => outcomes.push([{ origin: '', problem: problemOf(GENERATOR_ERROR, fault) }]);
  let count = 0;
  for (const [index, entry] of evaluation.set.spec.generators.entries()) {
    const path = ['spec', 'generators', index];
    const faults = faultsOf(entry, path);
    faults.forEach(fail);
    for (const kind of faults.length === 0 ? kindsOf(entry) : []) {
      try {
        const rows = await runGenerator(evaluation, entry, kind, path);
        checkRowCount((count += rows.length), ['spec', 'generators']);
        const template = new ApplicationTemplate(evaluation, entry[kind]?.template, [...path, kind]);
        outcomes.push(await evaluation.map(rows, (row) => outcomeOf(row, template, surroundings)));
      } catch (error) {
        fail(faultOf(error, path));
      }
    }
  }
  return outcomes.flat();
}

function repeatedName(name: string, rows: Outcome[], application: GeneratedApplication): Problem {
  const origins = rows.slice(0, 3).map(({ origin }) => clip(origin, 200));
  const cause = `${rows.length} rows give the name ${quoted(name)}: ${origins.join('; ')}${rows.length > 3 ? '; …' : ''}`;
  const fault = new Fault(['spec', 'template', 'metadata', 'name'], cause);
  return { ...problemOf('ApplicationValidationError', fault), application: identityOf(application) };
}

/** No copy of a repeated name is written: which one was meant cannot be known. */
async function collect(outcomes: Outcome[]): Promise<Pick<Generation, 'applications' | 'problems'>> {
  const byName = new Map<string, Outcome[]>();
  await forEachInTurns(outcomes, (outcome) => {
    if ('problem' in outcome && outcome.guessed) return;
    const name = 'problem' in outcome ? outcome.problem.application?.name : outcome.application.metadata.name;
    if (name !== undefined && !byName.get(name)?.push(outcome)) byName.set(name, [outcome]);
  });
  const applications = new Map<string, GeneratedApplication>();
  const repeats: Problem[] = [];
  await forEachInTurns(byName, ([name, rows]) => {
    const valid = rows.find((row) => 'application' in row)?.application;
    if (valid && rows.length === 1) applications.set(name, valid);
    else if (valid) repeats.push(repeatedName(name, rows, valid));
  });
  const problems = outcomes
    .filter((outcome) => 'problem' in outcome)
    .map((outcome) => {
      const { application, ...anonymous } = outcome.problem;
      return application && applications.has(application.name) ? anonymous : outcome.problem;
    });
  return {
    applications: [...applications.values()].sort((a, b) => compareText(a.metadata.name, b.metadata.name)),
    problems: [...new Map([...problems, ...repeats].map((problem) => [problem.message, problem])).values()],
  };
}

function followsPullRequests({ pullRequest, matrix, merge }: Generator): boolean {
  const deciding = [...(matrix?.generators ?? []), ...(merge?.generators.slice(0, 1) ?? [])];
  return pullRequest !== undefined || deciding.some(followsPullRequests);
}

/** Generators are checked one by one, so that a bad one does not stop the others. The strategy is not used here. */
const templateSide = applicationSetSpec.pick({
  template: true,
  templatePatch: true,
  goTemplate: true,
  goTemplateOptions: true,
  generators: true,
  ignoreApplicationDifferences: true,
});

async function run(written: ApplicationSet, inputs: GeneratorInputs): Promise<Generation> {
  const spec = withoutNulls(applicationSetSpec, written.spec) as ApplicationSetSpec;
  const generators = Array.isArray(spec.generators) ? [] : spec.generators;
  const misfits = schemaProblems(templateSide.loose(), { ...spec, generators });
  if (misfits.length > 0) {
    const faults = misfits.map(({ path, message }) => new Fault(['spec', ...path], message));
    return { applications: [], problems: faults.map((fault) => problemOf(GENERATOR_ERROR, fault)), mayBeEmpty: false };
  }
  if (inputs.refusal !== undefined) throw new Error(inputs.refusal);
  const evaluation = new Evaluation({ ...written, spec }, inputs);
  for (const { message } of ignoreRuleFaults(spec))
    evaluation.warnings.add(`${message}; no Application can be updated`);
  const surroundings = {
    clusters: inputs.clusters(),
    projectExists: (name: string) => inputs.projectExists(name),
    refusalOf: inputs.refusalOf,
  };
  const outcomes = await outcomesOf(evaluation, surroundings);
  const { applications, problems } = await collect(outcomes);
  const pullRequests = outcomes.flatMap((outcome) =>
    'application' in outcome && outcome.pullRequest
      ? [[outcome.application.metadata.name, outcome.pullRequest] as const]
      : [],
  );
  const mayBeEmpty = problems.length === 0 && spec.generators.length > 0 && spec.generators.every(followsPullRequests);
  return {
    applications,
    problems,
    mayBeEmpty,
    ...(pullRequests.length > 0 ? { pullRequests: new Map(pullRequests) } : {}),
    ...(evaluation.warnings.size > 0 ? { warnings: [...evaluation.warnings] } : {}),
  };
}

/** The Applications that a set describes. Never throws: whatever goes wrong is a Problem. */
export async function generate(set: ApplicationSet, inputs: GeneratorInputs): Promise<Generation> {
  try {
    return await run(set, inputs);
  } catch (error) {
    const problems: Problem[] = [{ reason: GENERATOR_ERROR, message: clip(messageOf(error)) }];
    return { applications: [], problems, mayBeEmpty: false, ...(error instanceof OverBudget && { overBudget: true }) };
  }
}
