import { clip } from '../../lib/json.js';
import { positionAt, TemplateError } from '../error.js';
import { LIMITS } from '../limits.js';
import { lex, type Token } from './lexer.js';
import { readCharacter, readNumber, readString } from './literals.js';
import type { Command, Operand, Pipeline, Span } from './nodes.js';

const KEYWORDS = new Set(['block', 'break', 'continue', 'define', 'else', 'end', 'if', 'range', 'template', 'with']);
const LITERALS = new Set<Operand['kind']>(['dot', 'nil', 'constant', 'number']);

/** Reads what stands between `{{` and `}}`. The parser of blocks builds on it. */
export class PipelineParser {
  protected readonly functions = new Set<string>();
  protected variables = ['$'];
  private readonly tokens: Token[];
  private index = 0;
  private nesting = 0;

  constructor(
    protected readonly text: string,
    private readonly isFunction: (name: string) => boolean,
  ) {
    this.tokens = lex(text);
  }

  /** Reads up to and including the token that closes the pipeline. */
  protected pipeline(context: string, closer: 'close' | ')' = 'close'): Pipeline {
    const { start } = this.peek();
    const { variables, assigns } = this.declarations(context);
    const commands: Command[] = [];
    while (this.peek().kind !== closer) {
      if (this.peek().kind === 'close') this.fail('unclosed left paren', this.peek());
      const command = this.command(context);
      if (commands.length > 0 && LITERALS.has(command.head.kind)) {
        this.fail(`non executable command in pipeline stage ${commands.length + 1}`, command);
      }
      commands.push(command);
      if (this.peek().kind === '|') this.next();
    }
    const last = commands.at(-1) ?? this.fail(`missing value for ${context}`, this.peek());
    this.next();
    return { kind: 'pipeline', variables, assigns, commands, start, end: last.end };
  }

  private declarations(context: string): Pick<Pipeline, 'variables' | 'assigns'> {
    const first = this.peek();
    if (first.kind !== 'variable' || ![':=', '=', ','].includes(this.peek(1).kind)) {
      return { variables: [], assigns: false };
    }
    const variables = [this.next().text];
    if (this.peek().kind === ',') {
      if (context !== 'range' || this.peek(2).kind === ',') this.fail(`too many declarations in ${context}`, first);
      this.next();
      if (this.peek().kind !== 'variable') this.fail('range can only initialize variables', this.peek());
      variables.push(this.next().text);
    }
    const assigns = this.peek().kind === '=';
    this.expect(assigns ? '=' : ':=', context);
    this.variables.push(...variables.filter((name) => !this.variables.includes(name)));
    if (this.variables.length > LIMITS.variables) {
      this.fail(`more variables than the limit of ${LIMITS.variables}`, first);
    }
    return { variables, assigns };
  }

  private command(context: string): Command {
    const head = this.operand(context);
    const args: Operand[] = [];
    while (!['close', ')', '|'].includes(this.peek().kind)) {
      if (this.touchesPrevious()) this.unexpected(this.peek(), 'operand');
      args.push(this.operand('operand'));
    }
    return { head, args, start: head.start, end: (args.at(-1) ?? head).end };
  }

  private operand(context: string): Operand {
    const first = this.peek();
    const { start } = first;
    const bare = first.kind === 'field';
    const receiver: Operand = bare ? { kind: 'dot', start, end: start } : this.term(context);
    const names = bare ? [this.next().text.slice(1)] : [];
    while (this.peek().kind === 'field' && this.touchesPrevious()) names.push(this.next().text.slice(1));
    if (names.length === 0) return receiver;
    if (!bare && LITERALS.has(receiver.kind)) this.fail(`unexpected . after term ${quoted(first)}`, first);
    return { kind: 'chain', receiver, names, start, end: this.peek(-1).end };
  }

  private term(context: string): Operand {
    const token = this.next();
    const { start, end, text } = token;
    switch (token.kind) {
      case 'dot':
        return { kind: 'dot', start, end };
      case 'string':
        return { kind: 'constant', value: this.stringOf(token), start, end };
      case 'character':
      case 'number': {
        const constant = token.kind === 'number' ? readNumber(text) : readCharacter(text);
        const fault = token.kind === 'number' ? 'bad number syntax' : 'malformed character constant';
        return { kind: 'number', ...(constant ?? this.fail(`${fault}: ${quoted(token)}`, token)), start, end };
      }
      case 'variable':
        if (!this.variables.includes(text)) this.fail(`undefined variable ${quoted(token)}`, token);
        return { kind: 'variable', name: text, start, end };
      case '(':
        return this.nested(token, () => {
          const pipeline = this.pipeline('parenthesized pipeline', ')');
          return { ...pipeline, start, end: this.peek(-1).end };
        });
      case 'identifier':
        return KEYWORDS.has(text) ? this.unexpected(token, context) : this.identifier(token);
      default:
        return this.unexpected(token, context);
    }
  }

  private identifier(token: Token): Operand {
    const { start, end, text } = token;
    if (text === 'nil') return { kind: 'nil', start, end };
    if (text === 'true' || text === 'false') return { kind: 'constant', value: text === 'true', start, end };
    if (!this.isFunction(text)) this.fail(`function ${quoted(token)} not defined`, token);
    this.functions.add(text);
    return { kind: 'function', name: text, start, end };
  }

  protected stringOf(token: Token): string {
    return readString(token.text) ?? this.fail(`invalid escape in string ${clip(token.text, 40)}`, token);
  }

  protected nested<T>(at: Span, parse: () => T): T {
    if (++this.nesting > LIMITS.nesting) {
      this.fail(`blocks and parentheses are nested deeper than the limit of ${LIMITS.nesting}`, at);
    }
    const parsed = parse();
    this.nesting--;
    return parsed;
  }

  private touchesPrevious(): boolean {
    return this.peek().start === this.peek(-1).end;
  }

  protected peek(ahead = 0): Token {
    const end = this.text.length;
    return this.tokens[this.index + ahead] ?? { kind: 'end of input', text: '', start: end, end };
  }

  protected next(): Token {
    this.index++;
    return this.peek(-1);
  }

  protected expect(kind: Token['kind'], context: string): Token {
    const token = this.next();
    return token.kind === kind ? token : this.unexpected(token, context);
  }

  private unexpected(token: Token, context: string): never {
    this.fail(`unexpected ${quoted(token)} in ${context}`, token);
  }

  protected fail(reason: string, at: Span): never {
    throw new TemplateError(reason, positionAt(this.text, at.start));
  }
}

function quoted(token: Token): string {
  return JSON.stringify(clip(token.text.trim(), 40));
}
