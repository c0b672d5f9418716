import type { Cluster } from '../../api/cluster.js';
import type { ClustersGenerator, DecisionGenerator } from '../../api/generators.js';
import { selects, type LabelSelector } from '../../api/selector.js';
import type { FieldPath } from '../../api/validate.js';
import { getKey, type JsonObject } from '../../lib/json.js';
import { normalize } from '../../template/names.js';
import { nilIfEmpty } from '../../template/values.js';
import type { Evaluation } from '../evaluation.js';
import { Fault } from '../fault.js';
import { addValues } from '../render.js';
import { flatten, textOf, withStrings, type Row } from '../rows.js';
import { checkSelector } from '../selectors.js';

function isEmptySelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

function clusterRow({ name, server, project, secret }: Cluster, go: boolean): Row {
  const params: JsonObject = { name, nameNormalized: normalize(name), server, project };
  if (secret) {
    const { labels = {}, annotations = {} } = secret.metadata;
    params.metadata = withStrings(withStrings({}, 'labels', labels, true), 'annotations', annotations, true);
  }
  return { params: go ? params : flatten(params), origin: `cluster ${name}` };
}

export async function clusterRows(
  evaluation: Evaluation,
  generator: ClustersGenerator,
  path: FieldPath,
): Promise<Row[]> {
  const { selector = {} } = generator;
  checkSelector(selector, 'labels', [...path, 'selector']);
  const { all } = evaluation.inputs.clusters();
  evaluation.spend(all.length);
  const byName = new Map<string, Cluster>();
  for (const cluster of all) {
    const selected = cluster.secret ? selects(selector, cluster.secret.metadata.labels) : isEmptySelector(selector);
    if (selected && !byName.has(cluster.name)) byName.set(cluster.name, cluster);
  }
  const plain = await evaluation.map([...byName.values()], (cluster) => clusterRow(cluster, evaluation.go));
  const rows = await addValues(evaluation, plain, generator.values, path);
  if (!generator.flatList) return rows;
  const broken = rows.find(({ fault }) => fault);
  if (broken) return [{ ...broken, params: {} }];
  const clusters = nilIfEmpty(rows.map(({ params }) => params));
  return [{ params: { clusters }, origin: 'the list of clusters' }];
}

export async function decisionRows(
  evaluation: Evaluation,
  generator: DecisionGenerator,
  path: FieldPath,
): Promise<Row[]> {
  const { configMapRef, name, labelSelector, values = {} } = generator;
  if (Boolean(name) !== isEmptySelector(labelSelector)) throw new Fault(path, 'set one of name and labelSelector');
  checkSelector(labelSelector ?? {}, 'labels', [...path, 'labelSelector']);
  const { matchKey, items } = await evaluation.once(['decisions', configMapRef, name, labelSelector], () =>
    evaluation.inputs.decisions(generator),
  );
  if (matchKey === '') return [];
  const clusters = new Map(evaluation.inputs.clusters().all.map((cluster) => [cluster.name, cluster]));
  return items.flatMap((item) => {
    const cluster = clusters.get(textOf(getKey(item, matchKey)));
    if (!cluster) return [];
    const decided = Object.fromEntries(Object.entries(item).map(([key, value]) => [key, textOf(value)]));
    const params = { name: cluster.name, server: cluster.server, ...decided };
    return { params: withStrings(params, 'values', values, evaluation.go), origin: `cluster ${cluster.name}` };
  });
}
