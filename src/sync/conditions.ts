import { applicationSpec, type ApplicationSpec } from '../api/application-spec.js';
import type { ApplicationCondition } from '../api/application-status.js';
import { sourcesOf } from '../api/source.js';
import { formatProblem, schemaProblems } from '../api/validate.js';
import { clip, isObject } from '../lib/json.js';
import { someOf } from '../lib/lists.js';
import { oncePer } from '../lib/memo.js';
import { timestamp } from '../lib/time.js';
import { ignoreProblem } from './ignore.js';
import { retryProblem } from './operation-state.js';
import { enabled, unknownOptions } from './options.js';

export const INVALID_SPEC = 'InvalidSpecError';
export const COMPARISON_ERROR = 'ComparisonError';
export const SYNC_ERROR = 'SyncError';
export const DELETION_ERROR = 'DeletionError';

function checkSpec(spec: ApplicationSpec): string | undefined {
  const problems = schemaProblems(applicationSpec, spec);
  if (problems.length > 0) return `spec is invalid: ${someOf(problems.map(formatProblem))}`;
  if (spec.sourceHydrator) return 'spec.sourceHydrator is not supported by the built-in engine';
  if (sourcesOf(spec).length === 0) return 'spec has neither source nor sources';
  return ignoreProblem(spec.ignoreDifferences) ?? retryProblem(spec.syncPolicy?.retry);
}

const checked = oncePer(checkSpec);

/** Why the engine cannot act on a spec. The API server keeps unknown fields, so that they can be named here. */
export function specProblem(spec: ApplicationSpec): string | undefined {
  return isObject(spec) ? checked(spec) : checkSpec(spec);
}

export function specWarnings({ syncPolicy }: ApplicationSpec): ApplicationCondition[] {
  const options = syncPolicy?.syncOptions ?? [];
  const messages = unknownOptions(options).map((text) => `Sync option "${text}" is unknown and has no effect`);
  if (syncPolicy?.managedNamespaceMetadata && !enabled('CreateNamespace', options)) {
    messages.push('managedNamespaceMetadata has no effect without the sync option CreateNamespace=true');
  }
  return messages.map((message) => ({ type: 'UnsupportedWarning', message }));
}

/** One condition for each type, which keeps the time at which that type appeared. */
export function conditionsFrom(
  found: readonly ApplicationCondition[],
  before: readonly ApplicationCondition[] | undefined,
  now: number,
): ApplicationCondition[] | undefined {
  const conditions = [...new Set(found.map(({ type }) => type))].sort().map((type) => ({
    type,
    message: clip([...new Set(found.filter((one) => one.type === type).map(({ message }) => message))].join('; ')),
    lastTransitionTime: before?.find((one) => one.type === type)?.lastTransitionTime ?? timestamp(now),
  }));
  return conditions.length > 0 ? conditions : undefined;
}
