import { describe, expect, test } from 'vitest';
import { recordOf } from '../../src/rollout/history/history.js';
import { SHUT, startsOn } from './fixture.js';

const claimsIn = ({ history }) => recordOf(history.numbered(2), 'dev').claims;
const startedIn = ({ starts }) => starts.map(({ app, request }) => `${app.name}@${request.assigned.rollout}`);

describe('slots', () => {
  test.for([
    ['all start without a cap, and nothing is claimed', ['old', 'old'], undefined, [], ['a', 'b'], undefined],
    ['a cap is claimed before it is used', ['old', 'old', 'old'], 2, [], ['a', 'b'], ['a', 'b']],
    ['one in flight takes a slot', ['syncing', 'old', 'old'], 2, [], ['b'], ['b']],
    ['so does a ticket that the engine has not seen', ['pending', 'old'], 1, [], [], undefined],
    ['an earlier claim keeps its slot', ['old', 'old', 'old'], 1, ['c'], ['c'], ['c']],
    ['a spent claim frees it', ['passed', 'old', 'old'], 1, ['a'], ['b'], ['b']],
    ['a held application takes none', ['held', 'old', 'old'], 1, [], ['b'], ['b']],
  ])('%s', ([, looks, maxUpdate, claimed, started, claims]) => {
    const named = (letters) => letters?.map((letter) => `dev-${letter}`);
    const plan = startsOn({
      apps: Object.fromEntries(looks.map((look, index) => [`dev-${'abc'[index]}`, look])),
      dev: { maxUpdate },
      records: { dev: { phase: 'Progressing', claims: claimed.length > 0 ? named(claimed) : undefined } },
    });
    expect(startedIn(plan)).toEqual(named(started).map((name) => `${name}@2`));
    expect(claimsIn(plan)).toEqual(named(claims));
  });
});

describe('an application that was deleted by hand', () => {
  const waiting = { apps: { 'dev-web': 'syncing', 'prod-web': 'missing' }, records: { dev: 'Progressing' } };

  test.for([
    ['comes back at the released target', {}, ['prod-web@1']],
    ['needs no approval', { prod: { approval: true } }, ['prod-web@1']],
    ['waits for a pause', { paused: true }, []],
    ["waits for its step's window", { prod: { windows: SHUT } }, []],
    ["waits for its project's window", { project: { syncWindows: [{ ...SHUT[0], applications: ['*'] }] } }, []],
  ])('%s', ([, story, started]) => expect(startedIn(startsOn({ ...waiting, ...story }))).toEqual(started));
});

describe('a leaver', () => {
  const apps = { 'dev-web': 'passed', 'dev-db': 'leaver', 'prod-web': 'passed', 'prod-db': 'leaver' };
  const passed = { apps, records: { dev: 'Passed', prod: 'Passed' } };

  test.for([
    ['goes once every step has passed', {}, ['dev-db', 'prod-db']],
    ['stays until the last step has passed', { records: { dev: 'Passed' } }, []],
    ['waits for a pause', { paused: true }, []],
    ["waits for its own step's window", { prod: { windows: SHUT } }, ['dev-db']],
    [
      'is let past the window with its Rollout',
      { prod: { windows: SHUT }, commands: { expedites: [{ step: 'prod', ignoreWindows: true }] } },
      ['dev-db', 'prod-db'],
    ],
    ["waits for its project's window", { project: { syncWindows: [{ ...SHUT[0], applications: ['*'] }] } }, []],
    ['waits for later steps in reverse order', { strategy: { deletionOrder: 'Reverse' } }, ['prod-db']],
  ])('%s', ([, story, deleted]) =>
    expect(startsOn({ ...passed, ...story }).deletions.map(({ name }) => name)).toEqual(deleted),
  );
});
