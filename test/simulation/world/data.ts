/** What an application of the feature `data` declares, beside its workload. */
import type { Manifest } from '../../../src/api/object.js';
import { NAMES } from '../scenario.js';

/** Each password that a render makes up starts with this. */
export const PASSWORD = 'made-up-';

const object = (kind: string, name: string, namespace: string | undefined, body = {}) =>
  ({ apiVersion: 'v1', kind, metadata: { name, namespace, labels: { data: 'true' } }, ...body }) as Manifest;

/** No volume controller runs here. */
const claim = (name: string, namespace?: string) =>
  object('PersistentVolumeClaim', name, namespace, { status: { phase: 'Bound' } });

export const secretOf = (app: string, password: string) =>
  object('Secret', `${app}-login`, undefined, { data: { password: btoa(PASSWORD + password) } });

/** A claim and a setting come and go with the releases. Application `b` keeps a claim in the Namespace of `a`. */
export function dataOf(app: string, release: string): Manifest[] {
  const host = NAMES[NAMES.indexOf(app) - 1];
  const even = Number(/^v(\d+)/.exec(release)?.[1]) % 2 === 0;
  return [
    claim(`${app}-data`),
    object('Namespace', `of-${app}`, undefined),
    object('ConfigMap', `${app}-settings`, undefined, even ? { data: { even: 'true' } } : {}),
    ...(even ? [claim(`${app}-cache`)] : []),
    ...(host === 'a' ? [claim(`${app}-lodger`, `of-${host}`)] : []),
  ];
}
