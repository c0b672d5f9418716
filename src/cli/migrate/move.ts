import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { skipsReconcile } from '../../api/cluster.js';
import { apiVersionOf, ownerReferenceTo } from '../../api/object.js';
import type { AppProject } from '../../api/project.js';
import { revisionsOf } from '../../api/source.js';
import { hasStatus } from '../../kube/api.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { messageOf } from '../../lib/json.js';
import { statusDescribes } from '../../rollout/application/evidence.js';
import { isKeeper } from '../../rollout/application/namespace-owner.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { Examination } from './examine.js';
import { handOver } from './hand-over.js';
import { closeJournal, saveJournal, type Journal } from './journal.js';
import { manifestFor } from './manifest.js';
import { changesEngine, HOMES, listAll, newSet } from './modes.js';
import { retireSet } from './retire-set.js';
import { PARALLEL, type Mover } from './writer.js';

/** The other engine reads projects of its own API group. One that is there already is left as it is. */
async function copyProjects(mover: Mover, { from, to, passengers }: Journal): Promise<void> {
  const names = new Set(passengers.map(({ name }) => name));
  const applications = await listAll<Application>(mover.desk, HOMES[from].applications);
  const used = new Set(applications.filter(({ metadata }) => names.has(metadata.name)).map(({ spec }) => spec.project));
  const projects = await mover.desk.api.list<AppProject>(HOMES[from].projects, {
    namespace: mover.controllerNamespace,
  });
  for (const { kind, metadata, spec } of projects.items) {
    const { name, namespace, labels } = metadata;
    const copy: AppProject = {
      apiVersion: apiVersionOf(HOMES[to].projects),
      kind,
      metadata: { name, namespace, labels },
      spec,
    };
    if (used.has(name)) await mover.createIfAbsent(HOMES[to].projects, copy);
  }
}

/** Argo CD's RollingSync syncs whatever it does not find Synced, so its Applications must have been compared first. */
function awaitComparisons(mover: Mover, { to, passengers }: Journal): Promise<void> {
  const names = new Set(passengers.map(({ name }) => name));
  const compared = (live: Application): boolean =>
    skipsReconcile(live) ||
    live.status?.sync?.status === 'Unknown' ||
    statusDescribes(live, revisionsOf(live.status?.sync));
  return mover.until("Argo CD to compare the set's applications; is it running?", async () =>
    (await listAll<Application>(mover.desk, HOMES[to].applications)).every(
      (live) => !names.has(live.metadata.name) || compared(live),
    ),
  );
}

/** Fleetstep's controller does this for its own sets. Argo CD's would leave the namespace as a second owner. */
async function giveToArgo(mover: Mover, { to, passengers }: Journal, set: ApplicationSet): Promise<void> {
  await mapLimit(passengers, PARALLEL, ({ name }) =>
    mover.revise<Application>(HOMES[to].applications, name, (live) => {
      const others = (live.metadata.ownerReferences ?? []).filter((owner) => !owner.controller && !isKeeper(owner));
      return { ...live, metadata: { ...live.metadata, ownerReferences: [ownerReferenceTo(set), ...others] } };
    }),
  );
}

async function refuseIfRecreated(mover: Mover, journal: Journal): Promise<void> {
  const { from, to, manifest } = journal;
  const { sets } = HOMES[from];
  const { name } = manifest.metadata;
  if (sets === HOMES[to].sets || !(await mover.get(sets, name))) return;
  const remedy = (await newSet(mover.desk, journal))
    ? `, remove its finalizers and deletionOrder, and run "kubectl delete ${sets.plural}.${sets.group} ${name} --cascade=orphan"`
    : ' first';
  throw new Error(`something has created the old set again. Stop that${remedy}`);
}

async function travel(mover: Mover, given: Journal): Promise<Journal> {
  if (changesEngine(given)) await copyProjects(mover, given);
  const journal = await retireSet(mover, given);
  await refuseIfRecreated(mover, journal);
  await mapLimit(journal.passengers, PARALLEL, (passenger) => handOver(mover, passenger, journal));
  if (journal.to === 'argoproj' && stepsOf(journal.manifest.spec)) await awaitComparisons(mover, journal);
  await mover.createIfAbsent(HOMES[journal.to].sets, journal.manifest);
  await refuseIfRecreated(mover, journal);
  return journal;
}

/** Carries out a journal from wherever an earlier run got to. Each step reads the present, and can be repeated. */
export async function finishMove(mover: Mover, given: Journal): Promise<void> {
  const journal = (await newSet(mover.desk, given)) ? given : await travel(mover, given);
  const set = await newSet(mover.desk, journal);
  if (set && journal.to === 'argoproj') await giveToArgo(mover, journal, set);
  await closeJournal(mover.desk, journal);
}

/** Changes nothing unless the API server would take the new set. */
export async function beginMove(mover: Mover, { set, from, to, passengers }: Examination): Promise<Journal> {
  const { manifest } = manifestFor(set, to);
  await mover.desk.api.create(HOMES[to].sets, manifest, { dryRun: true }).catch((cause: unknown) => {
    if (hasStatus(cause, 409)) return;
    const why = hasStatus(cause, 404) ? `the CRDs of ${HOMES[to].sets.group} are not installed` : messageOf(cause);
    throw new Error(`set ${set.metadata.name} cannot be created in its new home: ${why}`, { cause });
  });
  const journal = { from, to, uid: set.metadata.uid ?? '', manifest, passengers };
  await saveJournal(mover.desk, journal);
  return journal;
}
