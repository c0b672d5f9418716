/** A state says where an application stands with its target. One that waits may be well or broken on what it runs now. */
import type { Application } from '../../api/application.js';
import { unhealthyMessage } from '../../api/application-state.js';
import type { Ticket } from '../../api/ticket.js';
import { clip } from '../../lib/json.js';
import type { AppAssessment } from './assessment.js';

/** Why it cannot be compared with its source, if it cannot. */
export function comparisonFault({ status }: Application): string | undefined {
  const isCompared = (status?.sync?.status ?? 'Unknown') !== 'Unknown';
  return isCompared ? undefined : status?.conditions?.find(({ type }) => !type.endsWith('Warning'))?.message;
}

/** An autoscaler is often Degraded for a few seconds after a change, until it has metrics. */
export function isAutoscalerAtFault({ status }: Application): boolean {
  const degraded = status?.resources?.filter(({ health }) => health?.status === 'Degraded') ?? [];
  return degraded.length > 0 && degraded.every(({ kind }) => kind === 'HorizontalPodAutoscaler');
}

/** What is wrong with what an application runs. */
export function problemOf(live: Application, ticket: Ticket | undefined): string | undefined {
  const { health, unavailable } = live.status ?? {};
  const { outcome, relapse, unavailableSince } = ticket ?? {};
  if (relapse) return relapse.message;
  if (health?.status === 'Degraded') return unhealthyMessage(live);
  if (unavailableSince !== undefined) return unavailable ?? unhealthyMessage(live);
  if (outcome?.state === 'Failed') return outcome.message ?? 'its last sync failed';
  return comparisonFault(live);
}

/** Adds what status says of an application that is not moving. */
export function withProblem(app: AppAssessment): AppAssessment {
  const { live, ticket, state, flags } = app;
  const isIdle = state === 'Waiting' || state === 'Skipped' || (!ticket && app.reason === 'AwaitingEngine');
  if (!live || !isIdle || !flags.includes('member')) return app;
  const problem = problemOf(live, ticket);
  if (problem !== undefined) return { ...app, problem: clip(problem, 200), flags: [...flags, 'problem'] };
  const isWell = state === 'Waiting' && ticket !== undefined && live.status?.health?.status === 'Healthy';
  return isWell ? { ...app, flags: [...flags, 'waitingHealthy'] } : app;
}
