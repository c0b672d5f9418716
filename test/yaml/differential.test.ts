import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { canonical } from '../../src/lib/json.js';
import { run } from '../../src/sandbox/run.js';
import { parseFirstYamlDocument, parseYamlDocuments } from '../../src/yaml/read.js';
import { toYaml } from '../../src/yaml/write.js';
import { ensurePrograms } from '../support/launchers/programs.js';

const chart = mkdtempSync(join(tmpdir(), 'fleetstep-yaml-'));
let paths;
beforeAll(async () => {
  ({ paths } = await ensurePrograms(['kubectl', 'helm']));
});
afterAll(() => rmSync(chart, { recursive: true }));

const SCALARS = `y Y yes Yes YES yEs n N no on On ON off true True TRUE tRUE false ~ null Null NULL nULL
  0 -0 +1 007 0755 0o17 0O17 089 0x1F 0X1f -0x1F 0b101 -0b101 1_000 1__0_ _1 0x 0x_1 +-1
  9007199254740993 9223372036854775807 -9223372036854775808 123456789012345678901234
  1.0 1. .5 -.5 +.5 1e3 1E+3 1e-7 1.5e300 1e999 1_0.5 .5_5 ._5 . 1.2.3 1e 0x1p3 12e03 3.14159265358979
  2001-12-14 2001-12-14T21:59:43Z 12:30:45 1:30 1,000 = << .infinity inf NaN`.split(/\s+/);

const STRUCTURES = [
  ...SCALARS.map((scalar) => `v: ${scalar}`),
  ...SCALARS.filter((key) => !/^(~|null|Null|NULL|<<)$/.test(key)).map((key) => `v:\n  ${key}: 1`),
  ...[
    '!!str 1',
    '!!int "1"',
    '!!float 1',
    '!!bool yes',
    '!!null ""',
    '!!binary aGk=',
    '!Ref 12',
    '!Sub {a: 1}',
    '!!set {a, b}',
  ].map((tagged) => `v: ${tagged}`),
  'v: {a: 1, a: 2}',
  'b: &b {a: 1, c: 1}\nv: {a: 2, <<: *b, c: 2}',
  'b: &b {a: 1}\nc: &c {a: 2, d: 2}\nv: {<<: [*b, *c]}',
  'v: {"<<": {a: 1}}',
  'k: &k name\nv: {*k : 1}',
  'v: [\n  1,\n  "two"\n]',
  "v:\n  - args: [\n  a b, # note ]\n'it''s ]'\n  ]\n    more: 1",
  'v: {\n\t"a": {\n\t\t"b": [1]\n\t}\n}',
  "v:\n  a: \"one\ntwo\n\n  three\\\nfour\"\n  b: 'it''s\nhere'",
  'v:\n  text: |\n    x: [\n    "\n  plain: a\n    [b\n  list: &l [\n  1]\n  "q": [\n  2]',
  'v:\n  [\na]',
  'v: [sh, -, -x]',
  'v: "it\\\'s \\\\\'"#note',
  'v: |#note\n  text',
  'v: >-\n  folded\n  text\n\n   kept',
  'v: |+\n  kept\n\nw: 1',
  'v:\r\n  a: [\r\n  1\r\n  ]\r\n  b: |\r\n    x\r\n    y\r',
  'v: |\n  a\tb\n  \tc',
  'v: a#b # c',
  'v: "\\x41\\u00e9\\N\\_\\e\\0\\ "',
  'v:\n- - a\n  - b\n-\n- ? k\n  : w',
];

test('a manifest means to us what it means to kubectl', async () => {
  const input = STRUCTURES.map(
    (body) => `apiVersion: example.test/v1\nkind: Probe\nmetadata: {name: p}\n${body}\n`,
  ).join('---\n');
  const output = await run(paths.kubectl, ['label', '--local', '-f', '-', 'probe=1', '-o', 'json'], { input });
  // Digits are compared as text, so that neither side's big integers pass through our own reader.
  const exact = (json) => JSON.parse(json.replace(/(?<=": ?)-?\d{16,19}(?=[,\n}]|$)/g, '"integer $&"')).v;
  const theirs = output
    .trim()
    .split(/(?<=^\})\n/m)
    .map(exact);
  const ours = parseYamlDocuments(input).map((document) => exact(canonical(document)));
  const labelled = (values) => values.map((value, index) => [STRUCTURES[index], value === 0 ? 0 : value]);
  expect(theirs).toHaveLength(STRUCTURES.length);
  expect(labelled(ours)).toEqual(labelled(theirs));
});

async function helmEach(pipeline, values) {
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: probe\nversion: 1.0.0\n');
  writeFileSync(join(chart, 'cases.json'), JSON.stringify(values));
  writeFileSync(
    join(chart, 'templates/probe.yaml'),
    `cases:\n{{- range .Files.Get "cases.json" | mustFromJson }}\n- "{{ . | ${pipeline} | b64enc }}"\n{{- end }}\n`,
  );
  const output = await run(paths.helm, ['template', chart]);
  return [...output.matchAll(/^- "(.*)"$/gm)].map(([, encoded]) => Buffer.from(encoded, 'base64').toString());
}

test("toYaml writes what Helm's toYaml writes", async () => {
  const piece = fc.constantFrom(
    ...'ab Z01 9 _-:#\'"\\\n\té世😀\u00A0\x1B[{*?.',
    'several words that go on for a while',
    '  ',
    '---',
    ': ',
  );
  const text = fc.oneof(
    fc.string({ unit: piece, maxLength: 4 }),
    fc.string({ unit: piece, maxLength: 25, size: 'max' }),
    fc
      .lorem({ maxCount: 40 })
      .chain((words) => fc.constantFrom(words, `# it's ${words}`, `\t${words.replaceAll('s ', 's  ')}`)),
    fc.constantFrom(
      ...SCALARS.filter((scalar) => scalar !== '<<'),
      '2001-02-30',
      '2001-1-2 3:04:05',
      '- a',
      '-a',
      'a:',
      '\n',
      'a\n\n',
      ' a\nb',
    ),
  );
  const number = fc.oneof(
    fc.integer(),
    fc.constantFrom(0.5, 1e-5, 0.0001, 1234567.5, 123456.5, 1e19, 1e20, 1e21, -1e19),
  );
  // Go's order is not transitive where digits meet letters, so each mapping has keys of one family.
  const keys = [
    text.map((key) => key.replace(/\d/g, '')),
    fc.nat(120).map((n) => `item${n}`),
    fc.constantFrom('a01', 'a1', 'a001', 'a10', 'a_', 'A', 'a'),
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      number,
      fc.constantFrom(null, true),
      fc.array(tie('value'), { maxLength: 3 }),
      ...keys.map((key) => fc.dictionary(key, tie('value'), { maxKeys: 4 })),
    ),
  }));
  const values = [
    ...fc.sample(value, { seed: 3, numRuns: 1500 }),
    ...SCALARS.map((key) => (key === '<<' ? key : { [key]: key })),
  ];
  const theirs = await helmEach('toYaml', values);
  expect(theirs).toHaveLength(values.length);
  for (const [index, written] of theirs.entries())
    expect(toYaml(values[index]), JSON.stringify(values[index])).toBe(`${written}\n`);
});

test("the first document is what Helm's fromYaml reads", async () => {
  const texts = [
    'a: |\n  x',
    'a: |\n  x\n',
    'a: >\n  x\n  y',
    'a: |\n  x\n  ',
    'a: |+\n  x\n\n',
    'a: |\n  x\nb: 1',
    'a: 1\n---\na: 2',
    '---\na: 1\n...\n[',
    'a: 18446744073709551615',
  ];
  const theirs = await helmEach('fromYaml | toJson', texts);
  expect(texts.map((text) => parseFirstYamlDocument(text, { integers: 'float' }))).toEqual(
    theirs.map((json) => JSON.parse(json)),
  );
});
