/** Who waits for whom in a namespace: by dependencies, and by the order of steps within each lane. */
import type { ApplicationSet } from '../../api/application-set.js';
import { dependenciesOf } from '../../api/dependencies.js';
import type { Metadata } from '../../api/object.js';
import { compareText } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';
import { laneFor, lanesOf, stepFor, stepsOf, type NamedStep } from '../step/strategy.js';

export interface Vertex {
  name: string;
  dependsOn: readonly string[];
  /** For one of a set: `laneKeyOf` its lane. */
  lane?: string;
  /** The index of its step. One in no step comes after the last. */
  place?: { steps: readonly string[]; index: number };
}

/** The vertex of an application of a set. */
export function vertexOf(
  set: ApplicationSet | undefined,
  metadata: Pick<Metadata, 'name' | 'labels' | 'annotations'>,
): Vertex {
  const vertex = { name: metadata.name, dependsOn: dependenciesOf(metadata) };
  const steps = set && stepsOf(set.spec);
  const lane = set && laneKeyOf(set, laneFor(lanesOf(set.spec)?.by, metadata.labels));
  if (!steps) return { ...vertex, lane };
  const step = stepFor(steps, metadata.labels);
  return { ...vertex, lane, place: { steps: namesOf(steps), index: step ? steps.indexOf(step) : steps.length } };
}

export const laneKeyOf = (set: ApplicationSet, lane: string): string =>
  `${set.apiVersion} ${set.metadata.name} ${lane}`;

const namesOf = oncePer((steps: NamedStep[]) => steps.map(({ name }) => name));

/** A node is an application, or a step of a lane, which waits for its applications and for the step before it. */
interface Node {
  label: string;
  vertex?: Vertex;
  awaits: Node[];
}

function nodesOf(vertices: Vertex[]): Node[] {
  const applications = new Map(
    vertices.map((vertex): [string, Node] => [vertex.name, { label: vertex.name, vertex, awaits: [] }]),
  );
  const steps = new Map<string | undefined, Node[]>();
  for (const node of applications.values()) {
    const { dependsOn, lane, place } = node.vertex as Vertex;
    node.awaits.push(...dependsOn.flatMap((name) => applications.get(name) ?? []));
    if (!place) continue;
    const chain = steps.get(lane) ?? [];
    for (const name of place.steps.slice(chain.length)) chain.push({ label: `step ${name}`, awaits: chain.slice(-1) });
    steps.set(lane, chain);
    chain[place.index]?.awaits.push(node);
    node.awaits.push(...chain.slice(Math.max(0, place.index - 1), place.index));
  }
  return [...applications.values(), ...[...steps.values()].flat()];
}

/** Depth first, each node after those that it leads to. It keeps a stack of its own, since a chain may be long. */
function postOrder(roots: Node[], edgesOf: (node: Node) => Node[], seen: Set<Node>): Node[] {
  const order: Node[] = [];
  const stack: { node?: Node; edges: Iterator<Node, undefined> }[] = [{ edges: roots.values() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const { value: next } = top.edges.next();
    if (!next) order.push(...[stack.pop()?.node ?? []].flat());
    else if (!seen.has(next) && seen.add(next)) stack.push({ node: next, edges: edgesOf(next).values() });
  }
  return order;
}

/** The shortest way from a node back to itself, among some nodes. */
function shortestCycle(start: Node, among: ReadonlySet<Node>): Node[] {
  const cameFrom = new Map<Node, Node>();
  const queue = [start];
  for (const node of queue) {
    for (const next of node.awaits.filter((one) => among.has(one) && !cameFrom.has(one))) {
      cameFrom.set(next, node);
      queue.push(next);
    }
  }
  const path = [start];
  for (let node = cameFrom.get(start); node && node !== start; node = cameFrom.get(node)) path.push(node);
  return [...path, start].reverse();
}

export interface Cycle {
  /** "a → b → step dev → a" */
  path: string;
  /** Those whose dependencies are part of it, or of a cycle that it is tangled with. */
  dependants: Vertex[];
}

/** One cycle for each group of applications that all wait for each other. */
export function cyclesAmong(vertices: Vertex[]): Cycle[] {
  const nodes = nodesOf(vertices.toSorted((a, b) => compareText(a.name, b.name)));
  const edges = nodes.flatMap((from) => from.awaits.map((to) => ({ from, to })));
  const awaitedBy = groupBy(edges, ({ to }) => to);
  const backwards = (node: Node): Node[] => (awaitedBy.get(node) ?? []).map(({ from }) => from);
  const grouped = new Set<Node>();
  // Kosaraju's algorithm: walking backwards from the node that finished last stays inside its group.
  return postOrder(nodes, ({ awaits }) => awaits, new Set())
    .reverse()
    .flatMap((root): Cycle[] => {
      const group = new Set(postOrder([root], backwards, grouped));
      const dependants = [...group]
        .filter(({ vertex, awaits }) => vertex && awaits.some((other) => other.vertex && group.has(other)))
        .sort((a, b) => compareText(a.label, b.label));
      const [first] = dependants;
      if (!first) return [];
      const labels = shortestCycle(first, group).map(({ label }) => label);
      const shown = labels.length > 12 ? [...labels.slice(0, 10), '…', ...labels.slice(-1)] : labels;
      return [{ path: shown.join(' → '), dependants: dependants.map(({ vertex }) => vertex as Vertex) }];
    });
}

/** The applications that have a dependency or are one, in rounds. Each waits only for some of the rounds before. */
export function roundsOf(vertices: Vertex[]): string[][] {
  const depended = new Set(vertices.flatMap(({ dependsOn }) => dependsOn));
  const nodes = nodesOf(vertices.filter(({ name, dependsOn }) => dependsOn.length > 0 || depended.has(name)));
  const depths = new Map<Node, number>();
  for (const node of postOrder(nodes, ({ awaits }) => awaits, new Set())) {
    const deepest = node.awaits.reduce((most, other) => Math.max(most, depths.get(other) ?? 0), 0);
    depths.set(node, deepest + Number(node.vertex !== undefined));
  }
  const rounds = groupBy(
    nodes.filter(({ vertex }) => vertex),
    (node) => depths.get(node) ?? 0,
  );
  return [...rounds].sort(([a], [b]) => a - b).map(([, round]) => round.map(({ label }) => label).sort());
}

/** By lane key: the index of the last step that has to start, before one step of one lane can pass. */
export function stepsAwaitedBy(
  vertices: Vertex[],
  from: { lane: string; index: number },
): ReadonlyMap<string | undefined, number> {
  const byName = new Map(vertices.map((vertex) => [vertex.name, vertex]));
  const byLane = groupBy(vertices, ({ lane }) => lane);
  const upTo = (lane: string | undefined, index: number): Vertex[] =>
    (byLane.get(lane) ?? []).filter(({ place }) => place && place.index <= index);
  const awaited = new Map<string | undefined, number>();
  const reached = new Set(upTo(from.lane, from.index));
  for (const { dependsOn, lane, place } of reached) {
    for (const name of dependsOn) if (byName.has(name)) reached.add(byName.get(name) as Vertex);
    if (!place || place.index <= (awaited.get(lane) ?? -1)) continue;
    awaited.set(lane, place.index);
    for (const earlier of upTo(lane, place.index - 1)) reached.add(earlier);
  }
  return awaited;
}
