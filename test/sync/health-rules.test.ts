import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runLua } from '../../src/lib/lua.js';
import { rulingOn } from '../../src/sync/health/health.js';
import { userRulesFrom } from '../../src/sync/health/user-rules.js';
import { parseFirstYamlDocument } from '../../src/yaml/read.js';
import { having, is, object, seen } from './health-objects.js';

const rulesOf = (data, scripts = []) => userRulesFrom(data, { scripts, run: runLua });
const healthBy = async (data, live) => (await rulingOn(live, rulesOf(data))).health;

describe('rules in CEL', () => {
  const KEY = 'resource.customizations.healthCEL.example.test_Widget';
  const judged = (rule, status = {}) => healthBy({ [KEY]: rule }, object('example.test/Widget', status, { size: 3 }));

  test('a rule gives a status, or a status and a message', async () => {
    const rule = `obj.status.ready >= obj.spec.size - 1 ? {'status': 'Healthy'} : {'status': 'Degraded', 'message': 'ready: ' + string(obj.status.ready)}`;
    expect(await judged(rule, { ready: 2 })).toEqual({ status: 'Healthy' });
    expect(await judged(rule, { ready: 1 })).toEqual({ status: 'Degraded', message: 'ready: 1' });
    const exists = `obj.status.conditions.exists(c, c.type == 'Up') ? 'Healthy' : 'Progressing'`;
    expect(await judged(exists, having(is('Up')))).toEqual({ status: 'Healthy' });
    const optional = `has(obj.status.x) ? 'Healthy' : obj.status.?phase.orValue('Suspended')`;
    expect(await judged(optional)).toEqual({ status: 'Suspended' });
  });

  test('a rule replaces the built-in one, in the core group too', async () => {
    const data = { 'resource.customizations.healthCEL.PersistentVolumeClaim': "'Healthy'" };
    expect(await healthBy(data, object('/PersistentVolumeClaim', { phase: 'Pending' }))).toEqual({ status: 'Healthy' });
  });

  test.each([
    ["obj.status.phase == 'Up' ? 'Healthy' : 'Degraded'", 'Progressing', 'phase'],
    ["'Fine'", 'Unknown', 'must give one of'],
    ["obj.spec.size / 0 == 1 ? 'Healthy' : 'Degraded'", 'Unknown', 'zero'],
    ['obj.status.(', 'Unknown', 'is not valid CEL'],
    ['process.env', 'Unknown', 'is not valid CEL'],
  ])('the rule %s gives %s and names its key', async (rule, status, cause) => {
    expect(await judged(rule)).toMatchObject({ status, message: expect.stringMatching(`^${KEY}.*${cause}`) });
  });
});

describe('rules in Lua', () => {
  const KEY = 'resource.customizations.health.example.test_Widget';
  const OPEN = { 'resource.customizations.useOpenLibs.example.test_Widget': 'true' };
  const widget = (status = {}) => object('example.test/Widget', status);
  const says = (expression) => `return { status = "Degraded", message = ${expression} }`;

  test('an object reaches the rule as it is, whatever its text holds', async () => {
    const text = 'a"b\\c\n]]--\t\u00e9\u{1f600} ") error("x';
    const status = { [text]: text, list: [1, 2.5, true, { end: null }], big: 1e21 };
    const rule = `for key, value in pairs(obj.status) do if key == value then ${says('value')} end end`;
    expect(await healthBy({ [KEY]: rule }, widget(status))).toEqual({ status: 'Degraded', message: text });
    const list = says(
      '#obj.status.list .. " " .. obj.status.list[1] .. " " .. obj.status.list[2] .. type(obj.status.list[4]["end"])',
    );
    expect((await healthBy({ [KEY]: list }, widget(status))).message).toBe('4 1 2.5nil');
  });

  test("it has Lua 5.1's names, and the clock", async () => {
    const rule = `local os = require("os") ${says('table.getn({unpack({7, 8})}) .. type(os.time())')}`;
    expect((await healthBy({ [KEY]: rule }, widget())).message).toBe('2number');
  });

  test('the string library takes useOpenLibs, in either form of argocd-cm', async () => {
    const rule = says('string.upper("x")');
    const nested = `example.test/*:\n  health.lua.useOpenLibs: true\n  health.lua: '${rule}'\n`;
    expect(await healthBy({ [KEY]: rule }, widget())).toMatchObject({ status: 'Unknown' });
    expect(await healthBy({ [KEY]: rule, ...OPEN }, widget())).toEqual({ status: 'Degraded', message: 'X' });
    expect(await healthBy({ 'resource.customizations': nested }, widget())).toEqual({
      status: 'Degraded',
      message: 'X',
    });
  });

  test('even with useOpenLibs it has no files, processes, environment or way to load code', async () => {
    const names =
      'io, dofile, loadfile, load, debug, package, collectgarbage, os.execute, os.getenv, os.exit, os.remove';
    const rule = says(`tostring(next({${names}})) .. tostring(pcall(require, "io"))`);
    expect((await healthBy({ [KEY]: rule, ...OPEN }, widget())).message).toBe('nilfalse');
  });

  test('nothing that one run leaves reaches the next', async () => {
    const rules = rulesOf({ [KEY]: `count = (count or 0) + (table.seen or 1) table.seen = 5 ${says('count')}` });
    for (const live of [widget(), widget()]) expect((await rulingOn(live, rules)).health.message).toBe('1');
  });

  test.each([
    ['return {', 'line 1: unexpected symbol'],
    ['\nreturn obj.absent.field', 'line 2: attempt to index'],
    ['error({})', 'it raised an error'],
    ['return "Healthy"', 'returned a string'],
    ['return { status = "Fine" }', 'must be one of'],
    ['while true do end', 'instructions'],
    ['while true do pcall(function() while true do end end) end', 'instructions'],
    ['coroutine.wrap(function() while true do end end)()', 'instructions'],
    ['local function f() return 1 + f() end f()', 'MiB|stack overflow|more than 1 s'],
    ['local s = "x" while true do s = s .. s end', 'MiB'],
    ['return string.rep("x", 2000000000)', 'MiB'],
    ['string.rep("a", 9000):find(".-.-.-.-.-b")', 'more than 1 s'],
    ['setmetatable({}, { __gc = function() while true do end end }) return {}', 'more than 1 s'],
  ])('the rule %j makes its own kind Unknown, and no other', async (rule, cause) => {
    const rules = rulesOf({ [KEY]: rule, ...OPEN, [KEY.replace('Widget', 'Gadget')]: 'return { status = "Healthy" }' });
    expect(await rulingOn(widget(), rules)).toMatchObject({
      health: { status: 'Unknown', message: expect.stringMatching(`^${KEY} failed: .*(${cause})`) },
      warning: expect.stringContaining(KEY),
    });
    expect((await rulingOn(object('example.test/Gadget'), rules)).health).toEqual({ status: 'Healthy' });
  });
});

test('a script that keeps meeting its limits rests, so that it delays no other', async () => {
  const script = { source: 'while obj do end return { status = "Healthy" }', openLibs: false };
  const results = [];
  for (const loops of [true, true, false, true, true, true, false]) results.push(await runLua(script, loops));
  expect([results[2], results[6]]).toMatchObject([{ status: 'Healthy' }, { transient: true }]);
});

describe('of several rules', () => {
  const lua = (name) => `return { status = "Degraded", message = "${name}" }`;
  const script = (kind) => ({ kind, key: kind, text: lua(`script ${kind}`) });
  const nested = (...kinds) => ({
    'resource.customizations': JSON.stringify(
      Object.fromEntries(kinds.map((kind) => [kind, { 'health.lua': lua(kind) }])),
    ),
  });
  const flat = { 'resource.customizations.health.db.example.test_Table': lua('flat') };
  const cel = { 'resource.customizations.healthCEL.db.example.test_Table': "{'status': 'Degraded', 'message': 'CEL'}" };
  const scripts = [script('*.test/*'), script('db.example.test/Table'), script('*.example.test/*')];

  test.each([
    ['CEL', { ...flat, ...cel }, scripts],
    ['flat', { ...nested('db.example.test/Table', '*/*'), ...flat }, scripts],
    ['*.example.test/*', nested('*/*', '*.example.test/*', '*.other.test/*'), scripts],
    ['script db.example.test/Table', {}, scripts],
    ['script *.example.test/*', {}, scripts.toSpliced(1, 1)],
    ['script db.example.test/Table', { [Object.keys(flat)[0]]: 'return {}' }, scripts],
    ['Stalled is True', nested('Table', 'other.test/*'), []],
  ])('%s decides', async (winner, data, loaded) => {
    const { health } = await rulingOn(object('db.example.test/Table', having(is('Stalled'))), rulesOf(data, loaded));
    expect(health.message).toBe(winner);
  });

  test('as in Argo CD, */* leaves out the core group, and a rule for its Application holds for ours', async () => {
    expect(await healthBy(nested('*/*'), object('/ConfigMap'))).toBeUndefined();
    expect((await healthBy(nested('argoproj.io/Application'), object('fleetstep.dev/Application'))).status).toBe(
      'Degraded',
    );
  });
});

test('the rules in the manual work', async () => {
  const [, example] = /```yaml\n(apiVersion: v1\nkind: ConfigMap.*?)```/s.exec(
    readFileSync('docs/how-to/health-rules.md', 'utf8'),
  );
  const { data } = parseFirstYamlDocument(example);
  for (const kind of ['db.example.com/Database', 'db.example.com/Replica']) {
    const judged = (state) => healthBy(data, object(kind, { ...seen, state }));
    expect([await judged('online'), await judged('failed')]).toEqual([
      { status: 'Healthy' },
      { status: 'Degraded', message: 'no cause given' },
    ]);
  }
});
