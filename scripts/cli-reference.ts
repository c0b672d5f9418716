import type { Command } from 'commander';
import { createProgram, examplesOf } from '../src/cli/program.js';
import { anchorOf, escaped, page, table } from './markdown.js';

function sectionOf(command: Command): string {
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments
      .map((argument) => [argument.name(), help.argumentDescription(argument)])
      .filter(([, meaning]) => meaning),
    ...command.options.filter(({ hidden }) => !hidden).map((option) => [option.flags, help.optionDescription(option)]),
  ];
  const examples = examplesOf(command.name()).map((example) => `fleetstep ${example}`);
  return [
    `## ${command.name()}`,
    `\`${help.commandUsage(command)}\``,
    `${escaped(command.description())}.`,
    ...(rows.length > 0
      ? [
          table(
            ['Argument', 'Meaning'],
            rows.map(([name, meaning]) => [`\`${name}\``, escaped(meaning)]),
          ),
        ]
      : []),
    ['```sh', ...examples, '```'].join('\n'),
  ].join('\n\n');
}

export async function cliReference(): Promise<string> {
  const { commands } = await createProgram(() => true);
  return page(
    'CLI reference',
    'Every command and option, as `--help` gives them. [Steer a rollout](../how-to/commands.md) explains what they do to a rollout.',
    table(
      ['Command', 'Purpose'],
      commands.map((command) => [`[\`${command.name()}\`](${anchorOf(command.name())})`, command.summary()]),
    ),
    ...commands.map(sectionOf),
  );
}
