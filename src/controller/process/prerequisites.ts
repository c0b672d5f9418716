import type { Logger } from 'pino';
import { apiVersionOf, GROUP, type Resource } from '../../api/object.js';
import { ARGO_APPLICATIONS, ROLLOUTS, STRATEGIES } from '../../api/resources.js';
import type { KubeApi } from '../../kube/api.js';
import { backoff, pause } from '../../kube/clock.js';
import { Discovery } from '../../kube/discovery.js';
import { getKey, isObject } from '../../lib/json.js';
import type { Clock } from '../../lib/time.js';
import { setResourcesOf, type Engine } from '../context.js';
import { ENGINE_RESOURCES } from './start.js';

interface Options {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  engine: Engine;
  serveArgocdSets?: boolean;
  signal: AbortSignal;
  /** Told why the server gives no answer, each time. */
  onWait: (cause: string) => void;
}

function missingMessage(missing: Resource[]): string {
  const names = missing.map(({ plural, group }) => `${plural}.${group}`).join(', ');
  const remedy = missing.some(({ group }) => group === GROUP)
    ? "install Fleetstep's with: kubectl apply --server-side -f crds/"
    : '--engine argocd needs Argo CD to be installed';
  return `the cluster lacks the CRDs ${names}; ${remedy}`;
}

/** Before 3.1, Argo CD's CRD drops `automated.enabled`, and a ticket could not turn automated sync off. */
async function requireAutomationSwitch({ api }: Options): Promise<void> {
  const member = (value: unknown, key: string): unknown => (isObject(value) ? getKey(value, key) : undefined);
  // A schema that cannot be read says nothing about the version.
  const document = await api.read(`/openapi/v3/apis/${apiVersionOf(ARGO_APPLICATIONS)}`).catch(() => undefined);
  const application = ['components', 'schemas', 'io.argoproj.v1alpha1.Application'].reduce(member, document);
  const field = (schema: unknown, name: string): unknown => member(member(schema, 'properties'), name);
  const automated = ['spec', 'syncPolicy', 'automated'].reduce(field, application);
  if (!automated || field(automated, 'enabled')) return;
  throw new Error(
    '--engine argocd needs Argo CD 3.1 or later: this Application CRD has no syncPolicy.automated.enabled',
  );
}

/** Throws if a CRD is missing. A server that does not answer is waited for. */
export async function requireCrds(options: Options): Promise<void> {
  const { api, clock, log, engine, signal, onWait } = options;
  const needed = [...setResourcesOf(options), ROLLOUTS, STRATEGIES, ...Object.values(ENGINE_RESOURCES[engine])];
  for (let failures = 1; !signal.aborted; failures += 1) {
    const discovery = new Discovery({ api, clock });
    const answers = await Promise.all(
      needed.map((resource) => discovery.lookup(apiVersionOf(resource), resource.kind)),
    );
    const unknown = answers.find((answer) => answer.kind === 'unknown');
    const missing = needed.filter((_, index) => answers[index]?.kind === 'absent');
    if (!unknown && missing.length === 0) return engine === 'argocd' ? requireAutomationSwitch(options) : undefined;
    // CRDs that were applied a moment ago take a moment to be served.
    if (!unknown && failures >= 5) throw new Error(missingMessage(missing));
    if (unknown) {
      log.warn({ error: unknown.cause }, 'waiting for the API server');
      onWait(unknown.cause);
    }
    await pause(clock, backoff(failures, 5000), signal);
  }
}
