import { expect, test } from 'vitest';
import { mapResources, type KindAnswers } from '../../src/sync/objects.js';
import { trackingFor } from '../../src/sync/tracking.js';
import { withLiveValues } from '../../src/sync/unstable/steady.js';

const resource = { group: '', version: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };
const KINDS: KindAnswers = new Map([['ConfigMap (v1)', { kind: 'served', resource }]]);
const map = (value: unknown, name = 'one') => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { value },
});

function applied(first, again, live) {
  const targets = mapResources(first, KINDS, trackingFor('app', 'web'), { again });
  const { objects } = withLiveValues(targets, ({ ref }) => live.find(({ metadata }) => metadata.name === ref.name), {
    restarts: true,
  });
  return objects.map(({ manifest }) => manifest.data!['value']);
}

// In each text, % stands for what the render makes up.
test.for([
  ['a whole value', '%', 'live!@ value\n', 'live!@ value\n'],
  ['a value that the cluster has empty', '%', '', 'Aa11aa11'],
  [
    'a password with a separator in it',
    'db://shop:%@host/shop',
    'db://shop:x@y:z@host/shop',
    'db://shop:x@y:z@host/shop',
  ],
  ['a URL whose host and user change', 'db://new:%@other/shop', 'db://old:kept@host/shop', 'db://new:kept@other/shop'],
  [
    'a file whose settings change',
    'size=2\npassword=%\nmode=b\n',
    'password=kept\nold=1\nmode=a\n',
    'size=2\npassword=kept\nmode=b\n',
  ],
  [
    'a file that loses the line after it',
    'password: %\nmode: a\n',
    'password: kept\nold: 1\nmode: a\n',
    'password: kept\nmode: a\n',
  ],
  [
    'JSON on one line',
    '{"a":"%","size":2,"b":"%x"}',
    '{"a":"one","size":1,"b":"two"}',
    '{"a":"one","size":2,"b":"two"}',
  ],
  ['a password that is new to its file', 'mode: a\npassword: %\n', 'mode: a\n', 'mode: a\npassword: Aa11aa11\n'],
  ['a password that the values now give', 'given', 'kept', 'given'],
])('%s', ([, text, live, expected]) => {
  const [first, again] = ['Aa11aa11', 'Bb22bb22'].map((random) => [map(text.replaceAll('%', random))]);
  expect(applied(first, again, [map(live)])).toEqual([expected]);
});

test('what differs only in order is applied as rendered', () => {
  expect(applied([map('a=new\nb=2\n')], [map('b=2\na=new\n')], [map('a=old\nb=2\n')])).toEqual(['a=new\nb=2\n']);
  expect(applied([map(['new', 'b'])], [map(['b', 'new'])], [map(['old', 'b'])])).toEqual([['new', 'b']]);
});

test('a reference to an object with a made-up name follows that name', () => {
  const render = (name: string) => [map(name), map('x', name)];
  expect(applied(render('job-aaaa'), render('job-bbbb'), render('job-old'))).toEqual(['job-aaaa', 'x']);
});
