import { z } from 'zod';
import { applicationSetSpec } from '../src/api/application-set.js';
import { applicationSetStatus } from '../src/api/application-set-status.js';
import { applicationSpec, operation } from '../src/api/application-spec.js';
import { applicationStatus } from '../src/api/application-status.js';
import { apiVersionOf, type Resource } from '../src/api/object.js';
import { projectSpec } from '../src/api/project.js';
import { APPLICATION_SETS, APPLICATIONS, PROJECTS, ROLLOUTS, STRATEGIES } from '../src/api/resources.js';
import { rolloutSpec, rolloutStatus } from '../src/api/rollout.js';
import { rollingSync } from '../src/api/rollout-strategy.js';
import { customResourceDefinitions } from './crds.js';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

const KINDS: [Resource, Record<string, z.ZodType>][] = [
  [APPLICATION_SETS, { spec: applicationSetSpec, status: applicationSetStatus }],
  [ROLLOUTS, { spec: rolloutSpec, status: rolloutStatus }],
  [STRATEGIES, { spec: rollingSync }],
  [APPLICATIONS, { spec: applicationSpec, operation, status: applicationStatus }],
  [PROJECTS, { spec: projectSpec }],
];

const metadata = z.looseObject({
  name: z.string().optional(),
  namespace: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  annotations: z.record(z.string(), z.string()).optional(),
});

/** A JSON Schema for each kind. Unlike the CRDs, they refuse unknown fields and describe nested generators. */
export function jsonSchemas(reused: 'inline' | 'ref'): { kind: string; schema: JsonSchema }[] {
  const crds = customResourceDefinitions();
  return KINDS.map(([resource, parts]) => {
    const { kind } = resource;
    const crd = crds.find(({ metadata: { name } }) => name.startsWith(`${resource.plural}.`));
    const [version] = (crd?.spec as { versions: { schema: { openAPIV3Schema: JsonSchema } }[] }).versions;
    const { description, properties } = version.schema.openAPIV3Schema;
    const described = Object.entries(parts).map(([name, part]) => {
      const field = part.describe((properties?.[name] as JsonSchema).description ?? '');
      return [name, name === 'spec' ? field : field.optional()];
    });
    const envelope = { apiVersion: z.literal(apiVersionOf(resource)), kind: z.literal(kind), metadata };
    const whole = z.strictObject({ ...envelope, ...Object.fromEntries(described) }).meta({ title: kind, description });
    return { kind, schema: z.toJSONSchema(whole, { target: 'draft-7', io: 'input', unrepresentable: 'any', reused }) };
  });
}
