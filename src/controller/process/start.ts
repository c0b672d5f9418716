import type { Application } from '../../api/application.js';
import type { Resource } from '../../api/object.js';
import { APPLICATIONS, ARGO_APPLICATIONS, ARGO_PROJECTS, PROJECTS } from '../../api/resources.js';
import { sheddingOwnFields, WatchCache, withoutManagedFields } from '../../kube/cache.js';
import { ChunkStore } from '../../kube/chunks.js';
import { EventRecorder } from '../../kube/events.js';
import type { Sources, SourceSettings } from '../../source/sources.js';
import { startArgoCancellation } from '../argocd/cancellation.js';
import type { Context, Engine, Part } from '../context.js';
import { startEngine } from '../engine/start.js';
import { startSetController } from '../set/start.js';
import { Settings } from '../settings.js';
import { servedScope } from '../tenancy.js';

export const ENGINE_RESOURCES: Record<Engine, Record<'applications' | 'projects', Resource>> = {
  builtin: { applications: APPLICATIONS, projects: PROJECTS },
  argocd: { applications: ARGO_APPLICATIONS, projects: ARGO_PROJECTS },
};

type StartPart = (context: Context) => Promise<Part>;

/** The reconcilers that run under each engine, in the order that they start. */
const PARTS: Record<Engine, StartPart[]> = {
  builtin: [startEngine, startSetController],
  argocd: [startArgoCancellation, startSetController],
};

/** What the controller is given, by a process or by a simulation. */
export interface World extends Omit<
  Context,
  'sources' | 'chunks' | 'events' | 'settings' | 'applications' | 'applicationResource'
> {
  createSources: (settings: SourceSettings) => Sources;
}

/** Nothing is read or written until `startParts`. */
export function createContext({ createSources, ...world }: World): Context {
  const { api, clock, log, namespace } = world;
  const { applications: resource, projects } = ENGINE_RESOURCES[world.engine];
  const settings = new Settings({ api, clock, log, namespace, projectResource: projects });
  const trim = world.engine === 'builtin' ? sheddingOwnFields : withoutManagedFields;
  return {
    ...world,
    settings,
    sources: createSources(settings),
    chunks: new ChunkStore(api),
    events: new EventRecorder({ api, clock, log }),
    applications: new WatchCache<Application>({ api, clock, log, resource, trim, ...servedScope(world) }),
    applicationResource: resource,
  };
}

export interface Running extends Part {
  /** Resolves when the caches are listed and every part has started. */
  started: Promise<void>;
}

/** Starts the shared caches and then the reconcilers. `stop()` may come at any moment; it leaves the sources open. */
export function startParts(context: Context, starts: StartPart[] = PARTS[context.engine]): Running {
  const { settings, applications, events } = context;
  const parts: Part[] = [];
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
