import { withCleanup } from '../../src/sandbox/cleanup.js';
import { startControlPlane } from '../../src/sandbox/control-plane.js';
import { ARGO_PLANE } from './argocd-settings.js';
import { openFixture } from './fixture.js';
import { startArgoCd, type ArgoCdOptions } from './launchers/argocd.js';

type Options = Omit<ArgoCdOptions, 'api' | 'access' | 'namespace'> & { proxied?: boolean };

/**
 * A fixture whose namespace is that of a running Argo CD. It has a control plane of its own, since Argo CD watches
 * every object of its cluster. Open one per file, and skip the file when `argoCdObstacle()` gives a reason.
 * If `proxied`, Argo CD reaches the API server through `argoProxy`.
 */
export function openArgoFixture({ proxied = false, ...options }: Options = {}) {
  return withCleanup(async (defer) => {
    const plane = await startControlPlane(ARGO_PLANE);
    defer(plane.stop);
    const t = await openFixture({ plane });
    defer(t.stop);
    const argoProxy = proxied ? await t.startProxy() : undefined;
    const argo = await startArgoCd({
      ...options,
      api: t.api,
      access: (argoProxy ?? plane).access,
      namespace: t.namespace,
    });
    defer(argo.stop);
    return { ...t, argo, argoProxy };
  });
}
