/** Who did what, when and why. A command signs the object that it changes, and the controller keeps the record. */
import { z } from 'zod';
import { COMMANDS } from './annotations.js';
import { count, flag, text, type KubeObject } from './object.js';

export const RECORD_FORMAT = 1;
/** How many commands an object's annotation holds, and so how many can be given while no controller runs. */
const MAX_SIGNED = 10;
export const MAX_REASON = 512;

const recordEntry = z.strictObject({
  id: z.string().max(64).describe('Identifies the entry, here and in the audit log.'),
  action: z
    .enum([
      'pause',
      'resume',
      'hold',
      'unhold',
      'sync',
      'terminate',
      'confirm-deletion',
      'approve',
      'promote',
      'expedite',
      'skip',
      'abort',
      'rollback',
    ])
    .describe('The command.'),
  by: z.string().max(253).describe('Who gave it: the Kubernetes user name.').optional(),
  unsigned: flag('It was done without the command, so a name is only what the object claims.'),
  at: z.string().max(40).describe('When, in RFC 3339.'),
  reason: z.string().max(MAX_REASON).describe('Why.').optional(),
  lane: z.string().max(63).describe('The lane that it concerns, if it is not the whole set.').optional(),
  application: z.string().max(253).describe('The application that it concerns.').optional(),
  step: z.string().max(63).describe('The step that it concerns.').optional(),
  rollout: count('The Rollout that it concerns.'),
  detail: z.string().max(MAX_REASON).describe('What else was asked for, such as an expiry or a revision.').optional(),
});
export type RecordEntry = z.infer<typeof recordEntry>;

export const record = z.strictObject({
  format: z.int().describe('Format version of this record.'),
  entries: z.array(recordEntry).describe('The last 100 at most, oldest first.'),
  droppedUntil: text('The time of the newest entry that there was no more room for.'),
});
export type SetRecord = z.infer<typeof record>;

const linesOn = (object: KubeObject | undefined): string[] =>
  object?.metadata.annotations?.[COMMANDS]?.split('\n') ?? [];

/** A line begins with the name and a tab, which is all that the chart's admission policy has to read. */
function parseLine(line: string): RecordEntry[] {
  const [by, json = ''] = line.split('\t');
  try {
    const { format, ...entry } = JSON.parse(json) as { format?: unknown };
    return format === RECORD_FORMAT ? [recordEntry.parse({ ...entry, by })] : [];
  } catch {
    return [];
  }
}

/** The commands that an object is signed with, oldest first. */
export const signedOn = (object: KubeObject | undefined): RecordEntry[] =>
  linesOn(object).slice(-MAX_SIGNED).flatMap(parseLine);

/** The value of `fleetstep.dev/commands` with one more. */
export function withSignature(object: KubeObject, { by, ...entry }: RecordEntry): string {
  return [...linesOn(object), `${by}\t${JSON.stringify({ format: RECORD_FORMAT, ...entry })}`]
    .slice(-MAX_SIGNED)
    .join('\n');
}
