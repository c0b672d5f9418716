import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { Condition } from '../../api/application-set-status.js';
import { describeDeletes } from '../../api/deletes.js';
import type { Rollout } from '../../api/rollout.js';
import { ticketOf } from '../../api/ticket.js';
import { someOf } from '../../lib/lists.js';
import { hasEnded, leftBehind, recordOf } from '../../rollout/history/history.js';
import { describeStep } from '../../rollout/status/summary.js';
import type { Context } from '../context.js';
import { isWarning, type Milestone, type Notice } from '../notify/notice.js';
import type { Notifier } from '../notify/notifier.js';
import type { SetMetrics } from './metrics.js';

const stallOf = ({ status }: ApplicationSet): Condition | undefined =>
  status?.conditions?.find((condition) => condition.type === 'Stalled' && condition.status === 'True');

function describePins({ spec }: Rollout): string {
  const [pin, ...others] = spec.pins ?? [];
  if (!pin) return '';
  const revision = /^[0-9a-f]{40,}$/.test(pin.revision) ? pin.revision.slice(0, 7) : pin.revision;
  return ` at ${revision}${pin.subject ? ` (${pin.subject})` : ''}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

/**
 * Tells logs, Events, metrics and receivers what has been written. It is called after a write has succeeded, with the object
 * before and after, so nothing is announced twice or in vain. Single applications get log lines only: an Event each
 * would cost a write each.
 */
export class SetEvents {
  constructor(
    private readonly context: Context,
    private readonly metrics: SetMetrics,
    private readonly notifier: Notifier,
    private readonly rolloutsOf: (set: ApplicationSet) => readonly Rollout[],
  ) {}

  rolloutCreated(set: ApplicationSet, rollout: Rollout): void {
    const { number, restores, cause } = rollout.spec;
    const deletes = describeDeletes(rollout.spec.deletes);
    const tell = (milestone: Milestone, message: string): void => this.#emit({ set, rollout, milestone, message });
    if (restores === undefined)
      tell('RolloutStarted', `rollout ${number} started${describePins(rollout)}${deletes ? `; it ${deletes}` : ''}`);
    else tell('RollbackStarted', `rollout ${number} returns to rollout ${restores}: ${cause}`);
  }

  rolloutChanged(set: ApplicationSet, before: Rollout, after: Rollout): void {
    const { number } = after.spec;
    const tell = (milestone: Milestone, message: string, step?: string): void =>
      this.#emit({ set, rollout: after, before, milestone, message, step });
    for (const record of after.status?.steps ?? []) {
      const { name, phase, message } = record;
      if (phase === recordOf(before, name).phase) continue;
      if (phase === 'Failed') tell('StepFailed', `step ${name} failed rollout ${number}: ${message}`, name);
      if (phase !== 'Passed') continue;
      tell('StepPassed', `step ${name} passed rollout ${number}`, name);
      this.metrics.stepPassed(set, record);
    }
    const phase = after.status?.phase;
    if (phase === before.status?.phase || !hasEnded(phase)) return;
    const left = phase === 'Completed' ? leftBehind(after) : 0;
    const exceptions = left > 0 ? `, leaving ${left} failed, held or skipped` : '';
    tell(`Rollout${phase}`, `rollout ${number} ${phase.toLowerCase()}${exceptions}`);
    this.metrics.rolloutEnded(set, after, this.rolloutsOf(set));
  }

  statusChanged(before: ApplicationSet, set: ApplicationSet): void {
    const numbered = (number?: number): Rollout | undefined =>
      this.rolloutsOf(set).find(({ spec }) => spec.number === number);
    const stall = stallOf(set);
    if (stall && stall.reason !== stallOf(before)?.reason) {
      const { message, reason } = stall;
      this.#emit({ set, milestone: 'Stalled', message, reason, rollout: numbered(set.status?.rollout) });
      this.metrics.stalled(set, reason);
    }
    for (const step of set.status?.steps ?? []) {
      const known = before.status?.steps?.find(({ name }) => name === step.name);
      if (step.reason !== 'AwaitingApproval' || (known?.reason === step.reason && known.rollout === step.rollout))
        continue;
      const message = `${describeStep(step)}. Next: ${step.action}`;
      this.#emit({ set, milestone: 'ApprovalNeeded', message, rollout: numbered(step.rollout), step: step.name });
    }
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

  #emit(notice: Notice): void {
    const { set, milestone: reason, message } = notice;
    const warning = isWarning(reason);
    this.context.log[warning ? 'warn' : 'info']({ set: set.metadata.name, reason }, message);
    this.context.events.record(set, { type: warning ? 'Warning' : 'Normal', reason, message });
    this.notifier.notify(notice, this.rolloutsOf(set));
  }
}
