import { describe, expect, test } from 'vitest';
import { HOLD, RESOURCES_FINALIZER, TICKET } from '../../src/api/annotations.js';
import { normaliseSpec } from '../../src/api/normal-spec.js';
import { requeueInterval } from '../../src/generate/refresh.js';
import { reviseApplication } from '../../src/generate/revise.js';

const repoURL = 'https://git.example.test/shop.git';
const app = (spec = {}, metadata = {}) => ({
  metadata: { name: 'cart', ...metadata },
  spec: { project: 'default', destination: { name: 'in-cluster' }, source: { repoURL, path: 'a' }, ...spec },
});
const revise = (live, generated, spec = {}) => reviseApplication(live, generated, { spec });
const ignoring = (rule) => ({ ignoreApplicationDifferences: [rule] });

describe('the normaliser', () => {
  test('R14: a spec equals itself after another writer has stripped its empty blocks', () => {
    const written = app({
      source: { repoURL, path: '', helm: { parameters: [] }, directory: { recurse: false, jsonnet: {} } },
      syncPolicy: { syncOptions: [] },
    }).spec;
    expect(normaliseSpec(written)).toEqual(app({ source: { repoURL } }).spec);
  });

  test('keeps the empty values that mean something', () => {
    const { spec } = app({
      source: { repoURL, plugin: {}, helm: { valuesObject: { a: '', b: {}, c: false } } },
      syncPolicy: { automated: { enabled: false }, managedNamespaceMetadata: { labels: { bare: '' } } },
      info: [{ name: 'a', value: '' }],
      revisionHistoryLimit: 0,
    });
    expect(normaliseSpec(spec)).toEqual(spec);
    expect(normaliseSpec({ ...spec, syncPolicy: { automated: { prune: false } } }).syncPolicy).toEqual({
      automated: {},
    });
  });
});

describe('revising a live Application', () => {
  test('foreign metadata goes, but preserved keys, tickets and holds stay', () => {
    const kept = { [TICKET]: 't', [HOLD]: 'h', 'argocd.argoproj.io/refresh': 'hard', note: 'live' };
    const live = app({}, { labels: { team: 'live', stray: 'x' }, annotations: { ...kept, stray: 'x' } });
    const generated = app({}, { labels: { team: 'new', env: 'dev' }, annotations: { note: 'new' } });
    const { metadata } = revise(live, generated, { preservedFields: { labels: ['team'], annotations: ['note'] } });
    expect(metadata).toEqual({ name: 'cart', labels: { team: 'live', env: 'dev' }, annotations: kept });
  });

  test("the engine's finalizers stay, in their order", () => {
    const engine = ['post-delete-finalizer.argocd.argoproj.io/cleanup', 'fleetstep.dev/operation'];
    const live = app({}, { finalizers: [...engine, 'shop.test/old', RESOURCES_FINALIZER] });
    const generated = app({}, { finalizers: [RESOURCES_FINALIZER] });
    expect(revise(live, generated).metadata.finalizers).toEqual([...engine, RESOURCES_FINALIZER]);
  });

  test('an ignored field keeps its live value while the rest changes', () => {
    const live = app({ source: { repoURL, path: 'a', targetRevision: 'hotfix' } });
    const generated = app({ source: { repoURL, path: 'b', targetRevision: 'main' } });
    const rule = { jsonPointers: ['/spec/source/targetRevision'] };
    expect(revise(live, generated, ignoring(rule)).spec.source).toEqual({
      repoURL,
      path: 'b',
      targetRevision: 'hotfix',
    });
    expect(revise(live, generated, ignoring({ ...rule, name: 'pay' }))).toEqual(generated);
  });

  test.each(['/spec/syncPolicy', '/spec/syncPolicy/automated'])('automated sync stays off under %s', (pointer) => {
    const [off, on] = [app(), app({ syncPolicy: { automated: { prune: true } } })];
    expect(revise(off, on, ignoring({ jsonPointers: [pointer] }))).toEqual(off);
    expect(revise(on, off, ignoring({ jsonPointers: [pointer] }))).toEqual(on);
  });

  test('an ignored field inside a list survives another change to that list', () => {
    const sources = (path, targetRevision) => ({ source: undefined, sources: [{ repoURL, path, targetRevision }] });
    const rule = { jqPathExpressions: ['.spec.sources[] | select(.repoURL != "") | .targetRevision'] };
    expect(revise(app(sources('a', 'hotfix')), app(sources('b', 'main')), ignoring(rule)).spec.sources).toEqual([
      { repoURL, path: 'b', targetRevision: 'hotfix' },
    ]);
  });

  test('a list entry that someone added and jq selects is not a difference', () => {
    const live = app({ source: { repoURL, path: 'a', helm: { parameters: [{ name: 'image.tag', value: 'v2' }] } } });
    const rule = { jqPathExpressions: ['.spec.source.helm.parameters'] };
    expect(revise(live, app(), ignoring(rule))).toEqual(live);
  });

  test('an ignored field does not keep alive a block that the template dropped', () => {
    const live = app({ source: { repoURL, targetRevision: 'hotfix' } });
    const generated = app({ source: undefined, sources: [{ repoURL }] });
    expect(revise(live, generated, ignoring({ jsonPointers: ['/spec/source/targetRevision'] }))).toEqual(generated);
  });
});

test.each([
  [[{ list: {} }, { clusters: {} }], undefined],
  [[{ git: {} }, { plugin: {} }], 60_000],
  [[{ git: { requeueAfterSeconds: 0 } }, { pullRequest: {} }], 1_800_000],
  [[{ matrix: { generators: [{ merge: { generators: [{ plugin: { requeueAfterSeconds: 5 } }] } }] } }], 5000],
])('the generators %j are polled every %s ms', (generators, interval) => {
  expect(requeueInterval({ spec: { generators } }, 60_000)).toBe(interval);
});
