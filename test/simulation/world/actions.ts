import { APPLICATIONS, CONFIG_MAPS } from '../../../src/api/resources.js';
import { hold, skip, unhold } from '../../../src/commands/application-commands.js';
import { terminate } from '../../../src/commands/operation-commands.js';
import { pause, resume } from '../../../src/commands/pause.js';
import { retry } from '../../../src/commands/retry.js';
import { previewRollback, requestRollback } from '../../../src/commands/rollback.js';
import * as set from '../../../src/commands/set-commands.js';
import { DEPLOYMENTS } from '../cluster/kinds.js';
import { NAMES, type Deed } from '../scenario.js';
import { SECOND } from '../scheduler.js';
import { inApps, inFleet, SET } from './manifests.js';
import {
  approveWaiting,
  changed,
  command,
  promote,
  refresh,
  relabel,
  restoreFromBackup,
  rewire,
  setFleet,
  someLane,
  sync,
  syncWithoutHooks,
} from './people.js';
import { serviceOf } from './repository.js';
import { unsettle } from './workloads.js';
import type { World } from './world.js';

type Performers = { [K in Deed['kind']]: (world: World, deed: Extract<Deed, { kind: K }>) => unknown };

const CHANGES = {
  commit(world, { only, flaw, webhook }) {
    world.push(changed(world, only ? [only] : undefined, flaw));
    if (webhook) refresh(world);
  },
  commitBase(world, { base, flaw }) {
    world.push(changed(world, world.features.bases ? [base] : undefined, flaw));
    refresh(world);
  },
  revert(world) {
    const { contents, fleet, wiring } = world.repository.tip.parent ?? world.repository.tip;
    world.push({ contents, fleet, wiring });
    refresh(world);
  },
  forcePush(world, { changes }) {
    const { parent } = world.repository.tip;
    if (!parent) return;
    world.push(changes ? changed(world) : {}, parent);
    refresh(world);
  },
  editTemplate: (world) => world.edit({ flavour: world.era.intent.flavour + 1 }),
  editStep(world, { step }) {
    const { steps } = world.era.intent;
    const index = steps.findIndex(({ name }) => name === step.name);
    world.edit({ steps: index < 0 ? steps.toSpliced(1, 0, step) : steps.with(index, step) });
  },
  dropStep(world, { name }) {
    const steps = world.era.intent.steps.filter((step) => step.name !== name);
    if (steps.length > 0) world.edit({ steps });
  },
  reverseSteps: (world) => world.edit({ steps: world.era.intent.steps.toReversed() }),
  place: (world, { app, env }) => setFleet(world, { ...world.era.fleet, [app]: env }),
  join(world, { first, second }) {
    const [one, other] = NAMES.filter((name) => !(name in world.era.fleet));
    if (other) setFleet(world, { ...world.era.fleet, [one]: first, [other]: second });
  },
  mislabel: (world, { env, typo }) => relabel(world, (label) => (label === env ? env + typo : label)),
  mend: (world) => relabel(world, (label) => label.replace(/-x|~/, '')),
  freeze: (world, { lasts }) => world.freeze(lasts),
  wait: () => {},
  setLanes: (world, { lanes }) => world.edit({ lanes }),
  moveLane: (world, { app, service }) => rewire(world, { services: { ...world.era.wiring?.services, [app]: service } }),
  swapLanes(world, { first, second }) {
    const { wiring } = world.era;
    rewire(world, {
      services: { ...wiring?.services, [first]: serviceOf(wiring, second), [second]: serviceOf(wiring, first) },
    });
  },
  depend: (world, { app, on }) => rewire(world, { dependencies: { ...world.era.wiring?.dependencies, [app]: on } }),
  remove: (world, { app }) =>
    setFleet(
      world,
      Object.fromEntries(Object.entries(world.era.fleet).filter(([name]) => app !== 'all' && name !== app)),
    ),
} satisfies Partial<Performers>;

const MEDDLING = {
  deleteByHand(world, { app, unseen }) {
    const uid = world.application(app)?.metadata.uid;
    if (!uid) return;
    if (unseen) world.faults.eventFaults.push({ of: 'Application', until: world.disturb(1) });
    world.home.delete(APPLICATIONS, inFleet(app), { uid });
  },
  editByHand(world, { app }) {
    if (world.application(app))
      world.home.patch(APPLICATIONS, inFleet(app), { merge: { spec: { source: { targetRevision: 'main' } } } });
  },
  drift({ destination }, { app, deletes }) {
    const uid = destination.get(DEPLOYMENTS, inApps(app))?.metadata.uid;
    if (!uid) return;
    if (destination.get(CONFIG_MAPS, inApps(`${app}-settings`))) {
      const merge = { data: { theirs: 'added by hand' } };
      destination.patch(CONFIG_MAPS, inApps(`${app}-settings`), { merge }, { fieldManager: 'kubectl-edit' });
    }
    const merge = { spec: { template: { spec: { containers: [{ name: 'main', image: 'by-hand' }] } } } };
    if (deletes) destination.delete(DEPLOYMENTS, inApps(app), { uid });
    else destination.patch(DEPLOYMENTS, inApps(app), { merge }, { fieldManager: 'kubectl-edit' });
  },
  sync(world, { app, how }) {
    const ways = {
      tip: { revisions: [world.repository.tip.sha] },
      partial: { resources: [{ group: 'apps', kind: 'Deployment', name: app }] },
      dryRun: { dryRun: true },
    };
    return how === 'noHooks' ? syncWithoutHooks(world, app) : sync(world, app, ways[how]);
  },
  terminate: (world, { app }) => command(world, terminate(world.commands, app)),
} satisfies Partial<Performers>;

const COMMANDS = {
  pause: (world) => command(world, pause(world.commands, SET)),
  resume: (world) => command(world, resume(world.commands, SET)),
  approve: approveWaiting,
  promote: (world, { name }) => promote(world, someLane(world), name),
  pauseFor(world, { app, lasts }) {
    const lane = app && world.era.intent.lanes && serviceOf(world.era.wiring, app);
    return command(world, pause(world.commands, SET, { lane, until: world.scheduler.now() + world.expect(lasts) }));
  },
  expedite: (world, { name }) =>
    command(
      world,
      set.expedite(world.commands, SET, { lane: someLane(world), step: name, soak: '0s', ignoreWindows: true }),
    ),
  retry: (world) => command(world, retry(world.commands, SET)),
  skip: (world, { app }) => command(world, skip(world.commands, app, {})),
  hold: (world, { app, lasts }) =>
    command(world, hold(world.commands, app, { until: lasts && world.scheduler.now() + lasts })),
  unhold: (world, { app }) => command(world, unhold(world.commands, app)),
  abort: (world) => command(world, set.abort(world.commands, SET, { lane: someLane(world) })),
  rollback: (world) =>
    command(
      world,
      previewRollback(world.commands, SET, { lane: someLane(world) }).then((preview) =>
        requestRollback(world.commands, preview),
      ),
    ),
  confirmDeletion: (world) => command(world, set.confirmDeletion(world.commands, SET)),
} satisfies Partial<Performers>;

const FAULTS = {
  writeFault: (world, { fault, nth, on, lasts }) => world.faults.writeFaults.push({ fault, nth, on, lasts }),
  crash: (world, { lasts }) => world.crash(lasts),
  degrade: (world, { app, lasts }) => unsettle(world, app, 'stuck', world.expect(lasts)),
  scale: (world, { app, lasts }) => unsettle(world, app, 'scaling', world.expect(lasts)),
  flap(world, { app, down, up, times }) {
    world.expect(times * (down + up));
    for (let turn = 0; turn < times; turn += 1)
      world.scheduler.after(turn * (down + up), () => unsettle(world, app, 'starting', down));
  },
  lagEvents: (world, { of, by, lasts }) =>
    world.faults.eventFaults.push({ of, by, until: world.disturb(lasts + by) - by }),
  dropEvents: (world, { of, lasts }) => world.faults.eventFaults.push({ of, until: world.disturb(lasts) }),
  cutWatches(world, { compact }) {
    world.disturb(SECOND);
    for (const server of world.servers) {
      if (compact) server.compact();
      world.cutWatches(server);
    }
  },
  apiOutage(world, { remote, lasts }) {
    const server = remote ? world.destination : world.home;
    world.faults.downUntil.set(server, world.disturb(lasts));
    world.cutWatches(server);
  },
  discoveryGap(world, { status, lasts }) {
    world.faults.discoveryGap = { status, until: world.disturb(lasts) };
    // A running controller would hide most gaps behind the answers that it keeps.
    if (world.features.widget) world.crash(0);
  },
  gitOutage: (world, { lasts }) => (world.faults.gitDownUntil = world.disturb(lasts)),
  restore: restoreFromBackup,
} satisfies Partial<Performers>;

const PERFORMERS: Performers = { ...CHANGES, ...MEDDLING, ...COMMANDS, ...FAULTS };

export async function perform(world: World, deed: Deed) {
  await PERFORMERS[deed.kind](world, deed as never);
}
