import type { DecisionGenerator } from '../../../api/generators.js';
import type { Manifest, Resource } from '../../../api/object.js';
import { requirementProblem, selects } from '../../../api/selector.js';
import type { Decisions } from '../../../generate/inputs.js';
import { getKey, isObject } from '../../../lib/json.js';
import type { HostContext } from '../../host-access.js';
import { requireShared } from '../../tenancy.js';

function resourceOf(configMapName: string, { apiVersion = '', kind = '' }: Record<string, string>): Resource {
  const [, group = '', version] = /^(?:([a-z0-9.-]+)\/)?([a-z0-9]+)$/.exec(apiVersion) ?? [];
  if (!version || !/^[a-z0-9-]+$/.test(kind)) {
    throw new Error(`ConfigMap ${configMapName} needs apiVersion (group/version) and kind (the plural, in lower case)`);
  }
  return { group, version, kind, plural: kind, namespaced: true };
}

/** What the resources that a clusterDecisionResource generator selects have decided. */
export async function readDecisions(
  context: HostContext,
  { configMapRef, name, labelSelector = {} }: DecisionGenerator,
  asker: string,
): Promise<Decisions> {
  const { api, settings, namespace } = context;
  const configMap = settings.configMap(configMapRef);
  if (!configMap) throw new Error(`ConfigMap ${namespace}/${configMapRef} does not exist`);
  requireShared(context, asker, 'ConfigMap', configMap);
  const data = configMap.data ?? {};
  const resource = resourceOf(configMapRef, data);
  const problem = labelSelector.matchExpressions?.map(requirementProblem).find(Boolean);
  if (problem) throw new Error(`labelSelector: ${problem}`);

  const { items } = await api.list<Manifest>(resource, { namespace });
  const selected = items.filter(({ metadata }) =>
    name ? metadata.name === name : selects(labelSelector, metadata.labels),
  );
  if (selected.length === 0) {
    throw new Error(
      `namespace ${namespace} has no ${resource.plural} ${name ? `named "${name}"` : 'with those labels'}`,
    );
  }
  const listKey = data.statusListKey || 'clusters';
  return {
    matchKey: data.matchKey ?? '',
    items: selected.flatMap(({ metadata, status }) => {
      const decided = (isObject(status) ? getKey(status, listKey) : undefined) ?? [];
      if (Array.isArray(decided) && decided.every(isObject)) return decided;
      throw new Error(`status.${listKey} of ${resource.plural} "${metadata.name}" is not a list of objects`);
    }),
  };
}
