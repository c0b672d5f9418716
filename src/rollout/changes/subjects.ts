import { RESOURCES_FINALIZER } from '../../api/annotations.js';
import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSpec } from '../../api/application-spec.js';
import { appliedSyncs } from '../../api/application-state.js';
import type { ResourceStatus } from '../../api/application-status.js';
import type { ChangedApplication, Changes, StoredChanges } from '../../api/changes.js';
import type { Plan, Target } from '../../api/plan.js';
import { revisionsOf } from '../../api/source.js';
import { withStatusLogins } from '../../api/status-logins.js';
import { ticketOf } from '../../api/ticket.js';
import { reviseApplication } from '../../generate/revise.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import { digestOf } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { pinSpec, withoutAutomation } from '../application/writes.js';
import { membersOf } from '../history/plan.js';
import { mayUpdate } from '../policy.js';
import { predecessorsOf, type Offer } from './offers.js';

/** A spec whose sources are pinned to these revisions. */
export interface Release {
  spec: ApplicationSpec;
  revisions: string[];
}

/** An application that a step would create, update or delete. */
export interface AffectedApplication {
  metadata: GeneratedApplication['metadata'];
  live?: Application;
  /** What its objects are from. After a sync that did not finish there are two. */
  before: Release[];
  /** Absent if it is deleted. */
  target?: Target;
}

type ApplicationLookup = (name: string) => Application | undefined;

const releaseOf = ({ spec, revisions }: Release): Release => ({ spec: pinSpec(spec, revisions), revisions });

function releasesOf(live: Application): Release[] {
  const { source, sources, ...rest } = withoutAutomation(live.spec);
  return appliedSyncs(withStatusLogins(live)).map((sync) =>
    releaseOf({ spec: { ...rest, source: sync.source, sources: sync.sources }, revisions: revisionsOf(sync) }),
  );
}

/** What a sync has left in the cluster, though the source no longer has it. */
export function leftoversOf(live: Application | undefined): ResourceStatus[] {
  return live?.status?.resources?.filter(({ requiresPruning, hook }) => requiresPruning && !hook) ?? [];
}

/** The digest of the target that it has passed on or is being synced to, and so needs no new ticket for. */
function heldDigest(live: Application): string | undefined {
  const { digest, outcome } = ticketOf(live) ?? {};
  return (outcome?.state ?? 'Healthy') === 'Healthy' ? digest : undefined;
}

/** Every leaver waits for the last step, so that step's pass deletes those of the others too. */
function leaversOf({ rollout, step }: Offer, plan: Plan): string[] {
  const isLast = rollout.spec.steps.at(-1) === step;
  return [...plan.leavers.values()].flatMap(({ name, former }) => (isLast || former?.step === step ? name : []));
}

/** The applications whose state decides what the step would receive. */
export function namesIn(offer: Offer, plan: Plan): string[] {
  return [...leaversOf(offer, plan), ...membersOf(plan, offer.step).map(({ metadata }) => metadata.name)];
}

const isStaying = (live: Application | undefined): live is Application =>
  live !== undefined && !live.metadata.deletionTimestamp;

function deletedBy(offer: Offer, plan: Plan, applicationNamed: ApplicationLookup): Promise<AffectedApplication[]> {
  const staying = leaversOf(offer, plan).map(applicationNamed).filter(isStaying);
  return mapInTurns(staying, (live) => ({ metadata: live.metadata, live, before: releasesOf(live) }));
}

/** For a step that has yet to take the Rollout: from what each Application says that it runs. */
export async function subjectsAhead(
  offer: Offer,
  plan: Plan,
  applicationNamed: ApplicationLookup,
): Promise<AffectedApplication[]> {
  const changed = await mapInTurns(membersOf(plan, offer.step), ({ metadata, target }): AffectedApplication[] => {
    const live = applicationNamed(metadata.name);
    if (!target || (live && heldDigest(live) === target.digest)) return [];
    return [{ metadata, live, target, before: live ? releasesOf(live) : [] }];
  });
  return [...(await deletedBy(offer, plan, applicationNamed)), ...changed.flat()];
}

/** For a step that has taken it, whose Applications no longer show what they ran: from the plans that it had before. */
export async function subjectsBehind(
  offer: Offer,
  plan: Plan,
  earlier: Plan[],
  applicationNamed: ApplicationLookup,
): Promise<AffectedApplication[]> {
  const changed = await mapInTurns(membersOf(plan, offer.step), ({ metadata, target }): AffectedApplication[] => {
    const targets = earlier.flatMap(({ applications }) => applications.get(metadata.name)?.target ?? []);
    const distinct = [...new Map(targets.map((one) => [one.digest, one])).values()];
    if (!target || (distinct.length === 1 && distinct[0]?.digest === target.digest)) return [];
    return [{ metadata, target, before: distinct.map(releaseOf) }];
  });
  return [...(await deletedBy(offer, plan, applicationNamed)), ...changed.flat()];
}

/** The spec that a ticket for its target would write. Throws a FieldPathError if the set's rules cannot be applied. */
export function releaseAfter(set: ApplicationSet, { metadata, live }: AffectedApplication, target: Target): Release {
  const { spec: wanted, revisions } = releaseOf(target);
  const kept = live && !mayUpdate(set.spec) ? live.spec : undefined;
  const spec = kept ?? (live ? reviseApplication(live, { metadata, spec: wanted }, set).spec : wanted);
  return releaseOf({ spec, revisions });
}

const stateDigest = oncePer((live: Application): string =>
  digestOf([
    heldDigest(live),
    isStaying(live),
    releasesOf(live),
    leftoversOf(live).map(({ kind, namespace, name }) => [kind, namespace, name]),
    live.metadata.finalizers?.filter((name) => name.startsWith(RESOURCES_FINALIZER)),
  ]),
);

/** Changes whenever what the step would receive may have. `names` is `namesIn` the Rollout's plan. */
export async function basisOf(
  set: ApplicationSet,
  offer: Offer,
  names: string[],
  applicationNamed: ApplicationLookup,
): Promise<string> {
  const { taken, released } = predecessorsOf(offer);
  const states = await mapInTurns(names, (name) => {
    const live = applicationNamed(name);
    return live && stateDigest(live);
  });
  const rules = [set.spec.ignoreApplicationDifferences, mayUpdate(set.spec)];
  return digestOf([offer.rollout.spec.plan.digest, taken?.spec.number, released?.spec.number, rules, states]);
}

/** Whether a stored answer is about what a step received when it took the Rollout. */
export function isRecordOf(stored: Pick<StoredChanges, 'plan' | 'follows'>, offer: Offer): boolean {
  const { taken } = predecessorsOf(offer);
  // The Rollout before it may no longer be kept.
  return stored.plan === offer.rollout.spec.plan.digest && stored.follows === (taken?.spec.number ?? stored.follows);
}

/** What can be said without a source. */
export function outlineChanges(subjects: AffectedApplication[]): Changes {
  const counts = { create: 0, update: 0, delete: 0 };
  const applications = subjects.map(({ metadata: { name }, live, before, target }): ChangedApplication => {
    const action = target ? (live || before.length > 0 ? 'update' : 'create') : 'delete';
    counts[action] += 1;
    return { name, action, from: before[0]?.revisions ?? [], to: target?.revisions ?? [] };
  });
  const rank = ({ action }: ChangedApplication): number => ['delete', 'create', 'update'].indexOf(action);
  return { counts, applications: applications.sort((a, b) => rank(a) - rank(b)), commits: [], sections: {}, cut: [] };
}
