import unidecode from 'unidecode';
import type { PullRequestGenerator } from '../../api/generators.js';
import type { FieldPath } from '../../api/validate.js';
import { digestOf } from '../../lib/json.js';
import { slug } from '../../template/names.js';
import { stringList } from '../../template/values.js';
import type { Evaluation } from '../evaluation.js';
import type { PullRequest } from '../inputs.js';
import { addValues } from '../render.js';
import type { Row } from '../rows.js';
import { patternTest } from './patterns.js';

function branchSlug(branch: string): string {
  const spelt = branch.replaceAll('&', 'and').replaceAll('@', 'at').replace(/["'’]/g, '');
  return slug(unidecode(spelt).toLowerCase());
}

function rowOf({ number, title, author, branch, targetBranch, headSha, labels }: PullRequest, go: boolean): Row {
  return {
    params: {
      number: String(number),
      title,
      author,
      branch,
      branch_slug: branchSlug(branch),
      target_branch: targetBranch,
      target_branch_slug: branchSlug(targetBranch),
      head_sha: headSha,
      head_short_sha: headSha.slice(0, 8),
      head_short_sha_7: headSha.slice(0, 7),
      ...(go ? { labels: stringList([...labels]) } : {}),
    },
    origin: `pull request ${number}`,
  };
}

export async function pullRequestRows(
  evaluation: Evaluation,
  generator: PullRequestGenerator,
  path: FieldPath,
): Promise<Row[]> {
  const { filters: written = [], values, template: _template, ...host } = generator;
  const filters = written.map((filter, index) => {
    const at = [...path, 'filters', index];
    const branch = patternTest(filter.branchMatch, [...at, 'branchMatch']);
    const target = patternTest(filter.targetBranchMatch, [...at, 'targetBranchMatch']);
    const title = patternTest(filter.titleMatch, [...at, 'titleMatch']);
    return (request: PullRequest) => branch(request.branch) && target(request.targetBranch) && title(request.title);
  });
  const requests = await evaluation.once(['pull requests', host], () => evaluation.inputs.pullRequests(generator));
  const admitted = requests.filter((request) => filters.length === 0 || filters.some((admits) => admits(request)));
  const repository = digestOf(host).slice(0, 8);
  const rows = await evaluation.map(admitted, (request) => ({
    ...rowOf(request, evaluation.go),
    pullRequest: `${repository}#${request.number}`,
  }));
  return addValues(evaluation, rows, values, path);
}
