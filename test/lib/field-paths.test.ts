import { json as jq } from 'jq-wasm';
import { describe, expect, test } from 'vitest';
import {
  copyPaths,
  FieldPathError,
  pointerOf,
  removePaths,
  resolvePaths,
  selectionProblem,
  valueAt,
} from '../../src/lib/field-paths.js';

const object = {
  metadata: { annotations: { 'a/b~c': '1', plain: 'x', '0': 'zero' } },
  spec: {
    replicas: 0,
    containers: [
      { name: 'app', image: 'app:1', port: 80, args: ['-v', '--x'], env: [{ name: 'A', value: '1' }, { name: 'B' }] },
      { name: 'istio-proxy', image: 'Proxy:2', port: 15001, args: [], tty: false },
    ],
  },
};
const byJq = (expression, value: unknown = object) => resolvePaths(value, { jqPathExpressions: [expression] });

describe('jq paths', () => {
  const tests = [
    '.name == "app"',
    '.name != "app" and .port > 100',
    '.port <= 80 or .tty',
    '.name | startswith("istio")',
    '.name | endswith("p") | not',
    '.image | test("^(?i)proxy:\\\\d$")',
    '.image | ascii_downcase | contains("proxy")',
    'has("env")',
    '.args | length > 0',
    '.args | index("-v")',
    '.args | contains(["x"])',
    'contains(.)',
    '[.name] | inside(["app", "db"])',
    '.name | IN("db", "app")',
    '.args | any(. == "-v")',
    'any(.env[]?; .name == "B")',
    '.args | all(startswith("--"))',
    'all(.args[]; . != "-v")',
    '.args | map(. == "-v") | any',
    '[.tty, true] | all',
    '.tty == null',
    '(.tty // "x") == "x"',
    '.name >= "b"',
    '.tty < 0',
    '.env | type == "array"',
    'keys | index("tty")',
    '.name == ("app", "db")',
    '.name[:5] == "istio"',
    '.args[1:] == ["--x"]',
    'with_entries(select(.value == 80)) | keys == ["port"]',
  ];

  test.each([
    '.spec.replicas',
    '.spec.absent.deeper',
    '.metadata.annotations["a/b~c"]',
    '.metadata.annotations."a/b~c"',
    '.metadata.annotations.["plain"]',
    '.["spec"].containers[0].name',
    '.spec.containers[-1]',
    '.spec.containers[]?.env[]?.value',
    '.spec | .replicas, .containers[1].port',
    '.spec.containers[] | (.name, .image)',
    '.spec.containers.[].name # a note',
    '.metadata.annotations[] | select(. == "x")',
    '.. | .name? | strings',
    '.. | objects | select(has("tty")).port',
    '.. | arrays | first',
    '.spec.containers | last',
    'first(.spec.containers[].port)',
    '.spec.absent // .spec.replicas',
    'empty',
    '.spec.containers[] | if .port == 80 then .image elif .tty then .port else empty end',
    '.spec.containers[] | if .env then .env end',
    ...tests.map((condition) => `.spec.containers[] | select(${condition}) | .image`),
  ])('%s selects what real jq selects', async (expression) => {
    const theirs = (await jq(object, `[path(${expression}\n) | map(if . == -1 then 1 else . end)]`)) as (
      string | number
    )[][];
    const existing = theirs.filter((path) => valueAt(object, path) !== undefined);
    expect(byJq(expression)).toEqual(existing);
  });

  test.each([
    '.spec.containers[1:]',
    '.spec.containers[:-1]',
    '.spec.containers[0].args[1:9]',
    '.spec.containers[1:][].port',
    '.spec.containers[1:][0].name',
    '.spec.containers[:1][1]',
    '.spec.containers[0:][1:]',
    '.spec.containers[2:]',
  ])('the slice %s stands for what real jq deletes', async (expression) => {
    expect(removePaths(object, byJq(expression))).toEqual(await jq(object, `del(${expression})`));
  });

  test.each(['.key | startswith("a/")', '.value == "x"', 'false', 'true'])(
    'with_entries(select(%s)) stands for the entries that real jq keeps',
    async (condition) => {
      const expression = `.metadata.annotations | with_entries(select(${condition}))`;
      const kept = Object.keys(await jq(object, expression));
      expect(byJq(expression)).toEqual(kept.map((key) => ['metadata', 'annotations', key]));
    },
  );

  test('a value of an unexpected type hides only its own branch', () => {
    expect(byJq('.[] | select(.name | startswith("a"))', [{}, 7, { name: 'a' }])).toEqual([[2]]);
  });

  test.each([
    ['.a[', 'it ends too early'],
    ['.a | select(env.HOME)', 'env is not supported'],
    ['.[$ENV.HOME]', '$ is not supported'],
    ['.["\\(env.HOME)"]', 'is not supported'],
    ['input', 'input is not supported'],
    ['def f: f; f', 'is not supported'],
    ['repeat(.)', 'repeat is not supported'],
    ['select(test("("))', 'is not a regular expression'],
    ['with_entries(.key == 1)', 'can only select entries'],
    ['.a | keys', 'computes a value'],
    ['.a == 1', 'computes a value'],
    ['('.repeat(3000), 'more than 500 parts'],
  ])('%s is refused before it meets an object', (expression, cause) => {
    expect(selectionProblem({ jqPathExpressions: [expression] })).toContain(cause);
  });

  test.each([
    ['doubling results', '(.,.)|'.repeat(60) + '.'],
    ['a doubling value', `select(${'[.,.]|'.repeat(30)}contains(.))`],
    ['nested searches', '.. | select(.. | ' + '(..,..)|'.repeat(30) + '.)'],
  ])('%s cannot hang the controller', (_, expression) => {
    expect(() => byJq(expression)).toThrow(/takes more than \d+ steps/);
  });
});

describe('JSON pointers', () => {
  test('escapes and list indexes are understood, and absent fields are harmless', () => {
    const present = ['/metadata/annotations/a~1b~0c', '/metadata/annotations/0', '/spec/containers/1/tty'];
    const absent = ['/spec/containers/2', '/spec/containers/length', '/spec/constructor', '/spec/replicas/x'];
    const paths = resolvePaths(object, { jsonPointers: [...present, ...absent] });
    expect(paths).toEqual([
      ['metadata', 'annotations', 'a/b~c'],
      ['metadata', 'annotations', '0'],
      ['spec', 'containers', 1, 'tty'],
    ]);
    expect(paths.map(pointerOf)).toEqual(present);
  });

  test('a pointer without its first slash is refused', () => {
    expect(() => resolvePaths(object, { jsonPointers: ['spec/replicas'] })).toThrow(FieldPathError);
  });
});

describe('editing', () => {
  test('several items leave a list at once, and the original is untouched', () => {
    const original = { list: ['a', 'b', { c: 1, d: 2 }], other: 1 };
    expect(
      removePaths(original, [
        ['list', 0],
        ['list', 1],
        ['list', 2, 'c'],
        ['no', 'such'],
      ]),
    ).toEqual({ list: [{ d: 2 }], other: 1 });
    expect(original.list).toEqual(['a', 'b', { c: 1, d: 2 }]);
  });

  test('copying sets, creates and removes', () => {
    const copy = copyPaths({ a: 1, b: { c: [7] } }, { a: 2, gone: 3, kept: 4 }, [['a'], ['b', 'c', 0], ['gone']]);
    expect(copy).toEqual({ a: 1, b: { c: [7] }, kept: 4 });
  });

  test('__proto__ is copied as data', () => {
    const copy = copyPaths(JSON.parse('{"__proto__":{"x":1}}'), {}, [['__proto__', 'x']]);
    expect(JSON.stringify(copy)).toBe('{"__proto__":{"x":1}}');
    expect({}).not.toHaveProperty('x');
  });
});
