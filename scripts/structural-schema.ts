import { z } from 'zod';

/** An OpenAPI schema, as far as a CRD allows it. */
export interface Structural {
  type?: string;
  description?: string;
  properties?: Record<string, Structural>;
  additionalProperties?: Structural | boolean;
  items?: Structural;
  required?: string[];
  anyOf?: Structural[];
  pattern?: string;
  minimum?: number;
  maximum?: number;
  'x-kubernetes-validations'?: { rule: string; message: string }[];
  [keyword: string]: unknown;
}

const PRESERVE = 'x-kubernetes-preserve-unknown-fields';

/** With `keepUnknown`, the server stores unknown fields, so that the controller can report them, and prunes none. */
export function structuralOf(schema: z.ZodType, { keepUnknown }: { keepUnknown: boolean }): Structural {
  const json = z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input', unrepresentable: 'any', cycles: 'throw' });
  return adapt(json as Structural, keepUnknown);
}

function adapt(node: Structural, keepUnknown: boolean): Structural {
  const { properties, additionalProperties, items, anyOf, propertyNames, ...adapted } = node;
  if (adapted.minimum === Number.MIN_SAFE_INTEGER) delete adapted.minimum;
  if (adapted.maximum === Number.MAX_SAFE_INTEGER) delete adapted.maximum;
  if (anyOf?.map(({ type }) => type).join() === 'integer,string') {
    return { ...adapted, 'x-kubernetes-int-or-string': true };
  }
  if (adapted.type === undefined) return { ...adapted, [PRESERVE]: true };
  if (items) return { ...adapted, items: adapt(items, keepUnknown) };
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [name, adapt(field, keepUnknown)] as const);
    return { ...adapted, ...(keepUnknown && { [PRESERVE]: true }), properties: Object.fromEntries(fields) };
  }
  if (typeof additionalProperties !== 'object') return adapted;
  return { ...adapted, additionalProperties: adapt(additionalProperties, keepUnknown) };
}

/** The schema at a path such as `steps[].soak`. It throws if there is none, so that a rename cannot drop a rule. */
export function at(root: Structural, path: string): Structural {
  return (path.match(/\[\]|[^.[\]]+/g) ?? []).reduce((node, part) => {
    const next = part === '[]' ? node.items : node.properties?.[part];
    if (!next) throw new Error(`the schema has no field ${path}`);
    return next;
  }, root);
}

export function addRule(node: Structural, rule: string, message: string): void {
  node['x-kubernetes-validations'] = [...(node['x-kubernetes-validations'] ?? []), { rule, message }];
}

/** Visits a schema and all below it, parents first. A visitor may cut off what lies below. */
export function visit(node: Structural, visitor: (node: Structural, name: string) => void, name = ''): void {
  visitor(node, name);
  if (node.items) visit(node.items, visitor, `${name}[]`);
  for (const [field, child] of Object.entries(node.properties ?? {})) visit(child, visitor, field);
}

/** Keeps an object's description, and lets the server store whatever it holds. */
export function makeSchemaless(node: Structural): void {
  delete node.properties;
  delete node.required;
  node[PRESERVE] = true;
}
