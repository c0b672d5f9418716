import { deserialize, serialize } from 'node:v8';
import type { Manifest } from '../../api/object.js';
import type { Source } from '../../api/source.js';
import { digestOf, sameJson } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { scopeOf } from '../changes.js';
import type { DiskCache } from '../disk-cache.js';
import { lazy, Memo } from '../memo.js';
import type { Origin } from '../origin.js';
import {
  SourceError,
  type Capabilities,
  type Inputs,
  type Renderable,
  type Rendered,
  type RenderedChart,
} from '../sources.js';
import { chartVersionsOf } from './chart-versions.js';
import { combine } from './manifests.js';
import { declaredReads, planSources, summarize, type SourcePlan } from './plan.js';
import type { Output, Recipe } from './recipe.js';
import type { ToolRunner } from './tool-runner.js';
import { findUnfilled } from './unfilled.js';
import { versionsRead } from './versions-read.js';

/** Raise it when a release renders the same inputs differently, or stores them in another form. */
const CACHE_FORMAT = 3;

const unfilledInCached = oncePer((manifests: Manifest[]) => findUnfilled(manifests, false));

/** Digests and renders applications. Equal inputs are rendered once, except by a plugin, whose output is kept nowhere. */
export class Renderer {
  private readonly outputs: Memo<Output>;

  constructor(
    private readonly toolRunner: ToolRunner,
    private readonly disk: DiskCache,
    private readonly originOf: (source: Source, project: string) => Origin,
  ) {
    this.outputs = new Memo(toolRunner.deps.limits.memoryCache, ({ size }) => size + 200);
  }

  async inputs(application: Renderable, revisions: string[]): Promise<Inputs> {
    const plans = await planSources(application, revisions, this.toolRunner, this.originOf);
    const declared = await Promise.all(plans.map((plan) => declaredReads(application, plan)));
    // What the application declares that it reads stands in for what we found, unless that is everything.
    const summaries = await Promise.all(
      plans.map((plan, index) => summarize(plan, plan.reads.whole ? undefined : declared[index])),
    );
    const unpinned = plans.flatMap(({ recipe }) => (recipe instanceof SourceError ? [] : (recipe.unpinned ?? [])));
    const reads = await versionsRead(application, plans, declared);
    const all = [
      ...plans.flatMap((plan) => [plan.reads, ...plan.referenced.values()]),
      ...declared.flatMap((one) => one ?? []),
    ];
    // A plugin may discover a source by any file.
    const scoped =
      unpinned.length === 0 &&
      !all.some(({ whole }) => whole) &&
      (await this.toolRunner.deps.plugins.all()).length === 0;
    const scope = scoped ? scopeOf(all.flatMap(({ sought }) => [...sought])) : undefined;
    return { digest: digestOf(summaries), reads, unpinned: [...new Set(unpinned)], scope };
  }

  async render(
    application: Renderable,
    revisions: string[],
    capabilities: () => Promise<Capabilities>,
  ): Promise<Rendered> {
    const askOnce = lazy(capabilities);
    const outputs: Output[] = [];
    const charts: RenderedChart[] = [];
    const notes = new Set<string>();
    let [confidential, unfilled]: [boolean, string?] = [false];
    for (const plan of await planSources(application, revisions, this.toolRunner, this.originOf)) {
      const { recipe } = plan;
      if (recipe instanceof SourceError) throw recipe;
      const destination = recipe.wantsCapabilities ? await askOnce() : undefined;
      const output = recipe.plugin
        ? await runTwice(recipe, destination)
        : await this.cached(await this.keyOf(plan, recipe, application.spec.project, destination), recipe, destination);
      outputs.push(output);
      charts.push(...(await chartVersionsOf(plan)));
      confidential ||= recipe.plugin === true;
      unfilled ??= recipe.plugin ? findUnfilled(output.manifests, true) : unfilledInCached(output.manifests);
      for (const note of [...plan.warnings, ...(recipe.warnings ?? []), ...(output.warnings ?? [])]) notes.add(note);
    }
    const again = outputs.flatMap((output) => output.again ?? []);
    const { manifests, warnings } = combine(
      outputs.map((output) => output.manifests),
      application.spec.destination.namespace ?? '',
    );
    return {
      manifests,
      warnings: [...warnings, ...[...notes].map((message) => ({ type: 'UnsupportedSettingWarning', message }))],
      ...(again.length > 0 && { again }),
      ...(confidential && { confidential }),
      charts,
      ...(unfilled !== undefined && { unfilled }),
    };
  }

  private cached(key: string, recipe: Recipe, capabilities: Capabilities | undefined): Promise<Output> {
    return this.outputs.get(key, () => this.produce(key, recipe, capabilities));
  }

  private async keyOf(
    plan: SourcePlan,
    recipe: Recipe,
    project: string,
    capabilities: Capabilities | undefined,
  ): Promise<string> {
    // To hold a tree is to have been allowed to fetch it. That is not so for what the tree only points at.
    const pointsElsewhere = recipe.fetches || (await plan.reads.root.child('.gitmodules')) !== undefined;
    return digestOf([
      CACHE_FORMAT,
      await summarize(plan),
      plan.path,
      recipe.options,
      recipe.program && this.toolRunner.deps.processes.locate(recipe.program).build,
      capabilities,
      pointsElsewhere && project,
      // What cannot be pinned is fetched again for each revision.
      recipe.unpinned?.length ? plan.reads.revision : undefined,
    ]);
  }

  /** Plain files are parsed about as fast as a stored copy, so only a program's output goes to disk. */
  private async produce(key: string, recipe: Recipe, capabilities: Capabilities | undefined): Promise<Output> {
    if (!recipe.program) return recipe.run(capabilities);
    const stored = decode(await this.disk.get(key));
    if (stored) return stored;
    const output = await runTwice(recipe, capabilities);
    await this.disk.set(key, serialize(output));
    return output;
  }
}

/** Only a second run tells a value that a tool makes up from one that its inputs give. */
async function runTwice(recipe: Recipe, capabilities: Capabilities | undefined): Promise<Output> {
  const first = await recipe.run(capabilities);
  if (!first.mayVary) return first;
  const { manifests } = await recipe.run(capabilities);
  return { ...first, again: manifests.filter((manifest, index) => !sameJson(manifest, first.manifests[index])) };
}

function decode(stored: Buffer | undefined): Output | undefined {
  try {
    return stored && (deserialize(stored) as Output);
  } catch {
    // A newer Node wrote it.
    return undefined;
  }
}
