import { applicationMachine } from '../src/rollout/application/machine.js';
import { page } from './markdown.js';

export function stateDiagram(): string {
  const arrows = Object.values(applicationMachine.states).flatMap((state) => {
    const events = new Map<string, string[]>();
    for (const { eventType, target = [], guard } of [...state.transitions.values()].flat()) {
      const label = guard ? `${eventType} ${String(guard)}` : eventType;
      for (const { key } of target) events.set(key, [...(events.get(key) ?? []), label]);
    }
    return [...events].map(([target, labels]) => `  ${state.key} --> ${target}: ${labels.join(', ')}`);
  });
  return page(
    "An application's states",
    `The life of one application under one target, drawn from the machine that the controller runs.
[Rollouts](rollouts.md#tickets) says what each state means.`,
    ['```mermaid', 'stateDiagram-v2', `  [*] --> ${String(applicationMachine.config.initial)}`, ...arrows, '```'].join(
      '\n',
    ),
  );
}
