import { keyOf } from '../../api/object.js';
import { digestOf } from '../../lib/json.js';
import { timestamp } from '../../lib/time.js';
import { isWarning, type Notice } from './notice.js';

const WEBHOOK_FORMAT = 1;

/** These stalls follow from an abort or a rollback, which have had their own messages. */
export const isEcho = ({ reason }: Notice): boolean => reason === 'Aborted' || reason === 'RolledBack';

const lineOf = ({ set, message, reason }: Notice): string =>
  `${keyOf(set)}: ${reason ? `stalled (${reason}): ` : ''}${message}`;

function symbolOf({ milestone }: Notice): string {
  if (isWarning(milestone)) return '🔴';
  if (milestone === 'ApprovalNeeded') return '✋';
  return milestone === 'RolloutCompleted' ? '✅' : '🔹';
}

/** Messages quote commit subjects, which must not be able to mention a channel or disguise a link. */
export function slackMessage(notice: Notice): object {
  const text = lineOf(notice).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return { text: `${symbolOf(notice)} ${text}`, mrkdwn: false, unfurl_links: false };
}

/** docs/how-to/notifications.md describes this body. Fields may be added to it, but none may change. */
export function webhookMessage(notice: Notice, time: number): object {
  const { set, milestone, message, lane, rollout, step, reason, applications, changes, command } = notice;
  return {
    format: WEBHOOK_FORMAT,
    id: digestOf([set.metadata.uid, milestone, message, time]).slice(0, 32),
    time: timestamp(time),
    event: milestone,
    severity: isWarning(milestone) ? 'warning' : 'info',
    namespace: set.metadata.namespace,
    set: set.metadata.name,
    lane,
    rollout: rollout?.spec.number,
    step,
    reason,
    applications,
    changes,
    command,
    message,
    text: lineOf(notice),
    revisions: (rollout?.spec.pins ?? []).map(({ repoURL, chart, revision, subject }) => ({
      repoURL,
      chart,
      revision,
      subject,
    })),
  };
}
