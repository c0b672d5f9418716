import { InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { durationArgument } from './arguments.js';

function timeArgument(text: string): number {
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError('Expected a time with its zone, such as 2030-01-31T09:00:00Z.');
}

export interface ExpiryOptions {
  for?: number;
  until?: number;
}

/** `what` is the hold or the pause. */
export function addExpiryOptions(command: Command, what: string): Command {
  return command
    .addOption(
      new Option('--for <duration>', `lift the ${what} after this long`).argParser(durationArgument).conflicts('until'),
    )
    .option('--until <time>', `lift the ${what} at this time`, timeArgument);
}

export const expiryFrom = (options: ExpiryOptions, now: number): number | undefined =>
  options.for === undefined ? options.until : now + options.for;
