import { afterAll, beforeAll, describe, expect } from 'vitest';
import { APPLICATION_SETS } from '../../src/api/resources.js';
import { listPullRequests, listRepositories } from '../../src/source/hosts/providers.js';
import { test } from '../support/fixture.js';
import { inFull, refTo, testAccess } from '../support/host-access.js';
import { secret } from '../support/host-context.js';
import { generatedNames, setOf } from '../support/hosted-set.js';
import { startGitea, type Gitea } from '../support/launchers/gitea.js';
import { notifierFor, rolloutOf } from '../support/notifier.js';

let gitea: Gitea;
beforeAll(async () => void (gitea = await startGitea()));
afterAll(() => gitea.stop());

const createRepository = (name, more = {}) =>
  gitea.request('POST', `/orgs/${gitea.organization}/repos`, { name, auto_init: true, ...more });

async function commit(repository, path, text, more = {}) {
  const body = { content: btoa(text), ...more };
  return (await gitea.request('POST', `/repos/fleet/${repository}/contents/${path}`, body)).commit.sha;
}

const openPull = (repository, head, more = {}) =>
  gitea.request('POST', `/repos/fleet/${repository}/pulls`, { head, base: 'main', title: `Try ${head}`, ...more });

describe('the Gitea providers', () => {
  const host = () => ({ api: gitea.url, owner: 'fleet', tokenRef: refTo(gitea.token) });
  const scan = (more = {}) => listRepositories({ gitea: { ...host(), ...more }, cloneProtocol: 'https' }, testAccess());
  const named = async (name, more?) => (await scan(more)).find(({ repository }) => repository === name);
  let main, feature, preview;

  beforeAll(async () => {
    await createRepository('web', { private: true });
    main = { name: 'main', sha: await commit('web', 'k8s/app.yaml', '{}') };
    feature = { name: 'feature/cart', sha: await commit('web', 'cart.yaml', '{}', { new_branch: 'feature/cart' }) };
    await commit('web', 'other.yaml', '{}', { new_branch: 'other' });
    // More than fit on one page, and cheaper to make than repositories.
    for (let index = 0; index < 52; index++) {
      preview = await gitea.request('POST', '/repos/fleet/web/labels', { name: `l${index}`, color: '#000000' });
    }
  });

  test('a private repository gives its default branch, its paths and all its labels', async () => {
    const web = await named('web');
    const found = await inFull(web);
    expect(found).toMatchObject({ organization: 'fleet', url: `${gitea.url}/fleet/web`, branches: [main] });
    expect(found.labels).toHaveLength(52);
    const paths = ['k8s', 'k8s/app.yaml', 'cart.yaml', 'k8s/absent/x'];
    expect(await Promise.all(paths.map((path) => web.hasPath(main, path)))).toEqual([true, true, false, false]);
    expect(await web.hasPath(feature, 'cart.yaml')).toBe(true);
    expect(await (await named('web', { allBranches: true })).branches()).toEqual(
      expect.arrayContaining([main, feature]),
    );
  });

  test('an organisation is read past its first page, and its empty repositories give no rows', async () => {
    await gitea.request('POST', '/orgs', { username: 'many' });
    for (let index = 0; index < 52; index++) await gitea.request('POST', '/orgs/many/repos', { name: `r${index}` });
    await gitea.request('PATCH', '/repos/many/r0', { archived: true });
    const all = await scan({ owner: 'many' });
    expect(new Set(all.map(({ repository }) => repository)).size).toBe(52);
    expect(await all[1].branches()).toEqual([]);
    expect(await scan({ owner: 'many', excludeArchivedRepos: true })).toHaveLength(51);
  });

  test('open pull requests are listed by label', async () => {
    await openPull('web', 'feature/cart', { labels: [preview.id] });
    await openPull('web', 'other');
    const list = (more) => listPullRequests({ gitea: { ...host(), repo: 'web', ...more } }, testAccess());
    expect(await list({ labels: ['l51'] })).toEqual([
      {
        number: 1,
        title: 'Try feature/cart',
        author: gitea.username,
        branch: 'feature/cart',
        targetBranch: 'main',
        headSha: feature.sha,
        labels: ['l51'],
      },
    ]);
    await gitea.request('PATCH', '/repos/fleet/web/pulls/1', { state: 'closed' });
    expect(await list({})).toMatchObject([{ number: 2 }]);
  });

  test('G1: a wrong token is a failure, even where a missing repository is not', async () => {
    const list = (more) =>
      listPullRequests({ gitea: { ...host(), ...more }, continueOnRepoNotFoundError: true }, testAccess());
    expect(await list({ repo: 'absent' })).toEqual([]);
    await expect(list({ repo: 'web', tokenRef: refTo('wrong') })).rejects.toThrow('401 Unauthorized');
  });
});

test("G8: Gitea's webhooks bring a new file, a pull request and a new commit in long before the next poll", async ({
  t,
}) => {
  await createRepository('hooked');
  await commit('hooked', 'app/README', '');
  const before = await commit('hooked', 'envs/dev.yaml', 'env: dev');
  const repoURL = `${gitea.url}/fleet/hooked.git`;
  const pullRequest = { gitea: { api: gitea.url, owner: 'fleet', repo: 'hooked' } };
  const strategy = {
    type: 'RollingSync',
    rollingSync: { steps: [{ approval: true, matchExpressions: [{ key: 'none', operator: 'DoesNotExist' }] }] },
  };
  await t.apply(
    secret('argocd-secret', { 'webhook.gitea.secret': 'key' }),
    setOf('files', { git: { repoURL, files: [{ path: 'envs/*.yaml' }] } }, { name: '{{.env}}', repoURL }),
    setOf('previews', { pullRequest }, { name: 'pr-{{.number}}', repoURL }),
    setOf('rolling', { list: { elements: [{ name: 'rolled' }] } }, { name: '{{.name}}', repoURL }, { strategy }),
  );
  const controller = await t.startController({ args: ['--poll-interval=1h'] });
  const names = async () => (await generatedNames(t)).filter((name) => name !== 'rolled');
  const pinned = async () =>
    (await t.api.get(APPLICATION_SETS, { namespace: t.namespace, name: 'rolling' })).status?.sources?.[0]?.revision;
  await t.eventually(async () => expect([await names(), await pinned()]).toEqual([['dev'], before]));

  const config = { url: `${controller.url}/api/webhook`, content_type: 'json', secret: 'key' };
  await gitea.request('POST', '/repos/fleet/hooked/hooks', {
    type: 'gitea',
    active: true,
    events: ['push', 'pull_request'],
    config,
  });
  const after = await commit('hooked', 'envs/prod.yaml', 'env: prod');
  await t.eventually(async () => expect([await names(), await pinned()]).toEqual([['dev', 'prod'], after]));

  await commit('hooked', 'cart.yaml', '{}', { new_branch: 'cart' });
  await openPull('hooked', 'cart');
  await t.eventually(async () => expect(await names()).toEqual(['dev', 'pr-1', 'prod']));
  await gitea.request('PATCH', '/repos/fleet/hooked/pulls/1', { state: 'closed' });
  await t.eventually(async () => expect(await names()).toEqual(['dev', 'prod']));
  expect(await controller.metrics()).not.toMatch(/webhook_deliveries_total.*code="[45]/);
});

test("a commit on Gitea shows its Rollout's progress as one status", async () => {
  const { clone_url: repoURL } = await createRepository('statuses', { private: true });
  const revision = await commit('statuses', 'app.yaml', '{}');
  const { tell, ended } = notifierFor({ commits: { type: 'gitea', url: gitea.url, token: gitea.token } });
  const rollout = rolloutOf(2, [{ repoURL, revision }]);
  const states = {
    RolloutStarted: 'pending',
    StepFailed: 'failure',
    RolloutAborted: 'error',
    RolloutCompleted: 'success',
  };
  for (const [index, [milestone, status]] of Object.entries(states).entries()) {
    tell(milestone, { rollout });
    await ended(index + 1);
    const { statuses } = await gitea.request('GET', `/repos/fleet/statuses/commits/${revision}/status`);
    expect(statuses).toMatchObject([{ status, context: 'fleetstep/a/shop', description: milestone }]);
  }
});
