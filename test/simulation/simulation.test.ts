import { afterAll, beforeAll, expect, test } from 'vitest';
import { FINDINGS } from './findings.js';
import { scenarioOf, type Scenario, type WriteFault } from './scenario.js';
import { MINUTE, SECOND } from './scheduler.js';
import { buildSimulator } from './simulator.js';
import type { Order, Report } from './worker.js';

const SEEDS = 200;
const LONG = { timeout: 600_000 };

let simulator: Awaited<ReturnType<typeof buildSimulator>>;
let ask: (order: Order) => Promise<Report>;
beforeAll(async () => {
  simulator = await buildSimulator();
  ask = simulator.thread();
});
afterAll(() => simulator.close());

test(`the promises hold under the faults of seeds 1 to ${SEEDS}`, LONG, async () => {
  const checked = new Set<string>();
  for (let seed = 1; seed <= SEEDS; seed += 1) {
    const { violation, checks } = await ask({ scenario: seed });
    expect(violation, `npm run simulate -- --from ${seed} --seeds 1`).toBeUndefined();
    for (const promise in checks) checked.add(promise);
  }
  expect([...checked].sort()).toEqual([
    'Bounded',
    'Cap',
    'Data',
    'Deletion',
    'Dependencies',
    'Evidence',
    'Gates',
    'Once',
    'Order',
    'Progress',
  ]);
});

test('one seed replays one run exactly, whatever ran before it', LONG, async () => {
  const fresh = simulator.thread();
  const traces = new Set<string>();
  for (const seed of [7, 3, 10]) {
    const report = await ask({ scenario: seed, trace: true });
    expect(await fresh({ scenario: seed, trace: true })).toEqual(report);
    expect(report.trace!.length).toBeGreaterThan(20);
    traces.add(report.trace!.join());
  }
  const renoised = await ask({ scenario: { ...scenarioOf(7), noise: 8 }, trace: true });
  expect(traces.add(renoised.trace!.join()).size).toBe(4);
});

const RELEASE: Scenario = {
  noise: 1,
  features: { preSync: true, tidyHooks: true, hashedConfig: true },
  steps: [{ name: 'dev' }, { name: 'prod', maxUpdate: 1 }],
  fleet: { a: 'dev', b: 'prod', c: 'prod' },
  actions: [],
};
const COMMIT = { kind: 'commit', only: undefined, flaw: undefined, webhook: true } as const;

test.for<WriteFault>(['crashBefore', 'crashAfter'])(
  'R2: a release survives a %s at each of its writes',
  LONG,
  async (fault) => {
    const withFaultAt = (nth: number): Scenario => ({
      ...RELEASE,
      actions: [
        { kind: 'writeFault', fault, nth, lasts: SECOND, wait: MINUTE },
        { ...COMMIT, wait: 0 },
        { kind: 'resume', wait: MINUTE },
      ],
    });
    let nth = 1;
    for (; ; nth += 1) {
      const { violation, trace } = await ask({ scenario: withFaultAt(nth), trace: true });
      expect(violation, trace!.join('\n')).toBeUndefined();
      if (!trace!.some((line) => line.includes(`fault: ${fault} at `))) break;
    }
    expect(nth).toBeGreaterThan(40);
  },
);

test('objects restored from a backup, with new UIDs and no status, start no sync and no deletion', LONG, async () => {
  const features = { ...RELEASE.features, selfHeal: true, cascade: true };
  const scenario: Scenario = { ...RELEASE, features, actions: [{ ...COMMIT, wait: MINUTE }], epilogue: 'restore' };
  const { violation, trace } = await ask({ scenario, trace: true });
  expect(violation).toBeUndefined();
  expect(trace!.join('\n')).toMatch(
    /now: restore[^]*shop-2: \w+ Completed[^]*Application c: .*prod#2\.1 Healthy. Synced Healthy/,
  );
});

test.for([{ preSync: true }, {}])(
  'lost events fail no healthy release at its deadline, with %j',
  LONG,
  async (features) => {
    const actions: Scenario['actions'] = [
      { kind: 'dropEvents', of: 'workloads', lasts: 20 * SECOND, wait: MINUTE },
      { ...COMMIT, wait: 0 },
      { kind: 'resume', wait: 12 * MINUTE },
    ];
    const { violation, trace } = await ask({ scenario: { ...RELEASE, features, actions }, trace: true });
    expect(violation).toBeUndefined();
    expect(trace!.join('\n')).not.toContain('DeadlineExceeded');
  },
);

for (const [behaviour, scenario] of Object.entries(FINDINGS)) {
  test(behaviour, LONG, async () => {
    const { violation, trace } = await ask({ scenario, trace: true });
    expect(violation, trace!.join('\n')).toBeUndefined();
  });
}
