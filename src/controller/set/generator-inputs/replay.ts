/** Templates give the same for the same rows. So a set whose generators would read what they last read needs no new run. */
import type { ApplicationSet } from '../../../api/application-set.js';
import { generate } from '../../../generate/generate.js';
import type { Generation } from '../../../generate/generation.js';
import type { GeneratorInputs, GitTree } from '../../../generate/inputs.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { sameJson } from '../../../lib/json.js';
import { oncePer } from '../../../lib/memo.js';

export interface RecordedRun {
  generation: Generation;
  /** All that it depends on besides Git, each by identity. */
  basis: unknown[];
  /** Each asks a question of that run again, and tells whether the answer is the same. Absent if it asked a hosted service, or failed. */
  checks?: ((inputs: GeneratorInputs) => Promise<boolean>)[];
}

async function recordRun(set: ApplicationSet, inputs: GeneratorInputs, basis: unknown[]): Promise<RecordedRun> {
  const checks: NonNullable<RecordedRun['checks']> = [];
  let repeatable = inputs.entropy === undefined;
  const unrepeatable =
    <Args extends unknown[], Answer>(ask: (...args: Args) => Answer) =>
    (...args: Args): Answer => {
      repeatable = false;
      return ask(...args);
    };
  const failed = unrepeatable((error: unknown): never => {
    throw error;
  });
  const tree: GeneratorInputs['tree'] = async (...ref) => {
    const opened = await inputs.tree(...ref).catch(failed);
    const again = oncePer((later: GeneratorInputs) => later.tree(...ref));
    const noted = async <T>(ask: (of: GitTree) => Promise<T>, same: (a: T, b: T) => boolean): Promise<T> => {
      const answer = await ask(opened).catch(failed);
      checks.push(async (later) => same(answer, await ask(await again(later))));
      return answer;
    };
    return {
      list: (submodule) => noted((of) => of.list(submodule), sameJson),
      read: (path) =>
        noted(
          (of) => of.read(path),
          (a, b) => Buffer.compare(a, b) === 0,
        ),
    };
  };
  const generation = await generate(set, {
    ...inputs,
    tree,
    clusters() {
      try {
        return inputs.clusters();
      } catch (error) {
        return failed(error);
      }
    },
    repositories: unrepeatable(inputs.repositories.bind(inputs)),
    pullRequests: unrepeatable(inputs.pullRequests.bind(inputs)),
    plugin: unrepeatable(inputs.plugin.bind(inputs)),
    decisions: unrepeatable(inputs.decisions.bind(inputs)),
  });
  return { generation, basis, checks: repeatable ? checks : undefined };
}

/** Every question is asked anew, so a run that is repeated this way is as fresh as any other. */
export async function generateOrRepeat(
  set: ApplicationSet,
  inputs: GeneratorInputs,
  basis: unknown[],
  last: RecordedRun | undefined,
): Promise<RecordedRun> {
  const comparable = last?.checks && basis.every((input, index) => input === last.basis[index]);
  const same =
    comparable && (await mapLimit(last.checks ?? [], 8, (check) => check(inputs).catch(() => false))).every(Boolean);
  return same ? last : recordRun(set, inputs, basis);
}
