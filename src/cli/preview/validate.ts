import type { GeneratedApplication } from '../../api/application.js';
import type { Generator } from '../../api/generators.js';
import { setFaults } from '../../generate/check-set.js';
import { generate } from '../../generate/generate.js';
import { entriesUnder } from '../../generate/structure.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { counted } from '../../lib/lists.js';
import { Findings } from './findings.js';
import { reportGeneration, reportIdleEntries, reportStrategy } from './fleet.js';
import { PreviewInputs } from './inputs.js';
import { namespaceConfigFrom } from './namespace-config.js';
import type { InputOptions } from './options.js';
import { orderLines, orderOf } from './order.js';
import { readSetsAndStrategies, reportNoSets, type SetFile } from './sets.js';

/** Whether the command line gives all that an entry of `spec.generators` reads. */
function canRun(entry: Generator, inputs: PreviewInputs): boolean {
  return entriesUnder(entry, []).every(({ generator }) => {
    const { git, clusters, scmProvider, pullRequest, plugin, clusterDecisionResource } = generator;
    if (scmProvider ?? pullRequest ?? plugin ?? clusterDecisionResource) return false;
    return (!git || inputs.reaches(git.repoURL)) && (!clusters || inputs.namespaceConfig.secrets !== undefined);
  });
}

/** Returns what it generated, and how many of the set's generators could not be run. */
async function validateSet(
  file: SetFile,
  inputs: PreviewInputs,
  findings: Findings,
): Promise<{ applications: GeneratedApplication[]; skipped: number }> {
  const { set, placeOf } = file;
  reportStrategy(file, findings);
  reportIdleEntries(file, findings);
  const faults = setFaults(set.spec);
  for (const { message, path, line } of faults) findings.error(message, placeOf(path, line));
  if (faults.length > 0) return { applications: [], skipped: 0 };
  // An empty entry keeps the others at their positions.
  const generators = set.spec.generators.map((entry) => (canRun(entry, inputs) ? entry : {}));
  const generation = await generate({ ...set, spec: { ...set.spec, generators } }, await inputs.inputsFor(set));
  reportGeneration(file, generation, findings);
  const skipped = generators.filter((entry, index) => entry !== set.spec.generators[index]).length;
  return { applications: generation.applications, skipped };
}

export async function validate(files: string[], options: InputOptions): Promise<void> {
  const findings = new Findings();
  const { sets, strategies } = await readSetsAndStrategies(files, findings);
  if (sets.length + strategies.length === 0) reportNoSets(files, findings);
  const inputs = new PreviewInputs(await namespaceConfigFrom(options.clusters, findings), options);
  const validating = mapLimit(sets, 1, async (file) => ({ ...file, ...(await validateSet(file, inputs, findings)) }));
  const validated = await validating.finally(() => inputs.close());
  const skipped = validated.reduce((sum, one) => sum + one.skipped, 0);
  for (const line of orderOf(validated, findings).flatMap(orderLines)) console.log(line);
  const shared =
    strategies.length > 0
      ? ` and ${strategies.length} ${strategies.length === 1 ? 'RolloutStrategy' : 'RolloutStrategies'}`
      : '';
  const caveat = skipped > 0 ? ` (${counted(skipped, 'generator')} checked but not run, for want of inputs)` : '';
  if (findings.errors.length === 0) console.log(`${counted(sets.length, 'ApplicationSet')}${shared} valid${caveat}`);
  findings.conclude();
}
