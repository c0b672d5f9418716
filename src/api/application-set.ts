import { z } from 'zod';
import { CONFIRM_DELETION } from './annotations.js';
import type { ApplicationSetStatus } from './application-set-status.js';
import { applicationSpec } from './application-spec.js';
import { generator } from './generators.js';
import { flag, list, text, textMap, texts, type KubeObject } from './object.js';
import { rollingSync, strategyName } from './rollout-strategy.js';
import { amount } from './step.js';

const template = z.strictObject({
  metadata: z
    .strictObject({
      name: text('Name of each Application.'),
      namespace: text("Has no effect: Applications live in the set's namespace."),
      labels: textMap('Its labels. Steps select by these.'),
      annotations: textMap('Its annotations.'),
      finalizers: texts("Its finalizers. Default: the one that deletes the application's objects with it."),
    })
    .describe('Metadata of each Application.'),
  spec: applicationSpec.describe('Spec of each Application.'),
});

const strategy = z.strictObject({
  type: text('RollingSync moves each change through the steps. AllAtOnce, the default, writes it everywhere.'),
  deletionOrder: text('Reverse deletes applications from the last step to the first. Default: AllAtOnce.'),
  ref: strategyName.describe('A RolloutStrategy of this namespace, in place of rollingSync.').optional(),
  rollingSync: rollingSync.describe('Settings of the RollingSync strategy.').optional(),
});

const syncPolicy = z.strictObject({
  applicationsSync: z
    .enum(['sync', 'create-update', 'create-delete', 'create-only'])
    .describe('What the set may do to its Applications. Default: sync, which is everything.')
    .optional(),
  preserveResourcesOnDeletion: flag("Leave an application's objects in place when it is deleted."),
  deletionGuard: z
    .strictObject({ max: amount.describe('Default: 25%, but never below 3 applications.').optional() })
    .describe('Hold a deletion of more applications than this until a person confirms it.')
    .optional(),
});

export const applicationSetSpec = z.strictObject({
  generators: z.array(generator).describe('Sources of rows. Each row becomes one Application.'),
  template: template.describe('The Application to make from each row.'),
  templatePatch: text('A template whose output is merged into each Application.'),
  goTemplate: flag('Read templates as Go templates, not as plain {{tags}}.'),
  goTemplateOptions: texts('Options of Go templates, such as missingkey=error.'),
  strategy: strategy.describe('How changes reach the applications.').optional(),
  syncPolicy: syncPolicy.describe('How Applications are written and deleted.').optional(),
  preservedFields: z
    .strictObject({ annotations: texts('Annotation keys.'), labels: texts('Label keys.') })
    .describe('Metadata that others may set on the Applications.')
    .optional(),
  ignoreApplicationDifferences: list(
    z.strictObject({
      name: text('Only the Application of this name.'),
      jsonPointers: texts('Fields, as JSON pointers.'),
      jqPathExpressions: texts('Fields, as jq paths.'),
    }),
    'Fields that others may change on the Applications.',
  ),
  applyNestedSelectors: flag('Has no effect: nested selectors always apply.'),
});
export type ApplicationSetSpec = z.infer<typeof applicationSetSpec>;

export interface ApplicationSet extends KubeObject {
  spec: ApplicationSetSpec;
  status?: ApplicationSetStatus;
}

/** The annotation that confirms held deletions: a token, and after a colon the lanes, if it is not for all. */
export function confirmationOn({ metadata }: ApplicationSet): { token?: string; lanes?: string[] } {
  const [token, lanes] = metadata.annotations?.[CONFIRM_DELETION]?.split(':') ?? [];
  return { token, lanes: lanes?.split(',') };
}
