import { RESOURCES_FINALIZER } from '../api/annotations.js';
import type { GeneratedApplication } from '../api/application.js';
import type { FieldPath } from '../api/validate.js';
import { valueAt } from '../lib/field-paths.js';
import { getKey, isObject, setKey, type JsonObject } from '../lib/json.js';
import type { Evaluation } from './evaluation.js';
import { OverBudget } from './fault.js';
import type { Problem } from './generation.js';
import { withZeroValues } from './go-decoding.js';
import { isObjectName, labelValueProblem } from './names.js';
import { tidyApplication } from './normalise.js';
import { applyPatch, PATCH_FIELD, patchable } from './patch.js';
import { compile, fillerFor, type Filler, type Renderer } from './render.js';
import type { Row } from './rows.js';

const TEMPLATE_FIELD = ['spec', 'template'];

const isUnset = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

/** A generator's template over the set's. Its `valuesObject` replaces the other, since Argo holds that as one blob. */
function overlay(base: unknown, own: unknown): unknown {
  if (!isObject(base) || !isObject(own)) return isUnset(own) ? (base ?? own) : own;
  const merged = { ...base };
  for (const [key, value] of Object.entries(own)) {
    setKey(merged, key, key === 'valuesObject' && value ? value : overlay(getKey(base, key), value));
  }
  return merged;
}

/** The template that one generator's rows go through. */
export class ApplicationTemplate {
  readonly #evaluation: Evaluation;
  readonly #merged: GeneratedApplication;
  readonly #own: { template: unknown; path: FieldPath };
  readonly #name: Renderer<string>;
  readonly #rest: Renderer<GeneratedApplication>;
  readonly #patch: Renderer<string> | undefined;

  constructor(evaluation: Evaluation, own: JsonObject | undefined, path: FieldPath) {
    const { template, templatePatch } = evaluation.set.spec;
    this.#evaluation = evaluation;
    this.#own = { template: own, path: [...path, 'template'] };
    this.#merged = withZeroValues(patchable, overlay(template, own)) as GeneratedApplication;
    const { metadata, spec } = this.#merged;
    this.#name = compile(evaluation, metadata.name, { locate: () => this.locate(['metadata', 'name']) });
    const rest = { metadata: { ...metadata, name: '' }, spec };
    this.#rest = compile(evaluation, rest, { locate: (inner) => this.locate(inner) });
    this.#patch = templatePatch ? compile(evaluation, templatePatch, { locate: () => PATCH_FIELD }) : undefined;
  }

  /** The field of the set that a field of the Application comes from. */
  locate(inner: FieldPath): FieldPath {
    return [...(isUnset(valueAt(this.#own.template, inner)) ? TEMPLATE_FIELD : this.#own.path), ...inner];
  }

  /** Throws a Fault that names the field. */
  render(row: Row): GeneratedApplication {
    const fill = fillerFor(this.#evaluation, row);
    // As in Argo, a row with no parameters leaves the template as written, with no default finalizer.
    const isEmpty = Object.keys(row.params).length === 0;
    const rendered = isEmpty ? this.#fill((text) => text) : this.#withFinalizer(this.#fill(fill));
    const patched = this.#patch ? applyPatch(this.#evaluation, rendered, this.#patch(fill)) : rendered;
    return tidyApplication(patched, this.#evaluation.set.metadata.namespace);
  }

  #fill(fill: Filler): GeneratedApplication {
    const name = this.#name(fill);
    const { metadata, spec } = this.#rest(fill);
    return { metadata: { ...metadata, name }, spec };
  }

  #withFinalizer({ metadata, spec }: GeneratedApplication): GeneratedApplication {
    const wanted = !metadata.finalizers?.length && !this.#evaluation.set.spec.syncPolicy?.preserveResourcesOnDeletion;
    return { metadata: wanted ? { ...metadata, finalizers: [RESOURCES_FINALIZER] } : metadata, spec };
  }

  /** The name and labels that a row would have given, where its parameters settle them. */
  identify(row: Row): Problem['application'] {
    const { name, labels = {} } = this.#merged.metadata;
    if (Object.keys(row.params).length === 0) return undefined;
    const told = this.#tell(name, row);
    if (told === undefined || !isObjectName(told)) return undefined;
    const pairs = Object.entries(labels).map(([key, value]) => [this.#tell(key, row), this.#tell(value, row)]);
    const whole = pairs.every(([key, value]) => key && value !== undefined && !labelValueProblem(value));
    return whole && pairs.length > 0
      ? { name: told, labels: Object.fromEntries(pairs) as Record<string, string> }
      : { name: told };
  }

  #tell(text: string, row: Row): string | undefined {
    // What a broken row lacks is unknown rather than absent, so no default may stand in for it.
    const options = row.fault ? ['missingkey=error'] : undefined;
    try {
      return compile(this.#evaluation, text, { locate: () => TEMPLATE_FIELD })(
        fillerFor(this.#evaluation, row, options),
      );
    } catch (error) {
      if (error instanceof OverBudget) throw error;
      return undefined;
    }
  }
}
