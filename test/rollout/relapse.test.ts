import { expect, test } from 'vitest';
import { evaluatePassed } from '../../src/rollout/application/relapse.js';
import { BUILTIN } from '../../src/rollout/engine.js';

const HEALTH = {
  up: 'Healthy',
  undone: 'Healthy',
  short: 'Progressing',
  down: 'Progressing',
  unsure: 'Progressing',
  bad: 'Degraded',
  gated: 'Progressing',
};
const AVAILABILITY = { down: { kind: 'unavailable', message: 'no pod' }, unsure: { kind: 'unknown' } };

/**
 * Plays `second:state` events to a ticket that has passed, writing what each evaluation asks for, and returns the last
 * verdict. `blip` is a break in health that came and went unseen.
 */
function play(events: string) {
  let ticket = { outcome: { state: 'Healthy' } };
  let [state, changes, retries, verdict] = ['up', 0, 0, ''];
  for (const [second, word] of events.split(' ').map((event) => event.split(':'))) {
    if (word === 'retry') retries += 1;
    else if (word === 'blip' || (word && HEALTH[word] !== HEALTH[state])) changes += 1;
    if (word in HEALTH) state = word;
    const input = {
      application: {
        status: {
          health: { status: HEALTH[state], lastTransitionTime: String(changes) },
          childGate: state === 'gated' ? 'it needs approval' : undefined,
          sync: { status: state === 'undone' ? 'OutOfSync' : 'Synced' },
        },
      },
      engine: BUILTIN,
      availability: AVAILABILITY[state] ?? { kind: 'available' },
      deadline: 600_000,
      retry: retries > 0 ? `2.${retries}` : undefined,
      now: Number(second) * 1000,
    };
    ticket = evaluatePassed({ ...input, ticket }).ticket;
    const evaluation = evaluatePassed({ ...input, ticket });
    expect(evaluation.ticket, 'one write settles it').toBe(ticket);
    verdict = evaluation.state === 'Failed' ? evaluation.reason : 'stands';
  }
  return verdict;
}

test.for([
  ['a drained pod that is back in time', '0:down 29', 'stands'],
  ['a child that waits at a gate for longer than the deadline', '0:gated 700 701:short 702', 'stands'],
  ['no pod for 30 s', '0:down 30', 'Unavailable'],
  ['no pod, across a restart that has to ask again', '0:down 10:unsure 30', 'Unavailable'],
  ['an autoscaler that takes its time', '0:short 599', 'stands'],
  ['some pods short for the deadline', '0:short 600', 'Unhealthy'],
  ['a moment of Degraded', '0:bad 14 15:up 100', 'stands'],
  ['Degraded that lasts', '0:bad 15', 'Degraded'],
  ['no pod, and then Degraded', '0:down 30 40:bad 55', 'Degraded'],
  ['Ready for 3 s in a crash loop', '0:down 30 40:up 43', 'Unavailable'],
  ['just short of two minutes of health', '0:down 30 40:up 159', 'Unavailable'],
  ['two minutes of health', '0:down 30 40:up 160', 'stands'],
  ['two minutes with a break', '0:down 30 40:up 100:short 101:up 160', 'Unavailable'],
  ['two minutes with a break that no controller saw', '0:down 30 40:up 160:blip', 'Unavailable'],
  ['health that comes from undoing the release by hand', '0:down 30 40:undone 600', 'Unavailable'],
  ['a change by hand alone', '0:undone 600', 'stands'],
  ['a retry once it is Healthy', '0:down 30 40:up 41:retry', 'stands'],
  ['a retry while it is not', '0:down 30 35:retry 40:up 41', 'Unavailable'],
  ['a retry from before the relapse', '0:retry 1:down 31 40:up 41', 'Unavailable'],
])('after its pass: %s', ([, events, verdict]) => expect(play(events)).toBe(verdict));
