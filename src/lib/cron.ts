/**
 * The spans of time that a cron line and a duration cover. cron-parser reads the line; the spans are laid out
 * a day at a time, because stepping from start to start would take 44,640 steps to cross `* * * 12 *`.
 */
import { CronExpressionParser } from 'cron-parser';

export const DAY = 86_400_000;
const MINUTE = 60_000;
const NAME = 'jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat';
const FIELD = new RegExp(`^([0-9*?,/-]|${NAME})+$`, 'i');

/** From its start, up to but not including its end. */
export interface Span {
  start: number;
  end: number;
}

export interface Schedule {
  /** Milliseconds after local midnight, ascending. */
  times: number[];
  everyHour: boolean;
  runsOn: (date: Date) => boolean;
}

const FIELDS = ['minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'] as const;
const MAX_LINE = 512;

/** The parts of a list are read one by one: cron lets them overlap, as in `1-5,3`, and cron-parser does not. */
function valuesOf(field: string, index: number): number[] {
  const values = field.split(',').flatMap((part) => {
    if (part === '') throw new Error(`"${field}" has an empty part`);
    const alone = FIELDS.map((_, place) => (place === index ? part : '*')).join(' ');
    return CronExpressionParser.parse(alone).fields[FIELDS[index] ?? 'minute'].values.map(Number);
  });
  return [...new Set(values)];
}

/** Throws if the line is not five standard fields. */
export function parseSchedule(line: string): Schedule {
  if (line.length > MAX_LINE) throw new Error(`it is longer than ${MAX_LINE} characters`);
  const written = line.trim().split(/\s+/);
  if (written.length !== 5) throw new Error('it needs five fields: minute, hour, day of month, month, day of week');
  const odd = written.find((field) => !FIELD.test(field));
  if (odd !== undefined) throw new Error(`"${odd}" is not standard cron`);
  const [minutes = [], hours = [], days = [], months = [], weekdays = []] = FIELDS.map((_, index) =>
    valuesOf(written[index] ?? '', index),
  );
  // Cron's oldest oddity: with both kinds of day restricted, either is enough.
  const either = [written[2], written[4]].every((field) => !/^[*?](\/1)?$/.test(field ?? ''));
  const occurs = (month: number): boolean =>
    days.some((day) => new Date(Date.UTC(2000, month - 1, day)).getUTCDate() === day);
  if (!either && !months.some(occurs)) throw new Error('none of its months has such a day');
  return {
    times: hours.flatMap((hour) => minutes.map((minute) => (hour * 60 + minute) * MINUTE)).sort((a, b) => a - b),
    everyHour: hours.length === 24,
    runsOn(date) {
      const [day, weekday] = [
        days.includes(date.getUTCDate()),
        weekdays.some((number) => number % 7 === date.getUTCDay()),
      ];
      return months.includes(date.getUTCMonth() + 1) && (either ? day || weekday : day && weekday);
    },
  };
}

/** A time zone's offset from UTC at an instant, in milliseconds. */
export type Zone = (time: number) => number;

/** Throws if there is no such zone. */
export function zoneNamed(timeZone: string): Zone {
  if (timeZone === 'UTC') return () => 0;
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (time) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([-+])(\d+):(\d+)/.exec(format.format(time)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE;
  };
}

function joined(starts: number[], duration: number): Span[] {
  const spans: Span[] = [];
  for (const start of starts) {
    const last = spans.at(-1);
    if (last && start <= last.end) last.end = start + duration;
    else spans.push({ start, end: start + duration });
  }
  return spans;
}

/**
 * The starts on a day near a change of the clocks. A time that is skipped runs that much later, and one that
 * comes twice runs the first time, unless the schedule runs every hour.
 */
function startsAroundChange(schedule: Schedule, zone: Zone, midnight: number): number[] {
  const [before, after] = [zone(midnight - DAY), zone(midnight + 2 * DAY)];
  const starts = schedule.times.flatMap((time) => {
    const local = midnight + time;
    const real = [local - before, local - after].filter((instant) => instant + zone(instant) === local);
    if (real.length === 0) return [local - before];
    return schedule.everyHour ? real : real.slice(0, 1);
  });
  return starts.sort((a, b) => a - b);
}

/** The spans that touch a range, in order. They may overlap one another. */
export function* spansOf(schedule: Schedule, zone: Zone, duration: number, range: Span): Generator<Span, undefined> {
  const usual = joined(schedule.times, duration);
  const first = (Math.floor((range.start - duration) / DAY) - 1) * DAY;
  for (let midnight = first; midnight < range.end + DAY; midnight += DAY) {
    if (!schedule.runsOn(new Date(midnight))) continue;
    const offset = zone(midnight - DAY);
    const steady = offset === zone(midnight + 2 * DAY);
    const shift = steady ? midnight - offset : 0;
    for (const { start, end } of steady ? usual : joined(startsAroundChange(schedule, zone, midnight), duration)) {
      if (end + shift > range.start) yield { start: start + shift, end: end + shift };
    }
  }
  return undefined;
}
