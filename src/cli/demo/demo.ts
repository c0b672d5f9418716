import { once } from 'node:events';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CommandClient } from '../../commands/client.js';
import { systemClock } from '../../kube/clock.js';
import { connect } from '../../kube/connect.js';
import { CATALOG } from '../../sandbox/catalog.js';
import { scratchFolder, withCleanup } from '../../sandbox/cleanup.js';
import { FLEETSTEP_CRDS, startControlPlane } from '../../sandbox/control-plane.js';
import { Daemon } from '../../sandbox/daemon.js';
import { serveRepository } from '../../sandbox/git.js';
import { findPrograms } from '../../sandbox/programs.js';
import { startDashboard } from '../../ui/server.js';
import { keepRunning } from './keep-running.js';
import { SET_NAME } from './shop.js';
import { tellStory } from './story.js';

const MAIN = fileURLToPath(new URL('../main.js', import.meta.url));

/** One folder for a person's PATH, with this very `fleetstep` and the programs that go with it. */
async function linkPrograms(folder: string, paths: Record<string, string>): Promise<void> {
  const { kubectl, helm, kustomize } = paths;
  const links = { fleetstep: MAIN, 'kubectl-fleetstep': MAIN, kubectl, helm, kustomize };
  for (const [name, path] of Object.entries(links)) if (path) await symlink(path, join(folder, name));
}

export async function demo({ keep }: { keep?: boolean }): Promise<void> {
  console.log('Starting etcd, kube-apiserver, kube-controller-manager, a Git server and Fleetstep, on loopback…');
  const { PATH, paths } = await findPrograms(CATALOG, Object.keys(CATALOG) as (keyof typeof CATALOG)[]);
  const sandbox = await withCleanup(async (defer) => {
    const plane = await startControlPlane({ crds: [FLEETSTEP_CRDS] });
    defer(plane.stop);
    const git = await scratchFolder('git');
    defer(git.remove);
    const repository = await serveRepository(git.path);
    defer(repository.stop);
    const cache = await scratchFolder('demo');
    defer(cache.remove);
    const flags = [
      `--kubeconfig=${plane.kubeconfig}`,
      '--namespace=default',
      `--cache-dir=${cache.path}`,
      '--http-address=127.0.0.1:0',
      '--poll-interval=3s',
    ];
    const start = (): Daemon =>
      new Daemon(process.execPath, [MAIN, 'controller', ...flags], {
        name: 'the controller',
        env: { ...process.env, PATH },
      });
    const { first, stop } = keepRunning(start);
    defer(stop);
    await first.ready(() => first.said('"leading"'));
    const bin = await scratchFolder('bin');
    defer(bin.remove);
    await linkPrograms(bin.path, paths);
    const home = connect({ kubeconfig: plane.kubeconfig });
    defer(home.close);
    const dashboard = keep ? await startDashboard({ home, namespace: 'default', port: 0 }) : undefined;
    defer(() => dashboard?.stop());
    return { plane, dashboard, bin: bin.path, repository };
  });
  try {
    const { plane, dashboard, bin, repository } = sandbox;
    if (dashboard) console.log(`\nWatch it in the dashboard: ${dashboard.address}`);
    await tellStory(new CommandClient(plane.api, 'default', systemClock), repository);
    if (!dashboard) return;
    console.log(`
The sandbox stays up until you press Ctrl-C. Its dashboard is at

  ${dashboard.address}

In another terminal:

  export KUBECONFIG=${plane.kubeconfig} PATH=${bin}:$PATH
  export REPO_URL=${repository.url}
  fleetstep status ${SET_NAME}
  kubectl get fset,froll,fapp
  git clone $REPO_URL /tmp/shop    # then push "pass" in place of "fail" in cart/smoke-test.yaml`);
    await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  } finally {
    await sandbox.stop();
  }
}
