/**
 * The only source of an application's state. The machine has no timers and no memory, since the ticket has both: each
 * reconcile resumes it from the ticket, and sends it what the Application shows now.
 */
import { and, setup, transition } from 'xstate';
import type { ApplicationState } from '../../api/application-set-status.js';
import type { Outcome, Ticket } from '../../api/ticket.js';

/** What ties a sync to a ticket. evidence.ts works both out. */
export interface SyncIdentity {
  ownOperationId: boolean;
  pinnedRevision: boolean;
}

type PlainEvent =
  | 'ticket written'
  | 'found at its target'
  | 'predecessor failed'
  | 'dependency failed'
  | 'render is empty'
  | 'sync failed'
  | 'hook failed'
  | 'deadline passed'
  | 'aborted'
  | 'outcome stored'
  | 'turned unhealthy'
  | 'symptoms gone'
  | 'stayed unhealthy'
  | 'must wait'
  | 'set aside'
  | 'deleted'
  | 'deletion stuck'
  | `AllAtOnce: ${'changing' | 'settled' | 'broken'}`;

export type AppEvent =
  | { type: PlainEvent }
  | ({ type: 'sync seen' | 'sync succeeded' | 'sync in history' } & SyncIdentity)
  | { type: 'healthy'; byAnotherSync: boolean }
  | { type: 'healthy again'; lasted: boolean; retried: boolean };

const [PASSING, FAILING] = ['#app.Progressing.Passing', '#app.Progressing.Failing'];
const [SYNCING, VERIFYING] = ['#app.Progressing.Syncing', '#app.Progressing.Verifying'];
const [HEALTHY, ENDED, RELAPSED] = ['#app.Healthy', '#app.Failed.Ended', '#app.Failed.Relapsed'];

/** How a ticket ends before its evidence is in. */
const CUT_SHORT = { 'deadline passed': FAILING, aborted: FAILING, 'set aside': '#app.Progressing.Skipping' };

export const applicationMachine = setup({
  types: { events: {} as AppEvent },
  guards: {
    'its own operation ID': ({ event }) => 'ownOperationId' in event && event.ownOperationId,
    'its pinned revision': ({ event }) => 'pinnedRevision' in event && event.pinnedRevision,
    'by another sync': ({ event }) => event.type === 'healthy' && event.byAnotherSync,
    'for two minutes': ({ event }) => event.type === 'healthy again' && event.lasted,
    'after a retry': ({ event }) => event.type === 'healthy again' && event.retried,
  },
}).createMachine({
  id: 'app',
  initial: 'Waiting',
  on: {
    'must wait': '.Waiting',
    'set aside': '.Skipped',
    deleted: '.Progressing.Deleting',
    'deletion stuck': ENDED,
  },
  states: {
    Waiting: {
      on: {
        'ticket written': 'Pending',
        'found at its target': PASSING,
        'predecessor failed': ENDED,
        'dependency failed': ENDED,
        'AllAtOnce: changing': SYNCING,
        'AllAtOnce: settled': HEALTHY,
        'AllAtOnce: broken': ENDED,
      },
    },
    Pending: {
      on: {
        'sync seen': [
          { guard: 'its own operation ID', target: SYNCING },
          { guard: 'its pinned revision', target: SYNCING },
        ],
        'sync in history': { guard: and(['its own operation ID', 'its pinned revision']), target: VERIFYING },
        'render is empty': FAILING,
        ...CUT_SHORT,
      },
    },
    Progressing: {
      initial: 'Syncing',
      states: {
        Syncing: {
          on: {
            'sync succeeded': { guard: 'its pinned revision', target: VERIFYING },
            'sync failed': FAILING,
            ...CUT_SHORT,
          },
        },
        Verifying: { on: { healthy: PASSING, 'hook failed': FAILING, 'stayed unhealthy': FAILING, ...CUT_SHORT } },
        // An outcome counts only once the ticket holds it.
        Passing: { on: { 'outcome stored': HEALTHY } },
        Failing: { on: { 'outcome stored': ENDED } },
        Skipping: { on: { 'outcome stored': '#app.Skipped' } },
        // It has passed, is not Healthy now, and does not count as a failure yet.
        Unhealthy: { on: { 'symptoms gone': HEALTHY, 'stayed unhealthy': RELAPSED } },
        Deleting: {},
      },
    },
    Healthy: { on: { 'turned unhealthy': 'Progressing.Unhealthy', 'stayed unhealthy': RELAPSED } },
    Failed: {
      initial: 'Ended',
      states: {
        Ended: { on: { healthy: { guard: 'by another sync', target: 'Recovering' } } },
        Relapsed: {
          on: {
            'healthy again': [
              { guard: 'for two minutes', target: 'Recovering' },
              { guard: 'after a retry', target: 'Recovering' },
            ],
          },
        },
        Recovering: { on: { 'outcome stored': HEALTHY } },
      },
    },
    Skipped: {},
  },
});

type Node =
  | Exclude<ApplicationState, 'Progressing' | 'Failed'>
  | `Progressing.${'Syncing' | 'Verifying' | 'Passing' | 'Failing' | 'Skipping' | 'Unhealthy' | 'Deleting'}`
  | `Failed.${'Ended' | 'Relapsed' | 'Recovering'}`;

declare const fromMachine: unique symbol;

export interface MachineState {
  node: Node;
  /** What status shows. The brand makes the compiler refuse a state that was chosen anywhere else. */
  state: ApplicationState & { [fromMachine]: true };
}

const stateAt = (node: Node): MachineState => ({ node, state: node.split('.')[0] as MachineState['state'] });

/** The machine has no context, so each question is put to it only once. */
const answers = new Map<string, MachineState>();

/** The state after an event. It stays the same if the event does not apply there, or no guard lets it through. */
export function send({ node }: Pick<MachineState, 'node'>, event: AppEvent): MachineState {
  const question = `${node} ${JSON.stringify(event)}`;
  const known = answers.get(question);
  if (known) return known;
  const [parent = '', child] = node.split('.');
  const before = applicationMachine.resolveState({ value: child ? { [parent]: child } : parent, context: {} });
  const [{ value }] = transition(applicationMachine, before, event);
  const after = stateAt((typeof value === 'string' ? value : Object.entries(value).flat().join('.')) as Node);
  answers.set(question, after);
  return after;
}

export const WAITING = stateAt('Waiting');
export const PENDING = send(WAITING, { type: 'ticket written' });

const STORED = {
  Healthy: stateAt('Healthy'),
  Failed: stateAt('Failed.Ended'),
  Skipped: stateAt('Skipped'),
  unhealthy: stateAt('Progressing.Unhealthy'),
  relapsed: stateAt('Failed.Relapsed'),
};

/** The state that a ticket has stored. */
export function resume({ outcome, relapse, unhealthySince, unavailableSince }: Ticket): MachineState {
  if (outcome?.state !== 'Healthy') return outcome ? STORED[outcome.state] : PENDING;
  if (relapse) return STORED.relapsed;
  return (unhealthySince ?? unavailableSince) ? STORED.unhealthy : STORED.Healthy;
}

/** The outcome that the ticket is to store, in a state that only waits for that write. */
export function outcomeToStore(from: MachineState): Outcome['state'] | undefined {
  const { node, state } = send(from, { type: 'outcome stored' });
  return node === from.node ? undefined : (state as Outcome['state']);
}

/** It has passed, and does not count as a failure. */
export const hasPassed = ({ node }: MachineState): boolean => node === 'Healthy' || node === 'Progressing.Unhealthy';
