import { chmod, mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { CATALOG } from '../../src/cli/catalog.js';
import { connectionFlags } from '../../src/cli/connection.js';
import { commandFirst, createProgram, examplesOf } from '../../src/cli/program.js';
import { withProgress } from '../../src/cli/terminal.js';
import { columns } from '../../src/cli/text.js';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { run } from '../../src/sandbox/run.js';
import { childEnvironment, cliPath, fleetstep } from '../support/cli.js';
import { ensurePrograms } from '../support/launchers/programs.js';

const { commands } = await createProgram(() => true);

afterEach(() => void vi.unstubAllEnvs().useRealTimers());

test('every command is in the help, and each of its examples is a valid call', async () => {
  const listed = Object.values(CATALOG).flatMap((files) => files.flatMap(({ commands }) => Object.keys(commands)));
  expect(
    commands
      .filter((command) => command.description())
      .map((command) => command.name())
      .sort(),
  ).toEqual(listed.toSorted());
  for (const name of listed) {
    expect(examplesOf(name), name).not.toEqual([]);
    for (const example of examplesOf(name)) {
      const program = await createProgram((wanted) => wanted === name);
      const action = vi.fn();
      program.commands
        .find((command) => command.name() === name)
        .exitOverride()
        .action(action);
      await program.parseAsync(example.replace(/ >.*/, '').match(/"[^"]*"|\S+/g), { from: 'user' });
      expect(action, example).toHaveBeenCalled();
    }
  }
});

test('the list of commands loads no library but the argument parser', async () => {
  const { stdout, stderr } = await fleetstep(['--help'], { env: { NODE_DEBUG: 'esm' } });
  expect(stdout).toMatch(/Steer rollouts:\n +pause +Start no more/);
  // The bundle names the file that each of its parts came from.
  const loaded = [...new Set(stderr.match(/file:\/\/\S+\.js/g))].map((url) => readFile(new URL(url), 'utf8'));
  const code = (await Promise.all(loaded)).join('\n');
  expect(new Set(code.match(/(?<=^\/\/ .*node_modules\/)[\w@.-]+/gm))).toEqual(new Set(['commander']));
});

test('the flags that choose a cluster may come before the command', () => {
  expect(commandFirst(['-n', 'wait', '--context=a', 'status', 'shop'])).toEqual([
    'status',
    '-n',
    'wait',
    '--context=a',
    'shop',
  ]);
  expect(commandFirst(['-n'])).toEqual(['-n']);
});

test('a suggested command keeps the cluster and namespace that were asked for, fit for a shell', async () => {
  const flags = connectionFlags({ namespace: 'shop', context: "it's $HOME" });
  expect(await run('sh', ['-c', `printf '[%s]'${flags}`])).toBe("[-n][shop][--context][it's $HOME]");
  expect(connectionFlags({})).toBe('');
});

test('the controller takes every log level that the chart does', async () => {
  const schema = await readFile(new URL('../../charts/fleetstep/values.schema.json', import.meta.url), 'utf8');
  const { options } = commands.find((command) => command.name() === 'controller');
  expect(options.find(({ long }) => long === '--log-level').argChoices).toEqual(
    JSON.parse(schema).properties.logLevel.enum,
  );
});

test('an error cannot drive the terminal', async () => {
  const { stderr } = await fleetstep(['status', '--kubeconfig', '/absent/\x1b[2J']);
  expect(stderr).toContain('/absent/\\x1b[2J');
});

test('states are coloured without moving the columns, unless NO_COLOR is set', () => {
  const table = () =>
    columns(
      ['STATE', 'N'],
      [
        ['Ready', 1],
        ['Stalled', 2],
      ],
    );
  vi.stubEnv('FORCE_COLOR', '1').stubEnv('NO_COLOR', '');
  expect(table()).toBe('STATE     N\n\x1b[32mReady\x1b[39m     1\n\x1b[31mStalled\x1b[39m   2');
  vi.stubEnv('NO_COLOR', '1');
  expect(table()).toBe('STATE     N\nReady     1\nStalled   2');
});

test.each([
  [true, ['\x1b[KChecking… 1s\r', '\x1b[KChecking clusters… 2s\r', '\x1b[K']],
  [false, []],
])('long work shows progress only at a terminal (%s), and wipes it', async (isTTY, expected) => {
  vi.useFakeTimers().stubEnv('TERM', 'xterm');
  const written = [];
  const work = async (relabel) => {
    vi.advanceTimersByTime(1000);
    relabel('Checking clusters');
    vi.advanceTimersByTime(1000);
  };
  await withProgress('Checking', work, { isTTY, columns: 80, write: (text) => written.push(text) });
  expect(written).toEqual(expected);
});

describe('installed on PATH', () => {
  let folder, paths, env;
  beforeAll(async () => {
    folder = await scratchFolder('bin');
    ({ paths } = await ensurePrograms(['kubectl', 'zsh', 'fish']));
    const bin = join(folder.path, 'bin');
    await mkdir(bin);
    await chmod(cliPath(), 0o755);
    for (const name of ['fleetstep', 'kubectl-fleetstep']) await symlink(cliPath(), join(bin, name));
    await writeFile(join(folder.path, 'shop.yaml'), '');
    env = await childEnvironment({ HOME: folder.path, XDG_CONFIG_HOME: folder.path, XDG_DATA_HOME: folder.path });
    env.PATH = `${bin}${delimiter}${env.PATH}`;
  }, 900_000);
  afterAll(() => folder.remove());
  const lines = async (shell: string, script: string) =>
    (await run(shell, ['-c', script], { env, cwd: folder.path })).trim().split('\n');

  test('it is a plugin of kubectl, and its help says so', async () => {
    expect(await run(paths.kubectl, ['fleetstep', 'wait', '--help'], { env })).toMatch(
      /Usage: kubectl fleetstep wait[^]*\n {2}kubectl fleetstep wait shop/,
    );
  });

  test('bash completes commands and the values of options, and is silent with no cluster', async () => {
    const complete = (line: string) =>
      `COMP_LINE='${line}' COMP_POINT=${line.length}; _fleetstep; echo "[\${COMPREPLY[*]}]"`;
    const typed = ['fleetstep -n a res', 'fleetstep history --output=y', 'fleetstep approve '];
    expect(await lines('bash', ['source <(fleetstep completion bash)', ...typed.map(complete)].join('\n'))).toEqual([
      '[resume]',
      '[yaml]',
      '[]',
    ]);
  });

  test('zsh completes options, with their descriptions', async () => {
    // `_describe` works only inside the line editor, so one that prints stands in for it.
    const script = `compdef() { : }; _describe() { print -rl -- \${(P)2} }; source <(fleetstep completion zsh)
      words=(fleetstep status --wa); CURRENT=3; _fleetstep`;
    expect(await lines(paths.zsh, script)).toEqual(['--watch:keep showing it as it changes']);
  });

  test('fish completes choices and files', async () => {
    const script = `fleetstep completion fish | source; complete -C 'fleetstep history -o '; complete -C 'fleetstep preview sh'`;
    expect((await lines(paths.fish, script)).map((line) => line.trim())).toEqual(['json', 'yaml', 'shop.yaml']);
  });
});
