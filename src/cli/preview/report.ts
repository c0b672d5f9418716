import type { GeneratedApplication } from '../../api/application.js';
import { dependenciesOf } from '../../api/dependencies.js';
import { sourcesOf } from '../../api/source.js';
import { counted, groupBy } from '../../lib/lists.js';
import { withoutLogins } from '../../lib/mask.js';
import type { Change, Comparison } from './changes.js';
import type { Fleet } from './fleet.js';
import type { DependencyOrder } from './order.js';

export interface Report {
  fleets: Fleet[];
  order: DependencyOrder[];
  /** Present with `--against`. */
  comparison?: Comparison;
  /** Errors and warnings, as printed. */
  findings: string[];
}

/** The form that `-o json` and `-o yaml` print. */
export function dataOf({ fleets, order, comparison }: Report): object {
  const names = (applications: GeneratedApplication[]): string[] => applications.map(({ metadata }) => metadata.name);
  const rollouts = fleets.flatMap(({ set, steps, lanes, unmatched }) =>
    steps
      ? {
          set: set.metadata.name,
          steps: steps.map(({ step, applications }) => ({ name: step.name, applications: names(applications) })),
          unmatched: names(unmatched),
          ...(lanes && { lanes: [...lanes].map(([name, members]) => ({ name, applications: names(members) })) }),
        }
      : [],
  );
  return {
    applications: fleets.flatMap(({ set: { apiVersion }, applications }) =>
      applications.map((application) => ({ apiVersion, kind: 'Application', ...application })),
    ),
    ...(rollouts.length > 0 ? { rollouts } : {}),
    ...(order.length > 0 ? { order } : {}),
    ...comparison,
  };
}

export function fleetSummary({ applications, steps, lanes, unmatched, complete }: Fleet): string {
  const stepped = steps
    ? ` in ${counted(steps.length, 'step')}${lanes ? ` and ${counted(lanes.size, 'lane')}` : ''}`
    : '';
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

/** A heading row, then the applications by lane and step. */
export function fleetRows({ applications, steps, lanes }: Fleet): string[][] {
  const ordered = applications.some(({ metadata }) => dependenciesOf(metadata).length > 0);
  const heading = ['Application', 'Cluster', 'Namespace', 'Source', ...(ordered ? ['After'] : [])];
  const rowOf = (one: GeneratedApplication): string[] => [
    ...cellsOf(one),
    ...(ordered ? [dependenciesOf(one.metadata).join(', ')] : []),
  ];
  if (!steps) return [heading, ...applications.map(rowOf)];
  const stepOf = new Map(
    steps.flatMap(({ step, applications: members }) => members.map((one) => [one, step] as const)),
  );
  const bySteps = (members: GeneratedApplication[]): string[][] => {
    const groups = groupBy(members, (one) => stepOf.get(one));
    const empty = [heading.map((_, column) => (column === 0 ? '(empty)' : ''))];
    return [
      ...steps.flatMap(({ step }) => (groups.get(step)?.map(rowOf) ?? empty).map((cells) => [step.name, ...cells])),
      ...(groups.get(undefined) ?? []).map((one) => ['(none)', ...rowOf(one)]),
    ];
  };
  if (!lanes) return [['Step', ...heading], ...bySteps(applications)];
  return [
    ['Lane', 'Step', ...heading],
    ...[...lanes].flatMap(([lane, members]) => bySteps(members).map((row) => [lane, ...row])),
  ];
}

export function changeSummary(changes: Change[]): string {
  if (changes.length === 0) return 'No changes';
  const actions = ['create', 'update', 'delete'];
  return actions.map((action) => `${changes.filter((it) => it.action === action).length} to ${action}`).join(', ');
}

/** Deletions come first, so that no cut hides them. */
export function changeRows(changes: Change[]): string[][] {
  const sorted = changes.toSorted((a, b) => Number(b.action === 'delete') - Number(a.action === 'delete'));
  const rows = sorted.map(({ action, application, set, step = '', lane = '' }) => [
    action,
    application,
    set,
    step,
    lane,
  ]);
  const width = changes.some(({ lane }) => lane) ? 5 : changes.some(({ step }) => step) ? 4 : 3;
  return [['Change', 'Application', 'Set', 'Step', 'Lane'], ...rows].map((row) => row.slice(0, width));
}
