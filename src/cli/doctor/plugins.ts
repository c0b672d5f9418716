import type { Application } from '../../api/application.js';
import { APPLICATIONS } from '../../api/resources.js';
import { pluginsOf } from '../../api/source.js';
import { listSets } from '../../commands/list-sets.js';
import { pluginLack, readAbilities } from '../../controller/process/abilities.js';
import type { Diagnosis } from './diagnosis.js';
import type { Installation } from './installation.js';

/** With Argo CD as the engine, the plugins are Argo CD's. */
export async function checkPlugins({ api, namespace, engine }: Installation): Promise<Diagnosis[]> {
  if (engine !== 'builtin') return [];
  const [abilities, { sets }, applications] = await Promise.all([
    readAbilities(api, namespace),
    listSets(api, namespace),
    api.list<Application>(APPLICATIONS, { namespace }),
  ]);
  const users = new Map<string | undefined, string>([
    ...applications.items.flatMap((one) => pluginsOf(one).map((name) => [name, one.metadata.name] as const)),
    ...sets.flatMap((set) => pluginsOf(set.spec.template).map((name) => [name, set.metadata.name] as const)),
  ]);
  return [...users].flatMap(([name, subject]): Diagnosis[] => {
    if (name?.includes('{{')) return [];
    const lack = pluginLack(name, abilities);
    if (!lack) return [{ subject, outcome: 'ok', detail: `the controller has ${name ?? 'a plugin'}` }];
    return [{ subject, outcome: lack.certain ? 'failed' : 'warning', detail: lack.message }];
  });
}
