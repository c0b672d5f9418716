import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FUNCTIONS } from '../../src/template/functions/table.js';
import { impureFunctionsIn, renderGo, TemplateError } from '../../src/template/go.js';
import { renderLegacy } from '../../src/template/legacy.js';
import { generated, ROW } from './generated.js';

const entropy = { now: () => 0, random: () => 0.5 };
const BIG = '{{ $s := repeat 1000000 "a" }}';
const SHARED = '{{ $l := list 1 }}{{ $k := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ $k = list $k $k }}{{ end }}';
const CYCLE = '{{ $d := dict }}{{ $_ := set $d "d" $d }}';

describe('a template past a limit is refused', () => {
  test.each([
    ['its size', `{{ 1 }}${' '.repeat(1 << 20)}`, 'template is longer'],
    ['nested parentheses', `{{ ${'('.repeat(50_000)} }}`, 'nested deeper'],
    ['nested blocks', '{{ if 1 }}'.repeat(50_000), 'nested deeper'],
    ['variables', Array.from({ length: 2000 }, (_, index) => `{{ $v${index} := 1 }}`).join(''), 'more variables'],
    ['endless recursion', '{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}', 'nested deeper'],
    [
      'branching recursion',
      '{{ define "a" }}{{ if . }}{{ template "a" sub . 1 }}{{ template "a" sub . 1 }}{{ end }}{{ end }}{{ template "a" 60 }}',
      'steps',
    ],
    ['a long loop', '{{ range 9000000000000 }}{{ end }}', 'steps'],
    ['output from a loop', `${BIG}{{ range 100 }}{{ $s }}{{ end }}`, 'output is longer'],
    ['a string that doubles', '{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}', 'text is longer'],
    ['a list that doubles', '{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}', 'list is longer'],
    ['repeat', '{{ repeat 9000000000 "a" }}', 'text is longer'],
    ['until', '{{ until 9000000000 }}', 'list is longer'],
    ['seq', '{{ seq 9000000000 }}', 'list is longer'],
    ['indent', '{{ indent 100000 (repeat 100000 "\\n") }}', 'text is longer'],
    ['replace', `${BIG}{{ replace "a" $s $s }}`, 'text is longer'],
    ['join', `${BIG}{{ join $s (until 1000) }}`, 'text is longer'],
    ['wrapWith', `${BIG}{{ wrapWith 1000 $s $s }}`, 'text is longer'],
    ['printf widths', '{{ printf "%9999999v" (until 1000) }}', 'text is longer'],
    ['a regular expression', '{{ regexMatch (repeat 5000 "a") "a" }}', 'regular expression is longer'],
    ['counted repeats', '{{ regexMatch (repeat 20 "a{1000}") "a" }}', 'instructions'],
    ['a costly search', `${BIG}{{ contains (print (trunc 200000 $s) "b" (trunc 200000 $s)) $s }}`, 'steps'],
    ['a costly match', `${BIG}{{ regexMatch "(a?){500}b" $s }}`, 'steps'],
    ['a replacement by pattern', `${BIG}{{ regexReplaceAll "a+" $s (repeat 1000 "$0") }}`, 'text is longer'],
    ['random text', '{{ randAlpha 9000000000 }}', 'steps'],
    ['scanning text in a loop', `${BIG}{{ range 100000 }}{{ $_ := sha256sum $s }}{{ end }}`, 'steps'],
    ['comparing every pair', '{{ until 100000 | chunk 1 | uniq }}', 'steps'],
    ['slow hashes', '{{ range 1000 }}{{ bcrypt "a" }}{{ end }}', 'steps'],
    ...['print $l', 'toJson $l', 'toYaml $l', 'deepCopy $l', 'deepEqual $l $k'].map((call) => [
      `${call} of shared parts`,
      `${SHARED}{{ ${call} }}`,
      'limit',
    ]),
    ...['$d', 'toJson $d', 'toYaml $d', 'deepCopy $d', 'merge $d $d'].map((call) => [
      `${call} of a cycle`,
      `${CYCLE}{{ ${call} }}`,
      'contains itself',
    ]),
  ])('%s', (_, template, reason) => {
    expect(() => renderGo(template, {}, { entropy })).toThrow(
      expect.objectContaining({ name: 'TemplateError', reason: expect.stringContaining(reason) }),
    );
  });
});

test('a list of 50,000 rows can be handed on as JSON', () => {
  const rows = Array.from({ length: 50_000 }, (_, index) => ({ name: `app-${index}`, region: 'eu', replicas: 3 }));
  expect(JSON.parse(renderGo('{{ toJson .rows }}', { rows }))).toEqual(rows);
});

describe('any input gives text or a TemplateError', () => {
  /** What JavaScript says when our own code is at fault. The evaluator would wrap it in a TemplateError. */
  const BUG =
    /Cannot read prop|is not a function|is not iterable|call stack|Invalid (string|array) length|Invalid count|cannot be converted|Cannot (convert|mix)/;

  function check(render: () => string): void {
    let text: string;
    try {
      text = render();
    } catch (error) {
      expect(error).toBeInstanceOf(TemplateError);
      const { line, column, reason } = error as TemplateError;
      expect(Math.min(line, column)).toBeGreaterThan(0);
      expect(reason).not.toMatch(BUG);
      return;
    }
    expect(text).toBeTypeOf('string');
  }

  const options = { seed: Number(process.env.TEMPLATE_SEED ?? 1), numRuns: 3000 };
  const fragments =
    `{{ {{ {{ }} }} }} {{- -}} /* */ ( ) | , := = $ $x . .id .size.w " ' \` \\ - + 0x 1 1e 1i _ if else end range
    with define template block break "a" nil print é \ud83d`.split(/\s+/);

  test('scraps of syntax', () => {
    const scraps = fc
      .array(fc.constantFrom(' ', ' ', '\n', ...fragments), { maxLength: 12 })
      .map((parts) => parts.join(''));
    const texts = fc.oneof(
      scraps,
      scraps.map((text) => `{{ ${text} }}`),
      fc.string({ unit: 'binary' }).map((text) => `{{${text}}}`),
    );
    const property = fc.property(texts, (text) => {
      check(() => renderGo(text, ROW) + impureFunctionsIn(text).join());
      check(() => renderLegacy(text, ROW));
    });
    fc.assert(property, options);
  });

  test('a sound template with a piece cut out', () => {
    const property = fc.property(generated['blocks and variables'], fc.nat(), fc.nat(8), (text, at, length) =>
      check(() => renderGo(text.slice(0, at % text.length) + text.slice((at % text.length) + length), ROW)),
    );
    fc.assert(property, { ...options, numRuns: 1000 });
  });

  test('every function with odd arguments of the right types', () => {
    const byType: Record<string, string[]> = {
      string: ['""', '" "', '.uni', '"\\xff%[\\\\"', '"__proto__"', '"1e999"', '"2006 .999 MST"', '"-9999999h"'],
      int: ['0', '-1', '7', '9223372036854775807', '-9223372036854775808'],
      bool: ['true'],
      float64: ['0.5'],
      map: ['.', '.size', '.gone'],
      'time.Time': ['now', '(toDate "" "x")'],
    };
    byType.any = [
      ...Object.values(byType).flat(),
      'nil',
      '.mixed',
      '.none',
      '1e308',
      '1i',
      '(float64 "NaN")',
      '(semver "1")',
    ];
    const quick = [...FUNCTIONS].filter(([name]) => !/^gen|bcrypt|htpasswd|derivePassword/.test(name));
    const calls = quick.map(([name, { parameters, rest }]) => {
      const operands = [...parameters, ...(rest ? [rest, rest] : [])].map((type) => fc.constantFrom(...byType[type]));
      return fc.tuple(...operands).map((args) => `{{ ${name} ${args.join(' ')} }}`);
    });
    const property = fc.property(fc.oneof(...calls), (text) => check(() => renderGo(text, ROW, { entropy })));
    fc.assert(property, { ...options, numRuns: 10_000 });
  });
});
