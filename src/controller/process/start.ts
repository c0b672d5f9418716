import type { Application } from '../../api/application.js';
import type { Resource } from '../../api/object.js';
import { APPLICATIONS, ARGO_APPLICATIONS, ARGO_PROJECTS, PROJECTS } from '../../api/resources.js';
import { resetManagedFields, WatchCache, withoutManagedFields } from '../../kube/cache.js';
import { ChunkStore } from '../../kube/chunks.js';
import { EventRecorder } from '../../kube/events.js';
import type { Sources, SourceSettings } from '../../source/sources.js';
import { startArgoCancellation } from '../argocd/cancellation.js';
import type { Context, Engine, Runnable } from '../context.js';
import { startEngine } from '../engine/start.js';
import { startSetController } from '../set/start.js';
import { Settings } from '../settings.js';
import { servedScope } from '../tenancy.js';

export const ENGINE_RESOURCES: Record<Engine, Record<'applications' | 'projects', Resource>> = {
  builtin: { applications: APPLICATIONS, projects: PROJECTS },
  argocd: { applications: ARGO_APPLICATIONS, projects: ARGO_PROJECTS },
};

type StartRunnable = (context: Context) => Promise<Runnable>;

/** The reconcilers that run under each engine, in the order that they start. */
const RUNNABLES: Record<Engine, StartRunnable[]> = {
  builtin: [startEngine, startSetController],
  argocd: [startArgoCancellation, startSetController],
};

/** What the controller is given, by a process or by a simulation. */
export interface Dependencies extends Omit<
  Context,
  'sources' | 'chunks' | 'events' | 'settings' | 'applications' | 'applicationResource'
> {
  createSources: (settings: SourceSettings) => Sources;
}

/** Nothing is read or written until `startParts`. */
export function createContext({ createSources, ...dependencies }: Dependencies): Context {
  const { api, clock, log, namespace } = dependencies;
  const { applications: resource, projects } = ENGINE_RESOURCES[dependencies.engine];
  const settings = new Settings({ api, clock, log, namespace, projectResource: projects });
  const trim = dependencies.engine === 'builtin' ? resetManagedFields : withoutManagedFields;
  return {
    ...dependencies,
    settings,
    sources: createSources(settings),
    chunks: new ChunkStore(api),
    events: new EventRecorder({ api, clock, log }),
    applications: new WatchCache<Application>({ api, clock, log, resource, trim, ...servedScope(dependencies) }),
    applicationResource: resource,
  };
}

export interface Running extends Runnable {
  /** Resolves when the caches are listed and every part has started. */
  started: Promise<void>;
}

/** Starts the shared caches and then the reconcilers. `stop()` may come at any moment; it leaves the sources open. */
export function startRunnables(context: Context, starts: StartRunnable[] = RUNNABLES[context.engine]): Running {
  const { settings, applications, events } = context;
  const parts: Runnable[] = [];
  let stopping = false;
  const start = async (): Promise<void> => {
    await Promise.all([settings.start(), applications.start()]);
    for (const startPart of starts) if (!stopping) parts.push(await startPart(context));
  };
  const started = start();
  return {
    started,
    async stop() {
      stopping = true;
      settings.stop();
      applications.stop();
      const stopStarted = (): Promise<unknown> => Promise.all(parts.splice(0).map((part) => part.stop()));
      await Promise.all([stopStarted(), started.then(stopStarted, stopStarted)]);
      await events.flush();
    },
  };
}
