/** `fleetstep health`: each rule's own verdict, without what the controller knows of its writes. */
import { z } from 'zod';
import type { Manifest } from '../api/object.js';
import { isObject } from '../lib/json.js';
import { runLua } from '../lib/lua.js';
import { nestedSettings } from '../sync/customizations.js';
import { rulingOn } from '../sync/health/health.js';
import { userRulesFrom } from '../sync/health/user-rules.js';
import { readHealthScripts } from './health-scripts.js';
import { serialised, type Output } from './output.js';
import { readDocuments, type Document } from './preview/documents.js';
import { Findings } from './preview/findings.js';
import { columns } from './text.js';

export interface HealthOptions {
  healthScripts?: string;
  settings?: string;
  output?: Output;
}

const ANY_OBJECT = /\bkind\b/;
const settingsData = z.record(z.string(), z.union([z.string(), z.boolean(), z.number()]).transform(String)).nullish();

async function readSettings(file: string, findings: Findings): Promise<Record<string, string> | undefined> {
  const configMaps = (await readDocuments([file], ANY_OBJECT, findings)).filter(
    ({ value }) => value.kind === 'ConfigMap',
  );
  const named = configMaps.find(({ value }) => isObject(value.metadata) && value.metadata.name === 'argocd-cm');
  const found = configMaps.length === 1 ? configMaps[0] : named;
  if (!found && findings.errors.length === 0) findings.error('it holds no ConfigMap argocd-cm', file);
  const { data, success } = settingsData.safeParse(found?.value.data);
  const problem = success
    ? nestedSettings(data ?? undefined).problem
    : 'each value under data must be text; begin it with |';
  if (problem !== undefined) findings.error(problem, found?.placeOf(['data']));
  return data ?? undefined;
}

function manifestIn({ value, placeOf }: Document, findings: Findings): Manifest[] {
  const { apiVersion, kind, metadata } = value;
  if (typeof apiVersion === 'string' && typeof kind === 'string')
    return [{ ...value, apiVersion, kind, metadata: { name: '', ...(isObject(metadata) && metadata) } }];
  findings.error('this is no Kubernetes object: it needs apiVersion and kind', placeOf([]));
  return [];
}

export async function health(files: string[], options: HealthOptions): Promise<void> {
  const findings = new Findings();
  const scripts = await readHealthScripts(options.healthScripts);
  const settings = options.settings === undefined ? undefined : await readSettings(options.settings, findings);
  const manifests = (await readDocuments(files, ANY_OBJECT, findings)).flatMap((one) => manifestIn(one, findings));
  if (manifests.length === 0 && findings.errors.length === 0) findings.error(`no object in ${files.join(', ')}`);
  if (findings.errors.length > 0) return findings.conclude();

  const rules = userRulesFrom(settings, { scripts, run: runLua });
  const objects = [];
  for (const manifest of manifests) {
    const { health, rule, warning } = await rulingOn(manifest, rules);
    objects.push({
      kind: manifest.kind,
      name: manifest.metadata.name,
      status: health?.status ?? null,
      message: (health ? health.message : warning) ?? '',
      rule: health ? rule : null,
    });
  }
  const rows = objects.map(({ kind, name, status, rule, message }) => [
    kind,
    name,
    status ?? '-',
    rule ?? '-',
    message,
  ]);
  console.log(serialised({ objects }, options.output) ?? columns(['KIND', 'NAME', 'HEALTH', 'RULE', 'MESSAGE'], rows));
}
