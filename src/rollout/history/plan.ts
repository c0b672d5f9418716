import type { ApplicationSetSpec } from '../../api/application-set.js';
import { PLAN_FORMAT, type Plan, type PlannedApplication, type StoredPlan, type Target } from '../../api/plan.js';
import { giveWay, mapInTurns } from '../../lib/concurrency/turns.js';
import { clip, compareText, digestOf, isObject, sameJson } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';
import { livePins, type Desired, type DesiredApplication } from '../desired.js';
import { lanesOf, stepFor, stepsOf, type NamedStep } from '../step/strategy.js';

type Draft = Omit<PlannedApplication, 'step'>;

/** Covers every template of a set, the generators' own included. */
function templateDigest(spec: ApplicationSetSpec): string {
  const own = spec.generators.flatMap((entry) => Object.values(entry).map((kind) => isObject(kind) && kind.template));
  return digestOf([spec.template, spec.templatePatch, spec.goTemplate ?? false, own.filter(Boolean)]);
}

function draftOf(fresh: DesiredApplication, before: PlannedApplication | undefined, desired: Desired): Draft {
  const { metadata, target, pullRequest } = fresh;
  if (!target) {
    const frozen = { message: clip(fresh.unreadable ?? ''), mayBeWork: true };
    return { metadata, pullRequest, target: before?.target, frozen };
  }
  if (before?.target?.digest !== target.digest) return { metadata, pullRequest, target };
  // A commit that leaves an application alone leaves its pin alone too.
  const revisions = livePins(desired, metadata.name, before.target);
  return { metadata, pullRequest, target: { ...target, revisions, reads: before.target.reads ?? target.reads } };
}

/** What an incomplete generation misses is carried forward, frozen. */
function missingFrom(desired: Desired, previous: Plan | undefined): Draft[] {
  const [first] = desired.problems;
  if (!first) return [];
  const missing = new Map<string, Draft>();
  for (const [name, { metadata, target, pullRequest }] of previous?.applications ?? []) {
    const frozen = { message: clip(first.message, 300), mayBeWork: !target };
    missing.set(name, { metadata, target, pullRequest, frozen });
  }
  for (const { application, message } of desired.problems) {
    if (!application?.name) continue;
    const frozen = { message: clip(message, 300), mayBeWork: true };
    missing.set(application.name, { metadata: application, ...missing.get(application.name), frozen });
  }
  return [...missing.values()].filter(({ metadata }) => !desired.applications.has(metadata.name));
}

async function planFor(
  spec: ApplicationSetSpec,
  steps: NamedStep[],
  desired: Desired,
  previous?: Plan,
): Promise<StoredPlan> {
  const drafts = await mapInTurns(desired.applications, ([name, fresh]) =>
    draftOf(fresh, previous?.applications.get(name), desired),
  );
  const applications = await mapInTurns([...drafts, ...missingFrom(desired, previous)], (draft) => ({
    ...draft,
    step: stepFor(steps, draft.metadata.labels)?.name,
  }));
  return {
    format: PLAN_FORMAT,
    template: templateDigest(spec),
    complete: desired.problems.length === 0,
    pins: desired.pins,
    generatorPins: desired.generatorPins,
    lanesBy: lanesOf(spec)?.by,
    applications: applications.sort((a, b) => compareText(a.metadata.name, b.metadata.name)),
  };
}

export interface DraftInput {
  spec: ApplicationSetSpec;
  desired: Desired;
  /** The plan and the steps of the newest generated Rollout. */
  previous: Plan | undefined;
  previousSteps: string[] | undefined;
}

export interface DraftPlan {
  plan: StoredPlan;
  /** Why it calls for a Rollout. `members`: the steps have changed, or an application's step has. `targets`: anything else. */
  change: 'members' | 'targets' | undefined;
}

function changeFrom(previous: Plan | undefined, next: StoredPlan): DraftPlan['change'] {
  if (!previous) return next.complete || next.applications.some(({ target }) => target) ? 'targets' : undefined;
  let changed = next.applications.length !== previous.applications.size;
  for (const { metadata, step, target } of next.applications) {
    const before = previous.applications.get(metadata.name);
    if (before && before.step !== step) return 'members';
    changed ||= !before || before.target?.digest !== target?.digest;
  }
  return changed ? 'targets' : undefined;
}

/** The plan that a generation calls for, before departures and newcomers are noted in it. */
export async function draftPlan({ spec, desired, previous, previousSteps }: DraftInput): Promise<DraftPlan> {
  const steps = stepsOf(spec) ?? [];
  const plan = await planFor(spec, steps, desired, previous);
  await giveWay();
  return { plan, change: stepsHaveChanged(previousSteps, steps) ? 'members' : changeFrom(previous, plan) };
}

/**
 * An earlier plan, for release through today's steps. Applications stay in the steps that they are in now. One that was
 * in no step then has passed no gate with that plan, so it is left as it is. A rollback deletes nothing. `current` is the lane's newest generated plan.
 */
export async function restoredPlan(restored: Plan, current: Plan, steps: NamedStep[]): Promise<StoredPlan> {
  const laned = (restored.lanesBy ?? current.lanesBy) !== undefined;
  const applications = await mapInTurns(restored.applications.values(), ({ metadata, target, step: then }) => {
    const now = current.applications.get(metadata.name);
    // It may be of another lane by now.
    if (!now && laned) return [];
    const step = stepFor(steps, (now?.metadata ?? metadata).labels)?.name;
    return target && (then !== undefined || step === undefined)
      ? [{ metadata, target, step, arrival: now?.arrival }]
      : [];
  });
  const { format, template, pins, generatorPins } = restored;
  return { format, template, pins, generatorPins, complete: true, applications: applications.flat() };
}

const byStep = oncePer((plan: Plan) => groupBy(plan.applications.values(), ({ step }) => step));

/** A plan's applications in one step, or with `undefined` in none. By name. */
export function membersOf(plan: Plan, step: string | undefined): readonly PlannedApplication[] {
  return byStep(plan).get(step) ?? [];
}

/** A newcomer's target at the revisions that its step has released. */
export const joinedTarget = oncePer(
  ({ target, joined }: PlannedApplication): Target | undefined =>
    target && joined && { ...target, revisions: joined.revisions, digest: joined.digest, reads: joined.reads },
);

export function stepsHaveChanged(before: string[] | undefined, steps: NamedStep[]): boolean {
  const names = steps.map(({ name }) => name);
  return before !== undefined && !sameJson(before, names);
}
