// Runs a Pod's spec on the image's files, as a kubelet would, but on this machine's network.
import { chmod, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inject, onTestFailed, onTestFinished } from 'vitest';
import { CONFIG_MAPS, SECRETS } from '../../src/api/resources.js';
import { Daemon } from '../../src/sandbox/daemon.js';
import { answers, freePort, LOOPBACK } from '../../src/sandbox/ports.js';
import { run } from '../../src/sandbox/run.js';
import { CHART, helm } from '../support/chart.js';
import type { Fixture } from '../support/fixture.js';

const { root, config } = inject('image');
const TOKEN_MOUNT = { name: 'service-account', mountPath: '/var/run/secrets/kubernetes.io/serviceaccount' };

/** As OpenShift assigns them. No passwd file has it. */
export const STRANGE_UID = 1_000_650_000;

async function filesOf(t: Fixture, volume): Promise<Record<string, string | Buffer>> {
  const { namespace } = t;
  if (volume.name === TOKEN_MOUNT.name) {
    const token = (await t.kubectl(['create', 'token', 'fleetstep'])).trim();
    return { token, namespace, 'ca.crt': t.plane.access.ca };
  }
  const decoded = (data = {}) =>
    Object.fromEntries(Object.entries(data).map(([name, value]) => [name, Buffer.from(value, 'base64')]));
  if (volume.configMap) {
    const { data, binaryData } = await t.api.get(CONFIG_MAPS, { namespace, name: volume.configMap.name });
    return { ...data, ...decoded(binaryData) };
  }
  if (!volume.secret) return {};
  const { data } = await t.api.get(SECRETS, { namespace, name: volume.secret.secretName });
  return decoded(data);
}

/** Arguments for `bwrap`. The user is changed for real, so that the modes of the image's files count. */
function sandboxed(t: Fixture, pod, container): string[] {
  const { runAsUser, runAsGroup } = { ...pod.securityContext, ...container.securityContext };
  const { hostname, port } = new URL(t.plane.access.server);
  const variables = [
    ...config.Env.map((entry) => entry.split(/=(.*)/s, 2)),
    ['KUBERNETES_SERVICE_HOST', hostname],
    ['KUBERNETES_SERVICE_PORT', port],
    ...(container.env ?? []).map(({ name, value }) => [name, value]),
  ];
  const mounts = [...container.volumeMounts, ...(pod.automountServiceAccountToken === false ? [] : [TOKEN_MOUNT])];
  // bwrap would look up Debian's link from /var/run to /run outside the image.
  const places = mounts.map(({ name, mountPath }) => [name, mountPath.replace(/^\/var\/run\//, '/run/')]);
  const parents = places.flatMap(([, path]) => ['--perms', '0755', '--dir', join(path, '..')]);
  return [
    // As in a container, every process ends with the first.
    '--unshare-pid',
    ...['--bind', root, '/', '--dev', '/dev', '--proc', '/proc', ...parents],
    ...places.flatMap(([name, path]) => ['--bind', join(t.folder, 'volumes', name), path]),
    ...(container.securityContext.readOnlyRootFilesystem ? ['--remount-ro', '/'] : []),
    ...['--chdir', '/', '--clearenv', ...variables.flatMap((variable) => ['--setenv', ...variable])],
    ...['setpriv', `--reuid=${runAsUser}`, `--regid=${runAsGroup}`, '--clear-groups', '--no-new-privs'],
    ...(container.command ?? config.Entrypoint),
    ...(container.args ?? []),
  ];
}

/** Installs the chart, and runs one Pod of its Deployment until the test ends. Every container gets this image. */
export async function installAndRun(t: Fixture, values: object = {}) {
  const podSecurityContext = { runAsUser: STRANGE_UID, runAsGroup: 0 };
  await helm(t, ['install', 'fleetstep', CHART], { crds: { install: false }, podSecurityContext, ...values });
  const pod = JSON.parse(await t.kubectl(['get', 'deployment/fleetstep', '--output=json'])).spec.template.spec;
  for (const volume of [...pod.volumes, TOKEN_MOUNT]) {
    const folder = join(t.folder, 'volumes', volume.name);
    await mkdir(folder, { recursive: true });
    await chmod(folder, 0o777);
    for (const [name, content] of Object.entries(await filesOf(t, volume)))
      await writeFile(join(folder, name), content);
  }
  for (const container of pod.initContainers ?? []) await run('bwrap', sandboxed(t, pod, container));

  const address = `${LOOPBACK}:${await freePort()}`;
  const [controller] = pod.containers;
  // The one change to the chart's arguments, since there is no Pod network to listen on.
  controller.args.push(`--http-address=${address}`);
  const daemons = pod.containers.map((one) => new Daemon('bwrap', sandboxed(t, pod, one), { name: one.name }));
  onTestFailed(() => console.error(daemons.map((daemon) => daemon.tail()).join('\n')));
  onTestFinished(async () => void (await Promise.all(daemons.map((daemon) => daemon.kill()))));
  await daemons[0].ready(() => answers(`http://${address}${controller.readinessProbe.httpGet.path}`));
  return {
    log: () => daemons[0].lines.join('\n'),
    /** As `kubectl exec` in the controller's container. */
    exec: (...command: string[]) => run('bwrap', sandboxed(t, pod, { ...controller, command, args: [] })),
  };
}
