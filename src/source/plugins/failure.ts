/** Words for a call that a sidecar did not answer with a result. */
import { clip } from '../../lib/json.js';
import { withoutLogins } from '../../lib/mask.js';
import { formatDuration } from '../../lib/time.js';
import { formatSize } from '../limits.js';
import { SourceError } from '../sources.js';
import type { Connection } from './protocol.js';

const GRPC = { cancelled: 1, deadlineExceeded: 4, resourceExhausted: 8, internal: 13, unavailable: 14 };
/** The sidecar ends a command this long before the deadline at most, and reports that as the command's failure. */
const EARLY = 500;
/** The command line comes first. It may hold a token, so only what follows it is kept. */
const COMMAND_FAILURE = /` failed (exit status (\d+)|signal: \w+)(?:: (.*))?$/s;

export interface CallFailure {
  code?: number;
  details?: string;
}

/** A discovery command such as `grep` says "no" by failing. From 128 on, an exit status means that it was killed. */
export function isDeclined({ details = '' }: CallFailure): boolean {
  return details.includes('error running find command') && Number(COMMAND_FAILURE.exec(details)?.[2]) < 128;
}

export function describeFailure(
  plugin: string,
  { code, details = '' }: CallFailure,
  { timeout, maxReplySize }: Connection,
  elapsed: number,
): SourceError {
  const subject = `plugin ${plugin}`;
  if (code === GRPC.deadlineExceeded || elapsed >= timeout - EARLY) {
    return new SourceError(`${subject} did not finish within ${formatDuration(timeout)}`);
  }
  if (code === GRPC.resourceExhausted) {
    const limit = Number(/vs\.? (\d+)/.exec(details)?.[1] ?? maxReplySize);
    return new SourceError(`the output of ${subject} is over the limit of ${formatSize(limit)}`);
  }
  if (details.includes('EACCES')) {
    return new SourceError(`${subject} refuses the controller on its socket: run both under one UID`, true);
  }
  if (code === GRPC.unavailable || code === GRPC.cancelled || code === GRPC.internal) {
    return new SourceError(`${subject} does not answer; see whether its sidecar is running`, true);
  }
  if (/error receiving stream|error creating .*(dir|file)/.test(details.split('`')[0] ?? '')) {
    return new SourceError(`${subject} cannot unpack the repository; see its sidecar's log and its /tmp`, true);
  }
  return new SourceError(`${subject} ${causeIn(details)}`);
}

function causeIn(details: string): string {
  const [, ending, , stderr = ''] = COMMAND_FAILURE.exec(details) ?? [];
  if (ending) return [`failed (${ending})`, withoutValues(stderr)].filter(Boolean).join(': ');
  const [, program] =
    /exec:? "?([^\s":]+)"?: (?:executable file not found|no such file|permission denied)/.exec(details) ?? [];
  if (program) return `cannot run ${program} in its sidecar`;
  // The sidecar's parser quotes the document at which it stopped, and that is decrypted output.
  return "gave no valid manifests; see its sidecar's log";
}

/** A tool may complain of a value that was decrypted for it, and `sh -x` prints every one. */
function withoutValues(stderr: string): string {
  const lines = stderr.split('\n').filter((line) => line.trim() !== '' && !/^\++ /.test(line));
  const text = lines.map((line) => line.trim()).join(' ');
  return clip(withoutLogins(text.replace(/(?<!\w)(["'`])(?:\\.|(?!\1)[^\\])*(?:\1|$)/g, '$1…$1')), 700);
}
