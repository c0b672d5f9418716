/** What argocd-cm says about comparing objects and about kinds to leave alone. */
import { z } from 'zod';
import type { IgnoreDifference } from '../api/application-spec.js';
import { formatProblem, schemaProblems, withoutNulls } from '../api/validate.js';
import { selectionProblem } from '../lib/field-paths.js';
import { globProblem, matchesGlob } from '../lib/glob.js';
import { clip } from '../lib/json.js';
import { parseFirstYamlDocument, YamlError } from '../yaml/read.js';
import { groupsOf } from './argo-kinds.js';
import { customizationsOf, nestedSettings } from './customizations.js';

const texts = z.array(z.string()).optional();
const globs = z.array(z.string().refine((glob) => !globProblem(glob), 'is not a valid glob')).optional();
const ignored = z.strictObject({ jsonPointers: texts, jqPathExpressions: texts, managedFieldsManagers: texts });
const filters = z.array(z.strictObject({ apiGroups: globs, kinds: globs, clusters: globs }));
const compareOptions = z.record(z.string(), z.unknown());
type KindFilter = z.infer<typeof filters>[number];

export interface ResourceSettings {
  /** They hold for every application, beside its own. */
  ignoreDifferences: IgnoreDifference[];
  exclusions: KindFilter[];
  inclusions: KindFilter[];
  /** Settings that cannot be read. Syncing without them could touch what they protect. */
  problems: string[];
  /** Those that protect only some kinds, given as globs. */
  kindProblems: { group: string; kind: string; message: string }[];
  /** Settings that have no effect. */
  warnings: string[];
}

export function resourceSettingsFrom(data: Record<string, string> | undefined): ResourceSettings {
  const problems = [nestedSettings(data).problem].filter((problem) => problem !== undefined);
  const read = <T>(key: string, text: string | undefined, schema: z.ZodType<T>): T | undefined => {
    const result = parseSetting(text ?? '', schema);
    if (result.problem) problems.push(clip(`${key} in argocd-cm: ${result.problem}`));
    return result.value;
  };
  const kindProblems: ResourceSettings['kindProblems'] = [];
  const ignoreDifferences = customizationsOf(data, 'ignoreDifferences').flatMap(({ kind: groupKind, key, text }) => {
    const { value: rule, problem = rule && selectionProblem(rule) } = parseSetting(text, ignored);
    const [group = '', kind = ''] = groupKind.split('/');
    if (problem) kindProblems.push({ group, kind, message: clip(`${key} in argocd-cm: ${problem}`) });
    return rule && !problem ? [{ group, kind, ...rule }] : [];
  });
  const [exclusions = [], inclusions = []] = ['resource.exclusions', 'resource.inclusions'].map((key) =>
    read(key, data?.[key], filters),
  );
  return { ignoreDifferences, exclusions, inclusions, problems, kindProblems, warnings: compareWarnings(data) };
}

/** `status` and the rules of aggregated ClusterRoles are never compared, and every change of an object is looked at. */
function compareWarnings(data: Record<string, string> | undefined): string[] {
  const key = 'resource.compareoptions';
  const { value = {}, problem } = parseSetting(data?.[key] ?? '', compareOptions);
  if (problem) return [clip(`${key} in argocd-cm has no effect: ${problem}`)];
  const holds = ([name, asked]: [string, unknown]): boolean =>
    name === 'ignoreDifferencesOnResourceUpdates' ||
    (name === 'ignoreAggregatedRoles' && asked === true) ||
    (name === 'ignoreResourceStatusField' && asked === 'all');
  return Object.entries(value)
    .filter((entry) => !holds(entry))
    .map(([name, asked]) => clip(`${key} in argocd-cm: ${name}: ${JSON.stringify(asked)} has no effect`));
}

function parseSetting<T>(text: string, schema: z.ZodType<T>): { value?: T; problem?: string } {
  try {
    const written = withoutNulls(schema, parseFirstYamlDocument(text));
    if (written === null) return {};
    const [problem] = schemaProblems(schema, written);
    return problem ? { problem: formatProblem(problem) } : { value: schema.parse(written) };
  } catch (error) {
    if (error instanceof YamlError) return { problem: error.message };
    throw error;
  }
}

/** Whether objects of a kind are neither applied, compared nor pruned on the cluster with this server URL. */
export function isExcluded(
  { exclusions, inclusions }: ResourceSettings,
  { group, kind }: { group: string; kind: string },
  server: string,
): boolean {
  const fits = (patterns: string[] | undefined, value: string): boolean =>
    !patterns?.length || patterns.some((glob) => matchesGlob(glob, value));
  const here = (filter: KindFilter): boolean => fits(filter.clusters, server);
  const names = (filter: KindFilter): boolean =>
    here(filter) && groupsOf({ group, kind }).some((own) => fits(filter.apiGroups, own)) && fits(filter.kinds, kind);
  return exclusions.some(names) || (inclusions.some(here) && !inclusions.some(names));
}

/** Why objects of a kind can be neither compared nor synced. */
export function kindProblem(
  { kindProblems }: ResourceSettings,
  ref: { group: string; kind: string },
): string | undefined {
  return kindProblems.find(
    ({ group, kind }) => matchesGlob(kind, ref.kind) && groupsOf(ref).some((own) => matchesGlob(group, own)),
  )?.message;
}
