import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Manifest, Resource } from '../../../src/api/object.js';
import { ARGO_PROJECTS, CONFIG_MAPS, NAMESPACES, SECRETS } from '../../../src/api/resources.js';
import type { KubeApi } from '../../../src/kube/api.js';
import { writeKubeconfig, type Access } from '../../../src/sandbox/access.js';
import { scratchFolder, withCleanup } from '../../../src/sandbox/cleanup.js';
import { Daemon } from '../../../src/sandbox/daemon.js';
import { answers, freePort, LOOPBACK, retryingPorts } from '../../../src/sandbox/ports.js';
import { privateNetworksWork, startPrivateNetwork } from './private-network.js';
import { ensurePrograms } from './programs.js';

export interface ArgoCdOptions {
  /** A cluster that already has Argo's CRDs. */
  api: KubeApi;
  access: Access;
  /** Argo's own namespace. Default: `argocd`. */
  namespace?: string;
  /** Also run Argo's ApplicationSet controller, with progressive syncs. */
  setController?: boolean;
  /** The data of argocd-cm. */
  config?: Record<string, string>;
  /** Addresses of other API servers that the application controller must reach. */
  remoteServers?: string[];
  /** More flags for the application controller. */
  controllerArgs?: string[];
  /** For every Argo process. */
  env?: NodeJS.ProcessEnv;
}

export interface ArgoCd {
  namespace: string;
  processes: { repoServer: Daemon; applicationController: Daemon; setController?: Daemon; redis: Daemon };
  /** Kills the application controller and starts another. */
  restartApplicationController: () => Promise<void>;
  stop: () => Promise<void>;
}

const OPEN_METRICS = 'FLEETSTEP_ARGOCD_OPEN_METRICS';

/** Why Argo CD cannot run on this machine, if it cannot. */
export async function argoCdObstacle(): Promise<string | undefined> {
  if (process.env[OPEN_METRICS] === '1' || (await privateNetworksWork())) return undefined;
  return (
    "Argo CD's application controller serves its metrics on every address, and this machine cannot give it a private " +
    `network (that takes Linux, unshare, ip and user namespaces). Set ${OPEN_METRICS}=1 to run it all the same.`
  );
}

/** Real Argo CD, without its API server and UI. */
export async function startArgoCd(options: ArgoCdOptions): Promise<ArgoCd> {
  const obstacle = await argoCdObstacle();
  if (obstacle) throw new Error(obstacle);
  const { access, namespace = 'argocd', remoteServers = [], controllerArgs = [] } = options;
  const { paths, PATH } = await ensurePrograms(['argocd', 'redis-server', 'helm', 'kustomize']);
  await installSettings(options, namespace);

  return withCleanup(async (defer) => {
    const folder = await scratchFolder('argocd');
    defer(folder.remove);
    const env = { PATH, ...(await environment(folder.path, access, namespace)), ...options.env };
    const launch = (name: string, program: string, args: string[]): Daemon => {
      const daemon = new Daemon(program, args, { name, cwd: folder.path, env: { ...env, ARGOCD_BINARY_NAME: name } });
      defer(() => daemon.kill());
      return daemon;
    };

    const [redis, redisAddress] = await retryingPorts(async () => {
      const port = await freePort();
      const daemon = launch('redis', paths['redis-server'], ['--bind', LOOPBACK, '--port', String(port), '--save', '']);
      return [await daemon.ready(() => daemon.said('Ready to accept connections')), `${LOOPBACK}:${port}`] as const;
    });

    const [repoServer, repoAddress] = await retryingPorts(async () => {
      const [port, metrics] = [await freePort(), await freePort()];
      const daemon = launch('argocd-repo-server', paths.argocd, [
        ...[`--address=${LOOPBACK}`, `--port=${port}`, `--metrics-address=${LOOPBACK}`, `--metrics-port=${metrics}`],
        ...[`--redis=${redisAddress}`, '--disable-tls'],
      ]);
      return [
        await daemon.ready(() => answers(`http://${LOOPBACK}:${metrics}/healthz`)),
        `${LOOPBACK}:${port}`,
      ] as const;
    });

    const reached = [access.server, ...remoteServers, redisAddress, repoAddress].map((at) =>
      Number(/:(\d+)\/?$/.exec(at)?.[1]),
    );
    const network = process.env[OPEN_METRICS] === '1' ? undefined : await startPrivateNetwork(reached);
    defer(() => network?.stop());
    const startApplicationController = (): Promise<Daemon> =>
      retryingPorts(async () => {
        const args = [
          ...[`--namespace=${namespace}`, `--metrics-port=${await freePort()}`, `--redis=${redisAddress}`],
          ...[`--repo-server=${repoAddress}`, '--repo-server-plaintext', ...controllerArgs],
        ];
        const daemon = launch(
          'argocd-application-controller',
          ...(network?.wrap(paths.argocd, args) ?? [paths.argocd, args]),
        );
        return daemon.ready(() => daemon.said('subscribed to settings updates'));
      });

    const startSetController = (): Promise<Daemon> =>
      retryingPorts(async () => {
        const daemon = launch('argocd-applicationset-controller', paths.argocd, [
          ...[`--namespace=${namespace}`, `--argocd-repo-server=${repoAddress}`, '--repo-server-plaintext'],
          ...[`--metrics-addr=${LOOPBACK}:${await freePort()}`, `--probe-addr=${LOOPBACK}:${await freePort()}`],
          ...[`--webhook-addr=${LOOPBACK}:${await freePort()}`, '--enable-progressive-syncs'],
        ]);
        return daemon.ready(() => daemon.said('Starting workers'));
      });

    const applicationController = await startApplicationController();
    const setController = options.setController ? await startSetController() : undefined;
    const processes = { redis, repoServer, applicationController, setController };
    return {
      namespace,
      processes,
      async restartApplicationController() {
        await processes.applicationController.kill();
        processes.applicationController = await startApplicationController();
      },
    };
  });
}

async function environment(folder: string, access: Access, namespace: string): Promise<NodeJS.ProcessEnv> {
  const subfolder = async (name: string): Promise<string> => {
    await mkdir(join(folder, name));
    return join(folder, name);
  };
  return {
    HOME: folder,
    TMPDIR: await subfolder('tmp'),
    KUBECONFIG: await writeKubeconfig(join(folder, 'kubeconfig'), access, namespace),
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_TLS_DATA_PATH: await subfolder('tls'),
    ARGOCD_SSH_DATA_PATH: await subfolder('ssh'),
    ARGOCD_PLUGINSOCKFILEPATH: await subfolder('plugins'),
  };
}

async function installSettings({ api, config = {} }: ArgoCdOptions, namespace: string): Promise<void> {
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  const put = (resource: Resource, apiVersion: string, name: string, content: object): Promise<Manifest> =>
    api.apply(resource, { apiVersion, kind: resource.kind, metadata: { name, namespace, labels }, ...content });
  await api.apply(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await put(CONFIG_MAPS, 'v1', 'argocd-cm', { data: config });
  await put(SECRETS, 'v1', 'argocd-secret', { stringData: { 'server.secretkey': randomBytes(32).toString('hex') } });
  await put(ARGO_PROJECTS, 'argoproj.io/v1alpha1', 'default', {
    spec: {
      sourceRepos: ['*'],
      destinations: [{ server: '*', namespace: '*' }],
      clusterResourceWhitelist: [{ group: '*', kind: '*' }],
    },
  });
}
