import { z } from 'zod';
import type { GeneratedApplication } from '../api/application.js';
import { applicationSpec, operation } from '../api/application-spec.js';
import { text, textMap, texts } from '../api/object.js';
import { describeValue, formatPath, formatProblem, nearestName, schemaProblems } from '../api/validate.js';
import { getKey, isObject, messageOf, setKey, type JsonObject } from '../lib/json.js';
import { parseFirstYamlDocument } from '../yaml/read.js';
import type { Evaluation } from './evaluation.js';
import { Fault } from './fault.js';
import { knownFields, withZeroValues } from './go-decoding.js';

export const PATCH_FIELD = ['spec', 'templatePatch'];

/** What a template and its patch can say of an Application. */
export const patchable = z.strictObject({
  apiVersion: text('Has no effect.'),
  kind: text('Has no effect.'),
  metadata: z.strictObject({
    name: z.string(),
    namespace: text('Has no effect.'),
    labels: textMap('Labels.'),
    annotations: textMap('Annotations.'),
    finalizers: texts('Finalizers.'),
  }),
  spec: applicationSpec,
  operation: operation.optional(),
});

/** A strategic merge, as it works on an Application: maps merge, null deletes, and `$patch` replaces or empties. */
function merge(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const { $patch: directive, ...members } = patch;
  if (directive === 'delete') return {};
  const merged: JsonObject = isObject(target) && directive !== 'replace' ? { ...target } : {};
  for (const [key, value] of Object.entries(members)) {
    if (value === null) delete merged[key];
    else setKey(merged, key, merge(getKey(merged, key), value));
  }
  return merged;
}

/** Finalizers are the one list that merges. Kubernetes puts a patch's new entries first. */
function mergeFinalizers(before: string[], metadata: unknown): JsonObject {
  if (!isObject(metadata) || metadata.$patch !== undefined || metadata.finalizers === null) return {};
  const { finalizers: added = [], '$deleteFromPrimitiveList/finalizers': removed } = metadata;
  if (!Array.isArray(added)) return {};
  const fresh = (added as string[]).filter((name) => !before.includes(name));
  const all = [...new Set([...fresh, ...before])];
  return { finalizers: all.filter((name) => !(Array.isArray(removed) && removed.includes(name))) };
}

function read(evaluation: Evaluation, output: string): JsonObject | undefined {
  let patch: unknown;
  try {
    evaluation.meter.steps += output.length >> 2;
    patch = parseFirstYamlDocument(output, { integers: 'float' });
  } catch (error) {
    throw new Fault(PATCH_FIELD, `its output is not valid YAML: ${messageOf(error)}`);
  }
  if (patch === null) return undefined;
  if (!isObject(patch)) throw new Fault(PATCH_FIELD, `its output must be a mapping, not ${describeValue(patch)}`);
  // Argo accepts a patch with unknown fields, so it cannot be an error here.
  return knownFields(patchable, patch, (path, names) => {
    const nearest = nearestName(String(path.at(-1)), names);
    const advice = nearest ? `; did you mean "${nearest}"?` : '';
    if (evaluation.warnings.size < 20)
      evaluation.warnings.add(`spec.templatePatch: ${formatPath(path)} has no effect${advice}`);
  }) as JsonObject;
}

/** Applies the rendered text of a templatePatch. The project is not its to change. */
export function applyPatch(
  evaluation: Evaluation,
  application: GeneratedApplication,
  output: string,
): GeneratedApplication {
  const patch = read(evaluation, output);
  if (!patch) return application;
  const finalizers = mergeFinalizers(application.metadata.finalizers ?? [], patch.metadata);
  const metadata = isObject(patch.metadata) ? { metadata: { ...patch.metadata, ...finalizers } } : {};
  const merged = withZeroValues(patchable, merge(application, { ...patch, ...metadata }));
  const [problem] = schemaProblems(patchable, merged);
  if (problem) throw new Fault(PATCH_FIELD, `in its output, ${formatProblem(problem)}`);
  const patched = merged as GeneratedApplication;
  return { ...patched, spec: { ...patched.spec, project: application.spec.project } };
}
