/** The variables with which Argo CD runs a plugin's commands. */
import type { Source } from '../../api/source.js';
import { compareText, getKey } from '../../lib/json.js';
import { substitute } from '../render/variables.js';
import { SourceError, type Capabilities } from '../sources.js';

type Options = NonNullable<Source['plugin']>;
type Parameter = NonNullable<Options['parameters']>[number];

/** Linux refuses to start a program with a longer variable. */
const MAX_VARIABLE = 128 * 1024 - 2;

export function pluginEnvironment(
  buildVariables: Record<string, string>,
  options: Options | undefined,
  capabilities?: Capabilities,
): Record<string, string> {
  const given: Record<string, string> = {
    ...buildVariables,
    ...(capabilities && {
      KUBE_VERSION: /\d+\.\d+\.\d+/.exec(capabilities.kubeVersion)?.[0] ?? capabilities.kubeVersion,
      KUBE_API_VERSIONS: capabilities.apiVersions.join(','),
    }),
  };
  if (!options) return given;
  const valueOf = (name: string): string | undefined => getKey(given, name);
  const entries = [
    // The prefixes keep an application from setting PATH, or a variable of the sidecar's own.
    ...(options.env ?? []).map(({ name, value }) => [`ARGOCD_ENV_${name}`, substitute(value, valueOf)] as const),
    ['ARGOCD_APP_PARAMETERS', JSON.stringify(options.parameters?.map(inArgoOrder) ?? null)] as const,
    ...(options.parameters ?? []).flatMap(variablesOf),
  ];
  for (const [name, value] of entries) {
    if (/[=\0]/.test(name) || value.includes('\0'))
      throw new SourceError(
        `the plugin variable ${JSON.stringify(name)} has "=" in its name, or holds a NUL character`,
      );
    if (Buffer.byteLength(name + value) > MAX_VARIABLE)
      throw new SourceError(`the plugin variable ${name} is over the limit of 128 KiB`);
  }
  return { ...given, ...Object.fromEntries(entries) };
}

function inArgoOrder({ name, string, map, array }: Parameter): Parameter {
  const sorted = map && Object.fromEntries(Object.entries(map).sort(([a], [b]) => compareText(a, b)));
  return { array, map: sorted, name, string };
}

function variablesOf({ name = '', string, map = {}, array = [] }: Parameter): (readonly [string, string])[] {
  const escaped = (text: string): string => text.toUpperCase().replace(/[^A-Z0-9_]/gu, '_');
  const base = `PARAM_${escaped(name)}`;
  return [
    ...(string === undefined ? [] : [[base, string] as const]),
    ...Object.entries(map).map(([key, value]) => [`${base}_${escaped(key)}`, value] as const),
    ...array.map((value, index) => [`${base}_${index}`, value] as const),
  ];
}
