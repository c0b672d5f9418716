import { z } from 'zod';
import { childPath, find } from '../files.js';
import { Memo } from '../memo.js';
import { SourceError, type RenderedChart } from '../sources.js';
import { readMapping } from './manifests.js';
import type { SourcePlan } from './plan.js';

const scalar = z.union([z.string(), z.number(), z.bigint()]).transform(String);
const named = z.object({ name: z.string(), version: scalar.catch('') });
const chartFile = named.extend({ dependencies: z.array(named).catch([]) });

const byFileId = new Memo<RenderedChart[]>(1000);

/** A Helm source's chart, and the dependencies that it declares. */
export async function chartVersionsOf({ recipe, reads, path }: SourcePlan): Promise<RenderedChart[]> {
  if (recipe instanceof SourceError || !recipe.program?.startsWith('helm')) return [];
  const found = await find(reads.root, childPath(path, 'Chart.yaml'));
  if (found?.node.kind !== 'file') return [];
  const file = found.node;
  return byFileId.get(await file.id(), async () => {
    const { data } = chartFile.safeParse(await readMapping(file, found.path));
    return data ? [{ name: data.name, version: data.version }, ...data.dependencies] : [];
  });
}
