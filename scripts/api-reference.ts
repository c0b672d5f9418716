import { jsonSchemas, type JsonSchema } from './json-schemas.js';
import { anchorOf, escaped, page, table } from './markdown.js';

interface Section {
  kind: string;
  path: string;
  schema: JsonSchema;
}

const ENVELOPE = ['apiVersion', 'kind', 'metadata'];

const fieldsOf = ({ schema, path, kind }: Section) =>
  Object.entries((schema.properties ?? {}) as Record<string, JsonSchema>).filter(
    ([name]) => path !== kind || !ENVELOPE.includes(name),
  );

const shapeOf = ({ properties }: JsonSchema) => JSON.stringify(properties);

/** An object that appears in several places gets one section, under the shortest of its paths. */
function sectionsOf(roots: Section[]): Map<string, Section> {
  const sections = new Map(roots.map((root) => [shapeOf(root.schema), root]));
  // The loop also visits what it adds, so it goes breadth first.
  for (const section of sections.values()) {
    for (const [name, field] of fieldsOf(section)) {
      const schema = (field.items as JsonSchema | undefined) ?? field;
      if (Object.keys(schema.properties ?? {}).length === 0 || sections.has(shapeOf(schema))) continue;
      sections.set(shapeOf(schema), { kind: section.kind, path: `${section.path}.${name}`, schema });
    }
  }
  return sections;
}

function typeOf(schema: JsonSchema, sections: Map<string, Section>): string {
  const of = (inner: unknown) => typeOf(inner as JsonSchema, sections);
  const section = sections.get(shapeOf(schema));
  if (section) return `[object](${anchorOf(section.path)})`;
  if (schema.enum) return schema.enum.map((value) => `\`${value === '' ? '""' : value}\``).join(', ');
  if (schema.anyOf) return schema.anyOf.map(of).join(' or ');
  if (schema.items) return `list of ${of(schema.items)}`;
  if (typeof schema.additionalProperties === 'object') return `map of ${of(schema.additionalProperties)}`;
  return String(schema.type ?? 'any');
}

export function apiReference(): string {
  const roots = jsonSchemas('inline').map(({ kind, schema }) => ({ kind, path: kind, schema }));
  const sections = sectionsOf(roots);
  const render = (section: Section) => {
    const { kind, path, schema } = section;
    const rows = fieldsOf(section).map(([name, field]) => [
      `\`${name}\`${schema.required?.includes(name) ? ' (required)' : ''}`,
      typeOf(field, sections),
      escaped(field.description),
    ]);
    const heading = path === kind ? `## ${kind}\n\n${schema.description}` : `### ${path}`;
    return `${heading}\n\n${table(['Field', 'Type', 'Meaning'], rows)}`;
  };
  const ordered = roots.flatMap(({ kind }) =>
    [...sections.values()].filter((section) => section.kind === kind).sort((a, b) => (a.path < b.path ? -1 : 1)),
  );
  return page(
    'API reference',
    `The kinds of \`fleetstep.dev/v1alpha1\` are ${roots.map(({ kind }) => `[${kind}](${anchorOf(kind)})`).join(', ')}.
All are namespaced. \`kubectl explain fset.spec\` gives the same descriptions, and so do the
[schemas for editors](../how-to/install-cli.md#schemas-for-editors).`,
    ...ordered.map(render),
  );
}
