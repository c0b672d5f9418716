import { BLOCKED_SINCE, REFRESH, SKIP_RECONCILE, TICKET } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import { normaliseSpec } from '../../api/normal-spec.js';
import { apiVersionOf, GROUP } from '../../api/object.js';
import { revisionsOf } from '../../api/source.js';
import { ticketOf } from '../../api/ticket.js';
import { digestOf, sameJson } from '../../lib/json.js';
import { pinSpec, setAnnotations, withoutAutomation, withTicket } from '../../rollout/application/writes.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { Journal, MigratedApp } from './journal.js';
import { changesEngine, MODES } from './modes.js';
import { refuseToEndStops } from './stops.js';
import { handBack, inheritInventory } from './workloads.js';
import type { MigrationWriter } from './writer.js';

/** On an Application that a move has put to sleep: what its skip-reconcile was before. */
const ASLEEP = 'fleetstep.dev/asleep';

function asleep(live: Application): Application {
  const { annotations = {} } = live.metadata;
  const before = annotations[ASLEEP] ?? annotations[SKIP_RECONCILE] ?? '';
  return setAnnotations(live, { [ASLEEP]: before, [SKIP_RECONCILE]: 'true' });
}

export function awake(live: Application): Application {
  const before = live.metadata.annotations?.[ASLEEP];
  return before === undefined
    ? live
    : setAnnotations(live, { [ASLEEP]: undefined, [SKIP_RECONCILE]: before || undefined });
}

/** An Application as its new set should find it. In a rolling set it may not sync by itself in the meantime. */
function prepared(live: Application, { ticket, refs }: MigratedApp, { to, manifest }: Journal): Application {
  const spec = stepsOf(manifest.spec) ? withoutAutomation(live.spec) : live.spec;
  if (to === 'argoproj') {
    const unpinned = refs && ticketOf(live) ? normaliseSpec(pinSpec(spec, refs)) : spec;
    return setAnnotations({ ...live, spec: unpinned }, { [TICKET]: undefined, [BLOCKED_SINCE]: undefined });
  }
  // A proof is void if the application has been synced since it was examined.
  const proven = ticket && !live.operation && sameJson(revisionsOf(live.status?.sync), ticket.revisions);
  return proven ? withTicket({ ...live, spec }, ticket) : { ...live, spec };
}

export const specDigest = ({ spec }: Application): string => digestOf(normaliseSpec(spec)).slice(0, 8);

/** Notes the specs that the Application can have during the move. */
export function withSpecs(migrated: MigratedApp, live: Application | undefined, journal: Journal): MigratedApp {
  return live ? { ...migrated, specs: [live, prepared(live, migrated, journal)].map(specDigest) } : migrated;
}

/** The same Application in the other API group. Its name is what the tracking IDs of its objects say. */
function twinOf(live: Application, migrated: MigratedApp, journal: Journal): Application {
  const { metadata, spec, status } = setAnnotations(asleep(prepared(live, migrated, journal)), {
    [REFRESH]: undefined,
  });
  const { name, namespace, labels, annotations } = metadata;
  const finalizers = migrated.finalizers?.filter((finalizer) => !finalizer.startsWith(`${GROUP}/`));
  return {
    apiVersion: apiVersionOf(MODES[journal.to].applications),
    kind: live.kind,
    metadata: { name, namespace, labels, annotations, finalizers },
    spec,
    status: status?.history && { history: status.history.map(({ hooks, ...entry }) => entry) },
  };
}

/**
 * Replaces an Application by its twin, which sleeps until the old one is gone, so two engines never act at once. The
 * delete is guarded by the version that has no finalizer, so it cannot reach the workloads.
 */
async function replace(writer: MigrationWriter, migrated: MigratedApp, journal: Journal): Promise<void> {
  const { api } = writer.commands;
  const { name } = migrated;
  const [from, to] = [MODES[journal.from].applications, MODES[journal.to].applications];
  await writer.until(`application ${name} to end its operation and go`, async () => {
    const live = await writer.get<Application>(from, name);
    if (!live) return true;
    if (live.operation || live.metadata.deletionTimestamp) return false;
    refuseToEndStops(writer, journal, [live]);
    await writer.createIfAbsent(to, twinOf(live, migrated, journal));
    const bare = await api.update(from, asleep({ ...live, metadata: { ...live.metadata, finalizers: [] } }));
    await (journal.to === 'builtin' ? inheritInventory(writer, bare) : handBack(writer, bare));
    await writer.discard(from, bare);
    return false;
  });
  await writer.revise<Application>(to, name, awake);
}

export function handOver(writer: MigrationWriter, migrated: MigratedApp, journal: Journal): Promise<void> {
  if (changesEngine(journal)) return replace(writer, migrated, journal);
  return writer.revise<Application>(MODES[journal.to].applications, migrated.name, (live) => {
    refuseToEndStops(writer, journal, [live]);
    return prepared(live, migrated, journal);
  });
}
