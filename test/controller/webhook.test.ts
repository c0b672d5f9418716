import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { TICKET } from '../../src/api/annotations.js';
import {
  concernsSet,
  movedBy,
  repositoryKey,
  topicsOfEvent,
  topicsOfSet,
  watchedByApplication,
} from '../../src/controller/webhook/match.js';
import { readEvent, senderOf } from '../../src/controller/webhook/senders.js';

const hmac = (body, key, algorithm = 'sha256') => createHmac(algorithm, key).update(body).digest('hex');
const hubSigned = (name) => (body, key) => ({ [name]: `sha256=${hmac(body, key)}` });

const read = (headers, body, keys = {}) =>
  readEvent(senderOf(headers), { headers, body: Buffer.from(body) }, async (name) => keys[name]);

const setOf = (generators, spec = {}, status?) => ({
  metadata: {},
  spec: { generators, template: { spec: {} }, ...spec },
  status,
});
const gitSet = (repoURL, revision?) => setOf([{ git: { repoURL, revision } }]);

/** As the controller decides: through the index, and then in full. */
const refreshes = (event, set) =>
  topicsOfEvent(event).some((topic) => topicsOfSet(set).includes(topic)) && concernsSet(event, set);

const hubRepository = (host) => ({
  name: 'web',
  owner: { login: 'Acme' },
  html_url: `https://${host}/Acme/web`,
  default_branch: 'main',
});
const gitlabProject = {
  id: 7,
  path_with_namespace: 'acme/web',
  web_url: 'https://gitlab.com/acme/web',
  default_branch: 'main',
};
const serverRepository = {
  slug: 'web',
  project: { key: 'SHOP' },
  links: {
    clone: [
      { href: 'ssh://git@git.example.test:7999/shop/web.git' },
      { href: 'https://git.example.test/scm/shop/web.git' },
    ],
  },
};
const cloudRepository = { full_name: 'acme/web', links: { html: { href: 'https://bitbucket.org/acme/web' } } };
const azureRepository = {
  name: 'web',
  project: { name: 'Web Shop' },
  remoteUrl: 'https://acme.visualstudio.com/DefaultCollection/Web%20Shop/_git/web',
  defaultBranch: 'refs/heads/main',
};
const ref = 'refs/heads/main';

const SENDERS = {
  github: {
    headers: (event) => ({ 'x-github-event': event }),
    keys: { 'github.secret': 'key' },
    proof: hubSigned('x-hub-signature-256'),
    push: ['push', { ref, repository: hubRepository('github.com') }],
    repoURL: 'git@github.com:acme/web.git',
    pull: ['pull_request', { action: 'synchronize', repository: hubRepository('github.com') }],
    asked: { owner: 'acme', repo: 'web' },
  },
  gitea: {
    headers: (event) => ({ 'x-gitea-event': event, 'x-github-event': event }),
    keys: { 'gogs.secret': 'key' },
    proof: (body, key) => ({ 'x-gitea-signature': hmac(body, key) }),
    push: ['push', { ref, repository: hubRepository('git.example.test:3000') }],
    repoURL: 'ssh://git@git.example.test:2222/acme/web.git',
    pull: ['pull_request', { action: 'label_updated', repository: hubRepository('git.example.test') }],
    asked: { owner: 'acme', repo: 'web', api: 'http://gitea.svc' },
  },
  gitlab: {
    headers: (event) => ({ 'x-gitlab-event': event }),
    keys: { 'gitlab.secret': 'key' },
    proof: (_, key) => ({ 'x-gitlab-token': key }),
    push: ['Push Hook', { ref, project: gitlabProject }],
    repoURL: 'https://oauth2@gitlab.com/acme/web.git/',
    pull: ['Merge Request Hook', { project: gitlabProject, object_attributes: { action: 'open' } }],
    asked: { project: '7' },
  },
  bitbucket: {
    headers: (event) => ({ 'x-event-key': event, 'x-hook-uuid': 'any' }),
    keys: { 'bitbucket.uuid': 'key' },
    proof: (_, key) => ({ 'x-hook-uuid': key }),
    push: [
      'repo:push',
      { repository: cloudRepository, push: { changes: [{ new: { type: 'branch', name: 'main' }, old: null }] } },
    ],
    repoURL: 'git@bitbucket.org:acme/web.git',
    pull: ['pullrequest:fulfilled', { repository: cloudRepository }],
    asked: { owner: 'acme', repo: 'web' },
  },
  bitbucketServer: {
    headers: (event) => ({ 'x-event-key': event }),
    keys: { 'bitbucketserver.secret': 'key' },
    proof: hubSigned('x-hub-signature'),
    push: ['repo:refs_changed', { repository: serverRepository, changes: [{ ref: { id: ref } }] }],
    repoURL: 'https://git.example.test/scm/SHOP/web.git',
    pull: ['pr:opened', { pullRequest: { toRef: { repository: serverRepository } } }],
    asked: { project: 'SHOP', repo: 'web', api: 'https://git.example.test' },
  },
  azuredevops: {
    headers: () => ({ 'x-vss-activityid': 'id' }),
    keys: { 'azuredevops.username': 'me', 'azuredevops.password': 'key' },
    proof: (_, key) => ({ authorization: `Basic ${btoa(`me:${key}`)}` }),
    push: ['', { eventType: 'git.push', resource: { refUpdates: [{ name: ref }], repository: azureRepository } }],
    repoURL: 'git@ssh.dev.azure.com:v3/acme/Web%20Shop/web',
    pull: ['', { eventType: 'git.pullrequest.updated', resource: { repository: azureRepository } }],
    asked: { organization: 'acme', project: 'Web Shop', repo: 'web' },
  },
};

describe.each(Object.entries(SENDERS))('%s', (provider, { headers, keys, proof, push, pull, repoURL, asked }) => {
  const deliver = ([event, payload], key, configured = keys) => {
    const body = JSON.stringify(payload);
    return read({ ...headers(event), ...(key ? proof(body, key) : {}) }, body, configured);
  };

  test('a push refreshes the sets that read that repository and branch', async () => {
    const event = await deliver(push, 'key');
    const sets = [
      gitSet(repoURL),
      gitSet(repoURL, 'main'),
      gitSet(repoURL, 'next'),
      gitSet(repoURL.replace(/\/web/, '/web2')),
    ];
    expect(sets.map((set) => refreshes(event, set))).toEqual([true, true, false, false]);
  });

  test("a pull request refreshes the sets that list that repository's pull requests", async () => {
    const event = await deliver(pull, 'key');
    const other = { ...asked, ...(asked.repo ? { repo: 'api' } : { project: '8' }) };
    const sets = [asked, other].map((spec) => setOf([{ pullRequest: { [provider]: spec } }]));
    expect([...sets, gitSet(repoURL)].map((set) => refreshes(event, set))).toEqual([true, false, false]);
  });

  test('a wrong or missing proof is refused, unless no key is set', async () => {
    await expect(deliver(push, 'wrong')).rejects.toThrow('missing or wrong');
    await expect(deliver(push, undefined)).rejects.toThrow('missing or wrong');
    expect(await deliver(push, undefined, {})).toMatchObject({ kind: 'push' });
  });

  test('a payload of another shape is refused', async () => {
    await expect(deliver([push[0], { ref: 1 }], 'key')).rejects.toThrow('unexpected payload');
  });
});

describe("GitLab's system hook", () => {
  const project = gitlabProject;
  const deliver = (payload, token = 'key') =>
    read({ 'x-gitlab-event': 'System Hook', 'x-gitlab-token': token }, JSON.stringify(payload), SENDERS.gitlab.keys);

  test.each([
    [
      { event_name: 'push', ref, project },
      { kind: 'push', refs: [ref] },
    ],
    [
      { event_name: 'tag_push', ref: 'refs/tags/v1', project },
      { kind: 'push', refs: ['refs/tags/v1'] },
    ],
    [
      { event_name: 'repository_update', refs: [ref], project },
      { kind: 'push', refs: [ref] },
    ],
    [{ object_kind: 'merge_request', project, object_attributes: { action: 'open' } }, { kind: 'pullRequest' }],
    [{ event_name: 'user_create', name: 'someone' }, { kind: 'nothing' }],
  ])('%j is read as %j', async (payload, event) => {
    expect(await deliver(payload)).toMatchObject(event);
  });

  test('needs the token, and a push of the right shape', async () => {
    await expect(deliver({ event_name: 'push', ref, project }, 'wrong')).rejects.toThrow('missing or wrong');
    await expect(deliver({ event_name: 'push', ref })).rejects.toThrow('unexpected payload');
  });
});

describe('GitHub', () => {
  const keys = { 'github.secret': 'key' };
  const payload = JSON.stringify(SENDERS.github.push[1]);

  test("the signature in GitHub's documentation is accepted", async () => {
    const signature = 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17';
    const headers = { 'x-github-event': 'push', 'x-hub-signature-256': signature };
    const documented = { 'github.secret': "It's a Secret to Everybody" };
    await expect(read(headers, 'Hello, World!', documented)).rejects.toThrow('not JSON');
    await expect(read(headers, 'Hello, World?', documented)).rejects.toThrow('missing or wrong');
  });

  test('a form-encoded delivery and a SHA-1 signature are understood', async () => {
    const body = new URLSearchParams({ payload }).toString();
    const headers = {
      'content-type': 'application/x-www-form-urlencoded',
      'x-hub-signature': `sha1=${hmac(body, 'key', 'sha1')}`,
    };
    expect(await read({ 'x-github-event': 'push', ...headers }, body, keys)).toMatchObject({ refs: [ref] });
  });

  test("Gitea's header does not get a delivery past GitHub's key", async () => {
    await expect(read({ 'x-gitea-event': 'push' }, payload, keys)).rejects.toThrow('missing or wrong');
  });

  test('a ping and an assignment refresh nothing', async () => {
    const assigned = JSON.stringify({ ...SENDERS.github.pull[1], action: 'assigned' });
    expect(await read({ 'x-github-event': 'ping' }, '{}')).toEqual({ kind: 'nothing' });
    expect(await read({ 'x-github-event': 'pull_request' }, assigned)).toEqual({ kind: 'nothing' });
  });

  test('a pull request does not refresh a repository of the same name on another host', async () => {
    const event = await read({ 'x-github-event': 'pull_request' }, JSON.stringify(SENDERS.github.pull[1]));
    const on = (api) => refreshes(event, setOf([{ pullRequest: { github: { owner: 'acme', repo: 'web', api } } }]));
    expect([on('https://api.github.com/'), on('https://git.example.test')]).toEqual([true, false]);
  });
});

test.each([
  'https://acme.visualstudio.com/DefaultCollection/_git/Web%20Shop',
  'https://dev.azure.com/acme/_git/Web%20Shop',
  'https://dev.azure.com/acme/Web%20Shop/_git/Web%20Shop',
])('an Azure repository named after its project, pushed as %s, is known by each of its URLs', async (remoteUrl) => {
  const resource = { refUpdates: [{ name: ref }], repository: { ...azureRepository, name: 'Web Shop', remoteUrl } };
  const event = await read(SENDERS.azuredevops.headers(), JSON.stringify({ eventType: 'git.push', resource }));
  const urls = [
    'https://dev.azure.com/acme/_git/Web%20Shop',
    'https://acme@dev.azure.com/acme/Web%20Shop/_git/Web%20Shop',
    'git@ssh.dev.azure.com:v3/acme/Web%20Shop/Web%20Shop',
    'https://dev.azure.com/acme/Other/_git/Web%20Shop',
  ];
  expect(urls.map((url) => refreshes(event, gitSet(url)))).toEqual([true, true, true, false]);
});

describe('a push', () => {
  const repoURL = 'https://git.example.test/acme/web';
  const pushOf = (pushed = ref) => ({ kind: 'push', urls: [repoURL], refs: [pushed], defaultBranch: 'main' });
  const rolling = { strategy: { type: 'RollingSync' } };

  test.each([
    ['refs/heads/main', 'HEAD', true],
    ['refs/heads/next', 'HEAD', false],
    ['refs/tags/main', '', false],
    ['refs/heads/release/1', 'release/1', true],
    ['refs/heads/release/1', 'refs/heads/release/1', true],
    ['refs/heads/release/1', '1', false],
    ['refs/tags/v1.2.0', 'v1.2.0', true],
    ['refs/tags/v1.2.0', '>=1.0.0', true],
    ['refs/heads/main', '1.x', false],
    ['refs/heads/env/prod', 'env/{{.env}}', true],
    ['refs/heads/main', 'env/{{.env}}', false],
  ])('to %s moves targetRevision %j: %s', (pushed, targetRevision, moved) => {
    expect(movedBy(pushOf(pushed), [{ repoURL, targetRevision }]).length > 0).toBe(moved);
  });

  test('reaches nested generators, and those whose URL is a template that could be this one', () => {
    const nested = (url) =>
      setOf([{ merge: { generators: [{ matrix: { generators: [{ git: { repoURL: url } }] } }] } }]);
    const urls = [repoURL, '{{ .url }}', 'https://git.example.test/acme/{{.name}}.git', 'https://other.test/{{.name}}'];
    expect(urls.map((url) => refreshes(pushOf(), nested(url)))).toEqual([true, true, true, false]);
  });

  test("refreshes a rolling set by its applications' sources, and any whose list of them is full", () => {
    const pin = (url) => ({ repoURL: url, targetRevision: 'main' });
    const others = (count) => Array.from({ length: count }, (_, index) => pin(`${repoURL}${index}`));
    const sets = [[pin(repoURL)], others(49), others(50)].map((sources) => setOf([{ list: {} }], rolling, { sources }));
    expect(sets.map((set) => refreshes(pushOf(), set))).toEqual([true, false, true]);
  });

  test('refreshes a plugin generator, and never an SCM scan', () => {
    expect([{ plugin: {} }, { scmProvider: {} }].map((it) => refreshes(pushOf(), setOf([it])))).toEqual([true, false]);
  });

  test('leaves an Application with a ticket to its set', () => {
    const application = (annotations) => ({ metadata: { annotations }, spec: { sources: [{ repoURL }] } });
    expect(movedBy(pushOf(), watchedByApplication(application({})))).toHaveLength(1);
    expect(movedBy(pushOf(), watchedByApplication(application({ [TICKET]: '{}' })))).toEqual([]);
  });

  test('tells repositories apart by host and whole path', () => {
    const urls = [repoURL, `${repoURL}/x`, 'https://git.example.test/web', 'https://example.test/acme/web'];
    expect(new Set(urls.map(repositoryKey)).size).toBe(4);
  });
});
