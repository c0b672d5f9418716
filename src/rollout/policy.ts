import type { ApplicationSetSpec } from '../api/application-set.js';

const policyOf = ({ syncPolicy }: ApplicationSetSpec): string => syncPolicy?.applicationsSync ?? 'sync';

export const mayUpdate = (spec: ApplicationSetSpec): boolean => ['sync', 'create-update'].includes(policyOf(spec));

export const mayDelete = (spec: ApplicationSetSpec): boolean => ['sync', 'create-delete'].includes(policyOf(spec));

export function deletesInReverse(spec: ApplicationSetSpec): boolean {
  return spec.strategy?.type === 'RollingSync' && spec.strategy.deletionOrder?.toLowerCase() === 'reverse';
}

/** The steps in the order that a reverse deletion empties them. Applications of no step come last, so they go first. */
export function reverseOrder(steps: Iterable<string>): string[] {
  return [...steps, ''].reverse();
}
