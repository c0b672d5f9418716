import type { ApplicationSet } from '../api/application-set.js';
import { shownVerdict } from '../commands/verdict.js';
import { healthyIn } from '../rollout/status/summary.js';
import { ageOf, describePins } from './status-view.js';
import { columns } from './text.js';

export function setTable(sets: ApplicationSet[], view: { wide: boolean; namespaces: boolean; now: number }): string {
  const header = ['NAMESPACE', 'NAME', 'STATE', 'REASON', 'ROLLOUT', 'STEP', 'HEALTHY', 'AGE', 'NEWEST', 'MESSAGE'];
  const shown = <T>(row: T[]): T[] => row.slice(view.namespaces ? 0 : 1, view.wide ? undefined : -2);
  const rows = sets.map((set) => {
    const { metadata, status = {} } = set;
    const { state, reason, message } = shownVerdict(set);
    return [
      metadata.namespace,
      metadata.name,
      state,
      reason,
      status.rollout,
      status.steps?.find(({ phase }) => phase !== 'Passed')?.name,
      `${healthyIn(status)}/${status.applications ?? 0}`,
      ageOf(metadata.creationTimestamp, view.now),
      describePins(status.sources),
      message,
    ];
  });
  return columns(shown(header), rows.map(shown));
}
