import { getKey } from '../../lib/json.js';
import { fn, type FunctionTable } from '../callable.js';
import { spend } from '../limits.js';
import { fitsInt64, MAX_INT64, MIN_INT64 } from '../strconv.js';
import { int64, Integer, Typed, type Callable } from '../values.js';
import { floorDivide, instantOf, MONTHS, read, UTC, WEEKDAYS, type Instant, type Zone } from './calendar.js';
import { Duration, MILLISECOND, SECOND } from './duration.js';
import { formatTime } from './layout.js';

/** Go's zero time: the start of the year 1. */
export const ZERO = -62_135_596_800n * SECOND;

/** Go's time.Time. */
export class Time extends Typed implements Instant {
  readonly type = 'time.Time';
  readonly kind = 'struct';

  constructor(
    readonly nanoseconds: bigint,
    readonly zone: Zone = UTC,
  ) {
    super();
  }

  plus(nanoseconds: bigint): Time {
    return new Time(this.nanoseconds + nanoseconds, this.zone);
  }

  /** Stops at the longest duration, about 292 years. */
  since(earlier: Instant): bigint {
    const difference = this.nanoseconds - earlier.nanoseconds;
    if (fitsInt64(difference)) return difference;
    return difference < 0n ? MIN_INT64 : MAX_INT64;
  }

  override text(): string {
    return formatTime(this, '2006-01-02 15:04:05.999999999 -0700 MST');
  }

  override json(): string {
    return formatTime(this, '2006-01-02T15:04:05.999999999Z07:00');
  }

  override method(name: string): Callable | undefined {
    spend(20);
    return getKey(readings(this), name) ?? getKey(arithmetic(this), name);
  }
}

/** A month or a weekday: a number that prints as its name. */
class Named extends Integer {
  constructor(
    type: string,
    value: number,
    private readonly name = '',
  ) {
    super(BigInt(value), 'int', type);
  }

  override text(): string {
    return this.name;
  }

  override method(name: string): Callable | undefined {
    return name === 'String' ? fn([], () => this.name) : undefined;
  }
}

function readings(time: Time): FunctionTable {
  const wall = read(time);
  const number = (value: number): Callable => fn([], () => BigInt(value));
  const since1970 = (unit: bigint): Callable => fn([], () => int64(floorDivide(time.nanoseconds, unit)));
  return {
    Year: number(wall.year),
    Month: fn([], () => new Named('time.Month', wall.month, MONTHS[wall.month - 1])),
    Day: number(wall.day),
    Hour: number(wall.hour),
    Minute: number(wall.minute),
    Second: number(wall.second),
    Nanosecond: number(wall.nanosecond),
    YearDay: number(wall.yearDay),
    Weekday: fn([], () => new Named('time.Weekday', wall.weekday, WEEKDAYS[wall.weekday])),
    Unix: since1970(SECOND),
    UnixMilli: since1970(MILLISECOND),
    UnixMicro: since1970(1000n),
    UnixNano: since1970(1n),
    IsZero: fn([], () => time.nanoseconds === ZERO),
    Format: fn(['string'], (layout) => formatTime(time, layout)),
    String: fn([], () => time.text()),
  };
}

function arithmetic(time: Time): FunctionTable {
  const against = (judge: (difference: bigint) => unknown): Callable =>
    fn(['time.Time'], (other) => judge(time.since(other as Time)));
  const down = (unit: bigint, bias: bigint): Time =>
    unit <= 0n ? time : new Time(ZERO + floorDivide(time.nanoseconds - ZERO + bias, unit) * unit, time.zone);
  const inUtc = fn([], () => new Time(time.nanoseconds));
  return {
    UTC: inUtc,
    Local: inUtc,
    Add: fn(['time.Duration'], (duration) => time.plus(duration)),
    AddDate: fn(['int', 'int', 'int'], (years, months, days) => {
      const wall = read(time);
      const moved = { ...wall, year: wall.year + years, month: wall.month + months, day: wall.day + days };
      return new Time(instantOf(moved, time.zone).nanoseconds, time.zone);
    }),
    Truncate: fn(['time.Duration'], (unit) => down(unit, 0n)),
    Round: fn(['time.Duration'], (unit) => down(unit, unit / 2n)),
    Sub: against((difference) => new Duration(difference)),
    Before: against((difference) => difference < 0n),
    After: against((difference) => difference > 0n),
    Equal: against((difference) => difference === 0n),
    Compare: against((difference) => BigInt(Math.sign(Number(difference)))),
  };
}
