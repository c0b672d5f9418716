import { z } from 'zod';
import { getKey } from '../lib/json.js';
import { list, textMap, texts } from './object.js';

export const requirement = z.strictObject({
  key: z.string().describe('The label to test.'),
  operator: z.string().describe('In, NotIn, Exists or DoesNotExist.'),
  values: texts('The values that In and NotIn compare with.'),
});
export type Requirement = z.infer<typeof requirement>;

export const labelSelector = z.strictObject({
  matchLabels: textMap('Labels that must have exactly these values.'),
  matchExpressions: list(requirement, 'Requirements that must all hold.'),
});
export type LabelSelector = z.infer<typeof labelSelector>;

/** Why a requirement cannot be evaluated, or undefined if it can. */
export function requirementProblem({ key, operator, values = [] }: Requirement): string | undefined {
  switch (operator) {
    case 'In':
    case 'NotIn':
      return values.length === 0 ? `operator ${operator} on "${key}" needs at least one value` : undefined;
    case 'Exists':
    case 'DoesNotExist':
      return values.length > 0 ? `operator ${operator} on "${key}" takes no values` : undefined;
    default:
      return `operator "${operator}" on "${key}" is not one of In, NotIn, Exists, DoesNotExist`;
  }
}

function holds({ key, operator, values = [] }: Requirement, labels: Record<string, string> | undefined): boolean {
  const value = getKey(labels, key);
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    default:
      return false;
  }
}

export function selects(selector: LabelSelector, labels: Record<string, string> | undefined): boolean {
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => getKey(labels, key) === value) &&
    (selector.matchExpressions ?? []).every((expression) => holds(expression, labels))
  );
}
