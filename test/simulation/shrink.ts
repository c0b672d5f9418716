import { run } from './run.js';
import type { Scenario } from './scenario.js';
import type { Broken } from './world/world.js';

/** Any change moves the latencies too, so a simpler scenario gets a few tries at the same race. */
const TRIES = 4;

const without = <T extends object>(object: T, key: string) =>
  Object.fromEntries(Object.entries(object).filter(([other]) => other !== key)) as T;
const setKeys = (object: object) => Object.keys(object).filter((key) => object[key] !== undefined && key !== 'name');

function* simpler(scenario: Scenario): Generator<Scenario> {
  const { actions, features, fleet, steps, epilogue, lanes, wiring } = scenario;
  for (let size = actions.length; size >= 1; size >>= 1) {
    for (let end = actions.length; end >= size; end -= size)
      yield { ...scenario, actions: actions.toSpliced(end - size, size) };
  }
  if (epilogue) yield { ...scenario, epilogue: undefined };
  if (lanes) yield { ...scenario, lanes: lanes.maxConcurrent ? {} : undefined };
  for (const app in wiring?.dependencies)
    yield { ...scenario, wiring: { dependencies: without(wiring.dependencies, app) } };
  for (const key of setKeys(features)) yield { ...scenario, features: without(features, key) };
  if (Object.keys(fleet).length > 1) for (const app in fleet) yield { ...scenario, fleet: without(fleet, app) };
  for (const [index, step] of steps.entries()) {
    if (steps.length > 1) yield { ...scenario, steps: steps.toSpliced(index, 1) };
    for (const key of setKeys(step)) yield { ...scenario, steps: steps.with(index, without(step, key)) };
  }
}

/** The simplest scenario found, within a number of runs, that still breaks the same promise. */
export async function shrink(failing: Scenario, promise: Broken, budget = 600): Promise<Scenario> {
  for (const candidate of simpler(failing)) {
    for (let attempt = 0; attempt < TRIES; attempt += 1) {
      if ((budget -= 1) < 0) return failing;
      const scenario = { ...candidate, noise: candidate.noise + attempt };
      if ((await run(scenario)).violation?.promise === promise) return shrink(scenario, promise, budget);
    }
  }
  return failing;
}
