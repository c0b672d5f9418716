import { clip, getKey, messageOf } from '../lib/json.js';
import { nameOf, receive } from './callable.js';
import { FUNCTIONS } from './functions/table.js';
import { checkLength, spend, spendOnBulk } from './limits.js';
import { isStringMap } from './string-map.js';
import type { Chain, Command, Operand, Pipeline, Span } from './syntax/nodes.js';
import { isMap, isTrue, Typed, typeOf, type Callable, type Entropy, type Parameter } from './values.js';

export interface Settings {
  missingKey: 'invalid' | 'zero' | 'error';
  entropy: Entropy;
}

export class MissingKey extends Error {}

interface Variable {
  name: string;
  value: unknown;
}

/** What a function or method is called with: the operands after it, then the result of the stage before. */
interface Inputs {
  args: Operand[];
  piped: unknown;
}

const NOT_PIPED = Symbol('not piped');
const NO_INPUTS: Inputs = { args: [], piped: NOT_PIPED };

function countOf({ args, piped }: Inputs): number {
  return args.length + (piped === NOT_PIPED ? 0 : 1);
}

/** Evaluates pipelines. It throws plain errors; `at` says where the last one arose. */
export class Evaluator {
  at: Span = { start: 0, end: 0 };
  variables: Variable[] = [];

  constructor(
    private readonly text: string,
    private readonly settings: Settings,
  ) {}

  pipeline(pipeline: Pipeline, dot: unknown): unknown {
    let value: unknown = NOT_PIPED;
    // Go unwraps the result of each stage, which turns a nil into no value at all.
    for (const command of pipeline.commands) value = this.command(command, dot, value) ?? undefined;
    for (const name of pipeline.variables) {
      if (pipeline.assigns) this.variable(name).value = value;
      else this.variables.push({ name, value });
    }
    return value;
  }

  variable(name: string): Variable {
    for (let index = this.variables.length - 1; index >= 0; index--) {
      const variable = this.variables[index];
      if (variable?.name !== name) continue;
      spendOnBulk(this.variables.length - index);
      return variable;
    }
    throw new Error(`undefined variable: ${name}`);
  }

  private command(command: Command, dot: unknown, piped: unknown): unknown {
    const { head, args } = command;
    const inputs = args.length === 0 && piped === NOT_PIPED ? NO_INPUTS : { args, piped };
    this.at = head;
    if (head.kind === 'chain') return this.chain(head, dot, inputs);
    if (head.kind === 'function') return this.callFunction(head.name, command, dot, inputs);
    if (inputs !== NO_INPUTS) throw new Error(`can't give argument to non-function ${this.source(head)}`);
    if (head.kind === 'nil') throw new Error('nil is not a command');
    return this.operand(head, dot);
  }

  private operand(operand: Operand, dot: unknown): unknown {
    this.at = operand;
    spend(1);
    switch (operand.kind) {
      case 'dot':
        return dot;
      case 'nil':
        return undefined;
      case 'constant':
        return operand.value;
      case 'number':
        if (operand.value === undefined) throw new Error(`${this.source(operand)} overflows int`);
        return operand.value;
      case 'variable':
        return this.variable(operand.name).value;
      case 'function':
        return this.callFunction(operand.name, operand, dot, NO_INPUTS);
      case 'chain':
        return this.chain(operand, dot, NO_INPUTS);
      case 'pipeline':
        return this.pipeline(operand, dot);
    }
  }

  private chain(chain: Chain, dot: unknown, inputs: Inputs): unknown {
    let value = this.operand(chain.receiver, dot);
    let left = chain.names.length;
    for (const name of chain.names) {
      this.at = chain;
      spend(1);
      const own = --left === 0 ? inputs : NO_INPUTS;
      const method = value instanceof Typed ? value.method(name) : undefined;
      if (method) value = this.call(name, method, this.arguments(name, method, dot, own), chain);
      else if (own === NO_INPUTS || value === undefined) value = this.field(value, name);
      else throw new Error(`${name} is not a method but has arguments`);
    }
    return value;
  }

  private field(receiver: unknown, name: string): unknown {
    const { missingKey } = this.settings;
    if (isMap(receiver)) {
      const value = getKey(receiver, name);
      if (value !== undefined || missingKey === 'invalid') return value;
      if (missingKey === 'error') throw new MissingKey(`map has no entry for key "${name}"`);
      return isStringMap(receiver) ? '' : null;
    }
    if (receiver === undefined) {
      if (missingKey === 'error') throw new MissingKey(`nil data; no entry for key "${name}"`);
      return undefined;
    }
    if (receiver === null) throw new Error(`nil pointer evaluating interface {}.${name}`);
    const value = receiver instanceof Typed ? getKey(receiver.fields(), name) : undefined;
    if (value === undefined) throw new Error(`can't evaluate field ${name} in type ${typeOf(receiver)}`);
    return value;
  }

  private callFunction(name: string, at: Span, dot: unknown, inputs: Inputs): unknown {
    const callable = FUNCTIONS.get(name);
    if (callable) return this.call(name, callable, this.arguments(name, callable, dot, inputs), at);
    return this.shortCircuit(name, dot, inputs);
  }

  /** `and` and `or` stop at the first operand that settles the answer, and give that operand. */
  private shortCircuit(name: string, dot: unknown, inputs: Inputs): unknown {
    if (countOf(inputs) === 0) throw new Error(`wrong number of args for ${name}: want at least 1 got 0`);
    let value: unknown;
    for (const operand of inputs.args) {
      value = this.operand(operand, dot);
      if (isTrue(value) === (name === 'or')) return value;
    }
    return inputs.piped === NOT_PIPED ? value : inputs.piped;
  }

  private arguments(name: string, { parameters, rest }: Callable, dot: unknown, inputs: Inputs): unknown[] {
    const count = countOf(inputs);
    if (rest === undefined ? count !== parameters.length : count < parameters.length) {
      const wanted = `${rest === undefined ? '' : 'at least '}${parameters.length}`;
      throw new Error(`wrong number of args for ${name}: want ${wanted} got ${count}`);
    }
    const callee = this.at;
    const values = inputs.args.map((operand, index) => this.argument(operand, parameters[index] ?? rest ?? 'any', dot));
    this.at = callee;
    if (inputs.piped !== NOT_PIPED) values.push(receive(inputs.piped, parameters[count - 1] ?? rest ?? 'any'));
    return values;
  }

  private argument(operand: Operand, parameter: Parameter, dot: unknown): unknown {
    if (operand.kind === 'number' && parameter !== 'any') {
      this.at = operand;
      spend(1);
      const value = constantAs(operand, parameter);
      if (value === undefined) throw new Error(`expected ${nameOf(parameter)}; found ${this.source(operand)}`);
      return value;
    }
    const value = this.operand(operand, dot);
    this.at = operand;
    return receive(value, parameter);
  }

  private call(name: string, callable: Callable, args: unknown[], at: Span): unknown {
    this.at = at;
    spend(1);
    try {
      // Any function may read all of its text. Those that walk a list or a map pay for that themselves.
      for (const value of args) if (typeof value === 'string') spendOnBulk(value.length);
      const result = callable.run(args, this.settings.entropy);
      if (typeof result === 'string') {
        checkLength(result.length);
        spendOnBulk(result.length);
      }
      return result;
    } catch (error) {
      throw new Error(`error calling ${name}: ${messageOf(error)}`, { cause: error });
    }
  }

  source({ start, end }: Span): string {
    return clip(this.text.slice(start, end), 60);
  }
}

function constantAs({ integer, float }: Operand & { kind: 'number' }, parameter: Parameter): unknown {
  if (parameter === 'float64') return float;
  if (integer === undefined) return undefined;
  if (parameter === 'time.Duration') return integer;
  return parameter === 'int' || (parameter === 'uint32' && integer >= 0n) ? Number(integer) : undefined;
}
