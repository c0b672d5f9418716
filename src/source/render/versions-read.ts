import { sourcesOf, type Source } from '../../api/source.js';
import { normalizeUrl, withoutLogins } from '../address.js';
import type { Inputs, Renderable } from '../sources.js';
import { declaredReads, type Plan } from './plan.js';
import type { Reads } from './reads.js';

/** Enough to tell two versions of one path apart. Each plan holds one for every path of every application. */
const ID_LENGTH = 16;

async function entriesOf({ repoURL, chart }: Source, reads: Reads, own?: string): Promise<[string, string][]> {
  const repository = withoutLogins(normalizeUrl(repoURL));
  const nameOf = (path: string): string => `${repository}//${[chart, path].filter(Boolean).join('/')}`;
  const versions = await reads.versions();
  // Of a plugin we know no more than that it reads its own folder.
  const folder = own === undefined ? undefined : await reads.find(own);
  if (folder) versions.push([folder.path, await folder.node.id()]);
  const entries = versions.map(([path, id]): [string, string] => [nameOf(path), id.slice(-ID_LENGTH)]);
  return reads.whole && !chart ? [...entries, [repository, reads.revision]] : entries;
}

/** The folders, files and charts that an application's render reads, by names that all applications share. */
export async function versionsRead(application: Renderable, plans: Plan[]): Promise<Inputs['reads']> {
  const entries: [string, string][][] = [];
  for (const plan of plans) {
    entries.push(await entriesOf(plan.source, plan.reads, plan.path));
    const declared = await declaredReads(application, plan);
    if (declared) entries.push(await entriesOf(plan.source, declared));
    for (const source of sourcesOf(application.spec)) {
      const referenced = source.ref ? plan.referenced.get(source.ref) : undefined;
      if (referenced) entries.push(await entriesOf(source, referenced));
    }
  }
  return Object.fromEntries(entries.flat());
}
