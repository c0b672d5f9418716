import { z } from 'zod';
import { clip, compareText } from '../../lib/json.js';

export interface Verdict {
  passed: boolean;
  message: string;
}

interface Bounds {
  min?: number;
  max?: number;
}

export const failed = (message: string): Verdict => ({ passed: false, message: clip(message, 512) });

const point = z.tuple([z.number(), z.string()]);
const vector = z.array(z.object({ metric: z.record(z.string(), z.string()).nullish(), value: point }));

const queryReply = z.object({
  status: z.string(),
  error: z.string().optional(),
  warnings: z.array(z.string()).nullish(),
  /** VictoriaMetrics' way to say that some storage nodes did not answer. */
  isPartial: z.boolean().optional(),
  data: z.object({ resultType: z.string(), result: z.unknown() }).nullish(),
});

interface Sample {
  /** Its labels as PromQL writes them, after a space; empty if it has none. */
  series: string;
  text: string;
}

function seriesOf(metric: Record<string, string>): string {
  const labels = Object.entries(metric)
    .filter(([name]) => name !== '__name__')
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return labels.length === 0 ? '' : ` for {${labels.join(', ')}}`;
}

function samplesOf({ resultType, result }: { resultType: string; result: unknown }): Sample[] | undefined {
  if (resultType === 'scalar') {
    const scalar = point.safeParse(result).data;
    return scalar && [{ series: '', text: scalar[1] }];
  }
  return vector
    .safeParse(result ?? [])
    .data?.map(({ metric, value }) => ({ series: seriesOf(metric ?? {}), text: value[1] }))
    .sort((a, b) => compareText(a.series, b.series));
}

function breach({ series, text }: Sample, { min, max }: Bounds): string | undefined {
  const value = /^[-+]?[0-9.]+(e[-+]?[0-9]+)?$/i.test(text) ? Number(text) : NaN;
  if (!Number.isFinite(value)) return `the query gave ${text || 'no number'}${series}`;
  if (min !== undefined && value < min) return `${text} is below the minimum ${min}${series}`;
  if (max !== undefined && value > max) return `${text} is above the maximum ${max}${series}`;
  return undefined;
}

function samplesVerdict(samples: Sample[], bounds: Bounds): Verdict {
  if (samples.length === 0) return failed('the query gave no data');
  const [first, ...others] = samples.flatMap((sample) => breach(sample, bounds) ?? []);
  if (first) return failed(others.length > 0 ? `${first}, and ${others.length} more series fail` : first);
  const what = samples.length === 1 ? `${samples[0]?.text} is` : `${samples.length} values are`;
  return { passed: true, message: `${what} within bounds` };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

interface QueryReply {
  status: number;
  body: string;
  /** Makes the server's own words fit for a message. */
  quote: (text: string) => string;
}

/** Passes only on a whole answer of at least one number, with every number finite and within the bounds. */
export function queryVerdict(reply: QueryReply, bounds: Bounds): Verdict {
  const { quote } = reply;
  const answer = queryReply.safeParse(parseJson(reply.body)).data;
  if (answer?.error) return failed(`Prometheus refused the query: ${quote(answer.error)}`);
  if (reply.status !== 200) return failed(`Prometheus answered with status ${reply.status}`);
  if (answer?.status !== 'success' || !answer.data) return failed('the reply is not the result of a Prometheus query');
  if (answer.warnings?.length)
    return failed(`Prometheus warns that the result may be wrong: ${quote(String(answer.warnings[0]))}`);
  if (answer.isPartial) return failed('the result is partial');
  const { resultType } = answer.data;
  if (resultType !== 'vector' && resultType !== 'scalar') {
    return failed(`the query gave a ${quote(resultType)}; it must give an instant vector or a scalar`);
  }
  const samples = samplesOf(answer.data)?.map(({ series, text }) => ({
    series: quote(series),
    text: Number.isFinite(Number(text)) ? text : quote(text),
  }));
  return samples ? samplesVerdict(samples, bounds) : failed('the query gave values that are not plain numbers');
}

export function statusVerdict(status: number, expected?: number): Verdict {
  const passed = expected === undefined ? status >= 200 && status < 300 : status === expected;
  return { passed, message: passed ? `status ${status}` : `status ${status}, expected ${expected ?? '2xx'}` };
}

/** One verdict for a check that was sampled per application: all must pass, and there must be one. */
export function combinedVerdict(verdicts: readonly (Verdict & { name: string })[]): Verdict {
  if (verdicts.length === 0) return failed('there is no application to sample');
  const first = verdicts.find(({ passed }) => !passed);
  if (!first) return { passed: true, message: `passed for ${verdicts.length} of ${verdicts.length} applications` };
  return failed(`${first.name}: ${first.message}`);
}
