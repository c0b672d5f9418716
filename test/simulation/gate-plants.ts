import type { Plant } from './plants.js';
import type { Scenario } from './scenario.js';

const tells =
  (story: Scenario['story'], kind?: string) =>
  (scenario: Scenario): boolean =>
    scenario.story === story && (!kind || scenario.actions.some((action) => action.kind === kind));

/** Replaces a function of the controller. `real` is the one that it replaces. */
const replacing = (file: string, name: string, code: string) => ({
  [`src/rollout/${file}.ts`]: `const real = ${name}; ${name} = ${code};`,
});

/** Each takes away one rule of the gates, and only the oracle on the user's side can tell. */
const PLANTS: Record<string, Omit<Plant, 'breaks'>> = {
  typo: {
    fault: 'a step that passes without an application releases its target all the same',
    needs: tells('typo'),
    patches: {
      ...replacing('application/targets', 'isSameStep', '() => true'),
      ...replacing('gates/empty-step', 'desertionOf', '() => undefined'),
    },
  },
  unapproved: {
    fault: 'a leaver needs no approval',
    needs: (scenario) => tells('leaver')(scenario) && scenario.steps[1].approval,
    patches: replacing(
      'application/assess-leaver',
      'assessDeparture',
      `(...given) => { const found = real(...given); return found && { ...found, flags: found.flags.filter((flag) => flag !== 'departing') }; }`,
    ),
  },
  window: {
    fault: "a delete does not wait for its step's windows",
    needs: (scenario) => tells('leaver')(scenario) && scenario.steps[1].windows,
    patches: replacing(
      'step/deletions',
      'deletionWaitOf',
      `(...given) => (real(...given)?.reason === 'WindowClosed' ? undefined : real(...given))`,
    ),
  },
  pause: {
    fault: 'a delete does not wait for a pause',
    needs: tells('leaver', 'pause'),
    patches: {
      ...replacing(
        'step/deletions',
        'deletionWaitOf',
        `(...given) => (real(...given)?.reason === 'Paused' ? undefined : real(...given))`,
      ),
    },
  },
  freeze: {
    fault: "a delete does not wait for its project's windows",
    needs: tells('leaver', 'freeze'),
    patches: replacing(
      'application/assess-leaver',
      'assessUnwanted',
      '(pipeline, ...rest) => real({ ...pipeline, projects: new Map() }, ...rest)',
    ),
  },
  budget: {
    fault: 'a failure within the budget counts as proof',
    needs: tells('budget'),
    patches: replacing(
      'gates/inputs',
      'readerOf',
      `(...given) => real(...given).map((one) => (one.fate === 'has failed' ? { ...one, verdict: 'passed' } : one))`,
    ),
  },
  skip: {
    fault: 'a skip counts as proof',
    needs: tells('budget', 'skip'),
    patches: replacing(
      'gates/inputs',
      'readerOf',
      `(...given) => real(...given).map((one) => (one.fate === 'was skipped' ? { ...one, verdict: 'passed' } : one))`,
    ),
  },
  dropout: {
    fault: 'a failure is forgotten when its application leaves the step',
    needs: tells('budget', 'remove'),
    patches: replacing('history/departures', 'dropoutsOf', '() => []'),
  },
  frozen: {
    fault: 'a frozen application has no say on what it would read',
    needs: tells('frozen'),
    patches: replacing(
      'gates/inputs',
      'readerOf',
      `(...given) => real(...given).filter((one) => one.verdict !== 'frozen')`,
    ),
  },
  joiners: {
    fault: 'the newcomers on a cluster all start at once',
    needs: tells('joiners'),
    patches: replacing('application/newcomers', 'predecessorOf', '() => undefined'),
  },
  flapping: {
    fault: 'a moment of health ends a relapse',
    needs: tells('flapping'),
    patches: replacing('application/relapse', 'recoveryOf', `() => ({ since: '2000-01-01T00:00:00Z', health: '' })`),
  },
  unready: {
    fault: 'an application without pods counts only at its deadline',
    needs: tells('flapping'),
    patches: replacing('application/relapse', 'reportedAvailability', `() => ({ kind: 'available' })`),
  },
  checks: {
    fault: 'a check that has failed stops nothing',
    needs: tells('checks'),
    patches: {
      'src/rollout/gates/checks.ts': `void [failedCheck, checksProgress];
        failedCheck = () => undefined;
        checksProgress = () => ({ unproven: [], due: [] });`,
    },
  },
  held: {
    fault: 'a held application goes with its set',
    needs: ({ epilogue }) => epilogue === 'heldTeardown',
    patches: replacing('application/namespace-owner', 'withNamespaceOwner', '(application) => application'),
  },
};

export const GATE_PLANTS = Object.fromEntries(
  Object.entries(PLANTS).map(([name, plant]): [string, Plant] => [name, { ...plant, breaks: 'Gates' }]),
);
