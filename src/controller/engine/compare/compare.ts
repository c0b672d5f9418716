import { HEALTH_WARNING, type ApplicationCondition } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { someOf } from '../../../lib/lists.js';
import { isApplied } from '../../../sync/automation.js';
import type { Comparison, Finding } from '../../../sync/comparison.js';
import { INVALID_SPEC } from '../../../sync/conditions.js';
import { countsForHealth, unavailability } from '../../../sync/health/availability.js';
import { EXPIRED } from '../../../sync/health/release.js';
import { waveOf } from '../../../sync/hooks.js';
import { nameOf } from '../../../sync/identity.js';
import { revised, type Entry } from '../../../sync/inventory.js';
import { kindKey, type Target, type Targets } from '../../../sync/objects.js';
import { enabled, ignoresExtraneous, unsupportedCompareOptions } from '../../../sync/options.js';
import { keptFor, pruneOf, type Removal } from '../../../sync/removal.js';
import { ownerOf } from '../../../sync/tracking.js';
import { applyOptionsFor } from '../apply/prepare-write.js';
import { mayRead, prohibition } from '../cluster/permissions.js';
import type { ClusterPass } from '../context.js';
import { judgeHealth } from '../health/health.js';
import { dropStrayNotes, hasExpired, noteSuccess } from '../health/notes.js';
import type { Subject } from '../health/release-health.js';
import { findRemains, type Found } from '../prune/candidates.js';
import type { Desired } from '../render/render.js';
import { steadyTargets } from '../render/unstable-values.js';
import { isPlaced, judgingFor, settleSuspects, verdictOn, type Judging, type Placed, type Verdict } from './drift.js';

/** The cluster, set against a render. */
export interface Survey extends Comparison {
  warnings: ApplicationCondition[];
  /** The live object behind each finding that has one. */
  subjects: Map<Finding, Subject>;
  /** What the inventory should learn. */
  changes: [string, Entry | undefined][];
  /** A watch has yet to list, so nothing can be said. */
  pending: boolean;
}

function emptySurvey(): Survey {
  return { findings: [], errors: [], warnings: [], subjects: new Map(), changes: [], pending: false };
}

function add(survey: Survey, finding: Finding, subject?: Subject): void {
  survey.findings.push(finding);
  if (subject) survey.subjects.set(finding, subject);
}

function addMissing(pass: ClusterPass, survey: Survey, target: Target, { applied }: Judging): void {
  const { ref, wave, manifest } = target;
  if (hasExpired(pass, target, applied)) return add(survey, { ref, wave, state: 'synced', health: EXPIRED });
  const unavailable = countsForHealth(manifest) ? unavailability(manifest, ref) : undefined;
  add(survey, { ref, wave, state: 'missing', unavailable });
}

function addUnknown(survey: Survey, { ref }: Pick<Target, 'ref'>, cause: string): void {
  add(survey, { ref, wave: 0, state: 'unknown' });
  if (survey.errors.length < 3 && !survey.errors.includes(cause)) survey.errors.push(cause);
}

function isReadable(pass: ClusterPass, target: Placed, survey: Survey): boolean {
  const { ref, wave, id } = target;
  const confined = pass.link.confinement(ref);
  if (confined !== undefined) {
    addUnknown(survey, target, confined);
    return false;
  }
  const visible = mayRead(pass, target);
  const readiness = visible || pass.inventory.get(id)?.uid ? pass.objects.readiness(target) : undefined;
  if (readiness?.kind === 'pending') survey.pending = true;
  else if (readiness?.kind === 'unknown') addUnknown(survey, target, readiness.cause);
  else if (visible) return true;
  else {
    // It reads the same whether or not it exists, and a sync says why it cannot be applied.
    add(survey, { ref, wave, state: 'missing' });
    const message = prohibition(pass, ref);
    if (message !== undefined) survey.warnings.push({ type: INVALID_SPEC, message });
  }
  return false;
}

/** The declared objects that can be read. The others are entered as missing or unknown. */
function readable(pass: ClusterPass, { targets, answers }: Desired, survey: Survey): Placed[] {
  const options = pass.application.spec.syncPolicy?.syncOptions ?? [];
  return targets.objects.filter((target): target is Placed => {
    const { ref, wave, id } = target;
    const answer = answers.get(kindKey(ref));
    if (answer?.kind === 'served' && isPlaced(target)) {
      return isReadable(pass, target, survey);
    }
    pass.later(pass.timings.patience / 6);
    const expected = target.definedBy !== undefined || enabled('SkipDryRunOnMissingResource', options, target.manifest);
    const cause = answer?.kind === 'unknown' ? answer.cause : 'the cluster does not serve it';
    if (answer?.kind === 'absent' && expected && !crdExists(pass, target, id))
      add(survey, { ref, wave, state: 'missing' });
    else addUnknown(survey, target, `kind ${kindKey(ref)} is unknown: ${cause}`);
    return false;
  });
}

/** An object whose CRD is still there has not gone just because discovery omits its kind. */
function crdExists({ inventory, objects }: ClusterPass, { definedBy }: Target, id: string): boolean {
  const crdId = `apiextensions.k8s.io/CustomResourceDefinition:/${definedBy}`;
  const crd = inventory.get(crdId);
  return (
    inventory.get(id)?.uid !== undefined && crd !== undefined && objects.watched({ id: crdId, ...crd }) !== undefined
  );
}

function warnOfSharing(survey: Survey, { ref }: Target, application: string): void {
  const message = `${nameOf(ref)} is also part of application ${application.slice(application.indexOf('/') + 1)}`;
  survey.warnings.push({ type: 'SharedResourceWarning', message });
}

/** Whether an object's marks are acceptable. One that we applied and another then marked is not fought over. */
function reviewMarks(pass: ClusterPass, target: Placed, live: Manifest, survey: Survey): boolean {
  const { id, ref, resource } = target;
  const { uid } = live.metadata;
  const owner = ownerOf(live, pass.tracking);
  const entry = pass.inventory.get(id);
  const recorded = entry !== undefined && entry.uid === uid;
  const ours = owner === pass.tracking.instance;
  const shared = pass.link.claims.otherDeclaring(id, pass.key);
  const rival = shared ?? (ours || recorded ? undefined : owner);
  if (rival !== undefined) warnOfSharing(survey, target, rival);
  // Argo CD puts no marks on a CRD.
  if (owner === undefined) return ref.kind === 'CustomResourceDefinition';
  const known = ours || recorded || shared !== undefined;
  const { declared } = applyOptionsFor(pass, id);
  const current = recorded && entry.ref.version === ref.version && entry.declared === declared && !entry.movingTo;
  if (known && !current) survey.changes.push([id, { ref, resource, uid, declared }]);
  return known;
}

async function surveyDeclared(pass: ClusterPass, desired: Desired, revisions: string[], survey: Survey): Promise<void> {
  const { objects, memory } = pass;
  const judging = judgingFor(pass, isApplied(pass.application, revisions), desired.targets);
  const places = readable(
    pass,
    { ...desired, targets: await steadyTargets(pass, desired.targets, judging.applied) },
    survey,
  );
  if (survey.pending) return;
  await objects.load(places);
  const judged: [Placed, Verdict][] = [];
  for (const target of places) {
    const live = objects.get(target);
    if (live) judged.push([target, verdictOn(pass, target, live, judging)]);
    else addMissing(pass, survey, target, judging);
    if (live && !objects.watched(target)) memory.polled = true;
  }
  // Midway through a sync differences are expected, and not worth a dry run each.
  if (!memory.run || memory.run.cleaned) await settleSuspects(pass, judged, judging);
  // A failed dry run must not hold back the sync of a certain change, which may be the very one that mends it.
  const certain = judged.some(([, { state }]) => state === 'modified');
  for (const [target, { state, cause, live }] of judged) {
    const marked = reviewMarks(pass, target, live, survey);
    noteSuccess(pass, target, live);
    if (state === 'suspect' && cause !== undefined && !certain) addUnknown(survey, target, cause);
    else
      add(
        survey,
        { ref: target.ref, wave: target.wave, state: state === 'synced' && marked ? 'synced' : 'modified' },
        { id: target.id, live, manifest: target.manifest },
      );
  }
  const unstable = judged
    .filter(([target, verdict]) => target.again ?? verdict.unstable?.length)
    .map(([{ ref }]) => nameOf(ref));
  if (unstable.length === 0) return;
  const message = `The same inputs render ${someOf(unstable)} differently each time, as with a random value, so the live values are kept`;
  survey.warnings.push({ type: 'UnstableRenderWarning', message });
}

function removalOf(pass: ClusterPass, found: Found, targets: Targets): Removal {
  const why = prohibition(pass, found.ref) ?? pass.memory.objections?.get(found.id);
  if (why !== undefined) return { kind: 'keep', why };
  return keptFor(found.entry.movingTo) ?? pruneOf(found, pass.application.spec.syncPolicy?.syncOptions ?? [], targets);
}

/** Without a render, the inventory's objects still have a health. */
async function surveyRemains(pass: ClusterPass, targets: Targets | undefined, survey: Survey): Promise<void> {
  const remains = await findRemains(pass, targets);
  survey.pending ||= remains.pending;
  for (const { entry, cause } of remains.unknown) addUnknown(survey, entry, cause);
  if (remains.unknown.length > 0) pass.later(pass.timings.patience / 6);
  for (const found of remains.leftovers) {
    const { ref, live } = found;
    const leftover = targets && {
      state: 'leftover' as const,
      removal: removalOf(pass, found, targets),
      tolerated: ignoresExtraneous(live) || found.entry.movingTo !== undefined,
    };
    add(survey, { ref, wave: waveOf(live), state: 'unknown', ...leftover }, { id: found.id, live });
  }
  if (targets) for (const id of remains.released) survey.changes.push([id, undefined]);
}

async function addHealth(pass: ClusterPass, survey: Survey): Promise<void> {
  const judged = [...survey.subjects];
  const outcomes = await judgeHealth(pass, [...survey.subjects.values()]);
  for (const [index, [finding, { live }]] of judged.entries()) {
    const { health } = outcomes[index] ?? {};
    finding.health = health;
    if (health && health.status !== 'Healthy' && finding.state !== 'leftover')
      finding.unavailable = unavailability(live, finding.ref);
  }
  for (const message of new Set(outcomes.flatMap(({ warning }) => warning ?? []))) {
    survey.warnings.push({ type: HEALTH_WARNING, message });
  }
}

/** Compares the cluster with a render, or with none if `desired` is the reason why there is none. */
export async function surveyOf(pass: ClusterPass, desired: Desired | string, revisions: string[]): Promise<Survey> {
  const survey = emptySurvey();
  const options = unsupportedCompareOptions(pass.application).map((text) => `Compare option "${text}" has no effect`);
  for (const message of [...options, ...pass.config.warnings])
    survey.warnings.push({ type: 'UnsupportedWarning', message });
  if (typeof desired === 'string') {
    survey.errors.push(desired);
  } else {
    survey.errors.push(...desired.targets.problems.slice(0, 3));
    survey.warnings.push(...desired.warnings, ...desired.targets.warnings);
    await surveyDeclared(pass, desired, revisions, survey);
  }
  await surveyRemains(pass, typeof desired === 'string' ? undefined : desired.targets, survey);
  if (survey.pending) return survey;
  await addHealth(pass, survey);
  // While a sync runs, entries that it has recorded and not yet applied must stay.
  if (!pass.memory.run || pass.memory.run.cleaned) {
    pass.inventory = revised(pass.inventory, survey.changes);
    if (typeof desired !== 'string') dropStrayNotes(pass, desired.targets);
  }
  pass.memory.compared = true;
  return survey;
}
