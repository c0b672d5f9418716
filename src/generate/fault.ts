import { formatPath, type FieldPath } from '../api/validate.js';
import { clip, messageOf } from '../lib/json.js';

/** Something wrong that one field of the set accounts for. */
export class Fault extends Error {
  constructor(
    readonly path: FieldPath,
    cause: string,
    /** The line inside the field, when that is a template. */
    readonly line?: number,
  ) {
    super(`${formatPath(path)}: ${clip(cause, 800)}`);
  }
}

/** Ends the whole generation, where a Fault costs one row or one generator. */
export class OverBudget extends Error {}

/** Whatever was thrown while a field was at work, as a Fault. */
export function faultOf(error: unknown, path: FieldPath): Fault {
  if (error instanceof OverBudget) throw error;
  return error instanceof Fault ? error : new Fault(path, messageOf(error));
}
