import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ARGO_APPLICATION_SETS, ARGO_APPLICATIONS } from '../../src/api/resources.js';
import { generate } from '../../src/generate/generate.js';
import { openArgoFixture } from '../support/argocd.js';
import { inputsOf } from '../support/generator-inputs.js';
import { argoCdObstacle } from '../support/launchers/argocd.js';
import { comparable } from '../support/recorded-cases.js';

const FILES = {
  'apps/a/config.yaml': 'id: a\nsize: { cpu: 1 }\nvalues: { own: x }\nnone: null',
  'apps/b c/config.yaml': '- { id: b }\n- null',
  'apps/[d]/config.yaml': 'id: d',
  'other/list.yaml': '- 1',
};
const REPO = 'REPOSITORY';
const list = (...elements) => ({ list: { elements } });
const one = list({ id: 'a' });
const git = (more) => ({ git: { repoURL: REPO, revision: 'main', ...more } });
const files = (path, more = {}) => git({ files: [{ path }], ...more });
const matrix = (...generators) => ({ matrix: { generators } });
const merge = (...generators) => ({ merge: { mergeKeys: ['id'], generators } });
const helm = (valuesObject) => ({ source: { repoURL: REPO, path: 'x', helm: { valuesObject } } });
const overriding = (spec, metadata = {}) => ({
  list: { ...one.list, template: { metadata, spec: { project: '', destination: {}, ...spec } } },
});
const BY_ROW = '{{ toJson . | sha1sum | trunc 8 }}';

/** Corners that the recorded cases leave open. Each application carries its whole row. */
const CASES = {
  "a generator's valuesObject": { generators: [overriding(helm({ b: 2 }))], app: helm({ a: 1 }) },
  "a generator's empty label": {
    generators: [overriding({}, { labels: { a: '', b: '' } })],
    metadata: { labels: { a: 'x' } },
  },
  "a generator's false prune": {
    generators: [overriding({ syncPolicy: { automated: { prune: false } } })],
    app: { syncPolicy: { automated: { enabled: false, prune: true } } },
  },
  "a generator's false enabled": {
    generators: [overriding({ syncPolicy: { automated: { enabled: false } } })],
    app: { syncPolicy: { automated: { enabled: true } } },
  },
  'nulls and empty values in valuesObject': { app: helm({ a: null, b: [null, ''], c: {}, '{{ .id }}': [] }) },
  'an empty project': { app: { project: '' } },
  'finalizers in a patch': {
    metadata: { finalizers: ['a.test/x', 'a.test/y'] },
    templatePatch: 'metadata: {finalizers: [a.test/z, a.test/x]}',
  },
  'a patch in another case': { templatePatch: 'spec: {source: {targetrevision: v1, nope: 1}}' },
  'a patch that replaces': { templatePatch: 'spec: {source: {$patch: replace, repoURL: other, chart: c}}' },
  'a patch with a number for a string': { templatePatch: 'metadata: {labels: {a: 1}}' },
  'a patch with null members': {
    templatePatch: 'spec: {info: [{name: a, value: null}], syncPolicy: {automated: null}}',
  },
  'a patch of comments': { templatePatch: '# nothing\n' },
  'a patch of a valuesObject': {
    app: helm({ a: 1, b: 2 }),
    templatePatch: 'spec: {source: {helm: {valuesObject: {b: null, c: {d: null, e: 1}}}}}',
  },
  'overrides of another type': {
    generators: [merge(list({ id: 'a', m: { k: 1 }, s: 'x', n: 1 }), list({ id: 'a', m: 'x', s: { k: 1 }, n: null }))],
  },
  'a scalar over a list': { generators: [merge(list({ id: 'a', l: [1], e: [1] }), list({ id: 'a', l: 'x', e: [] }))] },
  'null in a matrix': { generators: [matrix(list({ id: 'a', n: null }), list({ n: 1, o: null }))] },
  "a second child's values": { generators: [matrix(one, files('apps/a/*', { values: { v: '{{ .size.cpu }}' } }))] },
  "a second child's values under missingkey=error": {
    generators: [matrix(one, { clusters: { values: { v: '{{ .server }}' } } })],
    goTemplateOptions: ['missingkey=error'],
  },
  'two kinds in one entry': { generators: [{ ...one, clusters: {} }] },
  'an entry with no generator': { generators: [one, {}] },
  'scalars in elementsYaml': {
    generators: [{ list: { elements: [], elementsYaml: '[{id: a, n: 1000000, on: yes}]' } }],
  },
  'files with odd names and null items': { generators: [files('apps/')] },
  'a pathspec with classes': { generators: [files('apps/[!b]/*'), files('apps/[d]'), files('apps/[[:alpha:]] c/*')] },
  'a list of scalars in a file': { generators: [files('other/*')] },
  'only excluded directories': { generators: [one, git({ directories: [{ path: 'apps/a', exclude: true }] })] },
  'only excluded files': { generators: [one, git({ files: [{ path: 'other/*', exclude: true }] })] },
  'an escaped directory pattern': { generators: [git({ directories: [{ path: 'apps/\\[d\\]' }] })] },
  'a selector on a null': {
    generators: [{ ...list({ id: 'a', n: null }), selector: { matchLabels: { n: '<nil>' } } }],
  },
  'a key set in the name': { metadata: { name: 'set-{{ $_ := set . "k" "v" }}{{ .id }}' } },
  'numbers in a legacy matrix': {
    goTemplate: false,
    generators: [matrix(one, { list: { elements: [], elementsYaml: '[{count: 1000000, m: {k: [1]}}]' } })],
    metadata: { name: 'legacy-{{id}}', annotations: { row: '{{count}} {{m}}' } },
  },
};

const obstacle = await argoCdObstacle();

describe.skipIf(obstacle)(
  `a set gives what a running Argo CD gives${obstacle ? ` (skipped: ${obstacle})` : ''}`,
  () => {
    let t;
    const setOf = ([, { generators = [one], metadata, app, ...spec }], index) => {
      const template = {
        metadata: { name: `c${index}-${BY_ROW}`, annotations: { row: '{{ toJson . }}' }, ...metadata },
        spec: { project: 'default', source: { repoURL: REPO, path: 'x' }, destination: { name: 'in-cluster' }, ...app },
      };
      const set = {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'ApplicationSet',
        metadata: { name: `c${index}`, namespace: t.namespace },
        spec: { goTemplate: true, generators, template, ...spec },
      };
      return JSON.parse(JSON.stringify(set).replaceAll(REPO, t.repo.url));
    };

    beforeAll(async () => {
      t = await openArgoFixture({ setController: true });
      await t.repo.commit(FILES);
      for (const set of Object.entries(CASES).map(setOf)) await t.api.create(ARGO_APPLICATION_SETS, set);
    });
    afterAll(() => t?.stop());

    for (const [index, entry] of Object.entries(CASES).entries()) {
      test(entry[0], async () => {
        const set = setOf(entry, index);
        const failed = await t.eventually(async () => {
          const { status } = await t.api.get(ARGO_APPLICATION_SETS, set.metadata);
          return status.conditions.find(({ type }) => type === 'ErrorOccurred') ?? false;
        });
        const { items } = await t.api.list(ARGO_APPLICATIONS, { namespace: t.namespace });
        const theirs = items.filter(({ metadata }) => metadata.ownerReferences[0].name === set.metadata.name);
        const ours = await generate(set, inputsOf({ repos: { [t.repo.url]: FILES } }));
        expect(ours.problems.length > 0, `${failed.message} ${ours.problems[0]?.message}`).toBe(
          failed.status === 'True',
        );
        if (failed.status !== 'True') expect(comparable(ours.applications)).toEqual(comparable(theirs));
      });
    }
  },
);
