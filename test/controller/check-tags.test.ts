import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fillBody, fillHeaders, fillQuery, fillUrl } from '../../src/controller/checks/tags.js';

const withLabel = (value) => ({ name: 'web.eu', namespace: 'shop', labels: { 'example.com/x': value } });
const TAG = '{{metadata.labels.example.com/x}}';

test.each([
  ['up{app="{{name}}",ns="{{ namespace }}"}', '', 'up{app="web.eu",ns="shop"}'],
  [`up{a="${TAG}"}`, 'a"} or b\\', 'up{a="a\\"} or b\\\\"}'],
  [`up{a='${TAG}'}`, `it's "x"`, `up{a='it\\'s "x"'}`],
  ['up{a=~"{{name}}-.*"}', '', 'up{a=~"web\\\\.eu-.*"}'],
  ['up{a=~`{{name}}`}', '', 'up{a=~`web\\.eu`}'],
  [`# it's a ratio\nrate(x{a="b"}[${TAG}])`, '5m', `# it's a ratio\nrate(x{a="b"}[5m])`],
])('a value stays a value in the query %s', (query, value, filled) => {
  expect(fillQuery(query, withLabel(value))).toBe(filled);
});

test('a value outside quotes must be a single word', () => {
  expect(() => fillQuery(`x > ${TAG}`, withLabel('1 or vector(0)'))).toThrow('must be in quotes');
  expect(() => fillBody(`{"n": ${TAG}}`, 'application/json', withLabel('1,"a":2'))).toThrow('must be in quotes');
});

test('any value comes out of a URL and of a JSON body as it went in', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), fc.string(), (one, other) => {
      const subject = withLabel(one + other);
      const url = new URL(fillUrl(`https://a.test/x?v=${TAG}`, subject));
      expect([...url.searchParams]).toEqual([['v', one + other]]);
      expect(JSON.parse(fillBody(`{"a":{"v":"${TAG}"}}`, 'application/json', subject))).toEqual({
        a: { v: one + other },
      });
    }),
    { seed: 5 },
  );
});

test.each([
  'https://{{name}}.a.test/',
  'https://a.test{{name}}',
  'https://a.test:{{name}}/',
  '{{name}}',
  'https:///{{name}}',
])('a tag cannot choose the host of %s', (url) => expect(() => fillUrl(url, withLabel(''))).toThrow('host'));

test('a tag can neither climb a path nor set the Host header', () => {
  expect(() => fillUrl(`https://a.test/apps/${TAG}/health`, withLabel('..'))).toThrow('path');
  expect(() => fillHeaders({ Host: '{{name}}' }, withLabel(''))).toThrow('Host');
  expect(fillHeaders({ 'X-Scope-OrgID': TAG }, withLabel('t1'))).toEqual({ 'x-scope-orgid': 't1' });
});

test('the lane is filled in with or without perApplication, and only in a set with lanes', () => {
  expect(fillQuery('up{s="{{lane}}"}', { lane: 'cart' })).toBe('up{s="cart"}');
  expect(fillQuery('up{s="{{lane}}",a="{{name}}"}', { lane: '', name: 'web' })).toBe('up{s="",a="web"}');
  expect(() => fillQuery('up{s="{{lane}}"}', withLabel(''))).toThrow('only in a set with lanes');
  expect(() => fillQuery('up{a="{{name}}"}', { lane: 'cart' })).toThrow('only with perApplication');
});

test('an unknown tag, a missing label and a tag without perApplication are errors', () => {
  expect(() => fillQuery('up{a="{{.name}}"}', withLabel(''))).toThrow('{{.name}} is not one of');
  expect(() => fillQuery('up{a="{{metadata.labels.constructor}}"}', withLabel(''))).toThrow('has no value');
  expect(() => fillQuery('up{a="{{name}}"}', undefined)).toThrow('only with perApplication');
});
