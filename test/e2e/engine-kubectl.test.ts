// Seeded sequences of edits, applied by kubectl in one namespace and by the engine in another.
// KUBECTL_SEEDS=FROM-TO,FROM-TO runs other seeds than the fixed few.
import { expect } from 'vitest';
import { APPLICATIONS } from '../../src/api/resources.js';
import { systemClock } from '../../src/kube/clock.js';
import { Discovery } from '../../src/kube/discovery.js';
import { mapLimit } from '../../src/lib/concurrency/map-limit.js';
import { canonical } from '../../src/lib/json.js';
import { randomStream } from '../simulation/random.js';
import { test, type EngineFixture } from '../support/engine.js';
import { contentOf, differencesIn, lostAnItem } from '../support/kubectl-differential/differences.js';
import { describeEdit, liveEdit, manifestEdit, withEdit } from '../support/kubectl-differential/edits.js';
import { startingPoints } from '../support/kubectl-differential/kinds.js';

/** The single ones are rare cases that the others miss. */
const SEEDS = (process.env.KUBECTL_SEEDS ?? '1-51,978,1473,1595,1655').split(',').flatMap((range) => {
  const [from, to = from] = range.split('-').map(Number);
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
});
const BATCH = 100;
const ROUNDS = 7;

async function startSequences(t: EngineFixture, seeds: number[]) {
  const { crd, manifests } = startingPoints(`${t.namespace}.example.test`);
  await t.installCrds(crd);
  const discovery = new Discovery({ api: t.api, clock: systemClock });
  return mapLimit(seeds, 8, async (seed) => {
    const name = `s${seed}`;
    const start = manifests[seed % manifests.length];
    const original = { ...start, metadata: { ...start.metadata, name } };
    const resource = await t.eventually(
      async () => (await discovery.lookup(start.apiVersion, start.kind))['resource'] ?? false,
    );
    await t.create({}, { name });
    return { name, resource, original, manifest: original, random: randomStream(seed, 'edits'), story: [start.kind] };
  });
}

/** The same edit on both sides, if the server takes it. */
async function interfere(t: EngineFixture, sequence, theirs: string) {
  const { name, resource, random, original } = sequence;
  const edit = liveEdit(random, contentOf((await t.live(resource, name, theirs))!), original);
  const fieldManager = random.pick(['kubectl-edit', 'operator']);
  if (!edit) return;
  for (const namespace of [theirs, t.namespace]) {
    const refused = await t.eventually(async () => {
      const live = (await t.live(resource, name, namespace))!;
      // The content lacks the marks of the deployers, which an edit of a whole mapping must not take along.
      const own = /^metadata,\w+$/.test(edit.path.join()) && {
        ...live.metadata[edit.path[1]],
        ...(edit.value as object),
      };
      const edited = withEdit(live, own ? { ...edit, value: own } : edit);
      return t.api.update(resource, edited, { fieldManager }).then(
        () => ({ value: false }),
        (error) => (error.status === 409 ? false : { value: true }),
      );
    });
    if (refused.value) return;
  }
  sequence.touched = true;
  sequence.story.push(`${fieldManager}: ${describeEdit(edit)}`);
}

/** Returns the sequences whose next manifest kubectl has accepted. */
async function applyByKubectl(t: EngineFixture, sequences, theirs: string) {
  const items = sequences.map(({ next }) => JSON.stringify(next)).join('\n');
  const said = await t
    .kubectl(['apply', '--openapi-patch=false', '--namespace', theirs, '--filename=-'], items)
    .catch(String);
  const applied = await mapLimit(sequences, 8, async ({ name, resource, next }) => {
    const { annotations } = (await t.live(resource, name, theirs))?.metadata ?? {};
    const recorded = JSON.parse(annotations?.['kubectl.kubernetes.io/last-applied-configuration'] ?? '{}');
    return recorded.metadata?.annotations?.round === next.metadata.annotations.round;
  });
  expect(applied, said).toContain(true);
  return sequences.filter((_, index) => applied[index]);
}

/** A sync, which must end Synced, and a second one, which must change nothing. Returns what went wrong. */
async function applyByEngine(t: EngineFixture, { name, resource }, revision: string) {
  const sync = async () => {
    const merge = {
      spec: { source: { targetRevision: revision } },
      operation: { sync: {} },
      status: { operationState: null },
    };
    await t.patch(merge, name);
    const { phase, message, sync } = await t.ended(name);
    const live = await t.live(resource, name);
    return { outcome: `${phase} (${message}), ${sync!.status}`, state: live && canonical(contentOf(live)) };
  };
  const [first, second] = [await sync(), await sync()];
  if (first.outcome !== 'Succeeded (Synced), Synced') return [first.outcome];
  return first.state === second.state && first.outcome === second.outcome
    ? []
    : [`a second sync: ${second.outcome} ${first.state} ${second.state}`];
}

async function runBatch(t: EngineFixture, seeds: number[]) {
  const theirs = await t.createNamespace('kubectl');
  await t.repo.commit({ README: '' });
  let sequences = await startSequences(t, seeds);
  const engine = await t.startEngine();
  const faults: string[] = [];
  const tally: Record<string, number> = { applies: 0 };
  for (let round = 0; round < ROUNDS && sequences.length > 0; round += 1) {
    await mapLimit(sequences, 8, async (sequence) => {
      const { random, manifest, original, name, resource } = sequence;
      const exists = await t.live(resource, name, theirs);
      if (exists && random.chance(0.35)) await interfere(t, sequence, theirs);
      const before = await t.live(resource, name);
      const edits = [];
      let edited = manifest;
      for (let count = random.between(round === 0 ? 0 : 1, 2); count > 0; count -= 1) {
        edits.push(manifestEdit(random, edited, original));
        edited = withEdit(edited, edits.at(-1));
      }
      const next = withEdit(edited, { name: '', path: ['metadata', 'annotations', 'round'], value: String(round) });
      Object.assign(sequence, { before: before && contentOf(before), edits, edited, next });
    });
    const accepted = await applyByKubectl(t, sequences, theirs);
    const revision = await t.repo.commit(
      Object.fromEntries(accepted.map(({ name, next }) => [`${name}/all.json`, JSON.stringify(next)])),
    );
    const parted = new Set();
    await mapLimit(accepted, 16, async (sequence) => {
      const { name, resource, story, before, edits, edited, manifest, touched } = sequence;
      story.push(`apply: ${edits.filter(Boolean).map(describeEdit).join('; ')}`);
      const outcome = await applyByEngine(t, sequence, revision);
      const [kubectl, engine] = await Promise.all([theirs, t.namespace].map((one) => t.live(resource, name, one)));
      const sides = {
        kubectl: contentOf(kubectl!),
        engine: engine && contentOf(engine),
        manifest: edited,
        previous: manifest,
        before,
      };
      const refusal = (text: string) => ({
        text,
        excuse: text.includes('Duplicate value') && lostAnItem(sides) ? 'repeats' : undefined,
      });
      const differences = outcome.length > 0 ? outcome.map(refusal) : differencesIn(sides, touched);
      const found = differences.filter(({ excuse }) => !excuse).map(({ text }) => text);
      for (const key of ['applies', ...new Set(differences.flatMap(({ excuse }) => excuse ?? []))])
        tally[key] = (tally[key] ?? 0) + 1;
      if (found.length > 0) faults.push([`${name} ${story.join('\n  ')}`, ...found].join('\n  => '));
      if (differences.length > 0) parted.add(sequence);
      sequence.manifest = edited;
    });
    sequences = sequences.filter((sequence) => !parted.has(sequence));
  }

  // An engine that remembers nothing must find the same, and so write nothing.
  await engine.stop();
  const settled = sequences.filter(({ story }) => story.at(-1)!.startsWith('apply'));
  await t.startEngine();
  await mapLimit(settled, 16, async ({ name, story }) => {
    const { status } = (await t.refresh(name)).status!.sync!;
    if (status !== 'Synced') faults.push(`${name} ${story.join('\n  ')}\n  => ${status} after a restart`);
  });
  await t.stopEngines();
  await t.kubectl(['delete', APPLICATIONS.plural + '.' + APPLICATIONS.group, '--all', '--wait=false']);
  return { faults, tally };
}

const batches = Array.from({ length: Math.ceil(SEEDS.length / BATCH) }, (_, index) => {
  const seeds = SEEDS.slice(index * BATCH, (index + 1) * BATCH);
  return { first: seeds[0], last: seeds.at(-1), seeds };
});

test.for(batches)(
  'seeds $first to $last: whatever kubectl accepts gives the same object, reads Synced and is then at rest',
  { timeout: 600_000 },
  async ({ seeds }, { t }) => {
    const { faults, tally } = await runBatch(t, seeds);
    if (process.env.KUBECTL_SEEDS) console.log(JSON.stringify(tally));
    expect(faults.length, faults.join('\n')).toBe(0);
    expect(tally.applies).toBeGreaterThan(3 * seeds.length);
  },
);
