/** Makes the files in crds/ from the schemas in src/api. */
import { applicationSetSpec } from '../src/api/application-set.js';
import { applicationSetStatus } from '../src/api/application-set-status.js';
import { applicationSpec, operation } from '../src/api/application-spec.js';
import { applicationStatus } from '../src/api/application-status.js';
import type { Manifest, Resource } from '../src/api/object.js';
import { projectSpec } from '../src/api/project.js';
import { APPLICATION_SETS, APPLICATIONS, PROJECTS, ROLLOUTS, STRATEGIES } from '../src/api/resources.js';
import { COMMAND_FIELDS, MAX_COMMAND_BYTES, rolloutSpec, rolloutStatus } from '../src/api/rollout.js';
import { rollingSync } from '../src/api/rollout-strategy.js';
import { duration } from '../src/lib/time.js';
import { addRule, at, makeSchemaless, structuralOf, visit, type Structural } from './structural-schema.js';

interface Column {
  name: string;
  type: 'string' | 'integer' | 'date';
  jsonPath: string;
  /** 1 shows it only with `-o wide`. */
  priority?: 1;
}

interface Definition {
  resource: Resource;
  shortNames: string[];
  description: string;
  fields: Record<string, Structural>;
  statusSubresource: boolean;
  columns: Column[];
}

const KEEP = { keepUnknown: true };
const PRUNE = { keepUnknown: false };
const STEP = 'steps[]';
const CRON = '^ *(@[a-z]+|[-0-9A-Za-z*?/,]+( +[-0-9A-Za-z*?/,]+){4}) *$';

/** A rule gives a message that people can act on, where a pattern would print itself. */
function explainDurations(root: Structural): void {
  const { pattern } = structuralOf(duration, PRUNE);
  visit(root, (node) => {
    if (node.pattern !== pattern) return;
    delete node.pattern;
    addRule(node, `self.matches('${pattern}')`, 'must be a duration such as 90s, 10m or 1h30m');
  });
}

/** The server prices a rule on an int-or-string for a 3 MB string, so inside a list only a pattern is affordable. */
function constrainAmounts(spec: Structural): void {
  const [maxFailures, maxUpdate] = [at(spec, `${STEP}.maxFailures`), at(spec, `${STEP}.maxUpdate`)];
  for (const node of [maxFailures, maxUpdate]) delete node['x-kubernetes-validations'];
  Object.assign(maxFailures, { minimum: 0, pattern: '^([0-9]{1,9}|([0-9]{1,2}|100)%)$' });
  // This field is Argo's, so every number and percentage is let in, and the controller reports those out of range.
  maxUpdate.pattern = '^[-+]?[0-9]+%?$';
}

/** The rules of a set's `rollingSync`, which are those of a RolloutStrategy's spec. */
function constrainRollingSync(spec: Structural): Structural {
  // Argo's CRD requires neither key nor operator. The controller reports what is missing.
  delete at(spec, `${STEP}.matchExpressions[]`).required;
  explainDurations(spec);
  constrainAmounts(spec);
  addRule(
    at(spec, 'steps'),
    'self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name == a.name))',
    'step names must be unique',
  );
  addRule(
    at(spec, `${STEP}.windows[].schedule`),
    `self.matches('${CRON}')`,
    'must be five cron fields, such as "0 9 * * 1-5"',
  );
  addRule(
    at(spec, `${STEP}.checks`),
    'self.all(a, self.exists_one(b, b.name == a.name))',
    'check names must be unique',
  );
  addRule(
    at(spec, `${STEP}.checks[]`),
    'has(self.prometheus) != has(self.http)',
    'a check needs exactly one of prometheus and http',
  );
  return spec;
}

function setSpec(): Structural {
  const spec = structuralOf(applicationSetSpec, KEEP);
  for (const kind of ['matrix', 'merge']) makeSchemaless(at(spec, `generators[].${kind}.generators[]`));
  constrainRollingSync(at(spec, 'strategy.rollingSync'));
  explainDurations(spec);
  addRule(
    at(spec, 'strategy'),
    '!has(self.ref) || !has(self.rollingSync)',
    'give either ref or rollingSync, and not both',
  );
  return spec;
}

function strategySpec(): Structural {
  const spec = constrainRollingSync(structuralOf(rollingSync, KEEP));
  addRule(spec, 'has(self.steps) && size(self.steps) > 0', 'needs at least one entry in steps');
  return spec;
}

/** Bounds the bytes that commands take in JSON: an entry's keys and soak take up to 140, and an escaped character up to 6. */
function limitCommands(spec: Structural): void {
  const escaped = String.raw`r'[\x00-\x1f"&<>\\\x{2028}\x{2029}]'`;
  const bytesOf = (field: string): string =>
    `(has(e.${field}) ? size(bytes(e.${field})) + 5 * size(e.${field}.findAll(${escaped})) : 0)`;
  const sums = Object.entries({ approvals: 'step', promotions: 'step', expedites: 'step', skips: 'application' }).map(
    ([list, subject]) => {
      const entry = ['140', ...[subject, 'by', 'at', 'reason'].map(bytesOf)].join(' + ');
      return `(has(self.${list}) ? self.${list}.map(e, ${entry}).sum() : 0)`;
    },
  );
  const message = `approvals, promotions, expedites and skips may take ${MAX_COMMAND_BYTES / 1024} KiB together; give a shorter reason, or hold the application`;
  addRule(spec, `${sums.join(' + ')} <= ${MAX_COMMAND_BYTES}`, message);
}

function immutableRolloutSpec(): Structural {
  const spec = structuralOf(rolloutSpec, PRUNE);
  explainDurations(spec);
  limitCommands(spec);
  for (const field of Object.keys(rolloutSpec.shape).filter((name) => !COMMAND_FIELDS.includes(name))) {
    addRule(at(spec, field), 'self == oldSelf', 'is immutable');
    if (!spec.required?.includes(field)) {
      addRule(spec, `has(self.${field}) == has(oldSelf.${field})`, `${field} is immutable`);
    }
  }
  return spec;
}

/**
 * Every write of an Application costs by its schema and by its managedFields. So the copies of the spec and the long
 * lists are schemaless, and each part has one owner rather than one per field.
 */
function light(schema: Structural, description: string): Structural {
  const schemaless = ['source', 'sources[]', 'comparedTo', 'operation', 'syncResult', 'resources[]', 'history[]'];
  visit(schema, (node, name) => {
    if (schemaless.includes(name)) makeSchemaless(node);
  });
  return { ...schema, description, 'x-kubernetes-map-type': 'atomic' };
}

/** A column shows the first of its matches. */
const FIRST_OPEN_STEP = '.status.steps[?(@.phase!="Passed")].name';

const ready = (field: string): string => `.status.conditions[?(@.type=="Ready")].${field}`;

const applicationSet = (): Definition => ({
  resource: APPLICATION_SETS,
  shortNames: ['fset'],
  description: 'Generates Applications, and moves each change through them step by step.',
  fields: {
    spec: { ...setSpec(), description: 'The Applications to generate, and how changes reach them.' },
    status: { ...structuralOf(applicationSetStatus, KEEP), description: 'Where the set stands.' },
  },
  statusSubresource: true,
  columns: [
    { name: 'Ready', type: 'string', jsonPath: ready('status') },
    { name: 'Reason', type: 'string', jsonPath: ready('reason') },
    { name: 'Rollout', type: 'integer', jsonPath: '.status.rollout' },
    { name: 'Step', type: 'string', jsonPath: FIRST_OPEN_STEP },
    { name: 'Healthy', type: 'integer', jsonPath: '.status.healthy' },
    { name: 'Applications', type: 'integer', jsonPath: '.status.applications' },
    { name: 'Waiting-healthy', type: 'integer', jsonPath: '.status.waitingHealthy', priority: 1 },
    { name: 'Lanes', type: 'integer', jsonPath: '.status.laneCounts.total', priority: 1 },
    { name: 'Revision', type: 'string', jsonPath: '.status.sources[0].revision', priority: 1 },
    { name: 'Message', type: 'string', jsonPath: ready('message'), priority: 1 },
  ],
});

const rollout = (): Definition => ({
  resource: ROLLOUTS,
  shortNames: ['froll'],
  description: 'One numbered release of an ApplicationSet.',
  fields: {
    spec: { ...immutableRolloutSpec(), description: 'What is released, and what people have asked of the release.' },
    status: { ...structuralOf(rolloutStatus, KEEP), description: 'Where each step stands with it.' },
  },
  statusSubresource: true,
  columns: [
    { name: 'Set', type: 'string', jsonPath: '.spec.set' },
    { name: 'Lane', type: 'string', jsonPath: '.spec.lane' },
    { name: 'Number', type: 'integer', jsonPath: '.spec.number' },
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    { name: 'Step', type: 'string', jsonPath: FIRST_OPEN_STEP },
    { name: 'Restores', type: 'integer', jsonPath: '.spec.restores', priority: 1 },
    { name: 'Subject', type: 'string', jsonPath: '.spec.pins[0].subject' },
    { name: 'Revision', type: 'string', jsonPath: '.spec.pins[0].revision', priority: 1 },
  ],
});

const strategy = (): Definition => ({
  resource: STRATEGIES,
  shortNames: ['fstrat'],
  description: 'Steps, gates and lanes that the sets of a namespace can share.',
  fields: { spec: { ...strategySpec(), description: "What a set's strategy.rollingSync would hold." } },
  statusSubresource: false,
  columns: [
    { name: 'Lanes by', type: 'string', jsonPath: '.spec.lanes.by' },
    { name: 'On failure', type: 'string', jsonPath: '.spec.onFailure' },
  ],
});

const application = (): Definition => ({
  resource: APPLICATIONS,
  shortNames: ['fapp'],
  description: 'Manifests from a source, kept in a cluster.',
  fields: {
    spec: { ...structuralOf(applicationSpec, KEEP), description: 'The source, the destination and the sync policy.' },
    operation: light(structuralOf(operation, KEEP), 'Set this to start a sync. It is removed when the sync ends.'),
    status: light(structuralOf(applicationStatus, KEEP), 'Sync state, health and the last operation.'),
  },
  // One guarded write must change spec, operation and status together.
  statusSubresource: false,
  columns: [
    { name: 'Sync', type: 'string', jsonPath: '.status.sync.status' },
    { name: 'Health', type: 'string', jsonPath: '.status.health.status' },
    { name: 'Operation', type: 'string', jsonPath: '.status.operationState.phase' },
    { name: 'Revision', type: 'string', jsonPath: '.status.sync.revision', priority: 1 },
    { name: 'Project', type: 'string', jsonPath: '.spec.project', priority: 1 },
  ],
});

const project = (): Definition => ({
  resource: PROJECTS,
  shortNames: ['fproj'],
  description: 'What a group of Applications may deploy, from where and to where.',
  fields: { spec: { ...structuralOf(projectSpec, PRUNE), description: 'The rules.' } },
  statusSubresource: false,
  columns: [{ name: 'Description', type: 'string', jsonPath: '.spec.description' }],
});

function crdOf({ resource, shortNames, description, fields, statusSubresource, columns }: Definition): Manifest {
  const { group, version, kind, plural } = resource;
  const envelope = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  const schema = { type: 'object', description, required: ['spec'], properties: { ...envelope, ...fields } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, labels: { 'app.kubernetes.io/part-of': 'fleetstep' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        shortNames,
        categories: ['fleetstep'],
      },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          ...(statusSubresource && { subresources: { status: {} } }),
          additionalPrinterColumns: [
            ...columns,
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
          ],
          schema: { openAPIV3Schema: schema },
        },
      ],
    },
  };
}

/** The CRDs of the five kinds, as `crds/` holds them. */
export function customResourceDefinitions(): Manifest[] {
  return [applicationSet(), rollout(), strategy(), application(), project()].map(crdOf);
}
