/** What an engine must know of the objects that the other engine deployed. */
import type { Application } from '../../api/application.js';
import type { Manifest } from '../../api/object.js';
import { APPLICATIONS } from '../../api/resources.js';
import { pluginsOf, revisionsOf } from '../../api/source.js';
import { addressOf } from '../../controller/engine/cluster/live-objects.js';
import { inventoryOf } from '../../controller/engine/compare/diff.js';
import { ChunkStore } from '../../kube/chunks.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { messageOf } from '../../lib/json.js';
import { lazy } from '../../source/memo.js';
import { nameOf } from '../../sync/identity.js';
import { encodeInventory, inventoryFromArgo } from '../../sync/inventory.js';
import { isOurs } from '../../sync/removal.js';
import { isSecret } from '../../sync/secret-data.js';
import { instanceOf, trackingFor } from '../../sync/tracking.js';
import type { OpenCluster } from '../destinations.js';
import { printable } from '../text.js';
import { withMigrationDeps } from './dependencies.js';
import { handBackPatch, isSharedSecret } from './hand-back.js';
import { PARALLEL, type MigrationWriter } from './writer.js';

/** The built-in engine prunes only what its inventory lists, so a sleeping twin gets Argo CD's list. */
export async function inheritInventory(writer: MigrationWriter, original: Application): Promise<void> {
  const { name } = original.metadata;
  const entries = inventoryFromArgo(original.status);
  const twin = await writer.get<Application>(APPLICATIONS, name);
  if (!twin || entries.size === 0) return;
  const inventory = await new ChunkStore(writer.commands.api).put(twin, encodeInventory(entries));
  await writer.revise<Application>(APPLICATIONS, name, (live) => ({ ...live, status: { ...live.status, inventory } }));
}

function failUnlessForced({ options }: MigrationWriter, problem: string, cause: unknown): void {
  const message = `${problem}: ${messageOf(cause)}`;
  if (!options.force) throw new Error(message, { cause });
  console.error(`warning: ${printable(message)}`);
}

/** The Secrets that Git gives a `data`. The cluster cannot tell, since the engine applies `stringData` as that too. */
async function secretsWithData(
  writer: MigrationWriter,
  cluster: OpenCluster,
  application: Application,
): Promise<Manifest[]> {
  if (pluginsOf(application).length > 0) throw new Error("plugins run only in the controller's Pod");
  const { manifests } = await withMigrationDeps(writer, 'builtin', writer.options, ({ sources }) =>
    sources.render(application, revisionsOf(application.status?.sync), () => cluster.discovery.capabilities()),
  );
  return manifests.filter((manifest) => isSecret(manifest) && Object.keys(manifest.data ?? {}).length > 0);
}

async function handBackAll(writer: MigrationWriter, application: Application): Promise<void> {
  const { commands, destinations, controllerNamespace: namespace } = writer;
  const { destination, syncPolicy } = application.spec;
  const inventory = await inventoryOf(commands.api, application);
  if (inventory.size === 0) return;
  const cluster = await destinations.open(destinations.find(destination));
  const tracking = trackingFor(instanceOf(application, namespace), destination.namespace ?? '', await writer.config());
  const secrets = lazy(() =>
    secretsWithData(writer, cluster, application).catch((cause: unknown) => {
      const problem = `${application.metadata.name} has a Secret with keys of another writer, and needs a render to tell Argo CD which keys it may remove`;
      failUnlessForced(writer, problem, cause);
      return [];
    }),
  );
  const hasDataInGit = async ({ metadata: live }: Manifest): Promise<boolean> =>
    (await secrets()).some(
      ({ metadata }) => metadata.name === live.name && (metadata.namespace || destination.namespace) === live.namespace,
    );
  await mapLimit([...inventory], PARALLEL, ([id, entry]) =>
    writer.until(`a write to ${nameOf(entry.ref)}`, async () => {
      const address = addressOf({ id, ...entry });
      const live = await cluster.api.get<Manifest>(entry.resource, address);
      if (!live || !isOurs(entry, live, tracking)) return true;
      const omitData = isSharedSecret(live) && !(await hasDataInGit(live));
      const merge = handBackPatch(live, { options: syncPolicy?.syncOptions ?? [], tracking, omitData });
      if (merge) await cluster.api.patch(entry.resource, address, { merge });
      return true;
    }),
  );
}

/** Leaves the objects of a sleeping Application of the built-in engine as if Argo CD had applied them. */
export function handBack(writer: MigrationWriter, application: Application): Promise<void> {
  const problem = `the objects of ${application.metadata.name} were not handed to Argo CD, which only --force accepts`;
  return handBackAll(writer, application).catch((cause: unknown) => failUnlessForced(writer, problem, cause));
}
