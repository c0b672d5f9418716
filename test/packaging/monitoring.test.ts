import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { run } from '../../src/sandbox/run.js';
import { parseYamlDocuments } from '../../src/yaml/read.js';
import { CHART } from '../support/chart.js';
import { ensurePrograms } from '../support/launchers/programs.js';
import { documentedMetrics } from '../support/metrics.js';
import { openPromtool } from '../support/promtool.js';

const JOB = 'fleetstep.ops';

async function render(...values: string[]) {
  const { paths } = await ensurePrograms(['helm']);
  const args = ['template', 'fleetstep', CHART, '--namespace=ops', '--kube-version=1.34.0'];
  const objects = parseYamlDocuments(await run(paths.helm, [...args, ...values.map((value) => `--set=${value}`)]));
  return Object.fromEntries(objects.filter(Boolean).map((object) => [object.kind, object]));
}

let chart, alerts, queries;
beforeAll(async () => {
  const parts = ['serviceMonitor', 'alerts', 'dashboard'];
  chart = await render(
    ...parts.flatMap((part) => [`monitoring.${part}.enabled=true`, `monitoring.${part}.labels.team=a`]),
  );
  alerts = chart.PrometheusRule.spec.groups.flatMap(({ rules }) => rules);
  const { panels } = JSON.parse(chart.ConfigMap.data['fleetstep.json']);
  queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '5m')));
});

test("the ServiceMonitor scrapes the chart's Service under the job name that the alerts ask for", () => {
  const { selector, endpoints } = chart.ServiceMonitor.spec;
  expect(chart.Service.metadata.labels).toMatchObject(selector.matchLabels);
  expect(endpoints).toMatchObject([
    {
      port: chart.Service.spec.ports[0].name,
      honorLabels: true,
      relabelings: [{ targetLabel: 'job', replacement: JOB }],
    },
  ]);
  for (const { expr } of alerts) expect(expr).toContain(`job="${JOB}"`);
  expect(chart.ServiceMonitor.metadata.labels.team).toBe('a');
  expect(chart.PrometheusRule.metadata.labels.team).toBe('a');
  expect(chart.ConfigMap.metadata.labels).toMatchObject({ team: 'a', grafana_dashboard: '1' });
});

test('alerts can be left out or aimed at another job, and the other objects are off unless asked for', async () => {
  const own = await render(
    'monitoring.alerts.enabled=true',
    'monitoring.alerts.omit={FleetstepNoLeader}',
    'monitoring.alerts.job=cd',
  );
  const { rules } = own.PrometheusRule.spec.groups[0];
  expect(rules.map(({ alert }) => alert)).toEqual(alerts.slice(1).map(({ alert }) => alert));
  expect(rules[0].expr).toContain('job="cd"');
  expect([own.ServiceMonitor, own.ConfigMap]).toEqual([undefined, undefined]);
});

test('engineReplicas alone sets the replicas and makes them share, and is refused with engine: argocd', async () => {
  const argsOf = ({ Deployment }) => Deployment.spec.template.spec.containers[0].args;
  const sharing = await render('engineReplicas=3', 'replicas=1');
  expect([sharing.Deployment.spec.replicas, chart.Deployment.spec.replicas]).toEqual([3, 2]);
  expect(argsOf(sharing).filter((flag) => !argsOf(chart).includes(flag))).toEqual(['--share-clusters']);
  expect(sharing.PodDisruptionBudget).toBeDefined();
  // Replicas of both kinds run during an upgrade, under whichever Role came last.
  expect(sharing.Role).toEqual(chart.Role);
  await expect(render('engineReplicas=3', 'engine=argocd')).rejects.toThrow('engineReplicas needs engine: builtin');
});

test('alerts and dashboard ask only for metrics and labels that exist', () => {
  const known = documentedMetrics();
  for (const query of [...queries, ...alerts.map(({ expr }) => expr)]) {
    const selectors = [...query.matchAll(/(\w+)\{([^}]*)\}/g)].filter(([, name]) => !name.startsWith('process_'));
    const grouped = /by \(([^)]*)\)/.exec(query)?.[1].split(', ') ?? [];
    for (const [, series, matchers] of selectors) {
      const metric = known.get(series) ?? known.get(series.replace(/_(bucket|sum|count)$/, ''));
      const used = [...grouped, ...[...matchers.matchAll(/(\w+)[=!]/g)].map(([, label]) => label)];
      expect(metric, series).toBeDefined();
      expect([...metric.labels, 'job', 'le'], query).toEqual(expect.arrayContaining(used));
    }
  }
});

test("promtool accepts the dashboard's queries", async (context) => {
  const promtool = await openPromtool(context);
  const rules = queries.map((expr, index) => ({ record: `panel${index}`, expr }));
  expect(await promtool(['check', 'rules', 'r'], { r: { groups: [{ name: 'dashboard', rules }] } })).toBe('passed');
});

const SHOP = 'namespace="a",name="shop"';
const ON_SHOP = { namespace: 'a', name: 'shop' };

/** Series, by the minute unless they say otherwise: `bad` must fire at `at` and not before `quiet`; `fine` must never fire. */
const CASES = {
  FleetstepNoLeader: {
    quiet: '4m',
    at: '6m',
    labels: {},
    bad: { 'fleetstep_leader{instance="1"}': '0x60' },
    fine: { 'fleetstep_leader{instance="1"}': '0x60', 'fleetstep_leader{instance="2"}': '1x60' },
  },
  FleetstepSetStalled: {
    quiet: '14m',
    at: '16m',
    labels: { ...ON_SHOP, reason: 'CheckFailed' },
    // The lead changes hands on the way.
    bad: {
      [`fleetstep_set_state{${SHOP},state="Stalled",reason="CheckFailed",instance="1"}`]: '1x7 stale',
      [`fleetstep_set_state{${SHOP},state="Stalled",reason="CheckFailed",instance="2"}`]: '_x8 1x50',
    },
    fine: {
      [`fleetstep_set_state{${SHOP},state="Stalled",reason="DeletionsHeld"}`]: '1x60',
      [`fleetstep_set_state{${SHOP},state="Reconciling",reason="Soaking"}`]: '1x60',
    },
  },
  FleetstepDeletionsHeld: {
    quiet: '4m',
    at: '6m',
    labels: ON_SHOP,
    value: 40,
    bad: { [`fleetstep_held_deletions{${SHOP}}`]: '40x60' },
    fine: { [`fleetstep_held_deletions{${SHOP}}`]: '0x60' },
  },
  FleetstepApprovalWaiting: {
    interval: '1h',
    quiet: '23h',
    at: '25h',
    labels: { ...ON_SHOP, step: 'prod' },
    bad: { [`fleetstep_step_awaiting_approval{${SHOP},step="prod"}`]: '1x26' },
    fine: { [`fleetstep_step_awaiting_approval{${SHOP},step="prod"}`]: '1x23' },
  },
  FleetstepClustersUnreachable: {
    quiet: '14m',
    at: '16m',
    labels: { job: JOB },
    value: 2,
    bad: {
      'fleetstep_engine_clusters{state="down",instance="1"}': '1x60',
      'fleetstep_engine_clusters{state="down",instance="2"}': '1x60',
    },
    fine: { 'fleetstep_engine_clusters{state="up"}': '2x60' },
  },
  FleetstepShardsUnowned: {
    quiet: '9m',
    at: '11m',
    labels: { job: JOB },
    value: 512,
    bad: { 'fleetstep_engine_shards{instance="1"}': '512x60' },
    fine: { 'fleetstep_engine_shards{instance="1"}': '512x60', 'fleetstep_engine_shards{instance="2"}': '512x60' },
  },
  FleetstepQueueSlow: { quiet: '14m', at: '30m', labels: { job: JOB, queue: 'set' }, bad: waits(5), fine: waits(10) },
  FleetstepApiErrors: {
    quiet: '14m',
    at: '30m',
    labels: { job: JOB },
    bad: requests('local', 503),
    fine: { ...requests('local', 409), ...requests('remote', 503) },
  },
  FleetstepNotificationsFailing: {
    quiet: '4m',
    at: '10m',
    labels: { job: JOB },
    bad: { 'fleetstep_notifications_total{outcome="failed"}': '0x5 1x50' },
    fine: {
      'fleetstep_notifications_total{outcome="sent"}': '0+1x60',
      'fleetstep_notifications_total{outcome="failed"}': '3x60',
    },
  },
};

/** Of ten keys a minute, this many wait for less than 30 seconds. */
function waits(quick: number) {
  const bucket = (le: string) => `fleetstep_queue_wait_seconds_bucket{queue="set",le="${le}"}`;
  return { [bucket('30')]: `0+${quick}x60`, [bucket('120')]: '0+10x60', [bucket('+Inf')]: '0+10x60' };
}

function requests(cluster: string, code: number) {
  const series = (answer: number) => `fleetstep_api_requests_total{cluster="${cluster}",code="${answer}"}`;
  return { [series(200)]: '0+10x60', [series(code)]: '0+5x60' };
}

test('each alert is documented, fires on its fault after its delay, and is quiet otherwise', async (context) => {
  expect(Object.keys(CASES)).toEqual(alerts.map(({ alert }) => alert));
  const promtool = await openPromtool(context);
  const input = (series: object) =>
    Object.entries(series).map(([name, values]) => ({ series: name.replace('{', `{job="${JOB}",`), values }));
  const tests = alerts.flatMap(({ alert: alertname, labels: { severity }, annotations }) => {
    expect(readFileSync('docs/how-to/monitoring.md', 'utf8')).toMatch(new RegExp(`\`${alertname}\` +\\| ${severity} `));
    const { interval = '1m', quiet, at, labels, value, bad, fine } = CASES[alertname];
    const fill = (text: string) =>
      text.replace(/\{\{ \$labels\.(\w+) \}\}/g, (_, key) => labels[key]).replace('{{ $value }}', value);
    const firing = {
      exp_labels: { ...labels, severity },
      exp_annotations: { summary: fill(annotations.summary), description: fill(annotations.description) },
    };
    return [
      {
        interval,
        input_series: input(bad),
        alert_rule_test: [
          { alertname, eval_time: quiet },
          { alertname, eval_time: at, exp_alerts: [firing] },
        ],
      },
      { interval, input_series: input(fine), alert_rule_test: [{ alertname, eval_time: at }] },
    ];
  });
  const every = (time: string) => ({
    rule_files: ['rules'],
    evaluation_interval: time,
    tests: tests.filter(({ interval }) => interval === time),
  });
  const files = { rules: chart.PrometheusRule.spec, minutes: every('1m'), hours: every('1h') };
  expect(await promtool(['check', 'rules', 'rules'], files)).toBe('passed');
  expect(await promtool(['test', 'rules', 'minutes', 'hours'], files)).toBe('passed');
});
