import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inject, onTestFailed, onTestFinished, test as baseTest } from 'vitest';
import { NAMESPACES, SECRETS } from '../../src/api/resources.js';
import { connect } from '../../src/kube/connect.js';
import { writeKubeconfig, type Access } from '../../src/sandbox/access.js';
import { scratchFolder, withCleanup } from '../../src/sandbox/cleanup.js';
import { startControlPlane, type ControlPlaneOptions } from '../../src/sandbox/control-plane.js';
import type { PodBehavior } from '../../src/sandbox/pod-status.js';
import { run, type RunOptions } from '../../src/sandbox/run.js';
import { fleetstep } from './cli.js';
import type { Plane } from './cluster.setup.js';
import { Controller, type ControllerOptions } from './controller.js';
import { eventually, type EventuallyOptions } from './eventually.js';
import { startFaultProxy } from './fault-proxy.js';
import { clusterSecret, setPodBehavior } from './launchers/clusters.js';
import { startGitServer, type GitServerOptions } from './launchers/git-server.js';
import { ensurePrograms } from './launchers/programs.js';

export interface FixtureOptions {
  /** Default: the shared control plane. Start your own to restart it or to change what every namespace sees. */
  plane?: Plane;
  git?: GitServerOptions;
  /** An existing namespace to use. Default: a new one. */
  namespace?: string;
}

export interface AuditedWrite {
  verb: string;
  requestURI: string;
  user: { username: string };
  userAgent: string;
  objectRef: { resource: string; subresource?: string; namespace?: string; name?: string };
  responseStatus: { code: number };
}

export type Fixture = Awaited<ReturnType<typeof openFixture>>;

let programs: Promise<{ paths: { kubectl: string } }> | undefined;

/** `test('…', async ({ t }) => …)`: a fixture for this test alone. Works with `test.concurrent`. */
export const test = baseTest.extend<{ t: Fixture }>({
  t: async ({ onTestFailed }, use) => {
    const t = await openFixture();
    let log = '';
    onTestFailed(() => console.error(log));
    await use(t);
    log = t.lastLogLines();
    await t.stop();
  },
});

/** A fixture with options, for the running test. Not for concurrent tests. */
export async function fixture(options?: FixtureOptions): Promise<Fixture> {
  const t = await openFixture(options);
  let log = '';
  onTestFailed(() => console.error(log));
  onTestFinished(() => {
    log = t.lastLogLines();
    return t.stop();
  });
  return t;
}

/**
 * A namespace, a Git repository and the means to run Fleetstep on them, until `stop()`: the form for `beforeAll`.
 * The namespace is not deleted, since that costs more than the objects do and the control plane is thrown away.
 */
export function openFixture({ plane = inject('plane'), git: gitOptions, namespace: existing }: FixtureOptions = {}) {
  return withCleanup(async (defer) => {
    const namespace = existing ?? `t-${randomBytes(4).toString('hex')}`;
    const folder = await scratchFolder('test');
    defer(folder.remove);
    const kubeconfigFor = (access: Access) =>
      writeKubeconfig(join(folder.path, `kubeconfig-${randomBytes(4).toString('hex')}`), access, namespace);
    const kubeconfig = await kubeconfigFor(plane.access);
    const connection = connect({ kubeconfig });
    defer(() => connection.close());
    const { api } = connection;
    const git = await startGitServer(gitOptions);
    defer(git.stop);

    const createNamespace = async (name: string) => {
      await api.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
      return name;
    };
    if (!existing) await createNamespace(namespace);

    const kubectl = async (args: string[], input?: string) => {
      const { paths } = await (programs ??= ensurePrograms(['kubectl']));
      const env = { ...process.env, KUBECONFIG: kubeconfig, KUBECACHEDIR: join(folder.path, 'kubectl') };
      return run(paths.kubectl, args, { env, input });
    };
    const apply = (...manifests: (string | object)[]) =>
      kubectl(
        ['apply', '--server-side', '--force-conflicts', '--filename=-'],
        ['# YAML', ...manifests.map((item) => (typeof item === 'string' ? item : JSON.stringify(item)))].join(
          '\n---\n',
        ),
      );
    const addCluster = (name: string, access: Access, labels?: Record<string, string>) =>
      api.apply(SECRETS, clusterSecret(access, { name, namespace, labels }));

    const controllers: Controller[] = [];
    const lastLogLines = () =>
      controllers
        .map(({ lines, process }) => {
          const last = lines.slice(-25).map((line) => line.slice(0, 500));
          return [`controller ${process.pid}${process.running ? '' : ' (ended)'}:`, ...last].join('\n');
        })
        .join('\n');

    return {
      namespace,
      /** An administrator's, with `namespace` as its default. */
      kubeconfig,
      api,
      plane,
      git,
      /** Empty until the first commit. */
      repo: await git.createRepository(),
      /** For the test's own files. */
      folder: folder.path,
      lastLogLines,
      eventually: <T>(check: () => T | Promise<T>, options?: EventuallyOptions) =>
        eventually(check, { explain: lastLogLines, ...options }),

      /** Creates `<namespace>-<suffix>` and returns its name. */
      createNamespace: (suffix: string) => createNamespace(`${namespace}-${suffix}`),
      /** Returns standard output, or throws with standard error. */
      kubectl,
      /** Server-side apply of YAML text or objects, through kubectl. */
      apply,
      /** Returns once discovery has the kinds. `kubectl wait` fails on a CRD whose conditions are still null. */
      async installCrds(...crds: { metadata: { name: string } }[]) {
        await apply(...crds);
        await eventually(() => kubectl(['get', crds.map(({ metadata }) => metadata.name).join()]));
      },
      kubeconfigFor,
      /** A kubeconfig for a user (`viewer`, `operator` or `approver`) who has no rights until the test binds some. */
      kubeconfigOf: (user: string) => kubeconfigFor({ ...plane.access, token: plane.tokens[user]! }),
      /** The CLI, with KUBECONFIG set to this fixture's. */
      fleetstep: (args: string[], options: RunOptions = {}) =>
        fleetstep(args, { ...options, env: { KUBECONFIG: kubeconfig, ...options.env } }),

      async startController(options: Partial<ControllerOptions> = {}) {
        const controller = await Controller.start({ kubeconfig, namespace, ...options });
        defer(controller.dispose);
        controllers.push(controller);
        return controller;
      },

      /** Pass its `kubeconfig` to a controller, or its `access` to `addCluster`. */
      async startProxy(upstream: Access = plane.access) {
        const proxy = await startFaultProxy(upstream);
        defer(proxy.stop);
        return Object.assign(proxy, { kubeconfig: await kubeconfigFor(proxy.access) });
      },

      /** Writes Argo's cluster Secret for any API server. */
      addCluster,
      /** A second control plane, with its cluster Secret. It costs seconds: share one among a file's tests. */
      async startRemoteCluster(
        name = 'remote',
        options: ControlPlaneOptions & { labels?: Record<string, string> } = {},
      ) {
        const remote = await startControlPlane(options);
        defer(remote.stop);
        await addCluster(name, remote.access, options.labels);
        return { ...remote, name, server: remote.access.server };
      },

      /** Waits for pods to exist in the scope, then changes their behaviour. `ok` releases held ones. */
      setPods: (behavior: PodBehavior, scope: { namespace?: string; labelSelector?: string } = {}) =>
        eventually(async () => (await setPodBehavior(api, { namespace, ...scope }, behavior)).length > 0, {
          explain: lastLogLines,
        }),

      /** The API server's own record of the writes in `namespace` and in the namespaces named after it. */
      async auditedWrites(): Promise<AuditedWrite[]> {
        const lines = (await readFile(plane.auditLog!, 'utf8')).split('\n').slice(0, -1);
        return lines.filter((line) => line.includes(`"namespace":"${namespace}`)).map((line) => JSON.parse(line));
      },
    };
  });
}
