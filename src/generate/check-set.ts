import type { ApplicationSetSpec } from '../api/application-set.js';
import type { FieldPath } from '../api/validate.js';
import { selectionProblem } from '../lib/field-paths.js';
import { isObject } from '../lib/json.js';
import { checkGo } from '../template/go.js';
import { renderLegacy } from '../template/legacy.js';
import type { Fault } from './fault.js';
import { patternTest } from './generators/patterns.js';
import { PATCH_FIELD } from './patch.js';
import { checkRepeatable, RENDERS_VALUES, templateFault } from './render.js';
import { checkSelector } from './selectors.js';
import { entriesUnder, kindsOf, structureFaults, type PlacedGenerator } from './structure.js';

interface Field {
  value: unknown;
  path: FieldPath;
}

function faultsOf(path: FieldPath, check: () => unknown): Fault[] {
  try {
    check();
    return [];
  } catch (error) {
    return [templateFault(error, path)];
  }
}

function textsIn({ value, path }: Field): { text: string; path: FieldPath }[] {
  if (typeof value === 'string') return [{ text: value, path }];
  if (Array.isArray(value)) return value.flatMap((item: unknown, i) => textsIn({ value: item, path: [...path, i] }));
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, member]) =>
    [key, member].flatMap((part) => textsIn({ value: part, path: [...path, key] })),
  );
}

function templatesOf({ generator, path }: PlacedGenerator): Field[] {
  const isTop = path.length === 3;
  const isSecondChild = path.at(-3) === 'matrix' && path.at(-1) === 1;
  return kindsOf(generator).flatMap((kind) => {
    const { template, ...spec } = generator[kind] ?? {};
    const values = RENDERS_VALUES.includes(kind) && 'values' in spec ? { values: spec.values } : {};
    return { value: { ...(isSecondChild ? spec : values), ...(isTop ? { template } : {}) }, path: [...path, kind] };
  });
}

/** Selectors and regular expressions that hold a tag can be judged only once they are rendered. */
function literalFaults({ generator, path }: PlacedGenerator): Fault[] {
  const isLiteral = (value: unknown): boolean => !JSON.stringify(value).includes('{{');
  const selectors = [
    { selector: generator.selector, over: 'parameters', at: [...path, 'selector'] },
    { selector: generator.clusters?.selector, over: 'labels', at: [...path, 'clusters', 'selector'] },
  ] as const;
  const patterns = (['scmProvider', 'pullRequest'] as const)
    .flatMap((kind) => textsIn({ value: generator[kind]?.filters, path: [...path, kind, 'filters'] }))
    .filter((field) => String(field.path.at(-1)).endsWith('Match') && isLiteral(field.text));
  return [
    ...selectors.flatMap(({ selector, over, at }) =>
      selector && isLiteral(selector) ? faultsOf(path, () => checkSelector(selector, over, [...at])) : [],
    ),
    ...patterns.flatMap((field) => faultsOf(field.path, () => patternTest(field.text, field.path))),
  ];
}

export function ignoreRuleFaults({ ignoreApplicationDifferences = [] }: ApplicationSetSpec): Fault[] {
  return ignoreApplicationDifferences.flatMap((rule, index) => {
    const problem = selectionProblem(rule);
    return problem ? templateFault(problem, ['spec', 'ignoreApplicationDifferences', index]) : [];
  });
}

/** What is wrong with a set that fits its schema, as far as that can be told without running a generator. */
export function setFaults(spec: ApplicationSetSpec): Fault[] {
  const tops = spec.generators.map((generator, index) => ({ generator, path: ['spec', 'generators', index] }));
  const entries = tops.flatMap(({ generator, path }) => entriesUnder(generator, path));
  const templates = [
    { value: spec.template, path: ['spec', 'template'] },
    { value: spec.templatePatch, path: PATCH_FIELD },
    ...entries.flatMap(templatesOf),
  ];
  const checkText = (text: string): void => {
    if (!spec.goTemplate) return void renderLegacy(text, {});
    checkGo(text);
    checkRepeatable(spec, text);
  };
  return [
    ...tops.flatMap(({ generator, path }) => structureFaults(generator, path)),
    ...entries.flatMap(literalFaults),
    ...templates.flatMap(textsIn).flatMap(({ text, path }) => faultsOf(path, () => checkText(text))),
    ...faultsOf(['spec', 'goTemplateOptions'], () => spec.goTemplate && checkGo('', spec.goTemplateOptions)),
    ...ignoreRuleFaults(spec),
  ];
}
