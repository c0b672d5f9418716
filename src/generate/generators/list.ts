import type { ListGenerator } from '../../api/generators.js';
import { describeValue, type FieldPath } from '../../api/validate.js';
import { isObject, setKey, type JsonObject } from '../../lib/json.js';
import { parseFirstYamlDocument } from '../../yaml/read.js';
import { checkRowCount, type Evaluation } from '../evaluation.js';
import { Fault, faultOf } from '../fault.js';
import type { Row } from '../rows.js';

/** Legacy tags know only strings: an element's own, and those under its `values`. */
function legacyRow(element: JsonObject, origin: string, path: FieldPath): Row {
  const row: Row = { params: {}, origin };
  const add = (keys: string[], value: unknown, wanted = 'a string'): void => {
    if (typeof value === 'string' && wanted === 'a string') return setKey<unknown>(row.params, keys.join('.'), value);
    const cause = `must be ${wanted}, not ${describeValue(value)}, unless the set has goTemplate: true`;
    row.fault ??= new Fault([...path, ...keys], cause);
  };
  for (const [key, value] of Object.entries(element)) {
    if (key !== 'values') add([key], value);
    else if (!isObject(value)) add([key], value, 'a mapping');
    else for (const [name, member] of Object.entries(value)) add([key, name], member);
  }
  return row;
}

function yamlRows(text: string, path: FieldPath): Row[] {
  try {
    const items = parseFirstYamlDocument(text, { integers: 'float' }) ?? [];
    if (!Array.isArray(items)) throw new Fault(path, `must hold a list of mappings, not ${describeValue(items)}`);
    return items.map((item: unknown, index) => {
      const origin = `elementsYaml item ${index + 1}`;
      if (item === null || isObject(item)) return { params: item ?? {}, origin };
      return { params: {}, origin, fault: new Fault(path, `an item must be a mapping, not ${describeValue(item)}`) };
    });
  } catch (error) {
    return [{ params: {}, origin: '', fault: faultOf(error, path) }];
  }
}

export async function listRows(evaluation: Evaluation, generator: ListGenerator, path: FieldPath): Promise<Row[]> {
  const { elements = [], elementsYaml = '' } = generator;
  checkRowCount(elements.length, path);
  const rows = await evaluation.map(elements, (element, index): Row => {
    const origin = `list element ${index + 1}`;
    return evaluation.go ? { params: element, origin } : legacyRow(element, origin, [...path, 'elements', index]);
  });
  evaluation.spend(elementsYaml.length);
  return elementsYaml === '' ? rows : rows.concat(yamlRows(elementsYaml, [...path, 'elementsYaml']));
}
