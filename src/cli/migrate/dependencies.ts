import { pino } from 'pino';
import { CONFIG_MAPS, SECRETS } from '../../api/resources.js';
import type { CommandClient } from '../../commands/client.js';
import { readAbilities, type Abilities } from '../../controller/process/abilities.js';
import { createGeneratorInputs, type InputsOf } from '../../controller/set/generator-inputs/inputs.js';
import { Settings } from '../../controller/settings.js';
import { runLua } from '../../lib/lua.js';
import type { Sources } from '../../source/sources.js';
import { temporarySources } from '../../source/temporary.js';
import { configFrom, type Config } from '../../sync/config.js';
import { userRulesFrom, type UserRules } from '../../sync/health/user-rules.js';
import type { Destinations } from '../destinations.js';
import { readHealthScripts } from '../health-scripts.js';
import { MODES, type Mode } from './modes.js';

export interface MigrationDeps {
  /** The controller's. */
  namespace: string;
  settings: Settings;
  sources: Sources;
  inputsFor: InputsOf;
  destinations: Destinations;
  abilities: Abilities | undefined;
  config: Config;
  healthRules: UserRules;
}

/** How the controllers are set up, as far as it decides what a set generates and what is Healthy. */
export interface ControllerSetup {
  controllerNamespace?: string;
  enableNewGitFileGlobbing?: boolean;
  healthScripts?: string;
}

/** Lends the controller's means of reading settings and sources, with the caller's credentials and a cache of its own. */
export async function withMigrationDeps<T>(
  { commands, destinations }: { commands: CommandClient; destinations: Destinations },
  mode: Mode,
  setup: ControllerSetup,
  action: (deps: MigrationDeps) => Promise<T>,
): Promise<T> {
  const { api, clock } = commands;
  const { controllerNamespace: namespace = commands.namespace, enableNewGitFileGlobbing: newFileGlobbing } = setup;
  const projectResource = MODES[mode].projects;
  // A watch waits out a refusal for ever, so ask once in a way that fails.
  await Promise.all(
    [SECRETS, CONFIG_MAPS, projectResource].map((resource) => api.list(resource, { namespace, metadataOnly: true })),
  );
  const log = pino({ level: 'silent' });
  const settings = new Settings({ api, clock, log, namespace, projectResource });
  const sources = await temporarySources({ settings, clock });
  try {
    await settings.start();
    const config = configFrom(settings.configMap('argocd-cm')?.data);
    const healthRules = userRulesFrom(config.data, {
      scripts: await readHealthScripts(setup.healthScripts),
      run: runLua,
    });
    const outbound = { env: process.env };
    const inputsFor = createGeneratorInputs({ api, clock, namespace, settings, newFileGlobbing, outbound });
    const abilities = await readAbilities(api, namespace);
    return await action({ namespace, inputsFor, settings, sources, config, healthRules, destinations, abilities });
  } finally {
    settings.stop();
    await sources.close();
  }
}
