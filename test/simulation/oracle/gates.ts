import { DEPLOYMENTS } from '../cluster/kinds.js';
import { MAX_SKEW } from '../scenario.js';
import { EPOCH, MINUTE, SECOND } from '../scheduler.js';
import { inApps, inputsOf, SET, setOf } from '../world/manifests.js';
import { imageOf } from '../world/workloads.js';
import { viewOf } from '../world/world.js';
import { STALE } from './ledger.js';
import { PROMPT, type Span, type Witness } from './witness.js';

/* Promise 8, and promise 1 as a user reads it. Nothing here knows how the controller tells work from no work. */

/** When `DENY` is open. */
const DENIED: Span = { from: EPOCH + 2 * MINUTE, until: EPOCH + 16 * MINUTE };
const UNAVAILABLE = 30 * SECOND;
const RECOVERY = 2 * MINUTE;

/** Each change and each deletion falls outside a pause and inside the windows. `hurried` lets it past the step's. */
function timingProblem(witness: Witness, app: string, steps: string[], hurried: boolean) {
  const { origin, features, freezes } = witness.world;
  const covers = ({ from, until }: Span) => from < witness.horizon && until >= origin!.sentAt;
  if (setOf(app) === SET && witness.pauses.some(covers)) return 'the set is paused';
  const isOfLane = ({ lane }) =>
    lane === undefined || witness.viewsSince(-Infinity, app).every(({ laneOf }) => laneOf(app) === lane);
  if (setOf(app) === SET && witness.timedPauses.filter(isOfLane).some(covers)) return 'its lane is paused';
  if (freezes.some(covers)) return "its project's deny window is open";
  const slack = PROMPT + (features.skew ? MAX_SKEW : 0);
  const denied = origin!.sentAt > DENIED.from + slack && origin!.sentAt < DENIED.until - slack;
  const shuts = (step: string) =>
    witness.always(Infinity, app, step, ({ windows }) => windows?.[0].duration === '14m') &&
    !witness.rolloutsOf(app).some(({ spec }) => spec.expedites?.some((one) => one.step === step));
  return denied && !hurried && steps.length > 0 && steps.every(shuts) ? "its step's deny window is open" : undefined;
}

const isApproved = ({ spec: { approvals = [], promotions = [] } }, step: string) =>
  [...approvals, ...promotions].some((approval) => approval.step === step);

function approvalProblem(witness: Witness, app: string, release: string, step: string, since: number) {
  if (!witness.always(since, app, step, ({ approval }) => approval)) return undefined;
  const approved = witness.rolloutsOf(app).some((rollout) => {
    const shown = rollout.apps.get(app);
    return isApproved(rollout, step) && shown?.step === step && shown.release === release;
  });
  return approved ? undefined : `nobody has approved that for step ${step}`;
}

const peersOf = ({ apps }: Witness, app: string) => Object.keys(apps).filter((other) => setOf(other) === setOf(app));

const pathOf = (input: string) => input.split('@')[0];

/** Each changed input was once Healthy in each earlier step that reads it, and has passed that step's checks. */
function inputProblem(witness: Witness, app: string, input: string) {
  const { features, era } = witness.world;
  const since = witness.appearance(app, input);
  const step = witness.stepOf(app)!;
  if (witness.isPromoted(app, step, since)) return undefined;
  const peers = peersOf(witness, app);
  const reads = (other: string) =>
    inputsOf(features, other, viewOf(era, setOf(app)).releaseFor(other)).some((one) => pathOf(one) === pathOf(input));
  // One that tried it and was then taken out of its step has not made it any better, for as long as it stands in Git.
  const stood = witness
    .viewsSince(since + 1, app)
    .every((view) => inputsOf(features, app, view.releaseFor(app)).includes(input));
  const stayed = stood && witness.stepSince(since, app) === step && witness.apps[app].last !== undefined;
  for (const earlier of witness.stepsBefore(since, app, step)) {
    const isReader = (other: string) =>
      reads(other) &&
      witness.sharedLaneAt(since, app, other) &&
      (witness.stepSince(since, other) === earlier || (stayed && witness.apps[other].tried.get(input) === earlier));
    const reader = peers.find(isReader);
    if (!reader) continue;
    const wasInStep = (other: string) =>
      witness.viewsSince(since - STALE, app).some(({ fleet }) => fleet[other]?.startsWith(earlier));
    if (!peers.some((other) => other !== app && witness.apps[other].healthy.has(input) && wasInStep(other)))
      return `${input} was never Healthy in step ${earlier}, where ${reader} reads it`;
    const checks =
      witness.always(since, app, earlier, (one) => one.checks) && witness.stepSince(since, reader) === earlier;
    if (checks && !peers.some((other) => witness.apps[other].checked.has(input)))
      return `${input} has not passed the check of step ${earlier}, where ${reader} reads it`;
  }
}

/** Whether an application has been without pods for long enough, and has not been well for long enough since. */
function isDown(witness: Witness, app: string, release: string) {
  const { outages, meddledAt } = witness.apps[app];
  const deployment = witness.world.destination.get(DEPLOYMENTS, inApps(app));
  if (meddledAt > -Infinity || (deployment && imageOf(deployment) !== release)) return false;
  let [down, wellSince] = [false, -Infinity];
  for (const { from, until } of outages.filter((outage) => outage.release === release)) {
    if (from - wellSince > RECOVERY - PROMPT) down = false;
    down ||= Math.min(until, witness.horizon) - from > UNAVAILABLE + PROMPT && witness.retriedAt < from;
    wellSince = until;
  }
  return down && witness.now - wellSince < RECOVERY - PROMPT;
}

/** An earlier step is healthy now, on the releases that have gone with this one since it appeared. */
function relapseProblem(witness: Witness, app: string, step: string, since: number) {
  const { faults } = witness.world;
  const { meddledAt, last } = witness.apps[app];
  // Whoever was left behind catches up with what its step has passed.
  if (faults.blindUntil > -Infinity || meddledAt > -Infinity || !last || witness.stepSince(-Infinity, app) !== step)
    return undefined;
  if (witness.isPromoted(app, step, since)) return undefined;
  const views = witness.viewsSince(since, app);
  for (const earlier of witness.stepsBefore(since, app, step)) {
    const down = Object.keys(views[0].fleet).filter((other) => {
      const release = views[0].releaseFor(other);
      const steady =
        witness.stepSince(since, other) === earlier && views.every((view) => view.releaseFor(other) === release);
      return steady && witness.shareLane(since - STALE, app, other) && isDown(witness, other, release);
    });
    if (down.length > 0 && witness.always(since, app, earlier, ({ maxFailures = 0 }) => down.length > maxFailures))
      return `${down.join(', ')} of step ${earlier} has been without pods`;
  }
}

/** Those that join one cluster together start in the order of their steps. */
function newcomerProblem(witness: Witness, app: string, step: string) {
  const { eras } = witness.world;
  const joinedIn = (name: string) => eras.find((era) => name in viewOf(era, setOf(app)).fleet);
  const era = joinedIn(app)!;
  if (!witness.rolloutsOf(app).some(({ createdAt }) => createdAt < era.from)) return undefined;
  if (witness.isPromoted(app, step, era.from)) return undefined;
  const earlier = witness.stepsBefore(era.from + 1, app, step);
  const ahead = Object.entries(witness.apps).find(
    ([other, { healthy, meddledAt }]) =>
      joinedIn(other) === era &&
      eras.slice(eras.indexOf(era)).every(({ fleet }) => fleet[other] === era.fleet[other] && app in fleet) &&
      earlier.includes(era.fleet[other]) &&
      witness.shareLane(era.from, app, other) &&
      healthy.size === 0 &&
      meddledAt === -Infinity,
  );
  return ahead && `${ahead[0]}, which joined with it in an earlier step, has not come up`;
}

function whyNotStart(witness: Witness, app: string, release: string, created: boolean) {
  const { had, last } = witness.apps[app];
  const step = witness.stepOf(app);
  const rolledBack = witness.isRolledBackTo(app, release);
  const timing = timingProblem(witness, app, step ? [step] : [], rolledBack);
  if (timing || !step || rolledBack || had.has(release)) return timing;

  const inputs = inputsOf(witness.world.features, app, release);
  const since = Math.max(...inputs.map((input) => witness.appearance(app, input)));
  const isNew = created && (!last || witness.viewsSince(last.at, app).some(({ fleet }) => !(app in fleet)));
  // What its step runs already has been through the earlier ones.
  const released = (input: string) =>
    peersOf(witness, app).some((peer) => witness.apps[peer].tried.get(input) === step);
  const known = [...had].flatMap((one) => inputsOf(witness.world.features, app, one));
  const changed = inputs.filter((input) => !known.includes(input) && !released(input));
  return (
    (isNew
      ? had.size === 0 && newcomerProblem(witness, app, step)
      : approvalProblem(witness, app, release, step, since)) ||
    changed.map((input) => inputProblem(witness, app, input)).find(Boolean) ||
    relapseProblem(witness, app, step, since)
  );
}

/** For each operation that the controller starts for a rollout. */
export function changeProblem(witness: Witness, app: string, release: string, created: boolean) {
  const why = whyNotStart(witness, app, release, created);
  return why && `${app} was sent ${release}, but ${why}`;
}

/** For each Application that the controller deletes while its set lives. */
export function departureProblem(witness: Witness, app: string) {
  const { eras } = witness.world;
  const views = witness.viewsSince(witness.apps[app].createdAt - 10 * MINUTE, app);
  const labels = [...new Set(views.flatMap(({ fleet }) => fleet[app]?.replace(/-x|~/, '') ?? []))];
  // An application that is created with a wrong label has never been held by its step.
  const steps = views.some(({ fleet }) => labels.includes(fleet[app]) && witness.apps[app].last) ? labels : [];
  const since = Math.min(witness.apps[app].createdAt, eras.findLast(({ fleet }) => app in fleet)?.from ?? Infinity);
  const kept = steps.filter((step) => witness.always(since, app, step, () => true));
  const timing = timingProblem(witness, app, kept.length === steps.length ? steps : [], false);
  const gated = steps.length > 0 && steps.every((step) => witness.always(since, app, step, ({ approval }) => approval));
  const approved = witness
    .rolloutsOf(app)
    .some(
      (rollout) => steps.some((step) => isApproved(rollout, step)) && rollout.spec.deletes?.applications.includes(app),
    );
  const why = timing ?? (gated && !approved ? `nobody has approved that for step ${steps.join(' or ')}` : undefined);
  return why && `${app} was deleted, but ${why}`;
}
