import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { KubeObject, Manifest } from '../api/object.js';
import { CRDS } from '../api/resources.js';
import type { KubeApi } from '../kube/api.js';
import { connect } from '../kube/connect.js';
import { writeKubeconfig, type Access } from './access.js';
import { MANAGER, startApiServer, type ApiServerOptions } from './api-server.js';
import { CATALOG } from './catalog.js';
import { scratchFolder, withCleanup } from './cleanup.js';
import { Daemon } from './daemon.js';
import { startEtcd } from './etcd.js';
import { startPodSimulator } from './pod-simulator.js';
import { findPrograms } from './programs.js';
import { run } from './run.js';

/** The folder of Fleetstep's own CRDs. */
export const FLEETSTEP_CRDS = fileURLToPath(new URL('../../crds/', import.meta.url));

export interface ControlPlaneOptions extends ApiServerOptions {
  /** Files, folders or objects. The garbage collector knows these from the start, and takes 30 s to notice later ones. */
  crds?: (string | Manifest)[];
  /** `false` leaves out the controller manager and the pod simulator: no workloads and no garbage collection. */
  workloads?: boolean;
}

export interface ControlPlane {
  /** These three are an administrator's. */
  access: Access;
  kubeconfig: string;
  api: KubeApi;
  tokens: Record<string, string>;
  auditLog?: string;
  /** The URL of its etcd. */
  etcd: string;
  killApiServer: () => Promise<void>;
  restartApiServer: () => Promise<void>;
  stop: () => Promise<void>;
}

const CONTROLLERS = [
  ...['garbagecollector', 'namespace', 'serviceaccount', 'clusterrole-aggregation', 'pvc-protection'],
  ...['deployment', 'replicaset', 'statefulset', 'daemonset', 'job', 'ttl-after-finished'],
];

/** Real etcd, kube-apiserver and kube-controller-manager on loopback, with simulated pods in place of a kubelet. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const { paths } = await findPrograms(CATALOG, ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl']);
  return withCleanup(async (defer) => {
    const folder = await scratchFolder('cluster');
    defer(folder.remove);
    const etcd = await startEtcd(paths.etcd);
    defer(etcd.stop);
    const server = await startApiServer(
      { program: paths['kube-apiserver'], etcd: etcd.url, folder: folder.path },
      options,
    );
    defer(server.kill);
    const { access, tokens, auditLog } = server;
    const kubeconfig = await writeKubeconfig(join(folder.path, 'kubeconfig'), access);
    const connection = connect({ kubeconfig });
    defer(() => connection.close());
    const { api } = connection;

    const { crds = [], workloads = true } = options;
    const files = crds.flatMap((crd) => (typeof crd === 'string' ? `--filename=${crd}` : []));
    const flags = [
      `--kubeconfig=${kubeconfig}`,
      `--cache-dir=${folder.path}/cache`,
      '--server-side',
      '--validate=false',
    ];
    if (files.length > 0) await run(paths.kubectl, ['apply', ...flags, ...files]);
    for (const crd of crds) if (typeof crd !== 'string') await api.apply(CRDS, crd);
    await crdsEstablished(api);

    if (workloads) {
      const token = tokens[MANAGER] ?? '';
      const manager = new Daemon(paths['kube-controller-manager'], [
        `--kubeconfig=${await writeKubeconfig(join(folder.path, 'manager.kubeconfig'), { ...access, token })}`,
        '--leader-elect=false',
        '--secure-port=0',
        '--kube-api-qps=1000',
        '--kube-api-burst=2000',
        `--controllers=${CONTROLLERS.join(',')}`,
      ]);
      defer(() => manager.kill());
      await manager.ready(async () => Boolean(await api.read('/api/v1/namespaces/default/serviceaccounts/default')));
      defer(startPodSimulator(api).stop);
    }
    return {
      access,
      kubeconfig,
      api,
      tokens,
      auditLog,
      etcd: etcd.url,
      killApiServer: server.kill,
      restartApiServer: server.restart,
    };
  });
}

interface Crd extends KubeObject {
  status?: { conditions?: { type: string; status: string }[] | null };
}

/** Waits until the API server serves every CRD that it holds. */
async function crdsEstablished(api: KubeApi): Promise<void> {
  const established = ({ status }: Crd): boolean =>
    status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True') ?? false;
  for (let tries = 1; ; tries++) {
    const late = (await api.list<Crd>(CRDS)).items.find((crd) => !established(crd));
    if (!late) return;
    if (tries === 600) throw new Error(`CRD ${late.metadata.name} is not established: ${JSON.stringify(late.status)}`);
    await sleep(100);
  }
}
