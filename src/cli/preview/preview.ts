import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { counted, someOf } from '../../lib/lists.js';
import { toYaml } from '../../yaml/write.js';
import { withConnection } from '../connection.js';
import { withProgress } from '../terminal.js';
import type { Baseline } from './baseline.js';
import { Findings } from './findings.js';
import { fleetsOf, stepPath, whereEmpty, type Fleet } from './fleet.js';
import { PreviewInputs } from './inputs.js';
import { markdownOf } from './markdown.js';
import { namespaceConfigFrom } from './namespace-config.js';
import { LIVE, type Condition, type PreviewOptions } from './options.js';
import { orderOf } from './order.js';
import { dataOf, type Report } from './report.js';
import { AS_ARGO, inNamespace, readSets, requireSets, type SetFile } from './sets.js';
import { textOf } from './tables.js';

type Result = Omit<Report, 'findings'>;

const WRITERS: Record<PreviewOptions['output'], (report: Report) => string> = {
  table: textOf,
  json: (report) => `${JSON.stringify(dataOf(report), null, 2)}\n`,
  yaml: (report) => toYaml(dataOf(report)),
  markdown: markdownOf,
};

async function resultIn(
  inputs: PreviewInputs,
  sets: SetFile[],
  findings: Findings,
  baselineOf?: (fleets: Fleet[]) => Promise<Baseline>,
): Promise<Result> {
  let baseline: Baseline | undefined;
  try {
    const fleets = await fleetsOf(sets, inputs, findings);
    const order = orderOf(fleets, findings);
    baseline = await baselineOf?.(fleets);
    if (!baseline) return { fleets, order };
    const { compare } = await import('./changes.js');
    return { fleets, order, comparison: await compare(fleets, inputs, baseline, findings) };
  } finally {
    await Promise.all([inputs.close(), baseline?.inputs.close()]);
  }
}

async function againstLive(sets: SetFile[], options: PreviewOptions, findings: Findings): Promise<Result> {
  const { liveBaseline, liveNamespaceConfig, withLiveStrategies } = await import('./against-live.js');
  const connection = { ...options, namespace: options.namespace ?? sets[0]?.set.metadata.namespace };
  return withConnection(connection, async ({ api, namespace }) => {
    const namespaceConfig = await liveNamespaceConfig(api, namespace);
    const { secrets = namespaceConfig.secrets } = await namespaceConfigFrom(options.clusters, findings);
    const inputs = new PreviewInputs({ ...namespaceConfig, secrets }, { ...options, fetches: true });
    return resultIn(inputs, await withLiveStrategies(api, inNamespace(sets, namespace)), findings, (fleets) =>
      liveBaseline({ api, namespaceConfig }, fleets, options),
    );
  });
}

async function resultOf(files: string[], options: PreviewOptions, findings: Findings): Promise<Result> {
  const { against: ref, namespace } = options;
  // Against a ref, no set at all is an answer: the change may have removed the last one.
  const read = ref === undefined || ref === LIVE ? requireSets : readSets;
  const sets = inNamespace(await read(files, findings, AS_ARGO), namespace);
  if (ref === LIVE) return againstLive(sets, options, findings);
  const inputs = new PreviewInputs(await namespaceConfigFrom(options.clusters, findings), options);
  if (ref === undefined) return resultIn(inputs, sets, findings);
  const { refBaseline } = await import('./against-ref.js');
  const scratch = await mkdtemp(join(tmpdir(), 'fleetstep-preview-'));
  try {
    return await resultIn(inputs, sets, findings, (fleets) =>
      refBaseline({ ref, files, options, scratch }, fleets, findings),
    );
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function enforce(conditions: Condition[], { fleets, comparison }: Result, findings: Findings): void {
  const fail = (condition: Condition, message: string, place?: string): void => {
    if (conditions.includes(condition)) findings.error(`--fail-on ${condition}: ${message}`, place);
  };
  const deleted = (comparison?.changes ?? []).filter(({ action }) => action === 'delete').map((it) => it.application);
  if (deleted.length > 0)
    fail('deletions', `${counted(deleted.length, 'application')} to delete: ${someOf(deleted, 10)}`);
  for (const { steps = [], lanes, unmatched, placeOf } of conditions.length > 0 ? fleets : []) {
    const names = unmatched.map(({ metadata }) => metadata.name);
    if (names.length > 0) fail('unmatched', `no step matches ${someOf(names, 10)}`, placeOf(['spec', 'strategy']));
    for (const [index, { step, applications }] of steps.entries()) {
      const where = whereEmpty({ lanes }, applications);
      if (where !== undefined)
        fail('empty-step', `step ${step.name} has no application${where}`, placeOf(stepPath(index)));
    }
  }
}

export async function preview(files: string[], options: PreviewOptions): Promise<void> {
  const { failOn = [] } = options;
  if (failOn.includes('deletions') && options.against === undefined) {
    throw new Error('--fail-on deletions needs something to compare with: add --against REF or --against live');
  }
  const findings = new Findings();
  const result = await withProgress('Generating and comparing', () => resultOf(files, options, findings));
  enforce(failOn, result, findings);
  process.stdout.write(WRITERS[options.output]({ ...result, findings: findings.lines() }));
  findings.conclude();
}
