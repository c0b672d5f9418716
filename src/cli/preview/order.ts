/** The order that dependencies give the applications of some sets. */
import { DEPENDS_ON } from '../../api/annotations.js';
import { groupBy, someOf } from '../../lib/lists.js';
import { cyclesAmong, roundsOf, vertexOf, type Vertex } from '../../rollout/dependencies/graph.js';
import { cycleMessage } from '../../rollout/gates/dependency-cycle.js';
import type { Findings } from './findings.js';
import type { Fleet } from './fleet.js';

export interface DependencyOrder {
  namespace?: string;
  /** Each application waits only for some of the rounds before its own. */
  rounds: string[][];
  /** Dependencies that none of these sets generates. */
  elsewhere: string[];
}

type Generated = Pick<Fleet, 'set' | 'placeOf' | 'applications'>;

const FIELD = ['spec', 'template', 'metadata', 'annotations', DEPENDS_ON];

/** One for each namespace that has a dependency and no cycle. A cycle is an error, which names its path. */
export function orderOf(fleets: Generated[], findings: Findings): DependencyOrder[] {
  return [...groupBy(fleets, ({ set }) => set.metadata.namespace)].flatMap(([namespace, own]) => {
    const origins = new Map(
      own.flatMap((fleet) => fleet.applications.map(({ metadata }) => [vertexOf(fleet.set, metadata), fleet] as const)),
    );
    const vertices = [...origins.keys()];
    const named = new Set(vertices.flatMap(({ dependsOn }) => dependsOn));
    if (named.size === 0) return [];
    const cycles = cyclesAmong(vertices);
    for (const { path, dependants } of cycles)
      findings.error(cycleMessage(path), origins.get(dependants[0] as Vertex)?.placeOf(FIELD));
    for (const { name } of vertices) named.delete(name);
    return cycles.length > 0 ? [] : { namespace, rounds: roundsOf(vertices), elsewhere: [...named].sort() };
  });
}

export function orderLines({ namespace, rounds, elsewhere }: DependencyOrder): string[] {
  return [
    `Order of dependencies${namespace ? ` in ${namespace}` : ''}:`,
    ...(elsewhere.length > 0
      ? [`  first, from elsewhere (each is waited for until it exists): ${someOf(elsewhere, 20)}`]
      : []),
    ...rounds.map((round, index) => `  ${index + 1}. ${someOf(round, 20)}`),
  ];
}
