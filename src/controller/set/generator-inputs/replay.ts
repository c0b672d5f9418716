/** Templates give the same for the same rows. So a set whose generators would read what they last read needs no new run. */
import type { ApplicationSet } from '../../../api/application-set.js';
import { generate } from '../../../generate/generate.js';
import type { Generation } from '../../../generate/generation.js';
import type { GeneratorInputs } from '../../../generate/inputs.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { sameJson } from '../../../lib/json.js';
import { oncePer } from '../../../lib/memo.js';

export interface RecordedRun {
  generation: Generation;
  /** All that it depends on besides Git, each by identity. */
  basis: unknown[];
  /**
   * Each asks a question of that run again, and tells whether the answer is the same. Absent if the run asked a hosted
   * service or the clock, or failed to read, unless it was over budget: that is costly to learn, and seldom changes.
   */
  checks?: Check[];
}

type Check = (inputs: GeneratorInputs) => Promise<boolean>;

async function recordRun(set: ApplicationSet, inputs: GeneratorInputs, basis: unknown[]): Promise<RecordedRun> {
  const checks: Check[] = [];
  /** Whether the checks cover all that it has read. */
  let repeatable = true;
  const noted = async <T>(
    ask: (of: GeneratorInputs) => Promise<T>,
    same: (a: T, b: T) => boolean = sameJson,
  ): Promise<T> => {
    try {
      const answer = await ask(inputs);
      checks.push(async (later) => same(answer, await ask(later)));
      return answer;
    } catch (error) {
      repeatable = false;
      checks.push((later) =>
        ask(later).then(
          () => false,
          () => true,
        ),
      );
      throw error;
    }
  };
  const unrepeatable = <T>(answer: T): T => {
    repeatable = false;
    return answer;
  };
  const tree: GeneratorInputs['tree'] = async (...ref) => {
    const open = oncePer((of: GeneratorInputs) => of.tree(...ref));
    await noted(async (of) => void (await open(of)));
    return {
      list: (submodule) => noted(async (of) => (await open(of)).list(submodule)),
      read: (path) =>
        noted(
          async (of) => (await open(of)).read(path),
          (a, b) => Buffer.compare(a, b) === 0,
        ),
    };
  };
  const { entropy } = inputs;
  const generation = await generate(set, {
    ...inputs,
    tree,
    clusters() {
      try {
        return inputs.clusters();
      } catch (error) {
        repeatable = false;
        throw error;
      }
    },
    entropy: entropy && { now: () => unrepeatable(entropy.now()), random: () => unrepeatable(entropy.random()) },
    // A list of repositories is the same object for as long as it is kept.
    repositories: (generator) => unrepeatable(noted((of) => of.repositories(generator), Object.is)),
    pullRequests: (generator) => unrepeatable(noted((of) => of.pullRequests(generator))),
    plugin: (name, parameters) => unrepeatable(noted((of) => of.plugin(name, parameters))),
    decisions: (generator) => unrepeatable(noted((of) => of.decisions(generator))),
  });
  return { generation, basis, checks: repeatable || generation.overBudget ? checks : undefined };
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
