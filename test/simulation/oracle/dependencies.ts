import { DEPENDS_ON, HOLD } from '../../../src/api/annotations.js';
import type { Application } from '../../../src/api/application.js';
import { controllerOf } from '../../../src/api/object.js';
import { APPLICATIONS } from '../../../src/api/resources.js';
import { SET, setOf } from '../world/manifests.js';
import { viewOf } from '../world/world.js';
import { STALE } from './ledger.js';
import { PROMPT, type Witness } from './witness.js';

/* Promise 1 for dependencies, as a user reads it. That nothing deadlocks is shown by the fleet coming to rest. */

const versionIn = (release: string) => Number(/^v(\d+)/.exec(release)?.[1]);

/** The dependencies that an application has had from some time on. */
function dependenciesSince(witness: Witness, time: number, app: string) {
  const [first, ...later] = witness.viewsSince(time, app);
  return first
    .dependenciesOf(app)
    .filter((name) =>
      [first, ...later].every(
        (view) => !view.fleet[app]?.endsWith('~') && app in view.fleet && view.dependenciesOf(app).includes(name),
      ),
    );
}

/** When one commit changed both folders, the dependency has been Healthy on that commit or on what came after it. */
function sameCommitProblem(witness: Witness, app: string, version: number, name: string) {
  const { eras } = witness.world;
  const first = eras.findIndex(({ tip }) => tip.contents[app].version === version);
  const since = eras.slice(first);
  if (since[0].tip.contents[name].version !== version || !since.every((era) => name in viewOf(era, setOf(name)).fleet))
    return undefined;
  // By then the controller must have known of both the dependency and its Application.
  const known = since[0].from - (witness.world.faults.blindUntil + STALE < since[0].from ? PROMPT : STALE);
  if (!dependenciesSince(witness, known, app).includes(name) || witness.apps[name].createdAt > known) return undefined;
  // A revert of the dependency alone makes the pair what Git asks for.
  const allowed = since.flatMap(({ tip: { contents } }) =>
    contents[name].version >= version || contents[app].version === version ? contents[name].version : [],
  );
  // Nothing tells the controller that a later commit is a revert, if it brings a release that the dependency has not just had.
  const { last, previous } = witness.apps[name];
  const later = last && last.at > since[0].from && last.release !== previous;
  if (later && since.some(({ tip }) => tip.contents[name].version === versionIn(last.release)))
    allowed.push(versionIn(last.release));
  return allowed.some((one) => witness.apps[name].healthy.has(`apps/${name}@${one}`))
    ? undefined
    : `${name} has not been Healthy on the same commit`;
}

/** For each operation that the controller starts for a rollout. */
export function dependencyProblem(witness: Witness, app: string, release: string, created: boolean) {
  const step = witness.stepOf(app);
  if (witness.isRolledBackTo(app, release) || !step || witness.isPromoted(app, step, -Infinity)) return undefined;
  const why = dependenciesSince(witness, Infinity, app)
    .map((name) => {
      if (witness.apps[name].readyUntil < witness.horizon) return `${name} is missing, in flight or not Healthy`;
      return created || witness.apps[app].had.has(release)
        ? undefined
        : sameCommitProblem(witness, app, versionIn(release), name);
    })
    .find(Boolean);
  return why && `${app} was sent ${release}, but its dependency ${why}`;
}

/** For each Application that the controller deletes: one that left with it and depends on it has gone. */
export function reverseOrderProblem(witness: Witness, { metadata: { name } }: Application) {
  const { home, set, eras, features } = witness.world;
  const lives = home.all<Application>(APPLICATIONS).filter((live) => controllerOf(live)?.name === SET);
  const namesOf = (live: Application | undefined) => live?.metadata.annotations?.[DEPENDS_ON]?.split(',') ?? [];
  const reaches = (from: string, to: string, seen = new Set<string>()): boolean =>
    !seen.has(from) &&
    seen.add(from) &&
    namesOf(witness.world.application(from)).some((next) => next === to || reaches(next, to, seen));
  const isTornDown = !set || set.metadata.deletionTimestamp;
  const since = eras.slice(eras.findLastIndex(({ fleet }) => name in fleet) + 1);
  const leftWith = ({ metadata }: Application) =>
    isTornDown
      ? !metadata.annotations?.[HOLD]
      : !features.reverseDeletion &&
        since.length > 0 &&
        witness.isCalm &&
        since.every(({ fleet }) => !(metadata.name in fleet));
  // Those that wait for each other go in any order.
  const dependant = lives.find(
    (live) => namesOf(live).includes(name) && leftWith(live) && !reaches(live.metadata.name, live.metadata.name),
  );
  return dependant && `${name} was deleted before ${dependant.metadata.name}, which depends on it and left with it`;
}
