/** What the leader's Pod has. It says so on its Lease, since `doctor` and `migrate` run on another machine. */
import { z } from 'zod';
import type { Cluster, KnownClusters } from '../../api/cluster.js';
import { LEASES } from '../../api/resources.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { loginProgramsOf } from '../../kube/cluster-secret.js';
import { ARGO_LOGIN_PROGRAM } from '../../kube/plugin-stderr.js';
import { findProgram } from '../../lib/find-program.js';
import { getKey } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import type { Context } from '../context.js';
import { LEASE_NAME } from './sharding/leases.js';

const ABILITIES = 'fleetstep.dev/abilities';
const FORMAT = 1;

const storedForm = z.object({
  format: z.literal(FORMAT),
  /** The names of the plugin sidecars. */
  plugins: z.array(z.string()),
  /** For each login program that a cluster Secret names: whether it is installed. */
  logins: z.record(z.string(), z.boolean()),
});
export type Abilities = z.infer<typeof storedForm>;

const loginProgramsIn = oncePer(({ all }: KnownClusters): string[] => {
  const programs = all.flatMap((cluster) => {
    try {
      return loginProgramsOf(cluster);
    } catch {
      // Whoever connects is told what is wrong with the Secret.
      return [];
    }
  });
  return [...new Set(programs)].sort();
});

/** Gives the Lease's annotations. A renewal cannot wait, so the plugins are those that the call before found. */
export function abilityAnnotations({ settings, sources }: Context): () => Record<string, string> {
  let plugins: string[] = [];
  const scan = (): void =>
    void sources.plugins().then(
      (names) => (plugins = names),
      () => (plugins = []),
    );
  scan();
  return () => {
    scan();
    const programs = loginProgramsIn(settings.clusters());
    const logins = Object.fromEntries(programs.map((program) => [program, findProgram(program) !== undefined]));
    return { [ABILITIES]: JSON.stringify({ format: FORMAT, plugins, logins } satisfies Abilities) };
  };
}

/** Undefined if no controller has said, or the caller may not read it. */
export async function readAbilities(api: KubeApi, namespace: string): Promise<Abilities | undefined> {
  const lease = await api.get(LEASES, { namespace, name: LEASE_NAME }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
  });
  try {
    return storedForm.parse(JSON.parse(lease?.metadata.annotations?.[ABILITIES] ?? ''));
  } catch {
    return undefined;
  }
}

/** Something that the controller needs, and lacks or may lack. */
export interface Lack {
  certain: boolean;
  message: string;
}

/** Without the controller's word, only the program of the stock image is taken to be there. */
export function loginLack(cluster: Cluster, abilities: Abilities | undefined): Lack | undefined {
  const programs = loginProgramsOf(cluster);
  const said = programs.map((program) => getKey(abilities?.logins, program));
  if (programs.length === 0 || said.includes(true)) return undefined;
  const needs = `its login runs ${programs[0]}, which`;
  if (said[0] === false) return { certain: true, message: `${needs} the controller does not have` };
  if (programs[0] === ARGO_LOGIN_PROGRAM) return undefined;
  return { certain: false, message: `${needs} is not in Fleetstep's image, and no controller says that it has it` };
}

/** Without a name, any plugin may be the one that discovers the source. */
export function pluginLack(name: string | undefined, abilities: Abilities | undefined): Lack | undefined {
  const plugin = name ? `plugin ${name}` : 'a plugin';
  if (!abilities) return { certain: false, message: `it needs ${plugin}, and no controller says which plugins it has` };
  const { plugins } = abilities;
  if (name ? plugins.includes(name) : plugins.length > 0) return undefined;
  return { certain: true, message: `it needs ${plugin}, and the controller has ${plugins.join(', ') || 'none'}` };
}
