import type { Manifest } from '../../api/object.js';
import type { Source } from '../../api/source.js';
import { networkEnvironment } from '../../lib/http/child.js';
import { canonical, digestOf } from '../../lib/json.js';
import { childPath } from '../files.js';
import { tally } from '../limits.js';
import { SourceError, type Capabilities } from '../sources.js';
import type { Confidential } from './complaint.js';
import { planChart } from './helm-chart.js';
import { callsRandomness, chartMayVary } from './helm-randomness.js';
import { fileParameters, valueFiles, type ValuesFile } from './helm-values.js';
import { toManifests } from './manifests.js';
import { Reader } from './reader.js';
import type { Recipe, RenderInput } from './recipe.js';
import type { ToolRunner } from './tool-runner.js';

type Options = NonNullable<Source['helm']>;

/** Helm gets no cluster, no plugins and no repositories. */
export const HELM_ENVIRONMENT = { KUBECONFIG: '/dev/null', HELM_PLUGINS: '/nonexistent' };

export async function helmRecipe(input: RenderInput): Promise<Recipe> {
  const { application, toolRunner } = input;
  const { project } = application.spec;
  const helm = input.source.helm ?? {};
  const major = helm.version?.replace(/^v/, '');
  if (major && !/^[34]$/.test(major)) throw new SourceError(`helm.version ${helm.version} is not supported`);
  const program = major === '3' && toolRunner.deps.processes.find('helm3') ? 'helm3' : 'helm';
  const chart = await planChart(input);
  const files = [...(await valueFiles(input)), ...(await fileParameters(input))];
  const inline = helm.valuesObject ? canonical(helm.valuesObject) : helm.values;
  const release = helm.releaseName || application.metadata.name;
  const flags = flagsOf(input, helm);
  const unpinned = [...chart.unpinned, ...files.flatMap(({ unpinned }) => unpinned ?? [])];

  const template = async (capabilities: Capabilities | undefined): Promise<[string, boolean]> => {
    if (major) await requireMajor(toolRunner, program, major);
    // Downloads come before the slot, which is for work that needs a core.
    const dependencies = await chart.download();
    const checkout = { key: digestOf([chart.key, dependencies.key]), files: () => chart.files(dependencies.files) };
    return toolRunner.deps.scratch.withFiles(async (save) => {
      const count = tally('the value files', toolRunner.deps.limits.checkoutSize);
      const saved: (ValuesFile & { path: string })[] = [];
      const values: Confidential[] = [
        { name: 'the inline values', text: inline ?? '' },
        ...flags
          .filter((flag) => flag.startsWith('--set'))
          .map((flag) => ({ name: 'the parameters', text: flag.slice(flag.indexOf('=') + 1) })),
      ];
      for (const file of files) {
        const content = count(await file.read());
        saved.push({ ...file, path: await save(content) });
        values.push({ name: file.name, text: content.toString() });
      }
      const args = [
        'template',
        ...flags,
        ...capabilityFlags('--', helm, capabilities),
        ...saved.map(({ flag, path }) => flag + path),
        ...(inline ? ['--values=-'] : []),
        ...['--', release, '.'],
      ];
      // A schema may refer to another by URL.
      const env = { ...(await networkEnvironment(process.env, save)), ...HELM_ENVIRONMENT };
      return toolRunner.inCheckout(project, checkout, async (cwd) => [
        await toolRunner.run(
          { program, args, cwd, env, input: inline },
          {
            tidy: (text) => nameInputs(text, saved),
            confidential: async () => [...values, ...(await ownValuesOf(input))],
          },
        ),
        values.some(({ text }) => callsRandomness(text)) ||
          (await toolRunner.varyingCharts.get(checkout.key, () => chartMayVary(cwd))),
      ]);
    });
  };

  return {
    options: [
      'helm',
      release,
      flags,
      inline,
      files.map(({ flag, id }) => [flag, id]),
      helm.kubeVersion,
      helm.apiVersions,
      major,
    ],
    program,
    wantsCapabilities: !helm.kubeVersion || !helm.apiVersions?.length,
    fetches: chart.fetches,
    unpinned,
    run: async (capabilities) => {
      const [text, mayVary] = await template(capabilities);
      const manifests = await manifestsIn(text, new Reader(input.toolRunner.deps.limits.values));
      return { manifests, size: text.length, mayVary };
    },
  };
}

async function ownValuesOf({ folder, path }: RenderInput): Promise<Confidential[]> {
  const file = await folder.child('values.yaml');
  return file?.kind === 'file' ? [{ name: childPath(path, 'values.yaml'), text: (await file.read()).toString() }] : [];
}

/** Helm 3 and 4 treat null values differently, so neither may stand in for the other. */
async function requireMajor(toolRunner: ToolRunner, program: 'helm' | 'helm3', major: string): Promise<void> {
  const version = await toolRunner.versions.get(program, () =>
    toolRunner.run({ program, args: ['version', '--template={{.Version}}'], env: HELM_ENVIRONMENT }),
  );
  if (version.startsWith(`v${major}.`)) return;
  const name = major === '3' ? 'helm3' : 'helm';
  throw new SourceError(
    `helm.version asks for Helm ${major}, but ${program} is ${version}: put Helm ${major} on the PATH as ${name}`,
  );
}

/** Each value is joined to its flag, so that none can be taken for a flag itself. */
function flagsOf(input: RenderInput, helm: Options): string[] {
  const namespace = helm.namespace || input.application.spec.destination.namespace;
  const parameters = new Map(helm.parameters?.map((parameter) => [parameter.name ?? '', parameter]));
  return [
    namespace && `--namespace=${namespace}`,
    !helm.skipCrds && '--include-crds',
    helm.skipTests && '--skip-tests',
    helm.skipSchemaValidation && '--skip-schema-validation',
    ...[...parameters].map(
      ([name, { value = '', forceString }]) =>
        `${forceString ? '--set-string' : '--set'}=${name}=${escapeCommas(input.expand(value))}`,
    ),
  ].filter((flag): flag is string => Boolean(flag));
}

function escapeCommas(value: string): string {
  return value.startsWith('{') && value.endsWith('}') ? value : value.replace(/(?<!\\),/g, '\\,');
}

/** The source's own versions, else the destination's. Kustomize takes the same flags under a prefix. */
export function capabilityFlags(
  prefix: string,
  own: Partial<Capabilities>,
  destination: Capabilities | undefined,
): string[] {
  const written = own.kubeVersion || destination?.kubeVersion;
  const apiVersions = own.apiVersions?.length ? own.apiVersions : (destination?.apiVersions ?? []);
  // A vendor's suffix, as in v1.30.2-eks-1, reads as a pre-release and fails most charts' version checks.
  const version = written && /^v?(\d+\.\d+(\.\d+)?)/.exec(written)?.[1];
  if (written && !version) throw new SourceError(`kubeVersion ${JSON.stringify(written)} is not a version`);
  return [
    ...(version ? [`${prefix}kube-version=${version}`] : []),
    ...apiVersions.map((api) => `${prefix}api-versions=${api}`),
  ];
}

function nameInputs(complaint: string, files: (ValuesFile & { path: string })[]): string {
  const named = files.reduceRight((text, { path, name }) => text.replaceAll(path, () => name), complaint);
  return named.replace('failed to parse -:', 'failed to parse the inline values:');
}

/** Helm heads each document with the template that made it, which is the name to give in a message. */
async function manifestsIn(text: string, reader: Reader): Promise<Manifest[]> {
  const parts: Manifest[][] = [];
  for (const part of text.split(/^(?=---\n# Source: )/m)) {
    const file = `the output of ${/^---\n# Source: (.*)/.exec(part)?.[1] ?? 'helm'}`;
    parts.push(toManifests(await reader.documents(part, file), file));
  }
  return parts.flat();
}
