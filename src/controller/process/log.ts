import { destination, pino, stdTimeFunctions, type Level, type Logger } from 'pino';
import { withoutLogins } from '../../lib/mask.js';

/** One JSON record a line, on standard error. Writes are synchronous, so that the last words before an exit survive. */
export function createLog(level: Level): Logger {
  const format = { timestamp: stdTimeFunctions.isoTime, formatters: { level: (label: string) => ({ level: label }) } };
  return pino(
    { ...format, level, base: undefined, hooks: { streamWrite: withoutLogins } },
    destination({ fd: 2, sync: true }),
  );
}
