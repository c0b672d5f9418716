import type { ApplicationSet } from '../../api/application-set.js';
import { HEALTH_LAG, mayHealthLag } from '../../api/application-state.js';
import { pause } from '../../kube/clock.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { CommandClient } from '../client.js';
import type { Verdict } from '../verdict.js';
import { applicationsVerdict } from './applications.js';
import { parentsVerdict, readParents, type Parent, type ParentState } from './parents.js';
import { awaitedVerdict, type WaitTarget } from './rollouts.js';
import { pinsOn, Sightings } from './sightings.js';

/** One look at a set that has parents or no steps. A success that rests on health which may lag has to show twice. */
export async function lookAtSet(
  commands: CommandClient,
  name: string,
  parents: Parent[],
  target: WaitTarget,
): Promise<Verdict> {
  const { verdict, unsure } = await readAndJudge(commands, name, parents, target);
  if (verdict.state !== 'Ready' || !unsure) return verdict;
  await pause(commands.clock, HEALTH_LAG);
  return (await readAndJudge(commands, name, parents, target)).verdict;
}

/** Each read follows those that it depends on, which watches cannot promise. */
async function readAndJudge(
  commands: CommandClient,
  name: string,
  parents: Parent[],
  target: WaitTarget,
): Promise<{ verdict: Verdict; unsure?: boolean }> {
  const states = await readParents(commands, parents);
  const { object: stored } = await commands.set(name);
  const { set, problem } = await commands.resolve(stored);
  const hasSteps = stepsOf(set.spec) !== undefined || problem !== undefined;
  if (!hasSteps && target.lane !== undefined) throw new Error(`set ${name} has no lanes; leave out --lane`);
  const applications = hasSteps ? [] : [...(await commands.applicationsOf(set)).values()];
  const rollouts = hasSteps ? await commands.rollouts(set) : [];

  const pins = [
    set.status?.sources ?? [],
    ...rollouts.map(({ spec }) => spec.pins ?? []),
    ...applications.map(pinsOn),
    ...states.map((parent) => parent.pins),
  ];
  const sightings = target.revision === undefined ? undefined : new Sightings(target.revision, pins.flat());
  const waiting = sightings && parentsVerdict(states, sightings);
  if (waiting) return { verdict: waiting };
  const verdict = hasSteps
    ? awaitedVerdict(stored, rollouts, sightings ? targetBehind(states, set, sightings, target.lane) : target)
    : applicationsVerdict(set, applications, { sightings, now: commands.clock.now() });
  return { verdict, unsure: applications.some(mayHealthLag) };
}

/** A commit of a branch that only a parent follows is in the set's spec by now, and fares as the set does. */
function targetBehind(parents: ParentState[], set: ApplicationSet, sightings: Sightings, lane?: string): WaitTarget {
  const throughParent = parents.some(({ pins }) => sightings.concerns(pins));
  const isParentsAlone = throughParent && !sightings.concerns(set.status?.sources);
  return { lane, throughParent, revision: isParentsAlone ? undefined : sightings.revision };
}
