import type { TestProject } from 'vitest/node';
import { ARGO_PROJECTS } from '../../src/api/resources.js';
import { connect } from '../../src/kube/connect.js';
import { writeKubeconfig } from '../../src/sandbox/access.js';
import { scratchFolder, withCleanup } from '../../src/sandbox/cleanup.js';
import { startControlPlane } from '../../src/sandbox/control-plane.js';
import { freePort, LOOPBACK } from '../../src/sandbox/ports.js';
import { ARGO_PLANE, IMPATIENT, TEST_NAMESPACES } from './argocd-settings.js';
import { startArgoCd } from './launchers/argocd.js';

declare module 'vitest' {
  export interface ProvidedContext {
    /** Present in the project that runs on Argo CD. It can reach `sparePort`, where a test may put a second cluster. */
    argo?: { namespace: string; sparePort: number };
  }
}

/** One Argo CD for a whole project. It serves the Applications of every test's namespace. */
export default async function setup(project: TestProject) {
  const { stop } = await withCleanup(async (defer) => {
    const { access, tokens, auditLog, stop } = await startControlPlane(ARGO_PLANE);
    defer(stop);
    const folder = await scratchFolder('argocd-setup');
    defer(folder.remove);
    const { api, close } = connect({
      kubeconfig: await writeKubeconfig(`${folder.path}/kubeconfig`, access, 'argocd'),
    });
    defer(close);
    const sparePort = await freePort();
    const argo = await startArgoCd({
      ...IMPATIENT,
      api,
      // It serves Argo CD's own namespace only.
      setController: true,
      access,
      remoteServers: [`https://${LOOPBACK}:${sparePort}`],
      controllerArgs: [...IMPATIENT.controllerArgs, `--application-namespaces=${TEST_NAMESPACES}`],
    });
    defer(argo.stop);
    const { namespace } = argo;
    await api.patch(
      ARGO_PROJECTS,
      { namespace, name: 'default' },
      { merge: { spec: { sourceNamespaces: [TEST_NAMESPACES] } } },
    );
    project.provide('plane', { access, tokens, auditLog });
    project.provide('argo', { namespace, sparePort });
    return {};
  });
  return stop;
}
