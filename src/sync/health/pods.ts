import type { Manifest } from '../../api/object.js';
import { compareText, isObject } from '../../lib/json.js';
import {
  at,
  conditionOf,
  degraded,
  explain,
  HEALTHY,
  listAt,
  numberAt,
  progressing,
  textAt,
  unknown,
  unobserved,
  type Health,
} from './verdict.js';

const IGNORE_RESTART_POLICY = 'argocd.argoproj.io/ignore-restart-policy';
const FAILING = /^Err|Error$|BackOff$|^InvalidImageName$/;
const PULLING = /Image|^RegistryUnavailable$|^SignatureValidationFailed$/;
const WORKLOADS =
  /^(apps\/\w+ (Deployment|StatefulSet|DaemonSet|ReplicaSet)|batch\/\w+ Job|argoproj\.io\/\w+ Rollout)$/;

function containersOf(pod: Manifest): unknown[] {
  return [...listAt(pod, 'status', 'initContainerStatuses'), ...listAt(pod, 'status', 'containerStatuses')];
}

function containerTrouble(container: unknown): string | undefined {
  const waiting = at(container, 'state', 'waiting');
  const reason = textAt(waiting, 'reason');
  const name = `container ${textAt(container, 'name')}`;
  if (PULLING.test(reason)) {
    const steady = reason === 'ErrImagePull' ? 'ImagePullBackOff' : reason;
    return `${name} cannot pull image ${textAt(container, 'image')} (${steady})`;
  }
  if (reason === 'CrashLoopBackOff') return crashes(name, at(container, 'lastState', 'terminated'));
  if (FAILING.test(reason)) {
    return `${name} cannot start (${[reason, textAt(waiting, 'message')].filter(Boolean).join(': ')})`;
  }
  // Between two back-offs a crashing container shows as terminated.
  const ended = at(container, 'state', 'terminated');
  return numberAt(ended, 'exitCode') && numberAt(container, 'restartCount') ? crashes(name, ended) : undefined;
}

function crashes(name: string, ended: unknown): string {
  const code = numberAt(ended, 'exitCode');
  const cause = code === undefined ? '' : `: ${textAt(ended, 'reason') || 'Error'}, exit code ${code}`;
  return `${name} keeps crashing (CrashLoopBackOff${cause})`;
}

/**
 * Why a pod cannot pull or start. The words stay the same while the kubelet alternates between trying
 * and backing off, and name no pod, so that a status which quotes them is not rewritten.
 */
export function podTrouble(pod: Manifest): string | undefined {
  if (pod.metadata.deletionTimestamp || /^(Succeeded|Failed)$/.test(textAt(pod, 'status', 'phase'))) return undefined;
  return containersOf(pod).map(containerTrouble).find(Boolean);
}

/** The label selector of a workload's pods, as a list request takes it. Undefined if it has none. */
export function podSelectorOf(workload: Manifest): string | undefined {
  const selector = at(workload, 'spec', 'selector');
  const legacy = workload.apiVersion === 'v1' && workload.kind === 'ReplicationController';
  if (!legacy && !WORKLOADS.test(`${workload.apiVersion} ${workload.kind}`)) return undefined;
  const labels = legacy ? selector : at(selector, 'matchLabels');
  const terms = [
    ...Object.keys(isObject(labels) ? labels : {}).map((key) => `${key}=${textAt(labels, key)}`),
    ...listAt(selector, 'matchExpressions').map(selectorTerm),
  ];
  return terms.sort(compareText).join(',') || undefined;
}

function selectorTerm(requirement: unknown): string {
  const [key, operator] = [textAt(requirement, 'key'), textAt(requirement, 'operator')];
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  return `${key} ${operator.toLowerCase()} (${listAt(requirement, 'values').join(',')})`;
}

export const runsForever = (pod: Manifest): boolean => (textAt(pod, 'spec', 'restartPolicy') || 'Always') === 'Always';

export function podHealth(pod: Manifest, hook: boolean): Health {
  const lasting = runsForever(pod) || (!hook && pod.metadata.annotations?.[IGNORE_RESTART_POLICY] === 'true');
  const stuck = containersOf(pod).find((container) => FAILING.test(textAt(container, 'state', 'waiting', 'reason')));
  if (lasting && stuck) return degraded(containerTrouble(stuck) ?? 'a container cannot start');
  const phase = textAt(pod, 'status', 'phase');
  switch (phase) {
    case 'Pending': {
      const unscheduled = conditionOf(pod, 'PodScheduled', 'False');
      return progressing(podTrouble(pod) ?? (unscheduled ? explain(unscheduled) : 'the Pod has not started'));
    }
    case 'Succeeded':
      return HEALTHY;
    case 'Failed':
      return degraded(failureOf(pod));
    case 'Running':
      return lasting ? runningHealth(pod) : progressing('the Pod has not finished');
    default:
      return unknown(`the Pod's phase is ${phase || 'not reported'}`);
  }
}

function runningHealth(pod: Manifest): Health {
  // Since Kubernetes 1.34 the kubelet says which spec it has acted on, as after a change of image.
  const stale = unobserved(pod, numberAt(pod, 'status', 'observedGeneration') ?? Infinity);
  if (stale) return stale;
  if (conditionOf(pod, 'Ready', 'True')) return HEALTHY;
  const restarted = listAt(pod, 'status', 'containerStatuses').find((found) => at(found, 'lastState', 'terminated'));
  return restarted
    ? degraded(`container ${textAt(restarted, 'name')} was restarted and the Pod is not ready`)
    : progressing('the Pod is not ready');
}

function failureOf(pod: Manifest): string {
  const failed = containersOf(pod).find((container) => numberAt(container, 'state', 'terminated', 'exitCode'));
  const message = textAt(pod, 'status', 'message');
  if (message || !failed) return message || 'the Pod failed';
  const ended = at(failed, 'state', 'terminated');
  const cause = [textAt(ended, 'reason'), textAt(ended, 'message')].filter(Boolean).join(': ');
  return `container ${textAt(failed, 'name')} ended with exit code ${numberAt(ended, 'exitCode')}${cause && ` (${cause})`}`;
}
