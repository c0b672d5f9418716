import type { Application } from '../api/application.js';
import type { ApplicationStatus } from '../api/application-status.js';
import { revisionsOf, sourcesOf, type Source } from '../api/source.js';
import { ticketOf } from '../api/ticket.js';
import { withoutLogins } from '../lib/mask.js';
import type { ApplicationDetail } from './protocol.js';

function describeSource({ repoURL, chart, path }: Source): string {
  return [withoutLogins(repoURL), chart ?? path].filter(Boolean).join(' · ');
}

function lastOperation({ operationState }: ApplicationStatus): Pick<ApplicationDetail, 'operation' | 'results'> {
  if (!operationState) return { results: [] };
  const { phase, message, startedAt, finishedAt, syncResult } = operationState;
  return {
    operation: { phase, message, startedAt, finishedAt },
    results: (syncResult?.resources ?? []).filter(({ hookType, status }) => hookType ?? status === 'SyncFailed'),
  };
}

/** Helm values and parameters are left out: people keep secrets in them. */
export function detailOf(application: Application): ApplicationDetail {
  const { spec, status = {} } = application;
  const { name, server, namespace } = spec.destination;
  const ticket = ticketOf(application);
  return {
    project: spec.project,
    destination: [name ?? withoutLogins(server ?? ''), namespace].filter(Boolean).join(' · '),
    sources: sourcesOf(spec).map(describeSource),
    sync: status.sync?.status,
    health: status.health?.status,
    ticket: ticket && { rollout: ticket.rollout, attempt: ticket.attempt, operationId: ticket.operationId },
    ...lastOperation(status),
    conditions: status.conditions ?? [],
    resources: (status.resources ?? []).filter(({ hook }) => !hook),
    omitted: status.resourceCounts?.omitted ?? 0,
    syncs: (status.history ?? []).toReversed().map((entry) => ({
      id: entry.id,
      revisions: revisionsOf(entry),
      at: entry.deployedAt,
      by: entry.initiatedBy?.username,
    })),
  };
}
