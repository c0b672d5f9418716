import { z } from 'zod';
import { applicationSetSpec, type ApplicationSet } from '../../api/application-set.js';
import { ARGO_GROUP, GROUP, VERSION } from '../../api/object.js';
import { nearestName } from '../../api/validate.js';
import { nameProblem } from '../../generate/names.js';
import { isObject } from '../../lib/json.js';
import { readDocuments, type Document } from './documents.js';
import type { Findings } from './findings.js';
import { checked, metadata, STRICT, type Tolerance } from './shape.js';

const KIND = 'ApplicationSet';
const API_VERSIONS = [`${GROUP}/${VERSION}`, `${ARGO_GROUP}/${VERSION}`] as const;

const setSchema = z.strictObject({
  apiVersion: z.enum(API_VERSIONS),
  kind: z.literal(KIND),
  metadata,
  spec: applicationSetSpec,
  status: z.unknown().optional(),
});

export interface SetFile extends Pick<Document, 'placeOf'> {
  set: ApplicationSet;
}

/**
 * Argo's API server drops unknown fields, so sets that have worked for years hold some. They can still be previewed,
 * unless the field looks like a slip in a set that is written for Fleetstep, or is part of the strategy.
 */
export const AS_ARGO: Tolerance = ({ unknown, path }, { value }) =>
  path[1] !== 'strategy' && (unknown === 'foreign' || (unknown === 'misspelt' && value.apiVersion === API_VERSIONS[1]));

/** A slip in `kind` or `apiVersion` must be reported, not taken for an object of another kind. */
function isMeantAsSet({ kind, apiVersion, spec }: Document['value']): boolean {
  const ours = typeof apiVersion === 'string' && /^(fleetstep|argoproj)\./i.test(apiVersion);
  if (kind === KIND) return true;
  const looksLikeOne = isObject(spec) && 'generators' in spec && 'template' in spec;
  return ours && (looksLikeOne || (typeof kind === 'string' && kind !== 'Application' && !!nearestName(kind, [KIND])));
}

/** The well-formed sets in the user's files. Objects of other kinds are passed over. */
export async function readSets(paths: string[], findings: Findings, tolerates = STRICT): Promise<SetFile[]> {
  const documents = await readDocuments(paths, /\bkind\W+ApplicationSet/i, findings);
  return documents
    .filter(({ value }) => isMeantAsSet(value))
    .flatMap((document) => {
      const set = checked<ApplicationSet>(setSchema, document, findings, tolerates);
      const badName = set && nameProblem(set.metadata.name);
      if (badName) findings.error(`metadata.name: ${badName}`, document.placeOf(['metadata', 'name']));
      return set ? { set, placeOf: document.placeOf } : [];
    });
}

export async function requireSets(paths: string[], findings: Findings, tolerates = STRICT): Promise<SetFile[]> {
  const sets = await readSets(paths, findings, tolerates);
  if (sets.length === 0 && findings.errors.length === 0) {
    findings.error(`no ApplicationSet in ${paths.map((path) => (path === '-' ? 'standard input' : path)).join(', ')}`);
  }
  return sets;
}

/** As with kubectl, `--namespace` is for the sets that name none. */
export function inNamespace(files: SetFile[], namespace: string | undefined): SetFile[] {
  return files.map(({ set, placeOf }) => ({ set: { ...set, metadata: { namespace, ...set.metadata } }, placeOf }));
}
