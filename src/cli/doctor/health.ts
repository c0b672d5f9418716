import type { Application } from '../../api/application.js';
import { healthWarningsOf } from '../../api/application-state.js';
import { APPLICATIONS } from '../../api/resources.js';
import { groupBy, someOf } from '../../lib/lists.js';
import type { Diagnosis } from './diagnosis.js';
import { tenantsOf, type Installation } from './installation.js';

/** What the built-in engine has found: kinds that no rule can judge, and rules that fail. */
export async function checkHealthRules(installation: Installation): Promise<Diagnosis[]> {
  const { api, namespace: home, engine } = installation;
  if (engine !== 'builtin') return [];
  const namespaces = [...new Set([home, ...(await tenantsOf(installation))])];
  const lists = await Promise.all(namespaces.map((namespace) => api.list<Application>(APPLICATIONS, { namespace })));
  const found = lists
    .flatMap(({ items }) => items)
    .flatMap((application) =>
      healthWarningsOf(application).map((detail) => ({ name: application.metadata.name, detail })),
    );
  return [...groupBy(found, ({ detail }) => detail)].map(([detail, users]) => ({
    subject: someOf(users.map(({ name }) => name)),
    outcome: 'warning',
    detail,
  }));
}
