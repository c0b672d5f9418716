import { readFile } from 'node:fs/promises';
import { apiVersionOf, type Manifest, type Resource } from '../../api/object.js';
import { APPLICATION_SETS, CRDS, ROLLOUTS, STRATEGIES } from '../../api/resources.js';
import { ENGINE_RESOURCES } from '../../controller/process/start.js';
import { hasStatus } from '../../kube/api.js';
import { systemClock } from '../../kube/clock.js';
import { Discovery } from '../../kube/discovery.js';
import { isObject } from '../../lib/json.js';
import { parseFirstYamlDocument } from '../../yaml/read.js';
import { diagnose, type Diagnosis } from './diagnosis.js';
import type { Installation } from './installation.js';

/** The paths of the fields that a CRD's schemas declare. */
function fieldsOf(node: unknown, path = ''): string[] {
  if (Array.isArray(node)) return node.flatMap((item) => fieldsOf(item, path));
  if (!isObject(node)) return [];
  const { properties, ...rest } = node;
  const own = Object.entries(isObject(properties) ? properties : {}).flatMap(([name, field]) => [
    `${path}.${name}`,
    ...fieldsOf(field, `${path}.${name}`),
  ]);
  return [...own, ...fieldsOf(Object.values(rest), path)];
}

async function shippedCrd(name: string): Promise<Manifest> {
  return parseFirstYamlDocument(
    await readFile(new URL(`../../../crds/${name}.yaml`, import.meta.url), 'utf8'),
  ) as Manifest;
}

const APPLY = 'upgrade the chart, or run: kubectl apply --server-side -f crds/';

export function checkCrds({ api, engine }: Installation): Promise<Diagnosis[]> {
  const discovery = new Discovery({ api, clock: systemClock });
  const check = async (resource: Resource, name: string): Promise<string> => {
    const expected = resource.group === APPLICATION_SETS.group ? await shippedCrd(name) : undefined;
    const answer = await discovery.lookup(apiVersionOf(resource), resource.kind);
    if (answer.kind === 'unknown') throw new Error(answer.cause);
    if (answer.kind === 'absent') throw new Error(`it is not installed; ${expected ? APPLY : 'install Argo CD'}`);
    const live = await api.get<Manifest>(CRDS, { name }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    if (!expected || !live) return 'served';
    const known = new Set(fieldsOf(live.spec));
    const missing = fieldsOf(expected.spec).find((field) => !known.has(field));
    if (missing) throw new Error(`it is older than this release, and lacks ${missing.slice(1)}; ${APPLY}`);
    return 'served, with every field of this release';
  };
  return Promise.all(
    [APPLICATION_SETS, ROLLOUTS, STRATEGIES, ...Object.values(ENGINE_RESOURCES[engine])].map((resource) => {
      const name = `${resource.plural}.${resource.group}`;
      return diagnose(name, () => check(resource, name));
    }),
  );
}
