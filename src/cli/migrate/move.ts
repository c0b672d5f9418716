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
import { isNamespaceOwner } from '../../rollout/application/namespace-owner.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { MigrationPlan } from './examine.js';
import { handOver } from './hand-over.js';
import { closeJournal, saveJournal, type Journal } from './journal.js';
import { manifestFor } from './manifest.js';
import { changesEngine, listAll, MODES, newSet } from './modes.js';
import { retireSet } from './retire-set.js';
import { PARALLEL, type MigrationWriter } from './writer.js';

/** The other engine reads projects of its own API group. One that is there already is left as it is. */
async function copyProjects(writer: MigrationWriter, { from, to, passengers: apps }: Journal): Promise<void> {
  const names = new Set(apps.map(({ name }) => name));
  const applications = await listAll<Application>(writer.commands, MODES[from].applications);
  const used = new Set(applications.filter(({ metadata }) => names.has(metadata.name)).map(({ spec }) => spec.project));
  const projects = await writer.commands.api.list<AppProject>(MODES[from].projects, {
    namespace: writer.controllerNamespace,
  });
  for (const { kind, metadata, spec } of projects.items) {
    const { name, namespace, labels } = metadata;
    const apiVersion = apiVersionOf(MODES[to].projects);
    const copy: AppProject = { apiVersion, kind, metadata: { name, namespace, labels }, spec };
    if (used.has(name)) await writer.createIfAbsent(MODES[to].projects, copy);
  }
}

/** Argo CD's RollingSync syncs whatever it does not find Synced, so its Applications must have been compared first. */
function awaitComparisons(writer: MigrationWriter, { to, passengers: apps }: Journal): Promise<void> {
  const names = new Set(apps.map(({ name }) => name));
  const compared = (live: Application): boolean =>
    skipsReconcile(live) ||
    live.status?.sync?.status === 'Unknown' ||
    statusDescribes(live, revisionsOf(live.status?.sync));
  return writer.until("Argo CD to compare the set's applications; is it running?", async () =>
    (await listAll<Application>(writer.commands, MODES[to].applications)).every(
      (live) => !names.has(live.metadata.name) || compared(live),
    ),
  );
}

/** Fleetstep's controller does this for its own sets. Argo CD's would leave the namespace as a second owner. */
async function giveToArgo(
  writer: MigrationWriter,
  { to, passengers: apps }: Journal,
  set: ApplicationSet,
): Promise<void> {
  await mapLimit(apps, PARALLEL, ({ name }) =>
    writer.revise<Application>(MODES[to].applications, name, (live) => {
      const others = (live.metadata.ownerReferences ?? []).filter(
        (owner) => !owner.controller && !isNamespaceOwner(owner),
      );
      return { ...live, metadata: { ...live.metadata, ownerReferences: [ownerReferenceTo(set), ...others] } };
    }),
  );
}

async function refuseIfRecreated(writer: MigrationWriter, journal: Journal): Promise<void> {
  const { from, to, manifest } = journal;
  const { sets } = MODES[from];
  const { name } = manifest.metadata;
  if (sets === MODES[to].sets || !(await writer.get(sets, name))) return;
  const remedy = (await newSet(writer.commands, journal))
    ? `, remove its finalizers and deletionOrder, and run "kubectl delete ${sets.plural}.${sets.group} ${name} --cascade=orphan"`
    : ' first';
  throw new Error(`something has created the old set again. Stop that${remedy}`);
}

async function travel(writer: MigrationWriter, given: Journal): Promise<Journal> {
  if (changesEngine(given)) await copyProjects(writer, given);
  const journal = await retireSet(writer, given);
  await refuseIfRecreated(writer, journal);
  await mapLimit(journal.passengers, PARALLEL, (migrated) => handOver(writer, migrated, journal));
  if (journal.to === 'argoproj' && stepsOf(journal.manifest.spec)) await awaitComparisons(writer, journal);
  await writer.createIfAbsent(MODES[journal.to].sets, journal.manifest);
  await refuseIfRecreated(writer, journal);
  return journal;
}

/** Carries out a journal from wherever an earlier run got to. Each step reads the present, and can be repeated. */
export async function finishMove(writer: MigrationWriter, given: Journal): Promise<void> {
  const journal = (await newSet(writer.commands, given)) ? given : await travel(writer, given);
  const set = await newSet(writer.commands, journal);
  if (set && journal.to === 'argoproj') await giveToArgo(writer, journal, set);
  await closeJournal(writer.commands, journal);
}

/** Changes nothing unless the API server would take the new set. */
export async function beginMove(writer: MigrationWriter, { set, from, to, apps }: MigrationPlan): Promise<Journal> {
  const { manifest } = manifestFor(set, to);
  await writer.commands.api.create(MODES[to].sets, manifest, { dryRun: true }).catch((cause: unknown) => {
    if (hasStatus(cause, 409)) return;
    const why = hasStatus(cause, 404) ? `the CRDs of ${MODES[to].sets.group} are not installed` : messageOf(cause);
    throw new Error(`set ${set.metadata.name} cannot be created in its new home: ${why}`, { cause });
  });
  const journal = { from, to, uid: set.metadata.uid ?? '', manifest, passengers: apps };
  await saveJournal(writer.commands, journal);
  return journal;
}
