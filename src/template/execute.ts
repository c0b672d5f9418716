import { clip, messageOf } from '../lib/json.js';
import { toValidText } from './bytes.js';
import { positionAt, TemplateError } from './error.js';
import { Evaluator, MissingKey, type Settings } from './expression.js';
import { show } from './format/value.js';
import { LimitError, LIMITS, spend, withinStepLimit, type Meter } from './limits.js';
import type { Block, Node, Pipeline, Template } from './syntax/nodes.js';
import { Integer, integerOf, isList, isMap, isNil, isTrue, sortedKeys, typeOf } from './values.js';

type Jump = 'break' | 'continue' | undefined;

export function execute(template: Template, data: unknown, settings: Settings, meter?: Meter): string {
  const evaluator = new Evaluator(template.text, settings);
  try {
    return withinStepLimit(() => new Execution(template, evaluator).run(data), meter);
  } catch (error) {
    const reason = `at <${evaluator.source(evaluator.at)}>: ${clip(messageOf(error)).toWellFormed()}`;
    throw new TemplateError(reason, positionAt(template.text, evaluator.at.start), error instanceof MissingKey);
  }
}

class Execution {
  private output = '';
  private depth = 0;

  constructor(
    private readonly template: Template,
    private readonly evaluator: Evaluator,
  ) {}

  run(data: unknown): string {
    this.enter(this.template.body, data ?? undefined);
    return toValidText(this.output);
  }

  /** A template sees none of its caller's variables. */
  private enter(body: Node[], dot: unknown): void {
    const outer = this.evaluator.variables;
    this.evaluator.variables = [{ name: '$', value: dot }];
    this.nodes(body, dot);
    this.evaluator.variables = outer;
  }

  private nodes(nodes: Node[], dot: unknown): Jump {
    if (++this.depth > LIMITS.depth) {
      throw new LimitError(`blocks and template calls are nested deeper than the limit of ${LIMITS.depth}`);
    }
    let jump: Jump;
    for (const node of nodes) {
      jump = this.node(node, dot);
      if (jump) break;
    }
    this.depth--;
    return jump;
  }

  private node(node: Node, dot: unknown): Jump {
    this.evaluator.at = node;
    spend(1);
    switch (node.kind) {
      case 'text':
        return this.write(node.text);
      case 'action': {
        const value = this.evaluator.pipeline(node.pipeline, dot);
        if (node.pipeline.variables.length > 0) return undefined;
        return this.write(value === undefined ? '<no value>' : show(value));
      }
      case 'template': {
        const body = this.template.definitions.get(node.name);
        if (!body) throw new Error(`template ${JSON.stringify(node.name)} not defined`);
        const value = node.pipeline && this.evaluator.pipeline(node.pipeline, dot);
        this.evaluator.at = node;
        this.enter(body, value);
        return undefined;
      }
      case 'break':
      case 'continue':
        return node.kind;
      default: {
        const scope = this.evaluator.variables.length;
        const jump = node.kind === 'range' ? this.range(node, dot) : this.condition(node, dot);
        this.leaveScope(scope);
        return jump;
      }
    }
  }

  /** Follows `else if` in a loop, so that a long chain does not count as depth. */
  private condition(first: Block, dot: unknown): Jump {
    for (let block = first; ;) {
      const value = this.evaluator.pipeline(block.pipeline, dot);
      if (isTrue(value)) return this.nodes(block.body, block.kind === 'with' ? value : dot);
      const [next] = block.otherwise;
      if (block.otherwise.length !== 1 || next?.kind !== first.kind) return this.nodes(block.otherwise, dot);
      block = next;
    }
  }

  private range(block: Block, dot: unknown): Jump {
    const value = this.evaluator.pipeline(block.pipeline, dot);
    const scope = this.evaluator.variables.length;
    let empty = true;
    this.evaluator.at = block.pipeline;
    for (const [key, item] of entriesOf(value, block.pipeline)) {
      empty = false;
      spend(1);
      const [first, second] = block.pipeline.variables;
      if (first !== undefined) this.evaluator.variable(first).value = second === undefined ? item : key;
      if (second !== undefined) this.evaluator.variable(second).value = item;
      const jump = this.nodes(block.body, item);
      this.leaveScope(scope);
      if (jump === 'break') break;
    }
    // In Go, a `break` in the else branch ends this range and not the one around it.
    return empty && this.nodes(block.otherwise, dot) === 'continue' ? 'continue' : undefined;
  }

  private leaveScope(scope: number): void {
    if (this.evaluator.variables.length > scope) this.evaluator.variables.length = scope;
  }

  private write(text: string): undefined {
    if (this.output.length + text.length > LIMITS.output) {
      throw new LimitError(`output is longer than the limit of ${LIMITS.output} characters`);
    }
    this.output += text;
  }
}

function* entriesOf(value: unknown, { variables }: Pipeline): Generator<[key: unknown, item: unknown]> {
  const count = integerOf(value);
  if (count !== undefined) {
    if (variables.length > 1) throw new Error(`can't use ${count} to iterate over more than one variable`);
    for (let index = 0n; index < count; index++) {
      yield [index, value instanceof Integer ? new Integer(index, value.kind, value.type) : index];
    }
  } else if (isList(value)) {
    for (const [index, item] of value.entries()) yield [BigInt(index), item];
  } else if (isMap(value)) {
    yield* sortedKeys(value).map((key): [string, unknown] => [key, value[key]]);
  } else if (!isNil(value)) {
    throw new Error(`range can't iterate over ${clip(show(value), 60)}, of type ${typeOf(value)}`);
  }
}
