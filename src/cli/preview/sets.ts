import { z } from 'zod';
import { applicationSetSpec, type ApplicationSet } from '../../api/application-set.js';
import { ARGO_GROUP, GROUP, VERSION } from '../../api/object.js';
import type { RolloutStrategy } from '../../api/rollout-strategy.js';
import { nearestName } from '../../api/validate.js';
import { nameProblem } from '../../generate/names.js';
import { isObject } from '../../lib/json.js';
import type { ResolvedSet } from '../../rollout/step/shared-strategy.js';
import { readDocuments, type Document } from './documents.js';
import type { Findings } from './findings.js';
import { checked, metadata, STRICT, type Tolerance } from './shape.js';
import { strategiesIn, withStrategy } from './strategies.js';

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
  /** As it reads with its RolloutStrategy. */
  set: ApplicationSet;
  /** Present if its RolloutStrategy cannot be used: why, and the set as it was written. */
  unresolved?: { problem: string; written: ApplicationSet };
}

export function setFileOf(
  written: ApplicationSet,
  { set, problem }: ResolvedSet,
  placeOf: SetFile['placeOf'],
): SetFile {
  return { set, placeOf, unresolved: problem === undefined ? undefined : { problem, written } };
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

/** The well-formed sets and strategies in the user's files. Objects of other kinds are passed over. */
export async function readSetsAndStrategies(
  paths: string[],
  findings: Findings,
  tolerates = STRICT,
): Promise<{ sets: SetFile[]; strategies: RolloutStrategy[] }> {
  const documents = await readDocuments(paths, /\bkind\W+(ApplicationSet|RolloutStrategy)/i, findings);
  const strategies = strategiesIn(documents, findings);
  const sets = documents
    .filter(({ value }) => isMeantAsSet(value))
    .flatMap((document) => {
      const set = checked<ApplicationSet>(setSchema, document, findings, tolerates);
      const badName = set && nameProblem(set.metadata.name);
      if (badName) findings.error(`metadata.name: ${badName}`, document.placeOf(['metadata', 'name']));
      return set ? setFileOf(set, withStrategy(set, strategies), document.placeOf) : [];
    });
  return { sets, strategies };
}

export async function readSets(paths: string[], findings: Findings, tolerates = STRICT): Promise<SetFile[]> {
  return (await readSetsAndStrategies(paths, findings, tolerates)).sets;
}

export function reportNoSets(paths: string[], findings: Findings): void {
  if (findings.errors.length > 0) return;
  findings.error(`no ApplicationSet in ${paths.map((path) => (path === '-' ? 'standard input' : path)).join(', ')}`);
}

export async function requireSets(paths: string[], findings: Findings, tolerates = STRICT): Promise<SetFile[]> {
  const sets = await readSets(paths, findings, tolerates);
  if (sets.length === 0) reportNoSets(paths, findings);
  return sets;
}

/** As with kubectl, `--namespace` is for the sets that name none. */
export function inNamespace(files: SetFile[], namespace: string | undefined): SetFile[] {
  return files.map(({ set, ...file }) => ({ ...file, set: { ...set, metadata: { namespace, ...set.metadata } } }));
}
