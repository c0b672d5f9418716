import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { outlineOf, viewOf } from '../../src/rollout/outline.js';
import { pipelineOf } from './fixture.js';

const base = { apps: { 'dev-web': 'old' }, records: { dev: 'Progressing' } };

test.for([
  ['claims', { records: { dev: { phase: 'Progressing', claims: ['dev-web'] } } }, false],
  ['a soak', { records: { dev: { phase: 'Soaking', soak: { relapses: 1 } } } }, false],
  ['a pause', { paused: true }, false],
  ["a step's pass", { records: { dev: 'Passed' } }, true],
  ['a command', { commands: { retries: 1 } }, true],
  ["a step's settings", { dev: { progressDeadline: '1m' } }, true],
  ['a project', { project: { syncWindows: [] } }, true],
])('a change of %s has the whole fleet assessed again, or not', ([, change, again]) => {
  expect(!isDeepStrictEqual(outlineOf(pipelineOf(base)), outlineOf(pipelineOf({ ...base, ...change })))).toBe(again);
});

test('the view made from an outline has the plans and the steps of its pipeline', () => {
  const pipeline = pipelineOf(base);
  const view = viewOf(outlineOf(pipeline));
  const progress = ({ steps }) => [...steps].map(([name, { next, started }]) => [name, next?.spec.number, started]);
  expect(view.plans.size).toBeGreaterThan(0);
  expect(view.plans).toEqual(pipeline.plans);
  expect(progress(view)).toEqual(progress(pipeline));
});
