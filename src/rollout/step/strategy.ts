import type { Application } from '../../api/application.js';
import type { ApplicationSetSpec } from '../../api/application-set.js';
import { DEFAULT_LANE } from '../../api/rollout.js';
import type { RollingSync } from '../../api/rollout-strategy.js';
import { requirementProblem, selects } from '../../api/selector.js';
import { amountOf, type Check, type Step } from '../../api/step.js';
import { ticketOf } from '../../api/ticket.js';
import { windowProblem } from '../../api/windows.js';
import { getKey } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { parseDuration } from '../../lib/time.js';

const DEFAULT_DEADLINE = 600_000;

export type NamedStep = Step & { name: string };

const named = oncePer((steps: Step[]) =>
  steps.map((step, index) => ({ ...step, name: step.name ?? String(index + 1) })),
);

/** The steps of a RollingSync set, each with its name. Undefined for a set that writes everywhere at once. */
export function stepsOf({ strategy }: Pick<ApplicationSetSpec, 'strategy'>): NamedStep[] | undefined {
  if (strategy?.type !== 'RollingSync') return undefined;
  return named(strategy.rollingSync?.steps ?? []);
}

/** Undefined for a set whose applications all share one lane. */
export function lanesOf({ strategy }: Pick<ApplicationSetSpec, 'strategy'>): RollingSync['lanes'] {
  return strategy?.type === 'RollingSync' ? strategy.rollingSync?.lanes : undefined;
}

/** `by` is the label that the set's lanes go by. */
export function laneFor(by: string | undefined, labels: Record<string, string> | undefined): string {
  return (by === undefined ? undefined : getKey(labels, by)) ?? DEFAULT_LANE;
}

/** An application belongs to the first step that matches its labels. */
export function stepFor(steps: NamedStep[], labels: Record<string, string> | undefined): NamedStep | undefined {
  return steps.find(({ matchExpressions }) => selects({ matchExpressions }, labels));
}

/** `maxUpdate: 0` leaves syncing to people. */
export function isManual({ maxUpdate }: Step): boolean {
  return maxUpdate !== undefined && parseInt(String(maxUpdate), 10) === 0;
}

/** How many of a step's applications may be in flight. Manual tickets start nothing, so they need no cap. */
export function capOf(step: Step, members: number): number {
  if (step.maxUpdate === undefined || isManual(step)) return Infinity;
  return Math.max(1, amountOf(step.maxUpdate, members));
}

const ownDeadline = oncePer((step: Step) => parseDuration(step.progressDeadline ?? '') ?? DEFAULT_DEADLINE);

export function deadlineOf(step: Step | undefined): number {
  return step ? ownDeadline(step) : DEFAULT_DEADLINE;
}

function repeated(names: string[]): string[] {
  return [...new Set(names.filter((name, index) => names.indexOf(name) !== index))];
}

function checkProblem({ prometheus, http, interval }: Check): string | undefined {
  if ((prometheus === undefined) === (http === undefined)) return 'needs exactly one of prometheus and http';
  if (prometheus && prometheus.min === undefined && prometheus.max === undefined) return 'needs min or max';
  if (interval !== undefined && (parseDuration(interval) ?? 0) < 1000) return 'needs an interval of at least 1s';
  return undefined;
}

function problemsOfStep(step: NamedStep): string[] {
  const checks = step.checks ?? [];
  return [
    ...(step.matchExpressions ?? []).map(requirementProblem),
    ...(step.windows ?? []).map(windowProblem),
    ...checks.map((check) => checkProblem(check)?.replace(/^/, () => `check "${check.name}" `)),
    ...repeated(checks.map(({ name }) => name)).map((name) => `two checks are named "${name}"`),
    deadlineOf(step) === 0 ? 'progressDeadline must be longer than zero' : undefined,
  ].flatMap((problem) => (problem === undefined ? [] : [`step ${step.name}: ${problem}`]));
}

/** What is wrong with a strategy that the schema cannot see. */
export function strategyProblems(spec: Pick<ApplicationSetSpec, 'strategy'>): string[] {
  const { type = '', deletionOrder = '' } = spec.strategy ?? {};
  const steps = stepsOf(spec);
  const problems: string[] = [];
  if (!['', 'AllAtOnce', 'RollingSync'].includes(type)) {
    problems.push(`strategy.type is "${type}"; use RollingSync or AllAtOnce`);
  }
  if (type === '' && spec.strategy?.rollingSync?.steps?.length) {
    problems.push(
      'strategy has steps but no type; set strategy.type to RollingSync, or to AllAtOnce to leave them unused',
    );
  }
  if (!['', 'allatonce', 'reverse'].includes(deletionOrder.toLowerCase())) {
    problems.push(`strategy.deletionOrder is "${deletionOrder}"; use Reverse or AllAtOnce`);
  }
  if (steps?.length === 0) problems.push('a RollingSync strategy needs at least one entry in rollingSync.steps');
  const twice = repeated((steps ?? []).map(({ name }) => name)).map((name) => `two steps are named "${name}"`);
  return [...problems, ...twice, ...(steps ?? []).flatMap(problemsOfStep)];
}

/** What a RollingSync set asks for that pinning cannot grant. */
export function strategyWarnings({ ignoreApplicationDifferences = [] }: ApplicationSetSpec): string[] {
  return ignoreApplicationDifferences
    .flatMap(({ jsonPointers = [], jqPathExpressions = [] }) => [...jsonPointers, ...jqPathExpressions])
    .filter((path) => path.includes('targetRevision'))
    .map(
      (path) => `ignoreApplicationDifferences cannot keep ${path}, which holds the pin; hold the application instead`,
    );
}

/** For an Application that no plan has, as after an edit from `AllAtOnce`, its labels tell, and failing those its ticket. */
export function stepByItself(steps: NamedStep[], live: Application): NamedStep | undefined {
  return stepFor(steps, live.metadata.labels) ?? steps.find(({ name }) => name === ticketOf(live)?.step);
}
