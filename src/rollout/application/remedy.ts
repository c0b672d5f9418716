/** Which command can get past an application's failure. Status offers none that would only fail again. */
import type { Reason } from '../../api/reasons.js';
import type { Ticket } from '../../api/ticket.js';
import { commandFor, type Pipeline } from '../pipeline.js';
import type { AppAssessment } from './assessment.js';
import { comparisonFault } from './problem.js';

/** What `retry` does to an application. After its pass it is not synced again: nothing was wrong with its sync. */
export function retryEffect(ticket: Ticket | undefined): 'sync' | 'waive' | 'nothing' | undefined {
  if (ticket?.relapse) return ticket.relapse.recovery ? 'waive' : 'nothing';
  return ticket?.outcome?.state === 'Failed' ? 'sync' : undefined;
}

/** They end when something outside the Rollout does. */
const BEYOND_THE_ROLLOUT = new Set<string | undefined>([
  'ClusterUnreachable',
  'DeletionStuck',
  'DependencyFailed',
] satisfies Reason[]);

/** How both engines word a render that is empty, and how the API server refuses a manifest for what it is. */
const BAD_MANIFEST =
  /renders? no objects|is invalid|is immutable|not declared in schema|unknown field|strict decoding|typed patch object|cannot be handled as/;

function isWorthRetrying({ reason, message, live, ticket }: AppAssessment): boolean {
  if (BEYOND_THE_ROLLOUT.has(reason) || retryEffect(ticket) === 'nothing') return false;
  const hasFailedToSync = reason === 'SyncFailed' || reason === 'EmptyRender';
  return !hasFailedToSync || !(BAD_MANIFEST.test(message) || (live && comparisonFault(live)));
}

/** The command that can help with one of these applications, if there is any. */
export function remedyFor(pipeline: Pipeline, apps: readonly AppAssessment[]): string | undefined {
  const failed = apps.filter(({ state }) => state === 'Failed');
  if (failed.some(isWorthRetrying)) return commandFor(pipeline, 'retry');
  const held = apps.find(({ reason }) => reason === 'Held');
  if (held) return `fleetstep unhold ${held.name}`;
  const { history } = pipeline;
  const canReturn = history.completed.some((one) => one !== history.newest) && !history.isHalted;
  const isOwnFault = failed.some(({ reason }) => !BEYOND_THE_ROLLOUT.has(reason));
  return canReturn && isOwnFault ? commandFor(pipeline, 'rollback') : undefined;
}
