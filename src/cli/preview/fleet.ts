import type { GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { keyOf } from '../../api/object.js';
import { DEFAULT_LANE } from '../../api/rollout.js';
import { generate } from '../../generate/generate.js';
import type { Generation } from '../../generate/generation.js';
import { generatorsOf } from '../../generate/structure.js';
import { compareText } from '../../lib/json.js';
import { groupBy, someOf } from '../../lib/lists.js';
import { describeLane } from '../../rollout/pipeline.js';
import { laneFor, lanesOf, stepFor, stepsOf, strategyProblems, type NamedStep } from '../../rollout/step/strategy.js';
import type { Findings } from './findings.js';
import type { PreviewInputs } from './inputs.js';
import type { SetFile } from './sets.js';

/** A set with what it generates. */
export interface Fleet extends SetFile {
  applications: GeneratedApplication[];
  /** Only a complete answer says that an application is gone. */
  complete: boolean;
  /** Undefined without a RollingSync strategy. */
  steps?: { step: NamedStep; applications: GeneratedApplication[] }[];
  /** By name. Undefined for a set without lanes. */
  lanes?: Map<string, GeneratedApplication[]>;
  unmatched: GeneratedApplication[];
}

export const stepPath = (index: number): (string | number)[] => ['spec', 'strategy', 'rollingSync', 'steps', index];

export function reportStrategy({ set, placeOf, unresolved }: SetFile, findings: Findings): void {
  if (unresolved) {
    const advice = unresolved.problem.startsWith('there is no') ? '; add its file to the command' : '';
    return findings.error(unresolved.problem + advice, placeOf(['spec', 'strategy']));
  }
  const steps = stepsOf(set.spec) ?? [];
  for (const problem of strategyProblems(set.spec)) {
    const index = steps.findIndex(({ name }) => problem.startsWith(`step ${name}: `));
    findings.error(problem, placeOf(index < 0 ? ['spec', 'strategy'] : stepPath(index)));
  }
}

export function reportGeneration(
  { placeOf }: SetFile,
  { problems, warnings = [] }: Generation,
  findings: Findings,
): void {
  for (const { message, field } of problems) findings.error(message, placeOf(field?.path ?? [], field?.line));
  for (const warning of warnings) findings.warning(warning, placeOf(/^[\w.]*/.exec(warning)?.[0].split('.') ?? []));
}

/** Argo takes `- clusters:` for no generator at all, and then deletes every application. */
export function reportIdleEntries({ set, placeOf }: SetFile, findings: Findings): void {
  for (const [index, { selector: _selector, ...kinds }] of set.spec.generators.entries()) {
    if (Object.keys(kinds).length > 0) continue;
    const message = `spec.generators[${index}] holds no generator and gives no rows; an empty one is written as "clusters: {}"`;
    findings.warning(message, placeOf(['spec', 'generators', index]));
  }
}

function bySteps(
  set: ApplicationSet,
  applications: GeneratedApplication[],
): Pick<Fleet, 'steps' | 'lanes' | 'unmatched'> {
  const steps = stepsOf(set.spec);
  if (!steps) return { unmatched: [] };
  const assigned = applications.map(({ metadata }) => stepFor(steps, metadata.labels));
  const membersOf = (step?: NamedStep): GeneratedApplication[] => applications.filter((_, i) => assigned[i] === step);
  const by = lanesOf(set.spec)?.by;
  const grouped = groupBy(applications, ({ metadata }) => laneFor(by, metadata.labels));
  const lanes = by === undefined ? undefined : new Map([...grouped].sort(([a], [b]) => compareText(a, b)));
  return { lanes, steps: steps.map((step) => ({ step, applications: membersOf(step) })), unmatched: membersOf() };
}

/** Undefined if a step has applications in every lane. Otherwise the words that say in which it has none. */
export function whereEmpty({ lanes }: Pick<Fleet, 'lanes'>, members: GeneratedApplication[]): string | undefined {
  if (members.length === 0) return '';
  const inStep = new Set(members);
  const lacking = [...(lanes ?? [])].flatMap(([name, own]) =>
    own.some((one) => inStep.has(one)) ? [] : describeLane(name),
  );
  return lacking.length > 0 ? ` in ${someOf(lacking)}` : undefined;
}

async function fleetOf(file: SetFile, inputs: PreviewInputs, findings: Findings): Promise<Fleet> {
  const { set, placeOf } = file;
  const generation = await generate(set, await inputs.inputsFor(set));
  const { applications, problems } = generation;
  const fleet = { ...file, applications, complete: problems.length === 0, ...bySteps(set, applications) };
  reportStrategy(file, findings);
  reportGeneration(file, generation, findings);
  reportIdleEntries(file, findings);
  if (fleet.lanes?.has(DEFAULT_LANE) && fleet.lanes.size === 1)
    findings.warning(
      `no application has the label ${lanesOf(set.spec)?.by}, so all share one lane`,
      placeOf(['spec', 'strategy']),
    );
  if (!inputs.namespaceConfig.secrets && generatorsOf(set).some(({ clusters }) => clusters)) {
    findings.warning(
      'only in-cluster is known; give the cluster Secrets with --clusters',
      placeOf(['spec', 'generators']),
    );
  }
  for (const [index, { step, applications: members }] of (fleet.steps ?? []).entries()) {
    const where = step.required && fleet.complete ? whereEmpty(fleet, members) : undefined;
    if (where !== undefined)
      findings.error(`step ${step.name} is required, but matches no application${where}`, placeOf(stepPath(index)));
  }
  return fleet;
}

export async function fleetsOf(files: SetFile[], inputs: PreviewInputs, findings: Findings): Promise<Fleet[]> {
  const fleets: Fleet[] = [];
  const owners = new Map<string, Fleet>();
  for (const file of files) {
    const fleet = await fleetOf(file, inputs, findings);
    fleets.push(fleet);
    for (const application of fleet.applications) {
      const owner = owners.get(keyOf(application));
      if (!owner) owners.set(keyOf(application), fleet);
      else {
        const other = `set ${owner.set.metadata.name} (${owner.placeOf([])})`;
        findings.error(`application ${application.metadata.name} is also generated by ${other}`, file.placeOf([]));
      }
    }
  }
  return fleets;
}
