import { expect, test } from 'vitest';
import { versionTable } from '../../src/ui/page/version-table.js';

const row = (step: string, image: string, fields = {}) => ({
  ...{ namespace: 'fleet', set: 'shop', name: `${step}-${image}`, step, cluster: step, state: 'Healthy' },
  ...{ revisions: ['r'], charts: [], images: [image], ...fields },
});
const STEPS = [['dev', 'prod']];
const cellsOf = ({ services }) =>
  services.map(({ name, cells }) => [
    name,
    ...[...cells.values()].flat().map(({ versions, lag }) => [...versions, lag ?? []].flat().join(' ')),
  ]);

test.for([
  [
    'runs the same from a mirror, at an older commit',
    row('prod', 'mirror.test/web:2', { revisions: ['old'] }),
    'web:2',
  ],
  ['waits for a commit', row('prod', 'web:1', { awaited: ['new'] }), 'web:1 behind new'],
  ['waits for a change of the template', row('prod', 'web:2', { state: 'Waiting' }), 'web:2 behind'],
  ['has another version in its own values', row('prod', 'web:1'), 'web:1 differs from dev'],
])('a cell that %s', ([, prod, cell]) => {
  expect(cellsOf(versionTable([prod, row('dev', 'web:2')], 'step', STEPS))).toEqual([['shop', 'web:2', cell]]);
});

test.for([
  ['a label', (service) => ({ service }), ['cart', 'mail']],
  ['a folder that its clusters share', (source) => ({ source }), ['cart', 'mail']],
  ['nothing but an overlay for each', (service, step) => ({ source: `${service}/${step}` }), ['shop']],
])('services are told apart by %s', ([, fieldsOf, names]) => {
  const rows = ['cart', 'mail'].flatMap((service) =>
    ['dev', 'prod'].map((step) => row(step, 'web:1', fieldsOf(service, step))),
  );
  expect(versionTable(rows, 'cluster', STEPS).services.map(({ name }) => name)).toEqual(names);
});

test("the columns keep each set's order of steps", () => {
  const rows = ['prod', 'staging', 'dev'].map((step) => row(step, 'web:1'));
  expect(versionTable(rows, 'step', [...STEPS, ['staging', 'prod']]).columns).toEqual(['dev', 'staging', 'prod']);
});
