import { CONFIRM_DELETION, DEPENDS_ON, DISARMED, ENGINE, SET_REFRESH, STRATEGY } from '../../api/annotations.js';
import type { ApplicationSet, ApplicationSetSpec } from '../../api/application-set.js';
import { apiVersionOf } from '../../api/object.js';
import { strategyRefOf } from '../../rollout/step/shared-strategy.js';
import { LAST_APPLIED } from '../../sync/apply/adopt.js';
import { TRACKING_ID } from '../../sync/tracking.js';
import { MODES, type Mode } from './modes.js';

/** Labels by which a parent Application, or another tool, knows an object for its own. */
export const PARENT_LABELS = [
  'app.kubernetes.io/instance',
  'argocd.argoproj.io/instance',
  'kustomize.toolkit.fluxcd.io/name',
];
const LEFT_BEHIND = [DISARMED, STRATEGY, TRACKING_ID, ENGINE, SET_REFRESH, CONFIRM_DELETION, LAST_APPLIED];

export function without(strings: Record<string, string> = {}, keys: string[]): Record<string, string> {
  return Object.fromEntries(Object.entries(strings).filter(([key]) => !keys.includes(key)));
}

/** A spec without the fields that Argo CD lacks, and where those were. */
function inArgoTerms(spec: ApplicationSetSpec): { spec: ApplicationSetSpec; dropped: string[] } {
  const dropped = new Set<string>();
  const { strategy, syncPolicy } = spec;
  const { deletionGuard, ...policy } = syncPolicy ?? {};
  if (deletionGuard) dropped.add('syncPolicy.deletionGuard');
  const { steps: written, ...settings } = strategy?.rollingSync ?? {};
  for (const field of Object.keys(settings)) dropped.add(field);
  if (spec.template.metadata.annotations?.[DEPENDS_ON]) dropped.add('dependencies');
  const steps = written?.map(({ matchExpressions, maxUpdate, ...own }) => {
    for (const field of Object.keys(own)) dropped.add(`steps[].${field}`);
    return { matchExpressions, maxUpdate };
  });
  return {
    spec: {
      ...spec,
      syncPolicy: syncPolicy && policy,
      strategy: strategy && { ...strategy, rollingSync: steps && { steps } },
    },
    dropped: [...dropped],
  };
}

/** What an annotation had to say on Argo CD's set, Fleetstep's own says in its spec. */
function withStrategyRef(set: ApplicationSet): ApplicationSetSpec {
  const ref = strategyRefOf(set);
  return ref === undefined
    ? set.spec
    : { ...set.spec, strategy: { ...set.spec.strategy, type: 'RollingSync', ref, rollingSync: undefined } };
}

/** The set to create in its new mode. No parent has applied that one, so it bears no parent's marks. */
export function manifestFor(set: ApplicationSet, to: Mode): { manifest: ApplicationSet; dropped: string[] } {
  const { name, namespace, labels, annotations } = set.metadata;
  const { spec, dropped } = to === 'argoproj' ? inArgoTerms(set.spec) : { spec: withStrategyRef(set), dropped: [] };
  const metadata = {
    name,
    namespace,
    labels: without(labels, PARENT_LABELS),
    annotations: { ...without(annotations, LEFT_BEHIND), ...(to !== 'argoproj' && { [ENGINE]: to }) },
  };
  return { manifest: { apiVersion: apiVersionOf(MODES[to].sets), kind: set.kind, metadata, spec }, dropped };
}
