import nock from 'nock';
import { describe, expect, test } from 'vitest';
import { commitStatusesOf } from '../../src/controller/notify/commits.js';
import { BACKLOG, Outbox } from '../../src/controller/notify/outbox.js';
import { systemClock } from '../../src/kube/clock.js';
import { AllowList } from '../../src/source/hosts/allow-list.js';
import { mockHostsOnly } from '../support/host-access.js';
import { serve } from '../support/loopback-server.js';
import { notifierFor, rolloutOf } from '../support/notifier.js';
import { stoppedClock } from '../support/stopped-clock.js';

const [A, B, C] = ['a', 'b', 'c'].map((digit) => digit.repeat(40));
const at = (revision: string, repoURL = 'https://github.com/example/shop.git') => ({ repoURL, revision });

describe('a webhook', () => {
  test('is tried again after a transient error, with the same ID, and later messages keep their order', async () => {
    const answers = [503, 429];
    const { url, seen } = await serve((_, response) => response.writeHead(answers.shift() ?? 204).end());
    const { tell, ended, failures } = notifierFor({ hook: { type: 'webhook', url, token: 'key\n' } });
    tell('RolloutStarted');
    tell('RolloutCompleted');
    await ended(2);
    const bodies = seen.map(({ body }) => JSON.parse(body));
    expect(bodies.map(({ event }) => event)).toEqual([...Array(3).fill('RolloutStarted'), 'RolloutCompleted']);
    expect(new Set(bodies.map(({ id }) => id)).size).toBe(2);
    expect(seen[0]).toMatchObject({
      method: 'POST',
      headers: { authorization: 'Bearer key', 'content-type': 'application/json' },
    });
    expect(failures).toEqual([]);
  });

  test('hears of a promotion as a warning, with its lane', async () => {
    const { url, seen } = await serve((_, response) => response.end());
    const { tell, ended } = notifierFor({ hook: { type: 'webhook', url } });
    tell('RolloutPromoted', { lane: 'cart' });
    await ended(1);
    expect(JSON.parse(seen[0].body)).toMatchObject({ event: 'RolloutPromoted', severity: 'warning', lane: 'cart' });
  });

  test('hears only the events that it lists', async () => {
    const { url, seen } = await serve((_, response) => response.end());
    const { tell, ended } = notifierFor({ hook: { type: 'webhook', url, events: 'StepPassed, Stalled' } });
    for (const milestone of ['RolloutStarted', 'StepPassed', 'RolloutCompleted', 'Stalled']) tell(milestone);
    await ended(2);
    expect(seen.map(({ body }) => JSON.parse(body).event)).toEqual(['StepPassed', 'Stalled']);
  });

  test('of a tenant is called only if an administrator has listed it', async () => {
    const { url, seen } = await serve((_, response) => response.end());
    const { tell, ended, failures } = notifierFor(
      { hook: { type: 'webhook', url } },
      { namespace: 'home', tenantNamespaces: ['a'] },
    );
    tell('Stalled');
    await ended(1);
    expect([failures, seen]).toEqual([[expect.stringContaining('--allowed-urls')], []]);
  });

  test('that fails is reported with the cause and without its URL', async () => {
    const cut = await serve((_, response) => response.destroy());
    const moved = await serve((_, response) => response.writeHead(302, { location: '/elsewhere' }).end());
    const unlisted = await serve((_, response) => response.end());
    const hooks = Object.entries({ cut, moved, unlisted }).map(([name, { url }]) => [
      name,
      { type: 'webhook', url: `${url}/s3cr3t?key=s3cr3t` },
    ]);
    const { tell, ended, failures } = notifierFor(Object.fromEntries(hooks), {
      outbound: { allowList: new AllowList([cut.url, moved.url]) },
    });
    tell('Stalled');
    await ended(3);
    expect(failures.sort()).toEqual([
      'cannot notify receiver cut: the connection was closed before the reply was complete',
      'cannot notify receiver moved: it answered 302 Found',
      "cannot notify receiver unlisted: its URL is not in the controller's --allowed-urls",
    ]);
    expect([cut, moved, unlisted].map(({ seen }) => seen.length)).toEqual([4, 1, 0]);
  });
});

describe('hosted services', () => {
  mockHostsOnly();

  test.each([
    ['gone', undefined, 'there is no such Secret'],
    ['other', { type: 'git', url: 'https://example.test/s3cr3t' }, 'its type must be one of fleetstep.dev/slack'],
    ['typo', { type: 'slack', URL: 's3cr3t' }, 'it has the key "URL", but a slack receiver takes only url'],
    ['bare', { type: 'gitea', token: 's3cr3t' }, 'it needs the key "url"'],
    ['scheme', { type: 'slack', url: 'example.test/s3cr3t' }, 'its key "url" is not an http or https URL'],
    ['events', { type: 'slack', url: 'https://example.test', events: 's3cr3t' }, 'may list only RolloutStarted'],
    ['b/chat', { type: 'slack', url: 'https://example.test' }, 'is not the name of a Secret'],
  ])('the bad receiver %s is reported without its values', async (name, receiver, cause) => {
    const { tell, ended, failures } = notifierFor({ [name]: receiver });
    tell('Stalled');
    await ended(1);
    expect(failures).toEqual([expect.stringContaining(cause)]);
    expect(failures[0]).not.toContain('s3cr3t');
  });

  test('more than ten receivers are refused', () => {
    const { tell, failures } = notifierFor(Object.fromEntries([...'abcdefghijk'].map((name) => [name, undefined])));
    tell('Stalled');
    expect(failures).toEqual([expect.stringContaining('more than 10 Secrets')]);
  });

  test('a commit subject stays text in Slack', async () => {
    const text = '🔹 a/shop: Fix &lt;b&gt; &amp; more';
    nock('https://hooks.slack.com')
      .post('/services/T/B/x', { text, mrkdwn: false, unfurl_links: false })
      .reply(200, 'ok');
    const { tell, ended, failures } = notifierFor({
      chat: { type: 'slack', url: 'https://hooks.slack.com/services/T/B/x' },
    });
    tell('RolloutStarted', { message: 'Fix <b> & more' });
    await ended(1);
    expect(failures).toEqual([]);
  });

  test.each([
    [{}, 'git@github.com:example/shop.git', 'https://api.github.com'],
    [{ url: 'https://git.example.test' }, 'https://git.example.test/example/shop', 'https://git.example.test/api/v3'],
  ])('GitHub %j gets a short status on its own commits alone', async (keys, repoURL, api) => {
    nock(api, { reqheaders: { authorization: 'Bearer key' } })
      .post(`/repos/example/shop/statuses/${A}`, {
        state: 'failure',
        context: 'fleetstep/a/shop',
        description: `${'x'.repeat(139)}…`,
      })
      .reply(201, {});
    const { tell, ended, failures } = notifierFor({ commits: { type: 'github', token: 'key', ...keys } });
    const pins = [
      at(B, 'https://example.test/example/shop'),
      { ...at('1.2.3', repoURL), chart: 'shop' },
      at(A, repoURL),
    ];
    tell('StepFailed', { rollout: rolloutOf(2, pins), message: `🚀${'x'.repeat(200)}` });
    await ended(1);
    expect(failures).toEqual([]);
  });

  const chat = { type: 'slack', url: 'https://hooks.slack.com/services/T/B/x' };
  const commits = { type: 'github', token: 'key' };

  test.each([
    ['Slack', chat, 429, { 'retry-after': '90' }],
    ["GitHub's secondary limit", commits, 403, { 'retry-after': '90' }],
    ["GitHub's hourly limit", commits, 403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '2000000090' }],
  ])('the next attempt waits as long as %s asks', async (_, receiver, status, headers) => {
    nock(receiver === chat ? 'https://hooks.slack.com' : 'https://api.github.com')
      .post(/./)
      .reply(status, '', headers)
      .post(/./)
      .reply(receiver === chat ? 200 : 201);
    const waits: number[] = [];
    const clock = { now: () => 2e12, after: (delay, callback) => (waits.push(delay), systemClock.after(0, callback)) };
    const { tell, ended, failures } = notifierFor({ receiver }, { clock });
    tell('RolloutCompleted', { rollout: rolloutOf(2, [at(A)]) });
    await ended(1);
    expect([failures, waits]).toEqual([[], [90_000]]);
  });

  test('a 403 that is not a rate limit is final', async () => {
    nock('https://api.github.com').post(/./).reply(403, {}, { 'x-ratelimit-remaining': '4999' });
    const { tell, ended, failures } = notifierFor({ commits });
    tell('RolloutCompleted', { rollout: rolloutOf(2, [at(A)]) });
    await ended(1);
    expect(failures).toEqual(['cannot notify receiver commits: it answered 403 Forbidden']);
  });

  test('a repository that refuses a status does not keep the next from getting one', async () => {
    nock('https://api.github.com')
      .post(`/repos/other/base/statuses/${A}`)
      .reply(404)
      .post(`/repos/example/shop/statuses/${B}`)
      .reply(201);
    const { tell, ended, failures } = notifierFor({ commits: { type: 'github', token: 'key' } });
    tell('RolloutStarted', { rollout: rolloutOf(2, [at(A, 'https://github.com/other/base'), at(B)]) });
    await ended(2);
    expect(failures).toEqual(['cannot notify receiver commits: it answered 404 Not Found']);
  });

  test('GitLab gets statuses in a subgroup, and its refusal to repeat a state is no failure', async () => {
    const gitlab = nock('https://gitlab.com', { reqheaders: { authorization: 'Bearer key' } });
    const post = (state: string, description: string) =>
      gitlab.post(`/api/v4/projects/example%2Fweb%2Fshop/statuses/${A}`, {
        state,
        name: 'fleetstep/a/shop',
        description,
      });
    post('running', 'RolloutStarted').reply(201, {});
    post('running', 'StepPassed').reply(400, { message: 'Cannot transition status via :run from :running' });
    post('canceled', 'RolloutAborted').reply(201, {});
    const { tell, ended, failures } = notifierFor({ commits: { type: 'gitlab', token: 'key' } });
    const rollout = rolloutOf(2, [at(A, 'https://gitlab.com/example/web/shop.git')]);
    for (const milestone of ['RolloutStarted', 'StepPassed', 'RolloutAborted']) tell(milestone, { rollout });
    await ended(3);
    expect(failures).toEqual([]);
  });

  test("a status is sent again when GitLab is busy with another update of that commit's statuses", async () => {
    const path = `/api/v4/projects/example%2Fshop/statuses/${A}`;
    nock('https://gitlab.com').post(path).reply(409, {}).post(path).reply(201, {});
    const { tell, ended, failures } = notifierFor({ commits: { type: 'gitlab', token: 'key' } });
    tell('RolloutCompleted', { rollout: rolloutOf(2, [at(A, 'https://gitlab.com/example/shop.git')]) });
    await ended(1);
    expect(failures).toEqual([]);
  });
});

describe('the status of a commit', () => {
  const marks = (milestone: string, rollout: object, history: object[], before?: object) =>
    commitStatusesOf({ set: { metadata: { name: 'shop' } }, milestone, message: '', rollout, before }, history).map(
      ({ commit, state }) => [commit, state],
    );

  test("has the lane in its name, so that one service's success hides no other's failure", () => {
    const rollout = rolloutOf(1, [at(A)], 'Completed', { lane: 'cart' });
    const notice = { set: { metadata: { namespace: 'a', name: 'shop' } }, milestone: 'RolloutCompleted', message: '' };
    expect(commitStatusesOf({ ...notice, rollout }, [rollout])).toMatchObject([{ name: 'fleetstep/a/shop/cart' }]);
  });

  test('is not changed by a Rollout that shares it with a newer or a completed one', () => {
    const history = [rolloutOf(1, [at(A)], 'Completed'), rolloutOf(2, [at(A), at(B), at(C)]), rolloutOf(3, [at(B)])];
    expect(marks('RolloutSuperseded', history[1], history)).toEqual([[C, 'cancelled']]);
  });

  test('stays failed when a fix supersedes it', () => {
    expect(
      marks('RolloutSuperseded', rolloutOf(2, [at(A)], 'Superseded'), [], rolloutOf(2, [at(A)], 'Failed')),
    ).toEqual([]);
  });

  test('turns to failed when a rollback takes it out of production', () => {
    const rollback = rolloutOf(3, [at(A), at(C)], 'Progressing', { restores: 1 });
    const history = [rolloutOf(1, [at(A), at(C)], 'Completed'), rolloutOf(2, [at(B), at(C)], 'Completed'), rollback];
    expect(marks('RollbackStarted', rollback, history)).toEqual([[B, 'failed']]);
  });
});

test('a dead receiver fills the outbox only up to its bound, and loses only its own oldest messages', async () => {
  const outbox = new Outbox(stoppedClock());
  const dropped: number[] = [];
  for (let number = 0; number <= BACKLOG + 2; number++)
    outbox.add('dead', { send: () => new Promise(() => {}), giveUp: () => dropped.push(number) });
  expect(outbox.size).toBe(BACKLOG);
  await new Promise<void>((sent, giveUp) => outbox.add('alive', { send: async () => sent(), giveUp }));
  expect(dropped).toEqual([1, 2, 3]);
});
