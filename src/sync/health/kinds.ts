/** The built-in rule of each kind, by `group/Kind`. */
import type { HealthStatus } from '../../api/application-status.js';
import type { Manifest } from '../../api/object.js';
import { getKey } from '../../lib/json.js';
import { childApplicationHealth, childSetHealth } from './children.js';
import { podHealth } from './pods.js';
import { readHealth } from './reader/reader.js';
import {
  at,
  conditionOf,
  conditionsIn,
  conditionsOf,
  degraded,
  explain,
  HEALTHY,
  listAt,
  progressing,
  reportsStatus,
  suspended,
  textAt,
  unknown,
  unobserved,
  type Condition,
  type Health,
} from './verdict.js';
import {
  cronJobHealth,
  daemonSetHealth,
  deploymentHealth,
  jobHealth,
  replicaSetHealth,
  statefulSetHealth,
} from './workloads.js';

type Rule = (object: Manifest, hook: boolean) => Health | undefined;

const SCALING_FAILURE =
  /^(Failed(GetScale|UpdateScale|Get(Resource|ContainerResource|Object|Pods|External)Metric|ComputeMetricsReplicas)|InvalidSelector)$/;
/** A new pod has no metrics for a minute or so. */
const NO_METRICS_YET = /no metrics returned|did not receive metrics/;

function addressHealth(object: Manifest): Health {
  const assigned = listAt(object, 'status', 'loadBalancer', 'ingress').length > 0;
  return assigned ? HEALTHY : progressing('no load balancer address has been assigned');
}

function byPhase(phases: Record<string, HealthStatus>): (object: Manifest) => Health {
  return (object) => {
    const phase = textAt(object, 'status', 'phase');
    const status = getKey(phases, phase);
    if (status === 'Healthy') return HEALTHY;
    const message = textAt(object, 'status', 'message') || `its phase is ${phase || 'not reported'}`;
    return status ? { status, message } : unknown(message);
  };
}

/** Version 1 of the API has no field for conditions and carries them in an annotation. */
function autoscalerConditions(object: Manifest): Condition[] {
  const written = object.metadata.annotations?.['autoscaling.alpha.kubernetes.io/conditions'];
  if (written === undefined) return conditionsOf(object);
  try {
    const parsed: unknown = JSON.parse(written);
    return conditionsIn(Array.isArray(parsed) ? parsed : []);
  } catch {
    return [];
  }
}

function autoscalerHealth(object: Manifest): Health {
  const conditions = autoscalerConditions(object);
  const failure = conditions.find(({ reason }) => SCALING_FAILURE.test(reason));
  if (failure) return (NO_METRICS_YET.test(failure.message) ? progressing : degraded)(explain(failure));
  const able = conditions.some(({ type, status }) => /^(AbleToScale|ScalingLimited)$/.test(type) && status === 'True');
  return able ? HEALTHY : progressing('the autoscaler has not yet read its target');
}

function awaited(object: Manifest, type: string): Health {
  const condition = conditionOf(object, type);
  return condition?.status === 'True' ? HEALTHY : progressing(condition ? explain(condition) : `it is not yet ${type}`);
}

function definitionHealth(object: Manifest): Health {
  const fault = conditionOf(object, 'NamesAccepted', 'False') ?? conditionOf(object, 'NonStructuralSchema', 'True');
  return fault ? degraded(explain(fault)) : awaited(object, 'Established');
}

/** A budget that allows no disruption is doing its job. */
function budgetHealth(object: Manifest): Health {
  const failure = conditionsOf(object).find(({ reason }) => reason === 'SyncFailed');
  return failure ? degraded(explain(failure)) : (unobserved(object) ?? HEALTHY);
}

const rolloutPhase = byPhase({
  '': 'Progressing',
  Progressing: 'Progressing',
  Paused: 'Suspended',
  Healthy: 'Healthy',
  Degraded: 'Degraded',
});

/** Argo Rollouts writes its observed generation as text, and before version 1.0 wrote no phase. */
function argoRolloutHealth(object: Manifest): Health | undefined {
  if (at(object, 'spec', 'paused') === true) return suspended('the Rollout is paused');
  if (reportsStatus(object) && !textAt(object, 'status', 'phase'))
    return readHealth(object, { expects: ['Available'] });
  const observed = Number(at(object, 'status', 'observedGeneration') ?? 0);
  return unobserved(object, Number.isNaN(observed) ? Infinity : observed) ?? rolloutPhase(object);
}

const running = {
  '': 'Progressing',
  Pending: 'Progressing',
  Running: 'Progressing',
  Failed: 'Degraded',
  Error: 'Degraded',
} as const;

export const KIND_RULES: ReadonlyMap<string, Rule> = new Map<string, Rule>([
  ['apps/Deployment', deploymentHealth],
  ['apps/StatefulSet', statefulSetHealth],
  ['apps/DaemonSet', daemonSetHealth],
  ['apps/ReplicaSet', replicaSetHealth],
  ['/ReplicationController', replicaSetHealth],
  ['batch/Job', jobHealth],
  ['batch/CronJob', cronJobHealth],
  ['/Pod', podHealth],
  ['/Service', (object) => (textAt(object, 'spec', 'type') === 'LoadBalancer' ? addressHealth(object) : HEALTHY)],
  ['networking.k8s.io/Ingress', addressHealth],
  ['/PersistentVolumeClaim', byPhase({ Bound: 'Healthy', Pending: 'Progressing', Lost: 'Degraded' })],
  ['autoscaling/HorizontalPodAutoscaler', autoscalerHealth],
  ['apiregistration.k8s.io/APIService', (object) => awaited(object, 'Available')],
  ['apiextensions.k8s.io/CustomResourceDefinition', definitionHealth],
  ['policy/PodDisruptionBudget', budgetHealth],
  ['argoproj.io/Rollout', argoRolloutHealth],
  ['argoproj.io/Workflow', byPhase({ ...running, Succeeded: 'Healthy' })],
  ['argoproj.io/AnalysisRun', byPhase({ ...running, Successful: 'Healthy' })],
  ['argoproj.io/Application', childApplicationHealth],
  ['fleetstep.dev/Application', childApplicationHealth],
  ['argoproj.io/ApplicationSet', childSetHealth],
  ['fleetstep.dev/ApplicationSet', childSetHealth],
  ['argoproj.io/AppProject', () => undefined],
  ['fleetstep.dev/AppProject', () => undefined],
]);
