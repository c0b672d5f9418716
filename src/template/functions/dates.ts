import { fn, impure, withEntropy, type FunctionTable } from '../callable.js';
import { floorDivide, zoneNamed } from '../time/calendar.js';
import { formatDuration, HOUR, MILLISECOND, MINUTE, parseDuration, SECOND } from '../time/duration.js';
import { formatTime } from '../time/layout.js';
import { parseTime } from '../time/parse.js';
import { Time, ZERO } from '../time/time.js';
import { int64, integerOf, typeOf, type Entropy } from '../values.js';
import { atoi } from './numbers.js';

const HTML_DATE = '2006-01-02';
const DAY = 24n * HOUR;
const ROUND_UNITS = Object.entries({ y: 365n * DAY, mo: 30n * DAY, d: DAY, h: HOUR, m: MINUTE, s: SECOND });

function now(entropy: Entropy): Time {
  return new Time(BigInt(Math.floor(entropy.now())) * MILLISECOND);
}

/** A time, or seconds since 1970 as an integer. Sprig takes the present for anything else, even a float. */
function timeOf(value: unknown, entropy: Entropy): Time {
  if (value instanceof Time) return value;
  return ['int', 'int64'].includes(typeOf(value)) ? new Time((integerOf(value) ?? 0n) * SECOND) : now(entropy);
}

function format(layout: string, value: unknown, zone: string, entropy: Entropy): string {
  return formatTime({ nanoseconds: timeOf(value, entropy).nanoseconds, zone: zoneNamed(zone) }, layout);
}

function toDate(layout: string, text: string): Time | undefined {
  const instant = parseTime(layout, text);
  return instant && new Time(instant.nanoseconds, instant.zone);
}

/** Sprig reads a string or an int64 here, and takes any other number for 0. */
function amountOf(value: unknown, parse: (text: string) => bigint | undefined): bigint {
  if (typeof value === 'string') return parse(value) ?? 0n;
  return typeOf(value) === 'int64' ? (integerOf(value) ?? 0n) : 0n;
}

function roundDuration(duration: bigint): string {
  const size = duration < 0n ? -duration : duration;
  const [name, unit] = ROUND_UNITS.find(([, length]) => size > length) ?? [];
  return unit === undefined ? '0s' : `${size / unit}${name}`;
}

function refuse(reason: string): never {
  throw new Error(reason);
}

const dateInZone = withEntropy(['string', 'any', 'string'], ([layout, value, zone], entropy) =>
  format(layout, value, zone, entropy),
);
const dateModify = fn(['string', 'time.Time'], (change, time) => (time as Time).plus(parseDuration(change) ?? 0n));
const mustDateModify = fn(['string', 'time.Time'], (change, time) =>
  (time as Time).plus(parseDuration(change) ?? refuse(`invalid duration ${JSON.stringify(change)}`)),
);

export const dates: FunctionTable = {
  now: impure([], (_, entropy) => now(entropy)),
  ago: impure(['any'], ([value], entropy) => {
    const elapsed = now(entropy).since(timeOf(value, entropy));
    return formatDuration(((elapsed + (elapsed < 0n ? -SECOND : SECOND) / 2n) / SECOND) * SECOND);
  }),

  date: withEntropy(['string', 'any'], ([layout, value], entropy) => format(layout, value, 'Local', entropy)),
  dateInZone,
  date_in_zone: dateInZone,
  htmlDate: withEntropy(['any'], ([value], entropy) => format(HTML_DATE, value, 'Local', entropy)),
  htmlDateInZone: withEntropy(['any', 'string'], ([value, zone], entropy) => format(HTML_DATE, value, zone, entropy)),
  unixEpoch: fn(['time.Time'], (time) => String(floorDivide((time as Time).nanoseconds, SECOND))),

  toDate: fn(['string', 'string'], (layout, text) => toDate(layout, text) ?? new Time(ZERO)),
  mustToDate: fn(
    ['string', 'string'],
    (layout, text) =>
      toDate(layout, text) ?? refuse(`cannot parse ${JSON.stringify(text)} as ${JSON.stringify(layout)}`),
  ),
  dateModify,
  date_modify: dateModify,
  mustDateModify,
  must_date_modify: mustDateModify,

  duration: fn(['any'], (value) => formatDuration(int64(amountOf(value, atoi) * SECOND).value)),
  durationRound: withEntropy(['any'], ([value], entropy) =>
    roundDuration(value instanceof Time ? now(entropy).since(value) : amountOf(value, parseDuration)),
  ),
};
