#!/usr/bin/env node
import { basename } from 'node:path';
import { withoutLogins } from '../lib/mask.js';
import { commandFirst, createProgram } from './program.js';
import { printableLines } from './text.js';

async function main([, path = '', ...given]: string[]): Promise<void> {
  if (given[0] === '__complete') return (await import('./complete.js')).printCompletions(given.slice(1));
  const args = commandFirst(given);
  const named = args[0] === 'help' ? args[1] : args[0];
  const calledAs = basename(path) === 'kubectl-fleetstep' ? 'kubectl fleetstep' : 'fleetstep';
  const program = await createProgram((name) => name === named, calledAs);
  await program.parseAsync(args, { from: 'user' });
}

// Whatever a command prints may end up in a CI log or a pull request.
for (const stream of [process.stdout, process.stderr]) {
  const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
  stream.write = (text: unknown, ...rest: unknown[]) =>
    write(typeof text === 'string' ? withoutLogins(text) : text, ...rest);
}

// A reader that has seen enough, such as `head`, is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? process.exitCode : 1),
);

try {
  await main(process.argv);
} catch (error) {
  console.error(`error: ${printableLines(error instanceof Error ? error.message : String(error))}`);
  process.exitCode = 1;
}
