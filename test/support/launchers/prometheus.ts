import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { scratchFolder, withCleanup } from '../../../src/sandbox/cleanup.js';
import { Daemon } from '../../../src/sandbox/daemon.js';
import { answers, freePort, LOOPBACK, retryingPorts } from '../../../src/sandbox/ports.js';
import { ensurePrograms } from './programs.js';

export interface Prometheus {
  url: string;
  /** The samples of an instant query. Empty until the first scrape, which comes about five seconds after the start. */
  query: (expression: string) => Promise<{ labels: Record<string, string>; value: number }[]>;
  stop: () => Promise<void>;
}

interface Answer {
  error?: string;
  data?: { result: { metric: Record<string, string>; value: [number, string] }[] };
}

/** Real Prometheus. It scrapes `/metrics` of each `host:port` target four times a second, as job `sandbox`. */
export async function startPrometheus({ targets = [] }: { targets?: string[] } = {}): Promise<Prometheus> {
  const { paths } = await ensurePrograms(['prometheus']);
  return withCleanup(async (defer) => {
    const folder = await scratchFolder('prometheus');
    defer(folder.remove);
    const config = join(folder.path, 'prometheus.json');
    const job = { job_name: 'sandbox', scrape_interval: '250ms', static_configs: [{ targets }] };
    await writeFile(config, JSON.stringify({ scrape_configs: [job] }));

    const url = await retryingPorts(async () => {
      const address = `${LOOPBACK}:${await freePort()}`;
      const daemon = new Daemon(paths.prometheus, [`--config.file=${config}`, `--web.listen-address=${address}`], {
        cwd: folder.path,
      });
      defer(() => daemon.kill());
      await daemon.ready(() => answers(`http://${address}/-/ready`));
      return `http://${address}`;
    });

    const query: Prometheus['query'] = async (expression) => {
      const response = await fetch(`${url}/api/v1/query`, {
        method: 'POST',
        body: new URLSearchParams({ query: expression }),
      });
      const { data, error } = (await response.json()) as Answer;
      if (!data) throw new Error(`Prometheus refused "${expression}": ${error}`);
      return data.result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
    };
    return { url, query };
  });
}
