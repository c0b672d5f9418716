import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { RESOURCES_FINALIZER } from '../../src/api/annotations.js';
import { compareRenders, describeDeletion } from '../../src/sync/changes/compare-renders.js';
import { mapResources } from '../../src/sync/objects.js';
import { trackingFor } from '../../src/sync/tracking.js';

const object = (kind: string, name: string, fields = {}, annotations?) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, annotations },
  ...fields,
});
const settings = (data: object) => object('ConfigMap', 'settings', { data });
const secret = (password: string) => object('Secret', 'db', { stringData: { password } });
const pod = (name: string, ...images: string[]) =>
  object('Pod', name, { spec: { containers: images.map((image) => ({ image })) } });
const withOptions = (kind: string, options: string) =>
  object(kind, 'old', {}, { 'argocd.argoproj.io/sync-options': options });

function side(manifests, { prune = true, helm, again, confidential = false, charts = [] } = {}) {
  const tracking = trackingFor('web', 'shop');
  const spec = {
    project: 'default',
    destination: {},
    source: { repoURL: 'r', helm },
    syncPolicy: { automated: { prune } },
  };
  return { spec, tracking, charts, confidential, syncObjects: mapResources(manifests, new Map(), tracking, { again }) };
}

const compared = (before, after, more = {}) =>
  compareRenders({ engine: 'builtin', name: 'web', before, after, leftovers: [], ...more });
const texts = (entries, section: string) => entries.filter((one) => one.section === section).map(({ text }) => text);

describe('an object that leaves the source', () => {
  const CLAIM = object('PersistentVolumeClaim', 'old');
  const KEEP = object('ConfigMap', 'old', {}, { 'helm.sh/resource-policy': 'keep' });
  test.for([
    ['is pruned', object('ConfigMap', 'old'), 'builtin', true, 'deleted', /old$/],
    ['stays without prune', object('ConfigMap', 'old'), 'builtin', false, 'kept', /does not prune/],
    ['stays with Prune=false', withOptions('ConfigMap', 'Prune=false'), 'builtin', true, 'kept', /Prune=false/],
    [
      'stays with Prune=false on Argo CD',
      withOptions('ConfigMap', 'Prune=false'),
      'argocd',
      true,
      'kept',
      /Prune=false/,
    ],
    ['waits for a person if it holds data', CLAIM, 'builtin', true, 'deleted', /once a person confirms/],
    ['goes with its data on Argo CD', CLAIM, 'argocd', true, 'deleted', /old$/],
    ["stays by Helm's policy", KEEP, 'builtin', true, 'kept', /keep/],
    ["goes in spite of Helm's policy on Argo CD", KEEP, 'argocd', true, 'deleted', /old$/],
  ])('%s', ([, leaving, engine, prune, section, text]) => {
    const entries = compared(side([settings({}), leaving], { prune }), side([settings({})], { prune }), { engine });
    expect(texts(entries, section)).toEqual([expect.stringMatching(text)]);
    expect(texts(entries, 'diffs')).toHaveLength(section === 'deleted' ? 1 : 0);
  });

  test('is not pruned if it has become a hook', () => {
    const hook = object('ConfigMap', 'old', {}, { 'argocd.argoproj.io/hook': 'PreSync' });
    const entries = compared(side([object('ConfigMap', 'old')]), side([hook]));
    expect([texts(entries, 'deleted'), texts(entries, 'hooks')]).toEqual([[], ['PreSync ConfigMap/shop/old']]);
  });

  test('long ago is pruned by the sync that turns pruning on', () => {
    const leftovers = [{ group: '', version: 'v1', kind: 'Secret', namespace: 'shop', name: 'old' }];
    const deleted = (prune: boolean) => texts(compared(side([], { prune }), side([]), { leftovers }), 'deleted');
    expect([deleted(false), deleted(true)]).toEqual([[expect.stringContaining('Secret/shop/old')], []]);
  });

  test.for([
    ['builtin', [RESOURCES_FINALIZER], ['kept', 'deleted']],
    ['argocd', [RESOURCES_FINALIZER], ['deleted', 'deleted']],
    ['builtin', [], ['kept', 'kept']],
  ])('with its Application on %s, with the finalizers %j', ([engine, finalizers, sections]) => {
    const entries = describeDeletion(engine, { metadata: { finalizers } }, side([CLAIM, settings({})]));
    expect(entries.map(({ section }) => section)).toEqual(sections);
  });
});

test('an application that moves to another cluster creates everything there, and prunes nothing', () => {
  const entries = compared(side([settings({}), pod('old')]), side([settings({})]), { moved: true });
  expect(entries.map(({ section }) => section)).toEqual(['diffs', 'kept', 'kept']);
});

test('images are paired object by object, and charts by name', () => {
  const before = side([pod('a', 'web:1', 'proxy:1'), pod('b', 'web:2'), pod('c', 'web:1')], {
    charts: [{ name: 'web', version: '1.0' }],
  });
  const after = side([pod('a', 'web:2', 'host:5000/agent'), pod('b', 'web:2'), pod('c', 'web:1')], {
    charts: [{ name: 'web', version: '1.1' }],
  });
  const entries = compared(before, after);
  expect(texts(entries, 'images')).toEqual(['web:1 → web:2', 'host:5000/agent (new)', 'proxy:1 (removed)']);
  expect(texts(entries, 'charts')).toEqual(['web 1.0 → web 1.1']);
});

describe('what is secret', () => {
  const shown = (entries) => entries.map(({ text }) => text).join('\n');

  test('is masked in its Secret, in the values that it comes from, and where a chart copies it', () => {
    const release = (password: string, replicas: number) =>
      side(
        [
          secret(`pg://shop:${password}@db`),
          object('Secret', 'api', { stringData: { key: `${password}-api-key` } }),
          settings({ key: `${password}-api-key` }),
        ],
        {
          helm: {
            valuesObject: { password, replicas },
            parameters: [{ name: 'p', value: password }],
            values: `again: "${password}"\nreplicas: ${replicas}\n`,
          },
        },
      );
    const entries = compared(release('first-one', 2), release('other-one', 3));
    expect(shown(entries)).not.toMatch(/(first|other)-one/);
    expect(texts(entries, 'specs')[0]).toMatch(/^- +replicas: 2$[^]*^\+ +replicas: 3$/m);
    expect(texts(entries, 'diffs')).toHaveLength(3);
  });

  test.for([
    [true, true],
    [true, false],
    [false, true],
  ])("of a plugin's output is all but the names", ([was, is]) => {
    const before = side([settings({ a: 'hidden-1' }), pod('gone', 'hidden:1')], { confidential: was });
    const entries = compared(before, side([settings({ a: 'hidden-2' }), pod('new', 'hidden:2')], { confidential: is }));
    expect(shown(entries).split('\n')).toEqual([
      'ConfigMap/shop/settings changes',
      'Pod/shop/new is created',
      'Pod/shop/gone',
    ]);
  });

  test.for(['hunter2', `it's "quoted" \\ twice`, 'two\nlines'])(
    'such as %j is masked however the values spell it',
    (password) => {
      const helm = {
        values: `auth: {password: ${JSON.stringify(password)}}`,
        parameters: [{ name: 'p', value: password }],
      };
      const [specs] = texts(compared(side([]), side([secret(password)], { helm })), 'specs');
      expect(specs).toContain('parameters');
      expect(specs).not.toMatch(/hunter|quoted|lines/);
    },
  );

  test.for([
    ['a key', (value) => ({ dbPassword: value })],
    ['a variable', (value) => ({ env: [{ name: 'API_TOKEN', value }] })],
    ['an option', (value) => ({ args: [`--client-secret=${value}`] })],
    ['an option in two parts', (value) => ({ args: ['--api-key', value] })],
    ['a file of YAML', (value) => ({ file: `db:\n  password: two ${value}\n  port: 1` })],
    ['a block of YAML', (value) => ({ file: `private_key: |\n  ${value}\n  ${value}\nport: 1` })],
    ['a file of JSON', (value) => ({ file: JSON.stringify({ token: value }) })],
    ['an INI file', (value) => ({ file: `[smtp]\npassword = ${value}` })],
    ['a URL', (value) => ({ url: `pg://shop:${value}@db:5432/shop` })],
    ['a checksum', (value) => ({ 'checksum/secret': value })],
    ['the hash of a password', (value) => ({ users: `admin:$2a$10$${value}0123456789abcdef` })],
    ['a private key', (value) => ({ pem: `-----BEGIN EC PRIVATE KEY-----\n${value}\n-----END EC PRIVATE KEY-----` })],
  ])('is masked in %s though no Secret holds it, and its change is seen', ([, holding]) => {
    const [diff] = texts(compared(side([settings(holding('hunter1'))]), side([settings(holding('hunter2'))])), 'diffs');
    expect(diff).toMatch(/^-.*\*\*\*[^]*^\+.*\*\*\*/m);
    expect(diff).not.toContain('hunter');
  });

  test.for([
    ['as it is', (value) => value],
    ['in base64', btoa],
    ['for a URL', encodeURIComponent],
    ['as a digest', (value) => createHash('sha256').update(value).digest('hex')],
  ])("by its name in Helm's values is masked where a chart copies it %s", ([, transform]) => {
    const copy = transform('hunter/and/more');
    const after = side([settings({ copy })], { helm: { values: 'auth:\n  password: "hunter/and/more"' } });
    const entries = compared(side([settings({})]), after);
    expect(texts(entries, 'diffs')[0]).toContain('copy: ***');
    expect(shown(entries)).not.toContain('hunter');
  });

  test("is the whole of a Secret's value where it is copied, though a part of it has a telling name", () => {
    const copied = (value: string) => side([secret(value), settings({ copy: value })]);
    const entries = compared(copied('pin=hunter1&token=a'), copied('pin=hunter2&token=a'));
    expect(texts(entries, 'diffs').at(-1)).toMatch(/^- +copy: \*\*\*\n\+ +copy: \*\*\*$/m);
    expect(shown(entries)).not.toContain('hunter');
  });

  test.for(['existingSecret', 'secretName', 'bypass', 'maxTokens', 'key'])('is not the value of %s', (name) => {
    expect(shown(compared(side([settings({})]), side([settings({ [name]: 'plain' })])))).toContain(`${name}: plain`);
  });

  test('and made up at each render is no change', () => {
    const random = (first: string, second: string) => side([secret(first)], { again: [secret(second)] });
    expect(compared(random('aB3dE6gH9j', 'kL2mN5pQ8r'), random('sT1uV4wX7y', 'zA0bC3dE6f'))).toEqual([]);
  });
});
