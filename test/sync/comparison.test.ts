import { describe, expect, test } from 'vitest';
import { configFrom } from '../../src/sync/config.js';
import { diffText } from '../../src/sync/diff-text.js';
import { driftOf } from '../../src/sync/drift.js';
import { ignoreProblem, respectingIgnored, withoutIgnored } from '../../src/sync/ignore.js';
import { isExcluded, resourceSettingsFrom } from '../../src/sync/resource-settings.js';
import { unsupportedClusterSettings } from '../../src/sync/unsupported-settings.js';

const object = (kind, fields, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'x', namespace: 'prod', ...metadata },
  ...fields,
});
const base64 = (text) => Buffer.from(text).toString('base64');

describe('a diff', () => {
  test('shows the changed lines, without what the server keeps for itself', () => {
    const live = object('ConfigMap', { data: { a: 'old' }, status: { x: 1 } }, { uid: '1', managedFields: [{}] });
    expect(diffText(live, object('ConfigMap', { data: { a: 'old' } }))).toBe('');
    expect(
      diffText(live, object('ConfigMap', { data: { a: 'new' } }))
        .split('\n')
        .slice(0, 7),
    ).toEqual([
      '--- live/ConfigMap/prod/x',
      '+++ wanted/ConfigMap/prod/x',
      '@@ -1,6 +1,6 @@',
      ' apiVersion: v1',
      ' data:',
      '-  a: old',
      '+  a: new',
    ]);
    expect(diffText(undefined, live)).toContain('@@ -0,0 +1,7 @@\n+apiVersion: v1');
  });

  test("says which of a Secret's keys changed and never shows a value", () => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"stringData":{"changed":"hunter2"}}' };
    const live = object(
      'Secret',
      { data: { same: base64('hunter1'), changed: base64('hunter2'), gone: base64('hunter3') } },
      { annotations },
    );
    const wanted = object('Secret', { stringData: { same: 'hunter1', changed: 'hunter4', added: 'hunter5' } });
    const text = diffText(live, wanted);
    expect(
      text
        .split('\n')
        .filter((line) => /^[-+] {2}\w+: '/.test(line))
        .sort(),
    ).toEqual(["+  added: '***'", "+  changed: '*** (after)'", "-  changed: '*** (before)'", "-  gone: '***'"]);
    const malformed = object('Secret', { data: ['hunter6'], stringData: { pin: 987654, nested: { a: 'hunter7' } } });
    expect([text, diffText(live, undefined), diffText(live, malformed)].join()).not.toMatch(/hunter|aHVudGVy|987654/);
  });

  test('of two huge, unrelated texts replaces one with the other', () => {
    const filled = (word) =>
      object('ConfigMap', { data: { text: Array.from({ length: 5000 }, (_, n) => word + n).join('\n') } });
    const lines = diffText(filled('old'), filled('new')).split('\n');
    expect(['-    old', '+    new'].map((start) => lines.filter((line) => line.startsWith(start)).length)).toEqual([
      5000, 5000,
    ]);
  });
});

describe('ignoreDifferences', () => {
  const drift = (manifest, live, rule) => {
    const sides = withoutIgnored(manifest, live, [rule]);
    return driftOf(sides.manifest, sides.live);
  };

  test.each([
    [{ kind: 'ConfigMap' }, true],
    [{ group: '*', kind: '*', name: 'x', namespace: 'prod' }, true],
    [{ group: 'apps', kind: '*' }, false],
    [{ kind: 'Secret' }, false],
    [{ kind: 'ConfigMap', name: 'y' }, false],
    [{ kind: 'ConfigMap', namespace: 'dev' }, false],
  ])('a rule for %j covers ConfigMap prod/x: %s', (scope, covers) => {
    const [manifest, live] = ['git', 'live'].map((a) => object('ConfigMap', { data: { a } }));
    expect(drift(manifest, live, { ...scope, jsonPointers: ['/data/a'] })).toEqual(covers ? [] : ['/data/a']);
  });

  test('an ignored field is no drift even if the live object lacks its parent', () => {
    const manifest = object('Service', { spec: { extra: { a: 1 } } }, { annotations: { a: 'x' } });
    expect(
      drift(manifest, object('Service', { spec: {} }), { kind: 'Service', jsonPointers: ['/metadata/annotations/a'] }),
    ).toEqual(['/spec/extra']);
  });

  test.each(['/data/password', '/stringData/password'])('%s keeps a generated password', (pointer) => {
    const rule = { kind: 'Secret', jsonPointers: [pointer] };
    const manifest = object('Secret', { stringData: { password: 'random', user: 'new' } });
    const live = object('Secret', { data: { password: base64('first'), user: base64('old') } });
    expect(drift(manifest, live, rule)).toEqual(['/data/user']);
    expect(respectingIgnored(manifest, live, [rule]).data).toEqual({ password: base64('first'), user: base64('new') });
  });

  test('a new object, and a new item of a list, are applied as written', () => {
    const rules = [{ kind: 'Pod', jqPathExpressions: ['.spec.containers[].image'] }];
    const pod = (...containers) =>
      object('Pod', { spec: { containers: containers.map(([name, image]) => ({ name, image })) } });
    const manifest = pod(['new', 'git'], ['old', 'git']);
    expect(respectingIgnored(manifest, undefined, rules)).toBe(manifest);
    expect(respectingIgnored(manifest, pod(['old', 'live']), rules)).toEqual(pod(['new', 'git'], ['old', 'live']));
  });

  test("ignoring all metadata copies none of the server's own", () => {
    const live = object('ConfigMap', {}, { uid: '1', resourceVersion: '2', labels: { a: 'live' } });
    const applied = respectingIgnored(object('ConfigMap', {}, { labels: { a: 'git' } }), live, [
      { kind: '*', jsonPointers: ['/metadata'] },
    ]);
    expect(applied.metadata).toEqual({ name: 'x', namespace: 'prod', labels: { a: 'live' } });
  });

  test('a rule that cannot be used is named by its place', () => {
    expect(ignoreProblem([{ kind: 'Pod' }, { kind: 'Pod', jqPathExpressions: ['del(.a)'] }])).toBe(
      'ignoreDifferences[1]: jq path "del(.a)" cannot be used: del is not supported',
    );
    expect(ignoreProblem([{ kind: 'Pod', jsonPointers: ['/a'] }])).toBeUndefined();
  });
});

describe('argocd-cm', () => {
  test('ignoreDifferences are read for one kind, for all, and in the older form', () => {
    const { ignoreDifferences, problems } = resourceSettingsFrom({
      'resource.customizations.ignoreDifferences.apps_Deployment': 'jsonPointers: [/spec/replicas]',
      'resource.customizations.ignoreDifferences.all': 'managedFieldsManagers: [operator]',
      'resource.customizations': 'Service:\n  ignoreDifferences: |\n    jqPathExpressions: [.spec.type]\n',
    });
    expect(problems).toEqual([]);
    expect(ignoreDifferences).toEqual([
      { group: '', kind: 'Service', jqPathExpressions: ['.spec.type'] },
      { group: 'apps', kind: 'Deployment', jsonPointers: ['/spec/replicas'] },
      { group: '*', kind: '*', managedFieldsManagers: ['operator'] },
    ]);
  });

  test.each([
    ['resource.exclusions', '- kind: [Secret]'],
    ['resource.inclusions', '[unclosed'],
    ['resource.customizations', '- a list'],
  ])('a broken %s is reported', (key, text) => {
    expect(resourceSettingsFrom({ [key]: text }).problems).toEqual([expect.stringContaining(`${key} in argocd-cm`)]);
  });

  test.each([
    ['apps_Deployment', 'jqPathExpressions: [".a as $b | .c"]', ['Deployment']],
    ['Service', 'jsonPointer: [/spec]', ['Service']],
    ['all', 'jqPathExpressions: [".a["]', ['Deployment', 'Service']],
  ])('a broken rule for %s holds up only the kinds that it names', (kinds, text, held) => {
    const key = `resource.customizations.ignoreDifferences.${kinds}`;
    const config = configFrom({ [key]: text });
    const manifests = Object.entries({ Deployment: 'apps/v1', Service: 'v1' }).map(([kind, apiVersion]) => ({
      apiVersion,
      kind,
      metadata: { name: 'web' },
    }));
    expect(config.problems).toEqual([]);
    expect(
      manifests.filter((one) => config.problemWith([one])?.includes(`${key} in argocd-cm`)).map(({ kind }) => kind),
    ).toEqual(held);
  });

  test.each([
    ['resource.compareoptions', 'ignoreResourceStatusField: all\nignoreAggregatedRoles: true', undefined],
    ['resource.compareoptions', 'ignoreResourceStatusField: none', 'ignoreResourceStatusField: "none" has no effect'],
    ['resource.compareoptions', 'ignoreAggregatedRole: true', 'ignoreAggregatedRole: true has no effect'],
    ['resource.compareoptions', '[unclosed', 'has no effect'],
    ['globalProjects', '- projectName: base', 'no project inherits'],
    ['helm.enable', 'true', undefined],
    ['helm.enable', 'false', 'charts are rendered'],
    ['application.resourceTrackingMethod', 'labels', 'tracked by annotation'],
    ['url', 'https://argocd.example.test', undefined],
    ['oidc.config', 'name: ours', undefined],
    ['resource.respectRBAC', 'normal', 'right to list'],
    ['resource.customizations.knownTypeFields.argoproj.io_Rollout', '- {field: spec.template.spec}', 'as written'],
    ['timeout.reconciliation', '180s', undefined],
    ['timeout.reconciliation', '10m', '--poll-interval'],
    ['configManagementPlugins', '- name: cue', 'sidecars'],
    ['a.key.of.a.later.release', 'true', 'no such setting'],
  ])('%s: %j is followed, or else reported without stopping a sync', (key, text, warning) => {
    const warnings = warning ? [expect.stringMatching(`^${key} in argocd-cm.*${warning}`)] : [];
    expect(configFrom({ [key]: text })).toMatchObject({ problems: [], warnings });
  });

  test('knownTypeFields is reported in the older form of resource.customizations too', () => {
    const data = { 'resource.customizations': 'argoproj.io/Rollout: {knownTypeFields: [{field: spec}], actions: ""}' };
    expect(configFrom(data).warnings).toEqual([expect.stringContaining('(argoproj.io/Rollout: knownTypeFields)')]);
  });

  test.each([
    [{}, false],
    [{ 'application.sync.impersonation.enabled': 'true' }, true],
    [{ 'application.sync.impersonation.enabled': 'true', 'application.sync.impersonation.enforced': 'false' }, false],
  ])('with %j, every sync needs an account: %s', (data, requiresImpersonation) => {
    expect(configFrom(data)).toMatchObject({ requiresImpersonation, warnings: [] });
  });

  test.each([
    [{ 'argocd.argoproj.io/auto-label-cluster-info': 'true' }, {}, 'auto-label-cluster-info on Secret x has no effect'],
    [{}, { shard: '1' }, 'shard in Secret x has no effect'],
    [{ 'argocd.argoproj.io/auto-label-cluster-info': 'false', env: 'prod' }, {}, undefined],
  ])('a cluster Secret with the labels %j and the data %j', (labels, stringData, warning) => {
    const secret = object('Secret', { stringData }, { labels });
    expect(unsupportedClusterSettings({ secret })).toEqual(warning ? [expect.stringContaining(warning)] : []);
  });

  test('exclusions win, and inclusions bind only the clusters that they name', () => {
    const settings = resourceSettingsFrom({
      'resource.exclusions': '- {apiGroups: [""], kinds: [Secret]}',
      'resource.inclusions': '- {apiGroups: [""], clusters: ["https://edge-*"]}',
    });
    const excluded = (server) =>
      [
        ['', 'Secret'],
        ['', 'Service'],
        ['apps', 'Deployment'],
      ].map(([group, kind]) => isExcluded(settings, { group, kind }, server));
    expect(excluded('https://edge-1')).toEqual([true, false, true]);
    expect(excluded('https://core')).toEqual([true, false, false]);
  });
});
