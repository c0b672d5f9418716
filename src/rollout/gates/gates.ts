import { approvalGate } from './approval.js';
import { budgetGate } from './budget.js';
import { failedCheckGate } from './checks.js';
import { deletionOrderGate } from './deletion-order.js';
import { departedWorkGate } from './departed-work.js';
import { cycleGate } from './dependency-cycle.js';
import { degradingGate, earlierStepGate } from './earlier-step.js';
import { emptyStepGate } from './empty-step.js';
import { formerMembersGate } from './former-members.js';
import { frozenGate } from './frozen.js';
import type { Gate, GateInput, GateResult } from './gate.js';
import { inputGate } from './inputs.js';
import { nothingProvenGate } from './nothing-proven.js';
import { pauseGate } from './pause.js';
import { soakGate } from './soak.js';
import { unplannedEditGate } from './unplanned-edit.js';
import { windowGate } from './windows.js';

/** In the order in which they are asked. The first that is closed gives status its reason. */
const GATES: readonly Gate<GateInput>[] = [
  budgetGate,
  failedCheckGate,
  emptyStepGate,
  frozenGate,
  departedWorkGate,
  inputGate,
  earlierStepGate,
  formerMembersGate,
  approvalGate,
  cycleGate,
  pauseGate,
  unplannedEditGate,
  windowGate,
  degradingGate,
  deletionOrderGate,
  nothingProvenGate,
  soakGate,
];

/** The result of the first gate that holds the action up. If none does, what the open ones want on record. */
export function askGates(input: GateInput): GateResult {
  let record: GateResult['record'];
  for (const gate of GATES) {
    const result = gate.guards.includes(input.action) ? gate.check(input) : undefined;
    if (result?.wait) return result;
    if (result?.record) record = { ...record, ...result.record };
  }
  return { record };
}
