import type { TestProject } from 'vitest/node';
import { FLEETSTEP_CRDS, startControlPlane, type ControlPlane } from '../../src/sandbox/control-plane.js';
import { SCHEMALESS_ARGO_CRDS } from './launchers/argocd-crds.js';

export const USERS = ['viewer', 'operator', 'approver'];

export type Plane = Pick<ControlPlane, 'access' | 'tokens' | 'auditLog'>;

declare module 'vitest' {
  export interface ProvidedContext {
    plane: Plane;
  }
}

/** The control plane that the end-to-end tests share, a namespace each. */
export default async function setup(project: TestProject) {
  const { access, tokens, auditLog, stop } = await startControlPlane({
    crds: [FLEETSTEP_CRDS, ...SCHEMALESS_ARGO_CRDS],
    users: USERS,
    audit: true,
  });
  project.provide('plane', { access, tokens, auditLog });
  return stop;
}
