import type { GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { PreviewInputs } from './inputs.js';

/** An Application as it is before the change. */
export interface Existing {
  application: GeneratedApplication;
  /** The revisions that it runs, one per source, where they are known. */
  revisions?: string[];
  /** Its set, as it will be. Absent for an Application that no set owns. */
  set?: ApplicationSet;
  /** Why the set that now generates its name may not write it. */
  conflict?: string;
}

/** What a change is compared against. */
export interface Baseline {
  /** By `namespace/name`. */
  applications: Map<string, Existing>;
  inputs: PreviewInputs;
  /** What an existing Application becomes when its set writes it. */
  revise?(existing: GeneratedApplication, generated: GeneratedApplication, set: ApplicationSet): GeneratedApplication;
}
