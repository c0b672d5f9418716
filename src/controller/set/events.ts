import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { Condition, LaneSummary, StepSummary } from '../../api/application-set-status.js';
import { describeDeletes } from '../../api/deletes.js';
import type { RecordEntry } from '../../api/record.js';
import { DEFAULT_LANE, laneOfRollout, type Rollout, type StepRecord } from '../../api/rollout.js';
import { ticketOf } from '../../api/ticket.js';
import { clip } from '../../lib/json.js';
import { groupBy, someOf } from '../../lib/lists.js';
import type { Offer } from '../../rollout/changes/offers.js';
import type { ChangeSummary } from '../../rollout/changes/summary.js';
import { hasEnded, isPromoted, leftBehind, recordOf } from '../../rollout/history/history.js';
import { describeLane } from '../../rollout/pipeline.js';
import { describeEntry } from '../../rollout/record/describe.js';
import { describeStep } from '../../rollout/status/summary.js';
import type { Context } from '../context.js';
import { ApprovalRequests } from '../notify/approval-requests.js';
import { logAudit, milestoneOf } from '../notify/audit.js';
import { isWarning, type Milestone, type Notice } from '../notify/notice.js';
import type { Notifier } from '../notify/notifier.js';
import type { SetMetrics } from './metrics.js';

const MAX_TOLD_APART = 5;

const stallOf = ({ status }: ApplicationSet): Condition | undefined =>
  status?.conditions?.find((condition) => condition.type === 'Stalled' && condition.status === 'True');

function describePins({ spec }: Rollout): string {
  const [pin, ...others] = spec.pins ?? [];
  if (!pin) return '';
  const revision = /^[0-9a-f]{40,}$/.test(pin.revision) ? pin.revision.slice(0, 7) : pin.revision;
  return ` at ${revision}${pin.subject ? ` (${pin.subject})` : ''}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

function withLane(notice: Notice): Notice {
  const { rollout, lane = rollout?.spec.lane, message } = notice;
  return { ...notice, lane, message: lane === undefined ? message : `${describeLane(lane)}: ${message}` };
}

/**
 * Tells logs, Events, metrics and receivers what has been written. It is called after a write has succeeded, with the object
 * before and after, so nothing is announced twice or in vain. Single applications get log lines only: an Event each
 * would cost a write each.
 */
export class SetEvents {
  readonly #approvals: ApprovalRequests;

  constructor(
    private readonly context: Context,
    private readonly metrics: SetMetrics,
    private readonly notifier: Notifier,
    private readonly rolloutsOf: (set: ApplicationSet, lane: string) => readonly Rollout[],
  ) {
    this.#approvals = new ApprovalRequests(context.clock);
  }

  stop(): void {
    this.#approvals.flush();
  }

  changesKnown({ rollout, step }: Offer, summary: ChangeSummary): void {
    this.#approvals.release(rollout, step, summary);
  }

  recorded(set: ApplicationSet, command: RecordEntry): void {
    const { namespace, name } = set.metadata;
    logAudit(this.context.log, { namespace, set: name, ...command });
    const milestone = milestoneOf(command);
    const { lane, application, step } = command;
    const rollout = this.#numbered(set, lane, command.rollout);
    const applications = application === undefined ? undefined : [application];
    if (milestone)
      this.#emit({ set, milestone, message: describeEntry(command), lane, rollout, step, applications, command });
  }

  rolloutCreated(set: ApplicationSet, rollout: Rollout): void {
    const { number, restores, cause, regroups } = rollout.spec;
    if (regroups) return;
    const deletes = describeDeletes(rollout.spec.deletes);
    const tell = (milestone: Milestone, message: string): void => this.#emit({ set, rollout, milestone, message });
    if (restores === undefined)
      tell('RolloutStarted', `rollout ${number} started${describePins(rollout)}${deletes ? `; it ${deletes}` : ''}`);
    else tell('RollbackStarted', `rollout ${number} returns to rollout ${restores}: ${cause}`);
  }

  rolloutChanged(set: ApplicationSet, before: Rollout, after: Rollout): void {
    const { number, regroups } = after.spec;
    // Applications that changed lanes at rest have been through nothing worth telling.
    if (regroups && !before.status && hasEnded(after.status?.phase)) return;
    const tell = (milestone: Milestone, message: string, step?: string): void =>
      this.#emit({ set, rollout: after, before, milestone, message, step });
    for (const record of after.status?.steps ?? [])
      this.#stepChanged(set, after, [recordOf(before, record.name), record], tell);
    const phase = after.status?.phase;
    if (phase === before.status?.phase || !hasEnded(phase)) return;
    const left = phase === 'Completed' ? leftBehind(after) : 0;
    const exceptions = left > 0 ? `, leaving ${left} failed, held or skipped` : '';
    tell(`Rollout${phase}`, `rollout ${number} ${phase.toLowerCase()}${exceptions}`);
    this.metrics.rolloutEnded(set, after, this.rolloutsOf(set, laneOfRollout(after)));
  }

  #stepChanged(
    set: ApplicationSet,
    rollout: Rollout,
    [before, record]: [StepRecord, StepRecord],
    tell: (milestone: Milestone, message: string, step: string) => void,
  ): void {
    const { number } = rollout.spec;
    const { name, phase, message, startedAt } = record;
    if (isPromoted(rollout, name) && startedAt && !before.startedAt) this.metrics.promoted(set);
    if (phase === before.phase) return;
    if (phase === 'Failed') tell('StepFailed', `step ${name} failed rollout ${number}: ${message}`, name);
    if (phase !== 'Passed') return;
    tell('StepPassed', `step ${name} passed rollout ${number}`, name);
    this.metrics.stepPassed(set, record);
  }

  statusChanged(before: ApplicationSet, set: ApplicationSet): void {
    const { steps, lanes, laneCounts, rollout } = set.status ?? {};
    const stall = stallOf(set);
    // The lanes speak for themselves.
    const isOfLane = lanes?.[0]?.state === 'Stalled' && lanes[0].reason === stall?.reason;
    if (stall && !isOfLane && stall.reason !== stallOf(before)?.reason) this.#stalled(set, { ...stall, rollout });
    if (!laneCounts) this.#askForApprovals(set, undefined, before.status?.steps, steps);
  }

  /** What stalls many lanes at once, such as a Git host that is down, is told once. */
  lanesChanged(set: ApplicationSet, changes: { before: LaneSummary | undefined; after: LaneSummary }[]): void {
    const stalled = changes.flatMap(({ before, after }) =>
      after.state === 'Stalled' && (before?.state !== 'Stalled' || before.reason !== after.reason) ? after : [],
    );
    for (const [reason, lanes] of groupBy(stalled, (lane) => lane.reason)) {
      const message = `lanes ${someOf(
        lanes.map(({ name }) => name),
        10,
      )}; the first: ${lanes[0]?.message}`;
      if (lanes.length > MAX_TOLD_APART) this.#stalled(set, { reason, message });
      else for (const lane of lanes) this.#stalled(set, { ...lane, lane: lane.name });
    }
    for (const { before, after } of changes) this.#askForApprovals(set, after.name, before?.steps, after.steps);
  }

  #numbered(set: ApplicationSet, lane: string | undefined, number: number | undefined): Rollout | undefined {
    return this.rolloutsOf(set, lane ?? DEFAULT_LANE).find(({ spec }) => spec.number === number);
  }

  #stalled(
    set: ApplicationSet,
    { reason, message, lane, rollout }: { reason: string; message: string; lane?: string; rollout?: number },
  ): void {
    this.#emit({ set, milestone: 'Stalled', message, reason, lane, rollout: this.#numbered(set, lane, rollout) });
    this.metrics.stalled(set, reason);
  }

  #askForApprovals(
    set: ApplicationSet,
    lane: string | undefined,
    before: StepSummary[] = [],
    steps: StepSummary[] = [],
  ): void {
    for (const step of steps) {
      const known = before.find(({ name }) => name === step.name);
      if (step.reason !== 'AwaitingApproval' || (known?.reason === step.reason && known.rollout === step.rollout))
        continue;
      this.#log(this.#requestFor(set, lane, step));
      this.#sendRequest(set, lane, step);
    }
  }

  /** For a request that an earlier controller cannot have sent with its summary. */
  askAgain(set: ApplicationSet, { rollout }: Offer, step: StepSummary): void {
    if (!this.#approvals.has(rollout, step.name)) this.#sendRequest(set, rollout.spec.lane, step);
  }

  #requestFor(set: ApplicationSet, lane: string | undefined, step: StepSummary, changes?: ChangeSummary): Notice {
    const rollout = this.#numbered(set, lane, step.rollout);
    const see = step.action?.replace('fleetstep approve', 'fleetstep changes');
    const message = `${clip(describeStep(step), 200)}; ${changes?.text ?? `for what it changes, see ${see}`}. Next: ${step.action}`;
    return withLane({ set, milestone: 'ApprovalNeeded', message, lane, rollout, step: step.name, changes });
  }

  /** Receivers get the request once its summary is known. */
  #sendRequest(set: ApplicationSet, lane: string | undefined, step: StepSummary): void {
    const rollout = this.#numbered(set, lane, step.rollout);
    const send = (changes?: ChangeSummary): void => this.#notify(this.#requestFor(set, lane, step, changes));
    if (rollout) this.#approvals.add(rollout, step.name, send);
    else send();
  }

  applicationWritten(set: ApplicationSet, before: Application | undefined, after: Application): void {
    const [old, ticket] = [before && ticketOf(before), ticketOf(after)];
    const { rollout, step, operationId, revisions, outcome } = ticket ?? {};
    const fields = { set: set.metadata.name, application: after.metadata.name, rollout, step, operationId };
    const { log } = this.context;
    if (ticket && operationId !== old?.operationId) {
      log.info({ ...fields, revisions, kind: ticket.kind }, 'ticket written');
      this.metrics.ticketWritten(set);
    } else if (outcome && outcome.state !== old?.outcome?.state) {
      log[outcome.state === 'Failed' ? 'warn' : 'info'](
        { ...fields, reason: outcome.reason, cause: outcome.message },
        `application ${outcome.state}`,
      );
    } else {
      log.debug(fields, before ? 'application updated' : 'application created');
    }
  }

  applicationsDeleted(set: ApplicationSet, applications: Application[]): void {
    if (applications.length === 0) return;
    for (const { name, uid } of applications.map(({ metadata }) => metadata))
      this.context.log.info({ set: set.metadata.name, application: name, uid }, 'application deleted');
    const names = applications.map(({ metadata }) => metadata.name).sort();
    this.#emit({ set, milestone: 'ApplicationsDeleted', message: `deleted ${someOf(names, 20)}`, applications: names });
  }

  #emit(told: Notice): void {
    // What is said of one Rollout keeps its order.
    if (told.rollout) this.#approvals.flush(told.rollout);
    const notice = withLane(told);
    this.#log(notice);
    this.#notify(notice);
  }

  #log({ set, milestone: reason, lane, message }: Notice): void {
    const warning = isWarning(reason);
    this.context.log[warning ? 'warn' : 'info']({ set: set.metadata.name, lane, reason }, message);
    this.context.events.record(set, { type: warning ? 'Warning' : 'Normal', reason, message });
  }

  #notify(notice: Notice): void {
    this.notifier.notify(notice, this.rolloutsOf(notice.set, notice.lane ?? DEFAULT_LANE));
  }
}
