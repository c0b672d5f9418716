import { expect, test } from 'vitest';
import { openPlan } from '../../src/api/plan.js';
import { releasedTargetOf } from '../../src/rollout/application/targets.js';
import { leaversHaveChanged, withDepartures } from '../../src/rollout/history/departures.js';
import { History } from '../../src/rollout/history/history.js';
import { pipelineOf } from './fixture.js';

const entry = (name: string, step?: string, fields = {}) => ({
  metadata: { name, labels: { env: name.split('-')[0] } },
  step,
  target: { digest: 'd', spec: {}, revisions: [] },
  ...fields,
});

/** `2=prod` is the step named 2 that selects prod. */
const stepsOf = (words: string) =>
  words.split(' ').map((word) => {
    const [name, env = name] = word.split('=');
    return { name, matchExpressions: [{ key: 'env', operator: 'In', values: [env] }] };
  });

const rollout = (number: number, steps: string, phase = 'Completed') => {
  const names = stepsOf(steps).map(({ name }) => name);
  const records = names.map((name) => ({ name, phase: phase === 'Completed' ? 'Passed' : phase }));
  return { metadata: {}, spec: { number, steps: names }, status: { phase, steps: records } };
};

/** The plan after the Application `prod-b` has left. */
async function leave({ before = 'dev prod', after = before, was, generated = [], mayBeEmpty = false }) {
  const input = {
    history: new History([rollout(1, before)]),
    previous: openPlan({ applications: was ? [was] : [] }),
    previousSteps: rollout(1, before).spec.steps,
    steps: stepsOf(after),
    desired: { applications: new Map(generated.map((one, index) => [index, one])), mayBeEmpty },
    owned: new Map([['prod-b', entry('prod-b')]]),
  };
  const plan = await withDepartures(input, { complete: true, applications: [] });
  return plan.leavers![0];
}

test.for([
  ['its step', { was: entry('prod-b', 'prod') }, 'prod'],
  ['its step under a new name', { after: 'dev live=prod', was: entry('prod-b', 'prod') }, 'live'],
  [
    'its step under a new number',
    { before: '1=dev 2=prod', after: '1=dev 2=qa 3=prod', was: entry('prod-b', '2') },
    '3',
  ],
  ['its step with a new selector', { after: 'dev prod=eu', was: entry('prod-b', 'prod') }, 'prod'],
  ['the step that it strayed from', { was: entry('prod-b', undefined, { former: { step: 'prod' } }) }, 'prod'],
  ['the step of its labels, if no plan has it', {}, 'prod'],
  ['no step, once that is removed', { after: 'dev', was: entry('prod-b', 'prod') }, undefined],
])('a leaver answers to %s', async ([, change, step]) => expect((await leave(change)).former?.step).toBe(step));

test.for([
  ['its pull request is gone', { generated: [{ pullRequest: 'r#2' }] }, true],
  ['its pull request is still open for another cluster', { generated: [{ pullRequest: 'r#1' }] }, undefined],
])('a leaver is closed, or not, when %s', async ([, change, closed]) => {
  expect((await leave({ was: entry('prod-b', 'prod', { pullRequest: 'r#1' }), ...change })).closed).toBe(closed);
});

test.for([
  ['a leaver that no plan lists', { like: 'leaver', unlisted: true }, {}, true],
  ['a leaver that the plan lists', 'leaver', {}, false],
  ['an unlisted leaver after an abort', { like: 'leaver', unlisted: true }, { commands: { abort: {} } }, false],
  [
    'a listed leaver, once the set may not delete',
    'leaver',
    { syncPolicy: { applicationsSync: 'create-update' } },
    true,
  ],
])('%s calls for a Rollout, or not', ([, look, story, calls]) => {
  expect(leaversHaveChanged(pipelineOf({ apps: { 'dev-web': 'old', 'dev-db': look }, ...story }))).toBe(calls);
});

test.for([
  ['it is in the same step', ['dev prod', 'dev', 'prod'], ['dev prod', 'dev', 'prod'], true],
  ['its step has a new number', ['1 2', '1', '2'], ['1 2 3', '1', '3'], true],
  ['it has moved to another step', ['dev prod', 'dev', 'dev'], ['dev prod', 'dev', 'prod'], false],
  ['it has moved to a new step', ['dev', 'dev', 'dev'], ['dev prod', 'dev', 'prod'], false],
  ['it was in no step', ['dev prod', 'dev', undefined], ['dev prod', 'dev', 'prod'], false],
])('what an application missed is released to it, or not, if %s', ([, then, now, released]) => {
  const rollouts = [rollout(1, then[0]), rollout(2, now[0], 'Progressing')];
  const [earlier, later] = [then, now].map(([, a, b]) => openPlan({ applications: [entry('a', a), entry('b', b)] }));
  const pipeline = {
    history: new History(rollouts),
    releases: [rollouts[0]],
    plans: new Map([
      [1, earlier],
      [2, later],
    ]),
  };
  const isReleased = (ticket?) => releasedTargetOf(pipeline, later.applications.get('b'), ticket) !== undefined;
  expect([isReleased(), isReleased({ digest: 'd', outcome: { state: 'Healthy' } })]).toEqual([released, true]);
});
