import { on } from 'node:events';
import { parentPort } from 'node:worker_threads';
import { run } from './run.js';
import { scenarioOf, type Scenario } from './scenario.js';
import { shrink } from './shrink.js';

export interface Order {
  scenario: number | Scenario;
  trace?: boolean;
  shrink?: boolean;
  record?: boolean;
}

export type Report = Awaited<ReturnType<typeof run>> & { scenario?: Scenario; trace?: string[]; recording?: string[] };

async function carryOut(order: Order): Promise<Report> {
  let scenario = typeof order.scenario === 'number' ? scenarioOf(order.scenario) : order.scenario;
  // Conflicts are routine, and their stacks would be a large part of a run's cost.
  Error.stackTraceLimit = 0;
  const recording = order.record ? [] : undefined;
  const result = await run(scenario, undefined, recording);
  if (!order.trace) return { ...result, recording };
  if (order.shrink && result.violation) scenario = await shrink(scenario, result.violation.promise);
  Error.stackTraceLimit = 10;
  const trace: string[] = [];
  return { ...(await run(scenario, trace, order.record ? [] : undefined)), scenario, trace };
}

for await (const [order] of on(parentPort!, 'message')) parentPort!.postMessage(await carryOut(order));
