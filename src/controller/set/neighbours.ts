/**
 * Sets poll at different moments, so another set may not have seen the commit that this one has. To know whether that
 * commit changes a dependency too, or removes a dependant, a set generates the other from its own look at the sources.
 */
import type { Application, GeneratedApplication } from '../../api/application.js';
import { dependenciesOf } from '../../api/dependencies.js';
import { controllerOf } from '../../api/object.js';
import type { Generation } from '../../generate/generation.js';
import { sameJson } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import type { Neighbour } from '../../rollout/desired.js';
import type { Snapshot } from '../../source/sources.js';
import type { SetScope } from './context.js';
import { pinAll } from './pinning.js';

/** Generates a set from the look that is under way. */
export type Generate = (scope: SetScope) => Promise<Pick<Generation, 'applications' | 'problems'>>;

/** The Applications of others that the generated ones depend on, and those that depend on the set's leavers. */
function neighboursOf({ context, set }: SetScope, generated: GeneratedApplication[]): Application[] {
  const { namespace, uid } = set.metadata;
  const dependants = context.dependencies.dependantsIn(namespace);
  const named = generated.flatMap(({ metadata }) => dependenciesOf(metadata));
  if (named.length + dependants.length === 0) return [];
  const own = new Set(generated.map(({ metadata }) => metadata.name));
  const liveOf = (name: string): Application | undefined => context.applications.get(`${namespace}/${name}`);
  const isOurs = (live: Application | undefined): boolean => live !== undefined && controllerOf(live)?.uid === uid;
  const ofLeavers = dependants.filter(({ metadata }) =>
    dependenciesOf(metadata).some((name) => !own.has(name) && isOurs(liveOf(name))),
  );
  const lives = new Set([...named.flatMap((name) => (own.has(name) ? [] : (liveOf(name) ?? []))), ...ofLeavers]);
  return [...lives].filter((live) => !isOurs(live));
}

/** Whether a set has yet to hear of what was found for its application. */
function lagsBehind({ state }: SetScope, name: string, { target, leaves }: Neighbour): boolean {
  const known = state.generated?.desired.applications.get(name);
  if (leaves === 'yes') return known !== undefined;
  return (
    target !== undefined &&
    (known?.target ? known.target.digest !== target.digest : !sameJson(known?.spec, target.spec))
  );
}

export async function lookAtNeighbours(
  scope: SetScope,
  generated: GeneratedApplication[],
  { snapshot, generate }: { snapshot: Snapshot; generate: Generate },
): Promise<ReadonlyMap<string, Neighbour> | undefined> {
  const { context } = scope;
  const lives = neighboursOf(scope, generated);
  if (lives.length === 0) return undefined;
  const neighbours = new Map<string, Neighbour>();
  for (const group of groupBy(lives, (live) => controllerOf(live)?.uid).values()) {
    const owner = group[0] && context.dependencies.ownerOf(group[0]);
    const { applications, problems } = owner ? await generate(owner) : { applications: group, problems: [] };
    const names = new Set(group.map(({ metadata }) => metadata.name));
    const pinned = await pinAll(
      context.sources,
      snapshot,
      applications.filter(({ metadata }) => names.has(metadata.name)),
    );
    const found = new Map(pinned.applications.map(({ metadata, target }) => [metadata.name, { target }]));
    for (const name of names) {
      const neighbour: Neighbour = found.get(name) ?? { leaves: problems.length > 0 ? 'perhaps' : 'yes' };
      neighbours.set(name, neighbour);
      if (owner && lagsBehind(owner, name, neighbour)) owner.context.enqueueGenerate(owner.set, 'current');
    }
  }
  return neighbours;
}
