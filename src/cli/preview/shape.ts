import { z } from 'zod';
import { text, textMap, texts } from '../../api/object.js';
import { formatProblem, schemaProblems, withoutNulls, type FieldPath, type SchemaProblem } from '../../api/validate.js';
import { removePaths } from '../../lib/field-paths.js';
import type { Document } from './documents.js';
import type { Findings } from './findings.js';

/** What `kubectl get` adds. */
const SERVER_FIELDS = [
  'uid',
  'resourceVersion',
  'generation',
  'generateName',
  'selfLink',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'ownerReferences',
  'managedFields',
];

export const metadata = z.strictObject({
  name: z.string(),
  namespace: text('Its namespace.'),
  labels: textMap('Its labels.'),
  annotations: textMap('Its annotations.'),
  finalizers: texts('Its finalizers.'),
  ...Object.fromEntries(SERVER_FIELDS.map((field) => [field, z.unknown().optional()])),
});

/** Whether to go on without an unknown field, with a warning. */
export type Tolerance = (problem: SchemaProblem, document: Document) => boolean;

export const STRICT: Tolerance = () => false;

/** The document's object if it fits the schema. Each misfit is reported at its line. */
export function checked<T>(
  schema: z.ZodType,
  document: Document,
  findings: Findings,
  tolerates = STRICT,
): T | undefined {
  const problems = schemaProblems(schema, document.value);
  const dropped: FieldPath[] = [];
  for (const problem of problems) {
    const [message, place] = [formatProblem(problem), document.placeOf(problem.path)];
    if (tolerates(problem, document)) {
      dropped.push(problem.path);
      findings.warning(`${message} (Argo CD drops it, but Fleetstep's controller refuses the set)`, place);
    } else findings.error(message, place);
  }
  return problems.length === dropped.length
    ? (withoutNulls(schema, removePaths(document.value, dropped)) as T)
    : undefined;
}
