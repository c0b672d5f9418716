/** What the words that operators use in condition types, reasons and phases mean. */
import { memoized } from '../../../lib/memo.js';

/** `failed` has gone wrong. `unwell` is not as it should be, and may mend. `busy` is on its way. */
export type Meaning = 'failed' | 'unwell' | 'busy' | 'paused' | 'good';

/** Gravest first: the gravest word of a phrase gives its meaning. */
const WORDS: Record<Meaning, string> = {
  failed: `fail failed failing failure failures err error errors errored exception invalid degraded stalled fatal terminal
    unrecoverable irrecoverable denied rejected refused forbidden unauthorized unsupported aborted cancelled canceled
    broken crashed faulted faulty corrupt corrupted misconfigured exceeded timeout timedout red critical dead`,
  unwell: `unhealthy unavailable unready unreachable unsynced unresolved unschedulable unsuccessful unstable unbound
    incomplete incompatible insufficient inaccessible unable cannot missing lost down offline disconnected expired
    blocked stuck conflict conflicted mismatch outdated stale partial partially yellow backoff pressure orphan orphaned unknown`,
  busy: `pending progressing progress reconciling updating upgrading creating provisioning initializing initialising
    installing deploying scaling issuing starting restarting stopping waiting awaiting deleting terminating migrating
    modifying configuring applying syncing processing preparing building bootstrapping recovering restoring resizing
    rolling retrying queued submitted importing loading finalizing`,
  paused: 'paused suspended stopped hibernated hibernating halted',
  good: `ready available healthy ok green good succeeded succeed success successful successfully complete completed done
    finished passed synced synchronized sync reconciled programmed accepted admitted established valid validated verified
    installed deployed provisioned initialized initialised created applied configured resolved approved issued bound
    running active online up connected operational serving stable live reachable compliant`,
};

const MEANINGS = Object.entries(WORDS).map(
  ([meaning, words]) => [meaning as Meaning, new Set(words.split(/\s+/))] as const,
);
const NEGATIONS = new Set(['no', 'not', 'non', 'without', 'out']);

/** The words of `ReplicasNotReady`, `CREATE_FAILED` or `Cluster in healthy state`, in lower case. */
export function wordsOf(phrase: string): string[] {
  const joined = phrase
    .slice(0, 200)
    .replace(/(time[d]?|back)[ _-]?(out|off)/gi, (_, a: string, b: string) => ` ${a}${b} `.toLowerCase());
  return (joined.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

function phraseMeaning(phrase: string): Meaning | undefined {
  const words = wordsOf(phrase);
  const negatedFrom = words.findIndex((word) => NEGATIONS.has(word));
  const found = words.flatMap((word, index): Meaning[] => {
    const meaning = MEANINGS.find(([, known]) => known.has(word))?.[0];
    const negated = negatedFrom >= 0 && index > negatedFrom;
    if (!negated) return meaning ? [meaning] : [];
    if (meaning === 'good' || word === 'found') return ['unwell'];
    return meaning === 'failed' || meaning === 'unwell' ? ['good'] : [];
  });
  return MEANINGS.find(([meaning]) => found.includes(meaning))?.[0];
}

/** Undefined for a phrase in which no word is known. */
export const meaningOf = memoized(2000, phraseMeaning);

/** Whether an operator's explanation of a failure says that it is not giving up. */
export function promisesRetry(explanation: string): boolean {
  return /retry|retrying|will be retried|try again|waiting for|\byet\b|in progress|recoverable(?<!(un|ir|non-?)recoverable)/i.test(
    explanation,
  );
}

/** Whether a reason says that its condition is about a feature which is not in use. */
export function meansUnused(reason: string): boolean {
  return /disabled|not_?(required|needed|configured|enabled|applicable|requested|used)|skipped|unmanaged|unused/i.test(
    reason,
  );
}
