import { groupBy } from '../src/lib/lists.js';
import { applicationMachine } from '../src/rollout/application/machine.js';
import { page } from './markdown.js';

/** Those of a state and of all the states in it. */
export function transitionsOf(node) {
  return [...[...node.transitions.values()].flat(), ...Object.values(node.states).flatMap(transitionsOf)];
}

/** A guard is a name, or `and` of several. */
function labelOf({ eventType, guard }): string {
  const names = guard === undefined ? [] : (guard.guards ?? [guard]);
  return eventType.replace(':', '') + (names.length > 0 ? ` [${names.join(' and ')}]` : '');
}

const nameOf = (node): string => node.path.join('.');

export function stateDiagram(): string {
  const { root } = applicationMachine;
  const inner = Object.values(root.states).flatMap(transitionsOf);
  const arrows = [...groupBy(inner, ({ source, target }) => `${source.key} --> ${target[0].key}`)].map(
    ([arrow, transitions]) => `  ${arrow}: ${transitions.map(labelOf).join(', ')}`,
  );
  const groups = Object.values(root.states).flatMap(({ key, states }) => {
    const members = Object.keys(states).map((name) => `    ${name}`);
    return members.length > 0 ? [`  state ${key} {`, ...members, '  }'] : [];
  });
  const anywhere = [...root.transitions.values()]
    .flat()
    .map((one) => `- _${one.eventType}_ leads to ${nameOf(one.target[0])}.`);
  return page(
    "An application's states",
    `This is drawn from the machine that decides every application's state. Status shows the outer states, which
[Concepts](../concepts.md#the-states-of-an-application) explains. A guard is in brackets.`,
    ['```mermaid', 'stateDiagram-v2', '  [*] --> Waiting', ...groups, ...arrows, '```'].join('\n'),
    'These events apply in every state that has no arrow of its own for them:',
    anywhere.join('\n'),
    `An application _must wait_ when it needs a new ticket, is frozen, has left the set or cannot be written. It is _set aside_
by a hold or a skip. Passing, Failing, Skipping and Recovering last for one write: an outcome counts only once the
ticket holds it. The events that begin with AllAtOnce are for sets without steps, which have no tickets.`,
  );
}
