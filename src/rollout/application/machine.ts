import { setup, transition } from 'xstate';
import type { ApplicationState } from '../../api/application-set-status.js';

export type MachineEvent =
  | { type: 'ticket written' }
  | { type: 'operation seen' }
  | { type: 'proven'; byAnotherSync: boolean }
  | { type: 'failed' }
  | { type: 'stayed degraded' }
  | { type: 'relapsed' }
  | { type: 'recovered' }
  | { type: 'deadline passed' }
  | { type: 'set aside' };

const inFlight = {
  proven: 'Healthy',
  failed: 'Failed',
  'stayed degraded': 'Failed',
  'deadline passed': 'Failed',
  'set aside': 'Skipped',
} as const;

/** The life of one application under one target. It holds no timers and no memory: the ticket has both. */
export const applicationMachine = setup({
  types: { events: {} as MachineEvent },
  guards: { 'by another sync': ({ event }) => event.type === 'proven' && event.byAnotherSync },
}).createMachine({
  id: 'application',
  initial: 'Waiting',
  states: {
    Waiting: { on: { 'ticket written': 'Pending', 'set aside': 'Skipped' } },
    Pending: { on: { 'operation seen': 'Progressing', ...inFlight } },
    Progressing: { on: inFlight },
    Healthy: { on: { relapsed: 'Failed', 'ticket written': 'Pending' } },
    Failed: {
      on: {
        proven: { guard: 'by another sync', target: 'Healthy' },
        recovered: 'Healthy',
        'ticket written': 'Pending',
      },
    },
    Skipped: { on: { 'ticket written': 'Pending' } },
  },
});

/** The machine has no context, so each state and event need to be put to it only once. */
const answers = new Map<string, ApplicationState>();

export function stateAfter(state: ApplicationState, event: MachineEvent): ApplicationState {
  const question = `${state} ${Object.values(event).join()}`;
  const known = answers.get(question);
  if (known) return known;
  const [next] = transition(applicationMachine, applicationMachine.resolveState({ value: state, context: {} }), event);
  answers.set(question, next.value);
  return next.value;
}
