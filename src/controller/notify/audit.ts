import type { Logger } from 'pino';
import { RECORD_FORMAT, type RecordEntry } from '../../api/record.js';
import { oncePer } from '../../lib/memo.js';
import type { Milestone } from './notice.js';

const MILESTONE_OF: Partial<Record<RecordEntry['action'], Milestone>> = {
  pause: 'Paused',
  resume: 'Resumed',
  hold: 'Held',
  unhold: 'HoldLifted',
  sync: 'SyncRequested',
  'confirm-deletion': 'DeletionConfirmed',
  promote: 'RolloutPromoted',
};

/** The other commands are announced by what follows from them, such as `RollbackStarted`. */
export const milestoneOf = ({ action }: RecordEntry): Milestone | undefined => MILESTONE_OF[action];

/** A quieter log level must not silence the record. */
const auditLogOf = oncePer((log: Logger): Logger => log.child({ audit: true }, { level: 'info' }));

/** docs/how-to/audit.md describes this line. Fields may be added to it, but none may change. */
export function logAudit(log: Logger, fields: RecordEntry & { namespace?: string; set?: string }): void {
  auditLogOf(log).info({ format: RECORD_FORMAT, ...fields }, 'audit');
}
