import type { GeneratedApplication } from '../../api/application.js';
import { sourcesOf } from '../../api/source.js';
import { withoutLogins } from '../../lib/mask.js';
import { counted } from '../text.js';
import type { Change, Comparison } from './changes.js';
import type { Fleet } from './fleet.js';

export interface Report {
  fleets: Fleet[];
  /** Present with `--against`. */
  comparison?: Comparison;
  /** Errors and warnings, as printed. */
  findings: string[];
}

/** The form that `-o json` and `-o yaml` print. */
export function dataOf({ fleets, comparison }: Report): object {
  const names = (applications: GeneratedApplication[]): string[] => applications.map(({ metadata }) => metadata.name);
  const rollouts = fleets.flatMap(({ set, steps, unmatched }) =>
    steps
      ? {
          set: set.metadata.name,
          steps: steps.map(({ step, applications }) => ({ name: step.name, applications: names(applications) })),
          unmatched: names(unmatched),
        }
      : [],
  );
  return {
    applications: fleets.flatMap(({ set: { apiVersion }, applications }) =>
      applications.map((application) => ({ apiVersion, kind: 'Application', ...application })),
    ),
    ...(rollouts.length > 0 ? { rollouts } : {}),
    ...comparison,
  };
}

export function fleetSummary({ applications, steps, unmatched, complete }: Fleet): string {
  const stepped = steps ? ` in ${counted(steps.length, 'step')}` : '';
  const notes = [unmatched.length > 0 && `${unmatched.length} in no step`, !complete && 'incomplete'].filter(Boolean);
  return [`${counted(applications.length, 'application')}${stepped}`, ...notes].join(', ');
}

function cellsOf({ metadata, spec }: GeneratedApplication): string[] {
  const sources = sourcesOf(spec).map(({ repoURL, path, chart, targetRevision }) => {
    return `${chart ?? path ?? withoutLogins(repoURL)}@${targetRevision ?? 'HEAD'}`;
  });
  const { name, server, namespace = '' } = spec.destination;
  return [metadata.name, name ?? server ?? '', namespace, sources.join(', ')];
}

/** A heading row, then the applications by step. */
export function fleetRows({ applications, steps, unmatched }: Fleet): string[][] {
  const heading = ['Application', 'Cluster', 'Namespace', 'Source'];
  if (!steps) return [heading, ...applications.map(cellsOf)];
  const stepped = steps.flatMap(({ step, applications: members }) =>
    (members.length > 0 ? members.map(cellsOf) : [['(empty)', '', '', '']]).map((cells) => [step.name, ...cells]),
  );
  return [['Step', ...heading], ...stepped, ...unmatched.map((application) => ['(none)', ...cellsOf(application)])];
}

export function changeSummary(changes: Change[]): string {
  if (changes.length === 0) return 'No changes';
  const actions = ['create', 'update', 'delete'];
  return actions.map((action) => `${changes.filter((it) => it.action === action).length} to ${action}`).join(', ');
}

/** Deletions come first, so that no cut hides them. */
export function changeRows(changes: Change[]): string[][] {
  const sorted = changes.toSorted((a, b) => Number(b.action === 'delete') - Number(a.action === 'delete'));
  const rows = sorted.map(({ action, application, set, step = '' }) => [action, application, set, step]);
  const width = changes.some(({ step }) => step) ? 4 : 3;
  return [['Change', 'Application', 'Set', 'Step'], ...rows].map((row) => row.slice(0, width));
}
