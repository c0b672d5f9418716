import { readFileSync } from 'node:fs';

/** The tables of docs/reference/metrics.md. An end-to-end test holds them to what a controller serves. */
export function documentedMetrics() {
  const metrics = new Map<string, { type: string; labels: string[] }>();
  for (const section of readFileSync(new URL('../../docs/reference/metrics.md', import.meta.url), 'utf8').split(
    '\n## ',
  )) {
    const shared = /also have (the set's )?`namespace` and `name`/.test(section) ? ['namespace', 'name'] : [];
    for (const [, name, type, labels] of section.matchAll(/^\| `(\w+)` +\| (gauge|counter|histogram) +\|([^|]*)\|/gm)) {
      metrics.set(name, { type, labels: [...shared, ...(labels.match(/[\w*]+/g) ?? [])] });
    }
  }
  return metrics;
}

/** The samples of a /metrics page. */
export function samplesOf(page: string) {
  return [...page.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels = '', value]) => ({
    name,
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, text]) => [key, text])),
    value: Number(value),
  }));
}
