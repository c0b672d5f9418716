/** Promise 7. Each list and text has a bound of its own, but at their worst they add up to more than an object may hold. */
import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSetStatus, LaneSummary } from '../../api/application-set-status.js';
import { isArgoSet, toServer } from '../../api/argo-set.js';
import { MAX_LISTED_PINS, type Pin, type RolloutStatus, type StepRecord } from '../../api/rollout.js';
import { clip } from '../../lib/json.js';
import { withoutLogins } from '../../lib/mask.js';

/** The rest of 256 KiB is for what people write: the set's spec, and a Rollout's `MAX_COMMAND_BYTES`. */
export const MAX_SET_STATUS_BYTES = 192 * 1024;
const MAX_ROLLOUT_STATUS_BYTES = 96 * 1024;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** A character takes up to six bytes in JSON. */
function clipBytes<T extends string | undefined>(text: T, bytes: number): T {
  if (text === undefined || text.length * 6 <= bytes) return text;
  let clipped = clip(text, bytes);
  while (bytesOf(clipped) > bytes) clipped = clip(text, Math.floor(clipped.length * 0.8));
  return clipped as T;
}

/** The pins that a Rollout or a status lists. The plan holds them all, in full. */
export function listedPins(pins: Pin[]): Pin[] {
  return pins.slice(0, MAX_LISTED_PINS).map((pin) => ({
    ...pin,
    repoURL: clipBytes(withoutLogins(pin.repoURL), 320),
    chart: clipBytes(pin.chart, 128),
    targetRevision: clipBytes(pin.targetRevision, 256),
    revision: clipBytes(pin.revision, 128),
    subject: clipBytes(pin.subject, 192),
  }));
}

function truncateMessages<T extends { message?: string }>(items: T[] | undefined, bytes: number): T[] | undefined {
  return items?.map((item) => ({ ...item, message: clipBytes(item.message, bytes) }));
}

/** As many lanes as fit in brief. What room is left goes to the steps of the first. */
function fitLanes(bytes: number, lanes: LaneSummary[]): LaneSummary[] {
  let room = bytes;
  const fits = (part: unknown): boolean => (room -= bytesOf(part) + 10) >= 0;
  return lanes
    .map(({ steps, ...lane }) => ({ ...lane, message: clipBytes(lane.message, 256) }))
    .filter(fits)
    .map((lane, index) => {
      const steps = truncateMessages(lanes[index]?.steps, 256);
      return steps && fits(steps) ? { ...lane, steps } : lane;
    });
}

/** Shortens messages and names fewer held deletions, and then lists only as many lanes and applications as there is room for. */
function fitInto(bytes: number, status: ApplicationSetStatus): ApplicationSetStatus {
  if (bytesOf(status) <= bytes) return status;
  // `resources` only repeats the applications, for Argo CD's own pages.
  const { heldDeletions: held, resources, ...rest } = status;
  const frame = {
    ...rest,
    conditions: truncateMessages(status.conditions, 1024),
    steps: truncateMessages(status.steps, 256),
    warnings: status.warnings?.map((warning) => clipBytes(warning, 256)),
    heldDeletions: held && { ...held, applications: held.applications.slice(0, 20) },
    lanes: undefined,
    applicationStatus: [],
  };
  const lanes = status.lanes && fitLanes((bytes - bytesOf(frame)) / 2, status.lanes);
  let room = bytes - bytesOf({ ...frame, lanes });
  const applicationStatus = truncateMessages(status.applicationStatus, 256)
    ?.map((one) => ({ ...one, problem: clipBytes(one.problem, 256) }))
    .filter((one) => (room -= bytesOf(one) + 1) >= 0);
  return { ...frame, lanes, applicationStatus };
}

export function fitSetStatus(set: ApplicationSet, status: ApplicationSetStatus): ApplicationSetStatus {
  if (!isArgoSet(set)) return fitInto(MAX_SET_STATUS_BYTES, status);
  // One of Argo CD's sets stores its status twice: in Argo's fields, and compressed.
  const half = fitInto(MAX_SET_STATUS_BYTES / 2, status);
  return half === status || bytesOf(toServer({ ...set, status }).status) <= MAX_SET_STATUS_BYTES ? status : half;
}

/** Shortens messages, and drops the checks of steps that have passed, which no decision reads again. */
export function fitRolloutStatus(status: RolloutStatus): RolloutStatus {
  if (bytesOf(status) <= MAX_ROLLOUT_STATUS_BYTES) return status;
  const brief = (step: StepRecord): StepRecord => ({
    ...step,
    message: clipBytes(step.message, 256),
    relapse: clipBytes(step.relapse, 256),
    checks: step.phase === 'Passed' ? undefined : truncateMessages(step.checks, 256),
  });
  return { ...status, steps: status.steps.map(brief) };
}
