import { mapLimit } from '../src/lib/concurrency/map-limit.js';
import type { ProxiedRequest } from '../test/support/fault-rules.js';
import { CONTROL, type Rig } from './rig.js';

/**
 * Seconds for a bare client to make the recorded writes again, 16 objects at a time, with no reading, rendering or
 * waiting for steps. Only the writes to Applications and workloads are replayed: the rest are a handful.
 */
export async function replay(rig: Rig, writes: ProxiedRequest[], workloads): Promise<number> {
  await Promise.all(rig.processes.map((daemon) => daemon.kill()));
  const { items } = await rig.api.list(rig.applications, { namespace: CONTROL });
  const versions = new Map(items.map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
  const byName = new Map<string, { method: string; isApplication: boolean; body }[]>();
  for (const { method, path, body, status } of writes) {
    const [, plural, name] = /\/(applications|configmaps)\/([^/?]+)/.exec(path) ?? [];
    if (!name || status >= 300) continue;
    const write = {
      method,
      isApplication: plural === 'applications',
      body: JSON.parse(body.replaceAll('"v2"', '"v3"')),
    };
    byName.set(name, [...(byName.get(name) ?? []), write]);
  }
  const started = performance.now();
  await mapLimit([...byName], 16, async ([name, sequence]) => {
    for (const { method, isApplication, body } of sequence) {
      if (!isApplication) {
        await rig.api.apply(workloads, { ...body, metadata: { ...body.metadata, resourceVersion: undefined } });
        continue;
      }
      const guarded = { ...body, metadata: { ...body.metadata, resourceVersion: versions.get(name) } };
      const written = await (method === 'PUT'
        ? rig.api.update(rig.applications, guarded)
        : rig.api.patch(rig.applications, { namespace: CONTROL, name }, { merge: guarded }));
      versions.set(name, written.metadata.resourceVersion);
    }
  });
  return (performance.now() - started) / 1000;
}
