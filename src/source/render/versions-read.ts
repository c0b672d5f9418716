import { sourcesOf, type Source } from '../../api/source.js';
import { withoutLogins } from '../../lib/mask.js';
import { normalizeUrl } from '../address.js';
import type { Inputs, Renderable } from '../sources.js';
import type { SourcePlan } from './plan.js';
import type { Reads } from './reads.js';

/** Enough to tell two versions of one path apart. Each plan holds one for every path of every application. */
const ID_LENGTH = 16;

type Entry = [name: string, version: string];

const repositoryOf = ({ repoURL }: Source): string => withoutLogins(normalizeUrl(repoURL));

async function pathsRead(source: Source, reads: Reads, own?: string): Promise<Entry[]> {
  const nameOf = (path: string): string => `${repositoryOf(source)}//${[source.chart, path].filter(Boolean).join('/')}`;
  const versions = await reads.versions();
  // Of a plugin we know no more than that it reads its own folder.
  const folder = own === undefined ? undefined : await reads.find(own);
  if (folder) versions.push([folder.path, await folder.node.id()]);
  return versions.map(([path, id]) => [nameOf(path), id.slice(-ID_LENGTH)]);
}

function repositoryRead(source: Source, { whole, revision }: Reads): Entry[] {
  return whole && !source.chart ? [[repositoryOf(source), revision]] : [];
}

/** The folders, files and charts that an application's render reads, by names that all applications share. */
export async function versionsRead(
  application: Renderable,
  plans: SourcePlan[],
  declarations: (Reads | undefined)[],
): Promise<Inputs['reads']> {
  const entries: Entry[][] = [];
  for (const [index, plan] of plans.entries()) {
    const declared = declarations[index];
    entries.push(
      await pathsRead(plan.source, plan.reads, plan.path),
      repositoryRead(plan.source, declared ?? plan.reads),
    );
    if (declared) entries.push(await pathsRead(plan.source, declared));
    for (const source of sourcesOf(application.spec)) {
      const referenced = source.ref ? plan.referenced.get(source.ref) : undefined;
      if (referenced) entries.push(await pathsRead(source, referenced), repositoryRead(source, referenced));
    }
  }
  return Object.fromEntries(entries.flat());
}
