/** Leaving is work: an Application that the set no longer generates goes through the gates of its last step. */
import type { Application } from '../../api/application.js';
import { expiryOf, holdOn } from '../../api/hold.js';
import type { Leaver } from '../../api/plan.js';
import type { Rollout } from '../../api/rollout.js';
import { lacks } from '../desired.js';
import type { PipelineView } from '../pipeline.js';
import { mayDelete } from '../policy.js';
import { heldBy } from './assess-member.js';
import { flagsOf, type AppAssessment } from './assessment.js';
import { send, type MachineState } from './machine.js';
import { projectWindow } from './project-window.js';

type Departure = MachineState & Pick<AppAssessment, 'reason' | 'message' | 'flags' | 'wakeAt'>;

/** What the newest generated plan says of an Application's departure. */
export function leaverNamed({ plans, history }: PipelineView, name: string): Leaver | undefined {
  return plans.get(history.newestGenerated?.spec.number ?? 0)?.leavers.get(name);
}

function listsLeaver({ plans }: PipelineView, rollout: Rollout | undefined, { name, after, former }: Leaver): boolean {
  const listed = plans.get(rollout?.spec.number ?? 0)?.leavers.get(name);
  return listed?.after === after && listed.former?.step === former?.step;
}

/** The Rollout with which a step has let a leaver go. A closed pull request waits behind nothing that needs a person. */
function rolloutPassedWithout(pipeline: PipelineView, leaver: Leaver, step: string): Rollout | undefined {
  const { history } = pipeline;
  const rollout = leaver.closed ? history.newest : history.released(step);
  return rollout && !history.isAborted(rollout) && listsLeaver(pipeline, rollout, leaver) ? rollout : undefined;
}

/** The Rollout that authorises a delete: the one that the leaver's own step has passed with it. */
export function authorizingRollout(pipeline: PipelineView, leaver: Leaver): Rollout | undefined {
  return leaver.former && rolloutPassedWithout(pipeline, leaver, leaver.former.step);
}

/** The step whose pass a delete still waits for: the leaver's own, then the last. Until that one, a revert loses nothing. */
function awaitedStep(pipeline: PipelineView, leaver: Leaver | undefined): string | undefined {
  const steps = [leaver?.former?.step ?? [], [...pipeline.steps.keys()].slice(-1)].flat();
  return steps.find((step) => !leaver || !rolloutPassedWithout(pipeline, leaver, step));
}

/** An Application that a complete generation lacks, and that has not been deleted yet. */
function assessUnwanted(pipeline: PipelineView, live: Application, at: MachineState, now: number): Departure {
  const hold = holdOn(live, now);
  if (hold) {
    const message = `it has left the set, but is ${heldBy(hold).message}`;
    const aside = send(at, { type: 'set aside' });
    return { ...aside, reason: 'Held', message, flags: ['heldLeaver'], wakeAt: expiryOf(hold) };
  }
  const waiting = (reason: string, why: string, wakeAt?: number): Departure => ({
    ...send(at, { type: 'must wait' }),
    reason,
    message: `it has left the set, and is to be deleted: ${why}`,
    flags: [],
    wakeAt,
  });
  const due: Departure = { ...waiting('AwaitingDeletion', 'its turn has not come'), flags: ['deletable'] };
  if (pipeline.steps.size === 0) return due;
  const awaited = awaitedStep(pipeline, leaverNamed(pipeline, live.metadata.name));
  if (awaited !== undefined) return waiting('AwaitingGate', `step ${awaited} has not passed a rollout without it`);
  const window = projectWindow(pipeline, live, now);
  return 'reason' in window ? waiting(window.reason, window.message, window.wakeAt) : { ...due, wakeAt: window.wakeAt };
}

/** Where the departure of an owned Application stands. Undefined if it is not leaving. */
export function assessDeparture(
  pipeline: PipelineView,
  live: Application,
  at: MachineState,
  now: number,
): Departure | undefined {
  const { snapshot, desired, steps } = pipeline;
  const { name, deletionTimestamp } = live.metadata;
  const leaver = leaverNamed(pipeline, name);
  const lacking = lacks(desired, name);
  if (!mayDelete(snapshot.set.spec) || !(leaver || lacking)) return undefined;
  if (deletionTimestamp) {
    const message = 'it has left the set, and is being deleted';
    return { ...send(at, { type: 'deleted' }), reason: 'BeingDeleted', message, flags: ['leaver', 'terminating'] };
  }
  const frozen = 'it has left the set, but nothing is deleted while generation is incomplete';
  const leaving: Departure = lacking
    ? assessUnwanted(pipeline, live, at, now)
    : { ...send(at, { type: 'must wait' }), reason: 'Frozen', message: frozen, flags: [] };
  const next = steps.get(leaver?.former?.step ?? '')?.next;
  const flags = flagsOf({
    leaver: true,
    unwanted: lacking,
    unlisted: steps.size > 0 && !leaver,
    departing: leaver && !leaver.closed && listsLeaver(pipeline, next, leaver) && !authorizingRollout(pipeline, leaver),
  });
  return { ...leaving, flags: [...leaving.flags, ...flags] };
}
