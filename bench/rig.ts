import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseEnv } from 'node:util';
import { pino } from 'pino';
import { REFRESH, SET_REFRESH } from '../src/api/annotations.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  ARGO_APPLICATION_SETS,
  ARGO_APPLICATIONS,
  NAMESPACES,
  SECRETS,
} from '../src/api/resources.js';
import { WatchCache } from '../src/kube/cache.js';
import { systemClock } from '../src/kube/clock.js';
import { mapLimit } from '../src/lib/concurrency/map-limit.js';
import { writeKubeconfig } from '../src/sandbox/access.js';
import { scratchFolder, withCleanup } from '../src/sandbox/cleanup.js';
import { FLEETSTEP_CRDS, startControlPlane } from '../src/sandbox/control-plane.js';
import { Daemon } from '../src/sandbox/daemon.js';
import { startFaultProxy } from '../test/support/fault-proxy.js';
import { startArgoCd } from '../test/support/launchers/argocd.js';
import { SCHEMALESS_ARGO_CRDS } from '../test/support/launchers/argocd-crds.js';
import { clusterSecret } from '../test/support/launchers/clusters.js';
import { startGitServer } from '../test/support/launchers/git-server.js';
import { ensurePrograms } from '../test/support/launchers/programs.js';
import { startRelay } from './relay.js';

/**
 * `floor` is Fleetstep behind a proxy that records its writes, for a bare client to replay. `alone` is Fleetstep with
 * less to manage, and `earlier` the Fleetstep of another commit.
 */
export type Contender = 'argocd' | 'fleetstep' | 'floor' | 'alone' | 'earlier';

export const CONTROL = 'control';
export const WORKLOADS = 'workloads';
const HEAP_PROBE = fileURLToPath(new URL('heap-probe.js', import.meta.url));
const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
/** Fleetstep runs as its image would run it. */
const [, memorySettings] = /^ENV (NODE_OPTIONS.+)/m.exec(
  readFileSync(new URL('../Dockerfile', import.meta.url), 'utf8'),
);
const IMAGE_ENV = parseEnv(memorySettings.replaceAll(' ', '\n'));

/** The log is never rotated, so that it can be counted whole. */
export const AUDITED = { audit: true, apiServerArgs: ['--audit-log-maxsize=100000'] };

/** Argo CD's best settings: no client-side limit to speak of, and more workers than its defaults. */
const ARGO_TUNING = {
  controllerArgs: ['--status-processors=50', '--operation-processors=25'],
  env: { ARGOCD_K8S_CLIENT_QPS: '2000', ARGOCD_K8S_CLIENT_BURST: '4000' },
};

function procNumber(pid: number, field: string): number {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

/** Linux counts in hundredths of a second. Children that have ended are included. */
function cpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / 100;
}

/** Every write so far in the benchmark's namespaces, from an API server's audit log. Lease renewals do not count. */
export function writesIn(auditLog: string) {
  return readFileSync(auditLog, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line).objectRef)
    .filter(
      (ref) => (ref?.namespace === CONTROL || ref?.namespace?.startsWith(WORKLOADS)) && ref.resource !== 'leases',
    );
}

export type Rig = Awaited<ReturnType<typeof openRig>>;

/** A fresh control plane and Git server, with one contender running on them. */
export function openRig(contender: Contender, { main = MAIN, roundTrips = [] as number[] } = {}) {
  return withCleanup(async (defer) => {
    const argo = contender === 'argocd';
    const argoCrds = process.env.ARGOCD_CRDS ? [process.env.ARGOCD_CRDS] : SCHEMALESS_ARGO_CRDS;
    const plane = await startControlPlane({ crds: argo ? argoCrds : [FLEETSTEP_CRDS], ...AUDITED });
    defer(plane.stop);
    const { api, access } = plane;
    for (const name of [CONTROL, WORKLOADS])
      await api.apply(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    const git = await startGitServer();
    defer(git.stop);
    const proxy = contender === 'floor' ? await startFaultProxy(access) : undefined;
    defer(() => proxy?.stop());

    // Argo CD's private network must know of these when it starts.
    const remoteServers = await Promise.all(roundTrips.map((time) => startRelay(defer, access.server, time)));

    let died: (error: Error) => void;
    const failure = new Promise<never>((_, reject) => (died = reject));

    async function startFleetstep() {
      const folder = await scratchFolder('bench');
      defer(folder.remove);
      const kubeconfig = await writeKubeconfig(join(folder.path, 'kubeconfig'), proxy?.access ?? access, CONTROL);
      const { PATH } = await ensurePrograms(['helm', 'kustomize']);
      const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${folder.path}/cache`, '--http-address=127.0.0.1:0'];
      const profiling = process.env.PROFILE_DIR ? ['--cpu-prof', `--cpu-prof-dir=${process.env.PROFILE_DIR}`] : [];
      const args = [...profiling, `--import=${HEAP_PROBE}`, main, 'controller', ...flags];
      const daemon = new Daemon(process.execPath, args, { env: { ...process.env, ...IMAGE_ENV, PATH } });
      defer(() => daemon.stop());
      void daemon.exited.then((code) => code === 1 && died(new Error(`Fleetstep ended:\n${daemon.tail(5)}`)));
      return [await daemon.ready(() => daemon.said('"leading"'))];
    }
    async function startArgo() {
      const running = await startArgoCd({
        api,
        access,
        namespace: CONTROL,
        setController: true,
        remoteServers,
        ...ARGO_TUNING,
      });
      defer(running.stop);
      return Object.values(running.processes);
    }
    const processes: Daemon[] = await (argo ? startArgo() : startFleetstep());
    const [sets, applications] = argo ? [ARGO_APPLICATION_SETS, ARGO_APPLICATIONS] : [APPLICATION_SETS, APPLICATIONS];
    const annotate = (resource, name: string, key: string) =>
      api.patch(resource, { namespace: CONTROL, name }, { merge: { metadata: { annotations: { [key]: 'normal' } } } });

    return {
      contender,
      api,
      access,
      sets,
      applications,
      proxy,
      processes,
      /** The same API server, at each of `roundTrips`. */
      remoteServers,
      defer,
      /** Rejects if Fleetstep gives up. */
      failure,
      repo: await git.createRepository(),

      /** A cluster that is one namespace of an API server, to which its Secret confines the contender. */
      async addCluster(on, server: string, name: string, labels = {}) {
        await on.api.apply(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
        const secret = clusterSecret({ ...on.access, server }, { name, namespace: CONTROL, labels });
        await api.create(SECRETS, { ...secret, stringData: { ...secret.stringData, namespaces: name } });
        return { server, namespace: name };
      },

      /** Stops Fleetstep and starts another, with an empty cache. */
      async restart() {
        await processes[0].stop();
        [processes[0]] = await startFleetstep();
      },

      /** What Fleetstep holds after a full garbage collection. */
      async holdings(): Promise<{ heap: number; handles: number }> {
        const [daemon] = processes;
        daemon.lines.length = 0;
        daemon.signal('SIGUSR2');
        await daemon.ready(() => daemon.said('"heap"'));
        return JSON.parse(daemon.lines.find((line) => line.includes('"heap"')));
      },

      cpuSeconds: () => processes.reduce((sum, { pid }) => sum + cpuSeconds(pid), 0),

      /** What a webhook does after a push: Argo CD refreshes every application, and Fleetstep the set. */
      announce: (set: string, names: string[]) =>
        argo ? mapLimit(names, 16, (name) => annotate(applications, name, REFRESH)) : annotate(sets, set, SET_REFRESH),

      async watch(resource, server = api) {
        const cache = new WatchCache({ api: server, clock: systemClock, log: pino({ level: 'silent' }), resource });
        defer(() => cache.stop());
        await cache.start();
        return cache;
      },

      /** The sum of each process's peak resident memory, in MiB. Short-lived children (git, helm) are left out for both. */
      peakMemory: () => processes.reduce((sum, { pid }) => sum + procNumber(pid, 'VmHWM'), 0) / 1024,

      writes: () => writesIn(plane.auditLog),
    };
  });
}
