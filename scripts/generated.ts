import { toYaml } from '../src/yaml/write.js';
import { apiReference } from './api-reference.js';
import { cliReference } from './cli-reference.js';
import { customResourceDefinitions } from './crds.js';
import { dashboard } from './dashboard.js';
import { jsonSchemas } from './json-schemas.js';
import { stateDiagram } from './state-diagram.js';

const HEADER = '# Generated from src/api by `npm run generate`. Do not edit.\n';

const json = (value: object) => `${JSON.stringify(value, undefined, 2)}\n`;

/** The text of each generated file, by its path from the root. */
export async function generatedFiles(): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const crd of customResourceDefinitions()) {
    // A chart can read only what lies inside it, so it has a copy.
    for (const folder of ['crds', 'charts/fleetstep/files/crds']) {
      files.set(`${folder}/${crd.metadata.name}.yaml`, HEADER + toYaml(crd));
    }
  }
  files.set('charts/fleetstep/files/dashboard.json', json(dashboard()));
  for (const { kind, schema } of jsonSchemas('ref')) files.set(`schemas/${kind.toLowerCase()}.json`, json(schema));
  files.set('docs/reference/api.md', apiReference());
  files.set('docs/reference/cli.md', await cliReference());
  files.set('docs/reference/states.md', stateDiagram());
  return files;
}
