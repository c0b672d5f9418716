import type { Command } from 'commander';

export interface CommandFile {
  load(): Promise<{ register(program: Command): void }>;
  /** For each command that it registers: its line in the list of commands, then examples of its arguments. */
  commands: Record<string, [summary: string, ...examples: string[]]>;
}

/** By heading, in the order of the help. Listing the commands loads none of them, so that it is quick. */
export const CATALOG: Record<string, CommandFile[]> = {
  'See where things stand': [
    {
      load: () => import('./commands/status.js'),
      commands: {
        status: ['List sets, or show what one waits for', '-A', 'shop --watch', 'shop --lane cart', 'shop -o json'],
        history: ["List a set's rollouts, and who did what", 'shop'],
      },
    },
    {
      load: () => import('./commands/changes.js'),
      commands: {
        changes: ['Show what a step would receive', 'shop --step prod', 'shop --step prod --rollout 12 -o json'],
      },
    },
    {
      load: () => import('./commands/wait.js'),
      commands: { wait: ['Wait until a set is Ready', 'shop', 'shop --revision 4e1f09c --timeout 1h'] },
    },
    { load: () => import('./commands/ui.js'), commands: { ui: ['Serve the dashboard on loopback', '-A'] } },
    {
      load: () => import('./commands/doctor.js'),
      commands: { doctor: ['Check an installation and what it depends on', '-n fleetstep', '-o json'] },
    },
  ],
  'Steer rollouts': [
    {
      load: () => import('./commands/pause.js'),
      commands: {
        pause: [
          'Start no more applications',
          'shop --reason "database upgrade"',
          '--all --for 72h --reason "year end"',
        ],
        resume: ['Lift a pause', 'shop', '--all'],
      },
    },
    {
      load: () => import('./commands/controls.js'),
      commands: {
        approve: ['Let a step start a rollout', 'shop', 'shop --step prod --rollout 12'],
        expedite: ["Shorten a step's soak or pass its window", 'shop --step prod --soak 5m --ignore-windows'],
        retry: ['Try failed applications and checks again', 'shop'],
        abort: ['End a rollout', 'shop --reason "wrong image"'],
        skip: ['Leave an application out of one rollout', 'shop-eu --reason "cluster is being rebuilt"'],
        hold: ['Leave an application out until further notice', 'shop-eu --for 2h --reason debugging'],
        unhold: ['Lift a hold', 'shop-eu'],
        'confirm-deletion': ['Confirm the deletions that are held', 'shop'],
      },
    },
    {
      load: () => import('./commands/promote.js'),
      commands: { promote: ['Get a fix past earlier steps', 'shop --step prod --reason "staging is down"'] },
    },
    {
      load: () => import('./commands/rollback.js'),
      commands: { rollback: ['Return to an earlier rollout', 'shop --dry-run', 'shop --to 11 --yes'] },
    },
  ],
  'Work on one application': [
    {
      load: () => import('./commands/diff.js'),
      commands: { diff: ['Show what a sync would change', 'shop-eu', 'shop-eu --revision main'] },
    },
    {
      load: () => import('./commands/sync.js'),
      commands: {
        sync: ['Sync an application now', 'shop-eu --prune', 'shop-eu --resource apps:Deployment:web'],
        terminate: ["Stop an application's operation", 'shop-eu'],
      },
    },
  ],
  'Check a change before it is merged': [
    {
      load: () => import('./commands/preview.js'),
      commands: {
        preview: ['Show what sets generate, or what a change would do', 'set.yaml', 'sets/ --against main -o markdown'],
        validate: ['Check sets for mistakes', 'sets/'],
      },
    },
    {
      load: () => import('./commands/health.js'),
      commands: { health: ['Try health rules on the objects in a file', 'kafka.yaml --settings argocd-cm.yaml'] },
    },
  ],
  'Set up': [
    {
      load: () => import('./commands/demo.js'),
      commands: { demo: ['Try Fleetstep on a local control plane', '--keep'] },
    },
    {
      load: () => import('./commands/controller.js'),
      commands: { controller: ['Run the controller', '-n fleetstep', '-n argocd --engine argocd'] },
    },
    {
      load: () => import('./commands/migrate.js'),
      commands: { migrate: ["Move Argo CD's sets over, or back", '-n argocd', 'shop --apply -n argocd'] },
    },
    {
      load: () => import('./commands/completion.js'),
      commands: { completion: ['Print a completion script for a shell', 'bash > ~/.fleetstep-completion.bash'] },
    },
  ],
};
