import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Manifest } from '../../src/api/object.js';
import { systemClock } from '../../src/kube/clock.js';
import { Discovery } from '../../src/kube/discovery.js';
import { editPaths, pointerOf, removePaths, valueAt } from '../../src/lib/field-paths.js';
import { canonical } from '../../src/lib/json.js';
import { driftOf } from '../../src/sync/drift.js';
import { respectingIgnored, withoutIgnored } from '../../src/sync/ignore.js';
import { foldStringData } from '../../src/sync/secret-data.js';
import { parseYamlDocuments } from '../../src/yaml/read.js';
import { openFixture, type Fixture } from '../support/fixture.js';
import { pathsIn } from '../support/kubectl-differential/edits.js';

const corpus = parseYamlDocuments(readFileSync('test/fixtures/drift-kinds.yaml', 'utf8')) as Manifest[];
let t: Fixture;
let discovery: Discovery;
beforeAll(async () => {
  t = await openFixture();
  discovery = new Discovery({ api: t.api, clock: systemClock });
});
afterAll(() => t.stop());

/** The manifest, placed in a namespace, with the requests that the tests make about it. */
async function subject(written, namespace = t.namespace) {
  const resource = await t.eventually(async () => {
    const found = await discovery.lookup(written.apiVersion, written.kind);
    if (found.kind === 'served') return found.resource;
    discovery.invalidate();
    throw new Error(`${written.kind} is not served`);
  });
  const manifest = resource.namespaced ? { ...written, metadata: { ...written.metadata, namespace } } : written;
  return {
    manifest,
    resource,
    apply: (object = manifest, options = {}) => t.api.apply<Manifest>(resource, foldStringData(object), options),
    patch: (patch, fieldManager = 'someone') =>
      t.api.patch<Manifest>(resource, manifest.metadata, patch, { fieldManager }),
    get: async () => (await t.api.get<Manifest>(resource, manifest.metadata))!,
  };
}

/** Every way to edit one field: leave it out, empty it, change it or reverse it. */
function* editsOf(manifest) {
  for (const path of pathsIn(manifest).filter(
    (found) => !/^$|^\/(apiVersion|kind|status|metadata(\/name|\/namespace)?)$/.test(pointerOf(found)),
  )) {
    const old = valueAt(manifest, path);
    // Emptied, it would make two ports with one key.
    if (old === 'UDP' && manifest.kind === 'Deployment') continue;
    const others = Array.isArray(old)
      ? [[], old.toReversed()]
      : { string: ['', `${old}1`], number: [0, Number(old) + 1], boolean: [!old], object: [{}] }[typeof old];
    for (const value of [undefined, ...(typeof path.at(-1) === 'string' ? [null] : []), ...(others ?? [])]) {
      if (canonical([value, typeof value]) === canonical([old, typeof old])) continue;
      yield {
        name: `${pointerOf(path)} = ${value === undefined ? 'absent' : canonical(value).slice(0, 30)}`,
        edited: editPaths(manifest, [{ path, value }]),
      };
    }
  }
}

const content = ({ status, metadata: { labels, annotations, finalizers }, ...rest }) =>
  canonical({ ...rest, labels, finalizers: finalizers?.toSorted(), note: annotations?.note });

describe.each(corpus.map((manifest) => [manifest.kind, manifest] as const))('a %s', (_, written) => {
  test('is in sync once it is applied, whatever the server made of it', async () => {
    const { manifest, apply } = await subject(written);
    const live = await apply();
    expect([driftOf(manifest, live), driftOf(manifest, live, { unchanged: true })]).toEqual([[], []]);
  });

  test('is in sync when another tool created it', async () => {
    const { manifest, resource } = await subject(written);
    const name = manifest.kind === 'CustomResourceDefinition' ? 'others.drift.example.test' : 'theirs';
    const names = manifest.spec?.names ? [{ path: ['spec', 'names'], value: { kind: 'Other', plural: 'others' } }] : [];
    const copy = editPaths(manifest, [{ path: ['metadata', 'name'], value: name }, ...names]);
    const live = await t.api.create<Manifest>(resource, copy, { fieldManager: 'kubectl-create', dryRun: true });
    expect(driftOf(copy, live)).toEqual([]);
    expect(driftOf(copy, removePaths(live, [['metadata', 'managedFields']]))).toEqual([]);
  });

  test('is out of sync after every edit of its manifest that an apply would act on', async () => {
    const { manifest, apply } = await subject(written);
    const live = await apply();
    const missed: string[] = [];
    const needless: string[] = [];
    let tried = 0;
    for (const { name, edited } of editsOf(manifest)) {
      const result = await apply(edited, { dryRun: true }).catch(() => undefined);
      if (!result) continue;
      tried += 1;
      const drifts = driftOf(edited, live, { unchanged: false }).length > 0;
      if (!drifts && content(result) !== content(live)) missed.push(name);
      if (drifts && content(result) === content(live)) needless.push(name);
      const lasting = driftOf(edited, result, { unchanged: true });
      if (lasting.length > 0) missed.push(`${name} still differs once applied: ${lasting}`);
    }
    expect(missed).toEqual([]);
    // An apply may be needed only to give up ownership, but that must stay the exception.
    expect(needless.length, needless.join('\n')).toBeLessThanOrEqual(tried / 20);
    expect(tried).toBeGreaterThan(0);
  });
});

let made = 0;
/** A manifest of the corpus, in a namespace of its own. */
const fresh = async (kind) =>
  subject(
    corpus.find((manifest) => manifest.kind === kind),
    await t.createNamespace(`n${made++}`),
  );
const POD = '/spec/template/spec';

describe('a change in the cluster', () => {
  const set = (path, value) => ({ op: 'add', path, value });
  const remove = (path) => ({ op: 'remove', path });

  test.each([
    ['Deployment', set('/spec/replicas', 5), ['/spec/replicas']],
    ['Deployment', set(`${POD}/hostNetwork`, true), [`${POD}/hostNetwork`]],
    ['Deployment', remove(`${POD}/automountServiceAccountToken`), [`${POD}/automountServiceAccountToken`]],
    ['Deployment', remove(`${POD}/containers/0/env/0`), [`${POD}/containers/0/env`]],
    ['Deployment', set(`${POD}/nodeSelector/gpu`, 'yes'), [`${POD}/nodeSelector/gpu`]],
    ['Deployment', set(`${POD}/containers/0/args/-`, '-v'), [`${POD}/containers/0/args`]],
    [
      'Deployment',
      set(`${POD}/containers/0/resources/limits/cpu`, '2001m'),
      [`${POD}/containers/0/resources/limits/cpu`],
    ],
    [
      'Deployment',
      { op: 'move', from: `${POD}/initContainers/1`, path: `${POD}/initContainers/0` },
      [`${POD}/initContainers`],
    ],
    ['Deployment', set(`${POD}/containers/0`, { name: 'sidecar', image: 'proxy:1' }), []],
    ['Deployment', set('/metadata/labels/team', 'a'), []],
    ['Deployment', set('/spec/minReadySeconds', 5), []],
    ['ConfigMap', remove('/data/blank'), ['/data/blank']],
    ['ConfigMap', set('/data/added', 'x'), []],
    ['Secret', set('/data/password', 'eA=='), ['/data/password']],
    ['NetworkPolicy', remove('/spec/ingress/0/from/0/namespaceSelector'), ['/spec/ingress/0/from/0/namespaceSelector']],
    ['Role', set('/rules/0/verbs/-', 'delete'), ['/rules/0/verbs']],
    ['Widget', set('/spec/routes/0/weight', 9), ['/spec/routes/0/weight']],
    ['Widget', set('/spec/free/limits/cpu', '1'), ['/spec/free/limits/cpu']],
    ['Widget', remove('/spec/free/limits/cpu'), ['/spec/free/limits/cpu']],
    ['Widget', set('/spec/tags/-', 'c'), []],
  ])('to a %s by %j is drift at %j', async (kind, change, paths) => {
    const { manifest, apply, patch } = await fresh(kind);
    await apply();
    const live = await patch({ json: [change] });
    expect([driftOf(manifest, live), driftOf(manifest, live, { unchanged: true })]).toEqual([paths, paths]);
    expect(driftOf(manifest, await apply(), { unchanged: true })).toEqual([]);
  });
});

describe('ignored fields', () => {
  const scaledAndRetagged = {
    json: [
      { op: 'replace', path: '/spec/replicas', value: 7 },
      { op: 'replace', path: `${POD}/containers/0/image`, value: 'web:hotfix' },
      { op: 'add', path: `${POD}/containers/0`, value: { name: 'sidecar', image: 'proxy:1' } },
    ],
  };

  test.each([
    {
      jsonPointers: ['/spec/replicas'],
      jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "web").image'],
    },
    { managedFieldsManagers: ['operator'] },
  ])('S7: under %j they keep their live values, and a sibling in the list is applied', async (selection) => {
    const rules = [{ group: 'apps', kind: 'Deployment', ...selection }];
    const { manifest, apply, patch } = await fresh('Deployment');
    await apply();
    const live = await patch(scaledAndRetagged, 'operator');
    const drift = (wanted, current) => {
      const sides = withoutIgnored(wanted, current, rules);
      return driftOf(sides.manifest, sides.live);
    };
    expect(driftOf(manifest, live)).toHaveLength(2);
    expect(drift(manifest, live)).toEqual([]);

    const next = editPaths(manifest, [
      { path: ['spec', 'template', 'spec', 'containers', 0, 'args'], value: ['--new'] },
    ]);
    expect(drift(next, live)).toEqual([`${POD}/containers/1/args`]);
    const applied = await apply(respectingIgnored(next, live, rules));
    expect(applied.spec).toMatchObject({
      replicas: 7,
      template: { spec: { containers: [{ image: 'proxy:1' }, { image: 'web:hotfix', args: ['--new'] }] } },
    });
    expect(drift(next, applied)).toEqual([]);
  });

  test('what others added inside a list that is replaced as a whole survives the apply', async () => {
    const rules = [{ group: '*', kind: 'Role', jqPathExpressions: ['.rules[] | select(.resources == ["events"])'] }];
    const { manifest, apply, patch } = await fresh('Role');
    await apply();
    const added = { apiGroups: [''], resources: ['events'], verbs: ['create'] };
    const live = await patch({ json: [{ op: 'add', path: '/rules/-', value: added }] });
    const next = editPaths(manifest, [{ path: ['rules', 0, 'verbs'], value: ['watch'] }]);
    expect((await apply(respectingIgnored(next, live, rules))).rules).toMatchObject([{ verbs: ['watch'] }, added]);
  });
});
