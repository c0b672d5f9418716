import { expect } from 'vitest';
import { LEASES } from '../../src/api/resources.js';
import { steadyClock } from '../../src/kube/clock.js';
import { Election } from '../../src/kube/lease.js';
import { log, test as kubeTest } from '../support/kube.js';
import { stoppedClock } from '../support/stopped-clock.js';

const HOUR = 3_600_000;

const test = kubeTest.extend({
  replica: async ({ t }, use) => {
    const elections = [];
    await use((identity, { api = t.api, clock = stoppedClock(Date.now()) } = {}) => {
      const election = new Election({ api, clock, log, namespace: t.namespace, name: 'lease', identity });
      elections.push(election);
      return Object.assign(election, { clock, won: election.acquire() });
    });
    for (const election of elections) election.stop();
  },
});

const leaseOf = (t) => t.api.get(LEASES, { namespace: t.namespace, name: 'lease' });

test('of replicas that start together one leads, and its resignation hands over with no time passing', async ({
  t,
  replica,
}) => {
  const all = ['a', 'b', 'c'].map((identity) => replica(identity));
  const settled = (count) =>
    t.eventually(() => all.filter(({ rival }) => rival).length === count && all.some(({ leading }) => leading));
  await settled(2);
  const [first, ...others] = all.filter(({ leading }) => leading);
  expect(others).toEqual([]);
  await first.resign();
  await settled(1);
  expect(all.filter(({ leading }) => leading)).toHaveLength(1);
  expect(first.leading).toBe(false);
  expect((await leaseOf(t)).spec).toMatchObject({ leaseTransitions: 1, leaseDurationSeconds: 15 });
});

test('a standby whose clock is hours ahead waits a whole duration from the last renewal that it saw', async ({
  t,
  faulty,
  replica,
}) => {
  const leader = replica('a');
  await leader.won;
  const standby = replica('b', { api: faulty.connect(), clock: stoppedClock(Date.now() + 5 * HOUR) });
  await t.eventually(() => standby.rival === 'a');
  standby.clock.advance(14_999);
  await leaseOf(t);
  expect(faulty.requests.filter(({ write }) => write)).toEqual([]);
  standby.clock.advance(1);
  expect(await standby.won).toBe(true);
  expect(await leader.lost).toBe('b took it');
});

test('a standby that has missed the renewals cannot take the Lease', async ({ t, faulty, replica }) => {
  const leader = replica('a');
  await leader.won;
  faulty.dropEvents({ watch: true });
  const standby = replica('b', { api: faulty.connect() });
  await t.eventually(() => standby.rival === 'a');
  const { renewTime } = (await leaseOf(t)).spec;
  leader.clock.advance(2000);
  await t.eventually(async () => (await leaseOf(t)).spec.renewTime !== renewTime);
  standby.clock.advance(15_000);
  await t.eventually(() => faulty.writes.length > 0);
  expect(faulty.writes.map(({ status }) => status)).toEqual([409]);
  expect([leader.leading, standby.leading]).toEqual([true, false]);
});

test('a leader that cannot renew stops five seconds before the Lease can be taken, even if it was stalled', async ({
  faulty,
  replica,
}) => {
  const leader = replica('a', { api: faulty.connect() });
  await leader.won;
  const hung = faulty.hold({ write: true });
  leader.clock.advance(9999);
  await hung.reached;
  expect(leader.leading).toBe(true);
  leader.clock.advance(1, { stalled: true });
  expect(leader.leading).toBe(false);
  leader.clock.advance(0);
  expect(await leader.lost).toBe('it could not be renewed for 10s');
});

test('lost replies cost neither the win nor the lead', async ({ t, faulty, replica }) => {
  faulty.loseReply({ method: 'POST' });
  faulty.dropEvents({ watch: true });
  const leader = replica('a', { api: faulty.connect(), clock: steadyClock });
  expect(await leader.won).toBe(true);
  const lost = await faulty.loseReply({ method: 'PUT' }).reached;
  await t.eventually(() => faulty.writes.slice(faulty.writes.indexOf(lost) + 1).some(({ status }) => status === 200));
  expect(leader.leading).toBe(true);
});

test('deleting the Lease stops the leader, and the standby waits it out', async ({ t, replica }) => {
  const leader = replica('a');
  await leader.won;
  const standby = replica('b');
  await t.eventually(() => standby.rival === 'a');
  await t.kubectl(['delete', 'lease', 'lease']);
  expect(await leader.lost).toContain('deleted');
  expect(await leaseOf(t)).toBeUndefined();
  standby.clock.advance(15_000);
  expect(await standby.won).toBe(true);
});
