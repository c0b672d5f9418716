import { z } from 'zod';
import { applicationSpec } from './application-spec.js';
import { count, flag, freeForm, list, text, textMap, texts } from './object.js';
import { pullRequestProviders, scmProviders } from './providers.js';
import { labelSelector } from './selector.js';
import { source } from './source.js';
import { issueOf, schemaProblems } from './validate.js';

export type { ConfigMapKeyRef, SecretRef } from './providers.js';

const partialTemplate = z.strictObject({
  metadata: z
    .strictObject({
      name: text('Name of each Application.'),
      namespace: text('Has no effect.'),
      labels: textMap('Its labels.'),
      annotations: textMap('Its annotations.'),
      finalizers: texts('Its finalizers.'),
    })
    .optional(),
  spec: applicationSpec.extend({ source: source.partial() }).partial().optional(),
});

// Checked in full, yet free-form in the CRD, which would otherwise hold sixty copies of an Application's schema.
const template = freeForm
  .superRefine((value, context) => {
    for (const problem of schemaProblems(partialTemplate, value)) context.addIssue(issueOf(problem));
  })
  .meta({ ...freeForm.meta(), description: "Fields that override the set's template for this generator's rows." })
  .optional();

const values = textMap('More parameters, under values. Each is a template, rendered against the row.');
const requeueAfter = (fallback: string): z.ZodOptional<z.ZodInt> =>
  count(`Seconds between polls. 0 turns polling off. Default: ${fallback}.`);

const listGenerator = z.strictObject({
  elements: list(freeForm, 'The rows.'),
  elementsYaml: text('More rows, as a YAML or JSON list.'),
  template,
});
export type ListGenerator = z.infer<typeof listGenerator>;

const clustersGenerator = z.strictObject({
  selector: labelSelector.describe('Only the clusters whose Secret has these labels.').optional(),
  flatList: flag('Give one row that lists every cluster under clusters.'),
  values,
  template,
});
export type ClustersGenerator = z.infer<typeof clustersGenerator>;

const pathPattern = z.strictObject({
  path: z.string().describe('A pattern, from the root of the repository.'),
  exclude: flag('Leave out what it matches, whatever the other patterns say.'),
});
export type PathPattern = z.infer<typeof pathPattern>;

const gitGenerator = z.strictObject({
  repoURL: z.string().describe('URL of the repository.'),
  revision: text('Branch, tag or commit. Default: HEAD.'),
  directories: list(pathPattern, 'Give a row for each matching directory. Wins over files.'),
  files: list(pathPattern, 'Give rows from each matching YAML or JSON file.'),
  pathParamPrefix: text('Put the path parameters under this key.'),
  requeueAfterSeconds: requeueAfter("the controller's poll interval"),
  values,
  template,
});
export type GitGenerator = z.infer<typeof gitGenerator>;

const scmFilter = z.strictObject({
  repositoryMatch: text("A regular expression for the repository's name."),
  labelMatch: text('A regular expression that one of its labels must match.'),
  branchMatch: text('A regular expression for the branch.'),
  pathsExist: texts('Paths that must all exist on the branch.'),
  pathsDoNotExist: texts('Paths that must all be absent from the branch.'),
});
export type ScmFilter = z.infer<typeof scmFilter>;

const scmProviderGenerator = z.strictObject({
  ...scmProviders,
  filters: list(scmFilter, 'A row must pass one filter on repositories and one on branches and paths.'),
  cloneProtocol: text('Form of the url parameter: ssh or https. Default: ssh.'),
  requeueAfterSeconds: requeueAfter('1800'),
  values,
  template,
});
export type ScmProviderGenerator = z.infer<typeof scmProviderGenerator>;

const pullRequestGenerator = z.strictObject({
  ...pullRequestProviders,
  filters: list(
    z.strictObject({
      branchMatch: text('A regular expression for the source branch.'),
      targetBranchMatch: text('A regular expression for the target branch.'),
      titleMatch: text('A regular expression for the title.'),
    }),
    'A pull request must pass one of these.',
  ),
  continueOnRepoNotFoundError: flag('Take a repository that does not exist as one with no pull requests.'),
  requeueAfterSeconds: requeueAfter('1800'),
  values,
  template,
});
export type PullRequestGenerator = z.infer<typeof pullRequestGenerator>;

const decisionGenerator = z.strictObject({
  configMapRef: z.string().describe('The ConfigMap that says which kind of resource holds the decisions.'),
  name: text('Name of the resource. Set this or labelSelector.'),
  labelSelector: labelSelector.describe('Labels of the resources. Set this or name.').optional(),
  requeueAfterSeconds: requeueAfter("the controller's poll interval"),
  values: textMap('More parameters, under values. They are not rendered.'),
  template,
});
export type DecisionGenerator = z.infer<typeof decisionGenerator>;

const pluginGenerator = z.strictObject({
  configMapRef: z
    .strictObject({ name: z.string().describe('Its name.') })
    .describe("The ConfigMap that holds the plugin's address and token."),
  input: z
    .strictObject({ parameters: freeForm.describe('Any values.').optional() })
    .describe('What to send to the plugin.')
    .optional(),
  requeueAfterSeconds: requeueAfter('1800'),
  values,
  template,
});
export type PluginGenerator = z.infer<typeof pluginGenerator>;

const leaf = z.strictObject({
  list: listGenerator.describe('Rows written in the set.').optional(),
  clusters: clustersGenerator.describe('A row for each known cluster.').optional(),
  git: gitGenerator.describe('Rows from the directories or files of a Git repository.').optional(),
  scmProvider: scmProviderGenerator.describe('A row for each repository of an organisation.').optional(),
  pullRequest: pullRequestGenerator.describe('A row for each pull request of a repository.').optional(),
  clusterDecisionResource: decisionGenerator.describe('A row for each cluster that a resource names.').optional(),
  plugin: pluginGenerator.describe('Rows from an HTTP service.').optional(),
  selector: labelSelector.describe('Keep only the rows whose parameters match.').optional(),
});

type Template = z.infer<typeof template>;

export interface MatrixGenerator {
  generators: Generator[];
  template?: Template;
}

export interface MergeGenerator extends MatrixGenerator {
  mergeKeys: string[];
}

/** One entry of a list of generators. */
export interface Generator extends z.infer<typeof leaf> {
  matrix?: MatrixGenerator;
  merge?: MergeGenerator;
}

function combining(child: z.ZodType<Generator>): z.ZodType<Generator> {
  return leaf.extend({
    matrix: z
      .strictObject({
        generators: z.array(child).describe("Two generators. The second may use the first one's parameters."),
        template,
      })
      .describe('Every combination of the rows of two generators.')
      .optional(),
    merge: z
      .strictObject({
        generators: z.array(child).describe('The base generator, then those that override it.'),
        mergeKeys: z.array(z.string()).describe('The parameters that identify a row.'),
        template,
      })
      .describe("One generator's rows, overridden by the matching rows of others.")
      .optional(),
  });
}

/** Matrix and merge nest one level, as in Argo. The levels are spelt out because a CRD allows no recursion. */
export const generator = combining(combining(leaf));

/** In the order in which Argo runs the kinds of one entry. */
export const GENERATOR_KINDS = [
  'list',
  'clusters',
  'git',
  'scmProvider',
  'clusterDecisionResource',
  'pullRequest',
  'matrix',
  'merge',
  'plugin',
] as const;
export type GeneratorKind = (typeof GENERATOR_KINDS)[number];
