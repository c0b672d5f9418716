import { describe, expect, test } from 'vitest';
import { assess } from '../../src/rollout/application/assess.js';
import { decisionOn, NOW, pipelineOf, readinessOn } from './fixture.js';

const failedWith = (reason: string, message: string, status?) => ({
  like: 'failed',
  ticket: { outcome: { state: 'Failed', at: '', reason, message, sync: 'op' } },
  status,
});
const UNRENDERED = { sync: { status: 'Unknown' }, conditions: [{ type: 'ComparisonError', message: 'bad chart' }] };

test.for([
  ['a hook has failed', failedWith('SyncFailed', 'Job smoke failed'), 'fleetstep retry shop'],
  ['the deadline has passed', failedWith('DeadlineExceeded', 'slow'), 'fleetstep retry shop'],
  ['a manifest is invalid', failedWith('SyncFailed', 'Service "web" is invalid: spec.type'), 'fleetstep rollback shop'],
  ['the source does not render', failedWith('SyncFailed', 'bad chart', UNRENDERED), 'fleetstep rollback shop'],
  ['the render is empty', failedWith('EmptyRender', 'its sources render no objects'), 'fleetstep rollback shop'],
  ['it has degraded after its pass', 'relapsed', 'fleetstep rollback shop'],
  ['the only changed application is held', 'held', 'fleetstep unhold dev-web'],
])('the next command when %s', ([, look, action]) => {
  const { waits } = decisionOn({ apps: { 'dev-web': look, 'prod-web': 'old' }, records: { dev: 'Progressing' } });
  expect(waits.get('dev').action).toBe(action);
});

describe('an application that waits for approval', () => {
  const waiting = (look) => ({
    apps: { 'dev-web': 'passed', 'prod-web': look },
    records: { dev: 'Passed' },
    prod: { approval: true },
  });

  test('counts as healthy if it is', () => {
    expect(readinessOn(waiting('old')).message).toContain('step prod, 1/1 healthy, 1 not yet updated');
  });

  test('keeps the mark of its trouble', () => {
    const story = waiting({ like: 'old', status: { health: { status: 'Degraded', message: 'it crashes' } } });
    expect(pipelineOf(story).apps.get('prod-web')).toMatchObject({ state: 'Waiting', problem: 'it crashes' });
    expect(readinessOn(story).message).toContain('step prod, 0/1 healthy;');
  });
});

test('a self-heal that is in the way is called that, with what it waits for', () => {
  const pipeline = pipelineOf({ apps: { 'dev-web': 'old' }, records: { dev: 'Progressing' } });
  const live = pipeline.observed.applicationNamed('dev-web');
  live.operation = { sync: { autoHealAttemptsCount: 1 }, initiatedBy: { automated: true } };
  live.status.operationState = {
    phase: 'Running',
    operation: live.operation,
    message: 'namespace shop is being terminated',
  };
  expect(assess(pipeline, { name: 'dev-web', live }, NOW).message).toBe(
    'its self-heal has to end first: namespace shop is being terminated',
  );
});
