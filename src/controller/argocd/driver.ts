import type { EngineDriver } from '../set/context.js';
import { refuseEmptyRenders } from './empty-renders.js';
import { probedHooks, probeHooks } from './hook-probe.js';
import { ARGO_CD } from './traits.js';
import { probedAvailability, probeWorkloads } from './workload-probe.js';

export const ARGO_CD_DRIVER: EngineDriver = {
  traits: ARGO_CD,
  availabilityOf: probedAvailability,
  hooksOf: probedHooks,
  reviewStarts: refuseEmptyRenders,
  probe(scope) {
    const wakeAt = probeWorkloads(scope);
    probeHooks(scope);
    return wakeAt;
  },
};
