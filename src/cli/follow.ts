import { pino } from 'pino';
import type { ApplicationSet } from '../api/application-set.js';
import { controllerOf } from '../api/object.js';
import { ROLLOUTS } from '../api/resources.js';
import type { Rollout } from '../api/rollout.js';
import type { CommandClient } from '../commands/client.js';
import { asListed, listSets, servedSets } from '../commands/list-sets.js';
import { WatchCache } from '../kube/cache.js';

export type Follower<T> = (set: ApplicationSet, rollouts: Rollout[]) => T | undefined;

/** Shows a set to `follower` now and on each change, until that returns something or the signal aborts. */
export async function followSet<T>(
  commands: CommandClient,
  name: string,
  follower: Follower<T>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const { api, clock, namespace } = commands;
  const { resource, object } = await commands.set(name);
  // A watch waits out a refusal for ever, so ask once in a way that fails.
  await commands.rollouts(object);
  const world = { api, clock, log: pino({ level: 'silent' }) };
  const scope = { namespace, fieldSelector: `metadata.name=${name}` };
  const sets = new WatchCache<ApplicationSet>({ ...world, resource, trim: asListed, scope });
  const rollouts = new WatchCache<Rollout>({ ...world, resource: ROLLOUTS, scope: { namespace } });
  try {
    return await new Promise<T | undefined>((resolve, reject) => {
      const ask = (): void => {
        if (!sets.synced || !rollouts.synced) return;
        const [set] = sets.values();
        if (!set) throw new Error(`set ${name} has been deleted`);
        const own = rollouts.values().filter((one) => controllerOf(one)?.uid === set.metadata.uid);
        own.sort((a, b) => a.spec.number - b.spec.number);
        const result = follower(set, own);
        if (result !== undefined) resolve(result);
      };
      const show = (): void => void Promise.resolve().then(ask).catch(reject);
      void Promise.all([sets.start(), rollouts.start()])
        .then(() => {
          sets.onChange(show);
          rollouts.onChange(show);
          show();
        })
        .catch(reject);
      signal?.addEventListener('abort', () => resolve(undefined));
      if (signal?.aborted) resolve(undefined);
    });
  } finally {
    sets.stop();
    rollouts.stop();
  }
}

/** Shows the sets of one namespace, or of all, now and on each change. It never ends. */
export async function followSets(
  { api, clock }: CommandClient,
  namespace: string | undefined,
  show: (sets: ApplicationSet[]) => void,
): Promise<never> {
  const { resources } = await listSets(api, namespace);
  const world = { api, clock, log: pino({ level: 'silent' }), scope: { namespace }, trim: asListed };
  const caches = resources.map((resource) => new WatchCache<ApplicationSet>({ ...world, resource }));
  const showAll = (): void => show(servedSets(caches.flatMap((cache) => cache.values())));
  await Promise.all(caches.map((cache) => cache.start()));
  for (const cache of caches) cache.onChange(showAll);
  showAll();
  return new Promise(() => undefined);
}
