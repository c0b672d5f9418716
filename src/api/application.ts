import { OPERATION_ID } from './annotations.js';
import type { ApplicationSpec, Operation } from './application-spec.js';
import type { ApplicationStatus } from './application-status.js';
import type { KubeObject } from './object.js';

export interface Application extends KubeObject {
  spec: ApplicationSpec;
  operation?: Operation;
  status?: ApplicationStatus;
}

/** An Application as a set describes it, before it is pinned or written. */
export interface GeneratedApplication {
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    finalizers?: string[];
  };
  spec: ApplicationSpec;
  operation?: Operation;
}

export function operationIdOf(operation: Operation | undefined): string | undefined {
  return operation?.info?.find(({ name }) => name === OPERATION_ID)?.value;
}

export function isAutomated({ syncPolicy }: ApplicationSpec): boolean {
  return syncPolicy?.automated !== undefined && syncPolicy.automated.enabled !== false;
}
