/** Health rules that an admin writes in CEL, in the ConfigMap argocd-cm. */
import { Environment, EvaluationError, ParseError } from '@marcbachmann/cel-js';
import { healthStatus } from '../../api/application-status.js';
import type { Manifest } from '../../api/object.js';
import { isObject, messageOf } from '../../lib/json.js';
import { at, progressing, textAt, unknown, type Health } from './verdict.js';

const MAX_RULE_LENGTH = 16_384;
let environment: Environment | undefined;

export function celRule(key: string, text: string): (object: Manifest) => Health {
  try {
    return compile(key, text);
  } catch (error) {
    const warning = `${key} in argocd-cm is not valid CEL: ${summaryOf(error)}`;
    // Falling back to another rule could pass what the admin's rule was written to stop.
    return () => ({ ...unknown(warning), warning });
  }
}

function summaryOf(error: unknown): string {
  return error instanceof ParseError || error instanceof EvaluationError
    ? error.summary
    : (messageOf(error).split('\n')[0] ?? '');
}

function compile(key: string, text: string): (object: Manifest) => Health {
  if (text.length > MAX_RULE_LENGTH) throw new Error(`it is longer than ${MAX_RULE_LENGTH} characters`);
  environment ??= new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false }).registerVariable(
    'obj',
    'dyn',
  );
  const run = environment.parse(text);
  const { error } = run.check();
  if (error) throw error;
  return (object) => {
    try {
      return healthFrom(key, run({ obj: celValue(object) }));
    } catch (failure) {
      // A field that a controller has yet to write is the usual cause, and time mends that.
      const early = failure instanceof EvaluationError && failure.code === 'no_such_key';
      return early
        ? progressing(`${key} is waiting for a field: ${summaryOf(failure)}`)
        : unknown(`${key} failed: ${summaryOf(failure)}`);
    }
  };
}

/** Whole numbers are CEL's int, as they are in Kubernetes' own rules. */
function celValue(value: unknown): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(celValue);
  return isObject(value) ? new Map(Object.entries(value).map(([key, member]) => [key, celValue(member)])) : value;
}

function healthFrom(key: string, result: unknown): Health {
  const status = healthStatus.safeParse(typeof result === 'string' ? result : at(result, 'status'));
  if (!status.success) {
    return unknown(`${key} must give one of ${healthStatus.options.join(', ')}, or a map with such a status`);
  }
  const message = textAt(result, 'message');
  return message ? { status: status.data, message } : { status: status.data };
}
