import type { GeneratedApplication } from '../api/application.js';
import type { FieldPath } from '../api/validate.js';

/** Argo's reasons for the `ErrorOccurred` condition. */
export type ProblemReason =
  'ApplicationGenerationFromParamsError' | 'RenderTemplateParamsError' | 'ApplicationValidationError';

export interface Problem {
  reason: ProblemReason;
  /** Names the generator, file, field or application at fault. The same cause always gives the same text. */
  message: string;
  /** The field of the set that is at fault, and the line inside it if it is a template. */
  field?: { path: FieldPath; line?: number };
  /** The application that it keeps from being written, where its name could be told. */
  application?: { name: string; labels?: Record<string, string> };
}

/** What a set's generators and template yield. */
export interface Generation {
  /** The valid applications, normalised and sorted by name. */
  applications: GeneratedApplication[];
  /** Only an answer with no problems is complete, and only a complete one authorises a deletion. */
  problems: Problem[];
  /** What had no effect, though it does no harm: a field of a templatePatch that Applications do not have, say. */
  warnings?: string[];
  /** No applications is an everyday answer, as for pull requests, so the deletion guard lets it pass. */
  mayBeEmpty: boolean;
  /** It was refused for the work that it takes, so it is not worth making again from the same inputs. */
  overBudget?: true;
  /** By the name of an application: an identifier of the pull request that it stands for. */
  pullRequests?: ReadonlyMap<string, string>;
}
