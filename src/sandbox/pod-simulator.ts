import { setTimeout as sleep } from 'node:timers/promises';
import { PODS } from '../api/resources.js';
import { hasStatus, type KubeApi } from '../kube/api.js';
import { nextPodStatus, type Pod } from './pod-status.js';

/** Stands in for the kubelet: watches every Pod and writes the status that its behaviour calls for. */
export function startPodSimulator(api: KubeApi): { stop: () => Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  const loop = async (): Promise<void> => {
    while (!signal.aborted) {
      // Whatever went wrong (the API server restarts, a watch expires), a new list finds what is still to do.
      await follow(api, signal).catch(() => undefined);
      await sleep(200, undefined, { signal }).catch(() => undefined);
    }
  };
  const done = loop();
  return {
    stop() {
      stopping.abort();
      return done;
    },
  };
}

async function follow(api: KubeApi, stopped: AbortSignal): Promise<void> {
  const failure = new AbortController();
  const report = (pod: Pod): void => void reportStatus(api, pod).catch(() => failure.abort());
  const { items, resourceVersion } = await api.list<Pod>(PODS);
  items.forEach(report);
  for await (const event of api.watch<Pod>(PODS, { resourceVersion }, AbortSignal.any([stopped, failure.signal]))) {
    if (event.type === 'ADDED' || event.type === 'MODIFIED') report(event.object);
  }
}

async function reportStatus(api: KubeApi, pod: Pod): Promise<void> {
  const status = nextPodStatus(pod, new Date().toISOString().replace(/\.\d+/, ''));
  if (!status) return;
  const merge = { metadata: { resourceVersion: pod.metadata.resourceVersion }, status };
  try {
    await api.patch(PODS, pod.metadata, { merge }, { subresource: 'status', fieldManager: 'sandbox-kubelet' });
  } catch (error) {
    // After a conflict, the newer pod is already on its way down the watch.
    if (!hasStatus(error, 404, 409)) throw error;
  }
}
