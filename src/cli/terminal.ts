const CODES = { red: 31, green: 32, yellow: 33, cyan: 36 };
type Colour = keyof typeof CODES;

const STATES: [Colour, string[]][] = [
  ['green', ['Ready', 'Healthy', 'Passed', 'Completed', 'Synced', 'ok']],
  ['cyan', ['Reconciling', 'Pending', 'Progressing', 'Soaking']],
  ['yellow', ['Skipped', 'Leaving', 'Aborted', 'warning']],
  ['red', ['Stalled', 'Failed', 'Failing', 'SyncFailed', 'failed']],
];
const COLOURS = new Map(STATES.flatMap(([colour, words]) => words.map((word) => [word, colour] as const)));

function paint(colour: Colour | undefined, text: string): string {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const wanted = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : process.stdout.isTTY && TERM !== 'dumb');
  return colour && wanted ? `\x1b[${CODES[colour]}m${text}\x1b[39m` : text;
}

/** A word for a state gets its colour on standard output. Any other text stays as it is. */
export const paintState = (word: string): string => paint(COLOURS.get(word), word);

const DIFF_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'cyan' };

export const paintDiffLine = (line: string): string => paint(DIFF_COLOURS[line.charAt(0)], line);

/** Returns a function that shows a new picture of something that is watched, unless it is the same as the last. */
export function screen(): (text: string) => void {
  let shown = '';
  return (text) => {
    if (text === shown) return;
    if (process.stdout.isTTY) console.clear();
    console.log(`${(shown = text)}\n`);
  };
}

/** Work that takes over a second says so on one line of a terminal, which is wiped when it ends. */
export async function withProgress<T>(
  label: string,
  work: (relabel: (label: string) => void) => Promise<T>,
  stream: Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'write'> = process.stderr,
): Promise<T> {
  if (!stream.isTTY || process.env.TERM === 'dumb') return work(() => undefined);
  let [text, seconds] = [label, 0];
  const timer = setInterval(() => {
    seconds += 1;
    stream.write(`\x1b[K${`${text}… ${seconds}s`.slice(0, (stream.columns || 80) - 1)}\r`);
  }, 1000);
  try {
    return await work((next) => (text = next));
  } finally {
    clearInterval(timer);
    if (seconds > 0) stream.write('\x1b[K');
  }
}
