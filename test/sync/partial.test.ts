import { expect, test } from 'vitest';
import { isOnlyPatched } from '../../src/sync/apply/partial.js';

const fields = (...names: string[]) => Object.fromEntries(names.map((name) => [`f:${name}`, {}]));
const spec = (...names: string[]) => ({ 'f:spec': fields(...names) });
const data = (...names: string[]) => ({ 'f:data': fields(...names) });
const port = (item: object) => ({ 'f:spec': { 'f:ports': { 'k:{"port":80}': item } } });
const LABELS = { 'f:metadata': { 'f:labels': fields('team') } };

test.for([
  ['a key of the data', 'v1', data('a'), 'helm', data('b'), true],
  ['a key that a person added', 'v1', data('a'), 'kubectl-edit', data('b'), false],
  ['the same key', 'v1', data('a'), 'helm', data('a'), false],
  ['a whole item', 'v1', spec('type'), 'kubectl', port({ '.': {}, ...fields('port') }), true],
  ['a default in our item', 'v1', port({ '.': {}, ...fields('port') }), 'helm', port(fields('protocol')), false],
  ['more defaults than we have fields', 'v1', spec('a'), 'helm', spec('b', 'c'), false],
  ['all but the metadata', 'v1', LABELS, 'kubectl-create', fields('rules'), true],
  ['only metadata', 'v1', LABELS, 'helm', { 'f:metadata': fields('annotations') }, false],
  ['half of a custom resource', 'example.test/v1', spec('a'), 'helm', spec('b'), true],
  ['less than that', 'example.test/v1', spec('a', 'b'), 'helm', spec('c'), false],
] as const)('another manager owns %s', ([, apiVersion, ours, manager, theirs, expected]) => {
  const managedFields = [
    { manager: 'fleetstep', operation: 'Apply', fieldsV1: ours },
    { manager, operation: 'Update', fieldsV1: theirs },
  ];
  expect(isOnlyPatched({ apiVersion, kind: 'Thing', metadata: { name: 'one', managedFields } })).toBe(expected);
});
