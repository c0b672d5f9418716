import { z } from 'zod';
import { SECRET_TYPE } from '../../api/annotations.js';
import {
  freeForm,
  secretValue,
  type ConfigMap,
  type KubeObject,
  type Resource,
  type Secret,
} from '../../api/object.js';
import { readDocuments, type Document } from './documents.js';
import type { Findings } from './findings.js';
import type { NamespaceConfig } from './inputs.js';
import { checked, metadata } from './shape.js';

const secretSchema = z.looseObject({ metadata, data: freeForm.optional(), stringData: freeForm.optional() });

function settingOf(document: Document, findings: Findings): Secret[] {
  const secret = checked<Secret>(secretSchema, document, findings);
  if (!secret) return [];
  // Checked here, since a schema's message would show the value.
  const untyped = (['data', 'stringData'] as const).flatMap((field) =>
    Object.entries(secret[field] ?? {}).flatMap(([key, value]) => (typeof value === 'string' ? [] : [[field, key]])),
  );
  for (const path of untyped) findings.error(`${path.join('.')}: must be a string`, document.placeOf(path));
  if (untyped.length > 0) return [];
  if (secret.kind === 'Secret' && !secret.metadata.labels?.[SECRET_TYPE] && secretValue(secret, 'server')) {
    const message = `Secret ${secret.metadata.name} is not a cluster without the label ${SECRET_TYPE}: cluster`;
    findings.warning(message, document.placeOf(['metadata']));
  }
  return [secret];
}

/** The Secrets and ConfigMaps in the user's files. */
async function readSettings(paths: string[], findings: Findings): Promise<Secret[]> {
  const documents = await readDocuments(paths, /\bkind\W+(Secret|ConfigMap)/, findings);
  return documents
    .filter(({ value }) => value.kind === 'Secret' || value.kind === 'ConfigMap')
    .flatMap((document) => settingOf(document, findings));
}

/** The files of `--clusters` stand in for the controller's namespace, whatever namespace their objects name. */
export async function namespaceConfigFrom(paths: string[] | undefined, findings: Findings): Promise<NamespaceConfig> {
  const objects = await readSettings(paths ?? [], findings);
  const ofKind = <T extends KubeObject>({ kind }: Pick<Resource, 'kind'>): T[] =>
    objects.filter((object) => object.kind === kind) as T[];
  return {
    namespace: 'default',
    secrets: paths && ofKind({ kind: 'Secret' }),
    configMaps: ofKind<ConfigMap>({ kind: 'ConfigMap' }),
    api: {
      get: <T extends KubeObject>(resource: Resource, { name }: { name: string }) =>
        Promise.resolve(ofKind<T>(resource).find(({ metadata }) => metadata.name === name)),
      list: () => Promise.reject(new Error('needs a cluster; add --against live')),
    },
  };
}
