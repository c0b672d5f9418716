import { gunzipSync, gzipSync } from 'node:zlib';
import type { ApplicationSet } from '../../api/application-set.js';
import type { ConfigMap } from '../../api/object.js';
import { CONFIG_MAPS } from '../../api/resources.js';
import type { Ticket } from '../../api/ticket.js';
import type { CommandClient } from '../../commands/client.js';
import { digestOf } from '../../lib/json.js';
import type { Route } from './modes.js';

const FORMAT = '1';
const JOURNAL_LABEL = 'fleetstep.dev/migration';

/** An Application that moves with its set. */
export interface MigratedApp {
  name: string;
  finalizers?: string[];
  /** Proof that it runs its target. */
  ticket?: Ticket;
  /** The branch names that its pins replaced. */
  refs?: string[];
  /** Digests of its spec as the old set left it, and as the move will. */
  specs?: string[];
}

/** All that is needed to finish a move, stored before anything is changed. Midway, it is the only copy of the set. */
export interface Journal extends Route {
  /** Of the old set. */
  uid: string;
  /** The new set. */
  manifest: ApplicationSet;
  /** The Applications that move. The key is stored, so it keeps its name. */
  passengers: MigratedApp[];
}

const nameFor = ({ manifest }: Journal): string =>
  `fleetstep-migration-${digestOf(manifest.metadata.name).slice(0, 12)}`;

export async function saveJournal({ api, namespace }: CommandClient, journal: Journal): Promise<void> {
  await api.apply<ConfigMap>(CONFIG_MAPS, {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name: nameFor(journal), labels: { [JOURNAL_LABEL]: 'true' } },
    data: {
      format: FORMAT,
      set: journal.manifest.metadata.name,
      gzip: gzipSync(JSON.stringify(journal)).toString('base64'),
    },
  });
}

function open({ metadata, data = {} }: ConfigMap): Journal {
  const named = `ConfigMap ${metadata.name}, the record of an unfinished migration of set ${data['set']},`;
  if (data['format'] !== FORMAT)
    throw new Error(`${named} has format ${data['format']}; finish it with the release that began it`);
  try {
    return JSON.parse(gunzipSync(Buffer.from(data['gzip'] ?? '', 'base64')).toString()) as Journal;
  } catch (cause) {
    throw new Error(`${named} is damaged`, { cause });
  }
}

export async function unfinishedJournals({ api, namespace }: CommandClient): Promise<Journal[]> {
  return (await api.list<ConfigMap>(CONFIG_MAPS, { namespace, labelSelector: JOURNAL_LABEL })).items.map(open);
}

export async function closeJournal({ api, namespace }: CommandClient, journal: Journal): Promise<void> {
  const stored = await api.get(CONFIG_MAPS, { namespace, name: nameFor(journal) });
  if (stored) await api.delete(CONFIG_MAPS, stored.metadata, { uid: stored.metadata.uid ?? '', propagation: 'Orphan' });
}
