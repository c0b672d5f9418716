/** What a sync would do to one application, told from its renders before and after. No cluster is read. */
import type { Application } from '../../api/application.js';
import type { ApplicationSpec } from '../../api/application-spec.js';
import type { Section } from '../../api/change-sections.js';
import { normaliseSpec } from '../../api/normal-spec.js';
import type { Manifest } from '../../api/object.js';
import type { Source } from '../../api/source.js';
import { sameJson } from '../../lib/json.js';
import { cascadeOf } from '../finalizers.js';
import type { HookType } from '../hooks.js';
import { idOf, type Ref } from '../identity.js';
import { imagesIn, repositoryOf } from '../images.js';
import { isHook, type SyncObject, type SyncObjects } from '../objects.js';
import { deletionOptions } from '../removal.js';
import { storedForm } from '../secret-data.js';
import { withMarksOf, type Tracking } from '../tracking.js';
import { withLiveValues } from '../unstable/steady.js';
import { fateInDeletion, fateInPrune, type Departure, type Fate } from './fate.js';
import { guardedDiff, secretValuesIn, withoutSecretInputs, withoutSecretValues } from './secret-values.js';

export interface ChartName {
  name: string;
  version: string;
}

/** One render of the application. */
export interface Side {
  spec: ApplicationSpec;
  syncObjects: SyncObjects;
  tracking: Tracking;
  charts: readonly ChartName[];
  /** A plugin made it. */
  confidential: boolean;
}

export interface RenderPair {
  engine: Departure['engine'];
  name: string;
  /** Absent if the application is created. */
  before?: Side;
  after: Side;
  /** The two are on different clusters. */
  moved?: boolean;
  /** Objects that earlier syncs have left over. */
  leftovers: readonly Ref[];
}

export interface ChangeEntry {
  section: Section;
  text: string;
  /** For an object that is deleted or kept, or whose diff shows its deletion: its ID. */
  leaves?: string;
}

const ARROW = ' → ';

const describeRef = ({ kind, namespace, name }: Ref): string => [kind, namespace, name].filter(Boolean).join('/');

function fateEntry(ref: Ref, { deleted, note }: Fate): ChangeEntry {
  const text = `${describeRef(ref)}${note ? ` (${note})` : ''}`;
  return { section: deleted ? 'deleted' : 'kept', text, leaves: idOf(ref) };
}

/** Pairs what has gone with what has come, where they have the same name. */
function replacements(before: string[], after: string[], nameOf: (version: string) => string): string[] {
  const gone = before.filter((one) => !after.includes(one));
  const come = after
    .filter((one) => !before.includes(one))
    .map((one) => {
      const index = gone.findIndex((old) => nameOf(old) === nameOf(one));
      return index < 0 ? `${one} (new)` : `${gone.splice(index, 1).join()}${ARROW}${one}`;
    });
  return [...come, ...gone.map((one) => `${one} (removed)`)];
}

export function chartEntries(before: readonly ChartName[], after: readonly ChartName[]): ChangeEntry[] {
  const describe = ({ name, version }: ChartName): string => `${name} ${version}`;
  const texts = replacements(before.map(describe), after.map(describe), (chart) => chart.split(' ')[0] ?? '');
  return texts.map((text) => ({ section: 'charts', text }));
}

/** Revisions are told as commits, and the set turns automated sync off and on as it goes. */
function specManifest(name: string, spec: ApplicationSpec): Manifest {
  const unpinned = ({ targetRevision, ...source }: Source): Source => source;
  const { enabled, ...automated } = spec.syncPolicy?.automated ?? {};
  const shown = normaliseSpec({
    ...spec,
    source: spec.source && unpinned(spec.source),
    sources: spec.sources?.map(unpinned),
    syncPolicy: { ...spec.syncPolicy, automated: spec.syncPolicy?.automated && automated },
  });
  return { apiVersion: '', kind: 'Application', metadata: { name }, spec: shown };
}

/** Without a render, nothing tells which of its values go into Secrets, so none is shown. */
export function specEntries(
  name: string,
  before: ApplicationSpec,
  after: ApplicationSpec,
  secrets: string[] | undefined,
): ChangeEntry[] {
  const diff = guardedDiff(specManifest(name, before), specManifest(name, after), secrets);
  if (diff === '') return [];
  return [
    secrets
      ? { section: 'specs', text: withoutSecretInputs(diff, secrets) }
      : { section: 'gaps', text: 'its spec changes too' },
  ];
}

const hookEntries = (hooks: SyncObject[], types: HookType[]): ChangeEntry[] =>
  types.flatMap((type) =>
    hooks
      .filter(({ hookTypes }) => hookTypes.includes(type))
      .map(({ ref }): ChangeEntry => ({ section: 'hooks', text: `${type} ${describeRef(ref)}` })),
  );

/** A hook may have the name of an ordinary object. */
const keyIn = (object: SyncObject): string => (isHook(object) ? `hook ${object.id}` : object.id);

function objectsOf({ objects, hooks }: SyncObjects): Map<string, SyncObject> {
  return new Map([...objects, ...hooks].map((one) => [keyIn(one), one]));
}

function unmarked({ tracking }: Side, object: SyncObject | undefined): Manifest | undefined {
  return object && withMarksOf({ ...object.manifest, metadata: { name: '' } }, object.manifest, tracking);
}

function objectEntries(pair: RenderPair, [old, next]: (SyncObject | undefined)[], secrets: string[]): ChangeEntry[] {
  const { before, after } = pair;
  const [was, is] = [before && unmarked(before, old), unmarked(after, next)];
  const subject = next ?? old;
  const diff = sameJson(was, is) ? '' : guardedDiff(was, is, secrets);
  if (!subject || diff === '') return [];
  const leaves = next ? undefined : subject.id;
  if (after.confidential || before?.confidential)
    return next
      ? [{ section: 'concealed', text: `${describeRef(subject.ref)} ${old ? 'changes' : 'is created'}` }]
      : [];
  const images = replacements(was ? imagesIn(was) : [], is ? imagesIn(is) : [], repositoryOf);
  return [
    ...images.map((text): ChangeEntry => ({ section: 'images', text, leaves })),
    { section: 'diffs', text: withoutSecretValues(diff, secrets), leaves },
  ];
}

const prunes = (side: Side | undefined): boolean => side?.spec.syncPolicy?.automated?.prune === true;

function fateAfterSync({ engine, after }: RenderPair, object: SyncObject): Fate {
  if (!prunes(after)) return { deleted: false, note: 'the application does not prune' };
  return fateInPrune({ engine, options: after.spec.syncPolicy?.syncOptions ?? [] }, object, after.syncObjects);
}

/** A sync that pruned has had its reasons to leave these. The first that prunes has yet to see them. */
function leftoverEntries({ before, after, leftovers }: RenderPair): ChangeEntry[] {
  if (prunes(before) || !prunes(after)) return [];
  return leftovers
    .filter((ref) => !after.syncObjects.declared.has(idOf(ref)))
    .map((ref) => fateEntry(ref, { deleted: true, note: 'left over by an earlier sync, unless it is protected' }));
}

/** On its new cluster everything is created, and on its old one nothing is touched. */
function moveEntries(pair: RenderPair, before: Side): ChangeEntry[] {
  const left: Fate = { deleted: false, note: 'on the cluster that the application leaves' };
  return [
    ...compareRenders({ ...pair, moved: false }).filter(({ section }) => section === 'specs'),
    ...compareRenders({ ...pair, moved: false, before: undefined, leftovers: [] }),
    ...before.syncObjects.objects.map(({ ref }) => ({ ...fateEntry(ref, left), leaves: undefined })),
  ];
}

export function compareRenders(pair: RenderPair): ChangeEntry[] {
  const { name, before, after } = pair;
  if (before && pair.moved) return moveEntries(pair, before);
  const old = before ? objectsOf(before.syncObjects) : new Map<string, SyncObject>();
  const liveOf = (object: SyncObject): Manifest | undefined => {
    const manifest = old.get(keyIn(object))?.manifest;
    return manifest && storedForm(manifest);
  };
  // What a chart makes up at each render keeps its live value.
  const steady = withLiveValues(after.syncObjects, liveOf, { restarts: true });
  const next = objectsOf(steady);
  const secrets = secretValuesIn(
    [...old.values(), ...objectsOf(after.syncObjects).values()].map(({ manifest }) => manifest),
    [before?.spec, after.spec],
  );
  const departing = [...old.values()].filter(
    ({ id, hookTypes }) => hookTypes.length === 0 && !next.has(id) && !steady.spared.has(id),
  );
  return [
    ...chartEntries(before?.charts ?? [], after.charts),
    ...(before ? specEntries(name, before.spec, after.spec, secrets) : []),
    ...hookEntries(steady.hooks, ['PreSync', 'Sync', 'PostSync']),
    ...[...next].flatMap(([key, object]) => objectEntries(pair, [old.get(key), object], secrets)),
    ...departing.flatMap((object) => {
      const fate = fateAfterSync(pair, object);
      return [fateEntry(object.ref, fate), ...(fate.deleted ? objectEntries(pair, [object, undefined], secrets) : [])];
    }),
    ...leftoverEntries(pair),
  ];
}

/** What the deletion of an Application does to the objects of its last render. */
export function describeDeletion(
  engine: Departure['engine'],
  live: Application,
  { spec, syncObjects }: Side,
): ChangeEntry[] {
  const stays: Fate = { deleted: false, note: 'its Application is deleted without its objects' };
  if (!cascadeOf(live)) return syncObjects.objects.map(({ ref }) => fateEntry(ref, stays));
  const departure = { engine, options: deletionOptions(live, spec.syncPolicy?.syncOptions) };
  return [
    ...hookEntries(syncObjects.hooks, ['PreDelete', 'PostDelete']),
    ...syncObjects.objects.map((object) => fateEntry(object.ref, fateInDeletion(departure, object))),
  ];
}
