import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { listen } from '../../src/sandbox/ports.js';
import { run } from '../../src/sandbox/run.js';
import { eventually } from '../support/eventually.js';
import { startGitea } from '../support/launchers/gitea.js';
import { startPrometheus } from '../support/launchers/prometheus.js';

test.concurrent("Gitea's token reaches a private repository of its organization", async ({ onTestFinished }) => {
  const gitea = await startGitea();
  onTestFinished(gitea.stop);
  await gitea.request('POST', `/orgs/${gitea.organization}/repos`, { name: 'app', private: true, auto_init: true });

  const url = `${gitea.url.replace('//', `//${gitea.username}:${gitea.token}@`)}/${gitea.organization}/app.git`;
  expect(await run('git', ['-c', 'credential.helper=', 'ls-remote', url])).toContain('refs/heads/main');
  expect((await fetch(`${gitea.url}/api/v1/repos/${gitea.organization}/app`)).status).toBe(404);
});

test.concurrent('Prometheus scrapes its targets', async ({ onTestFinished }) => {
  const target = createServer((_, response) =>
    response.setHeader('content-type', 'text/plain').end('error_ratio 0.25\n'),
  );
  const prometheus = await startPrometheus({ targets: [`127.0.0.1:${await listen(target)}`] });
  onTestFinished(async () => {
    await prometheus.stop();
    target.close();
  });
  await eventually(async () => expect(await prometheus.query('error_ratio')).toMatchObject([{ value: 0.25 }]));
});
