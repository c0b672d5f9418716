import type { JSX } from 'preact';
import { useState } from 'preact/hooks';

const KINDS: Record<string, string> = { '+': 'good', '-': 'bad', '@': 'quiet' };
const LISTED_LINES = 2000;

/** One object's unified diff. Its lines are drawn once it is open. */
export function ObjectDiff({ text, note, open = true }: { text: string; note?: string; open?: boolean }): JSX.Element {
  const [header = '', , ...lines] = text.trimEnd().split('\n');
  const [isOpen, setOpen] = useState(open);
  const [limit, setLimit] = useState(LISTED_LINES);
  return (
    <details class="diff card" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {header.replace(/^--- \w+\//, '')} <span class="quiet">{note}</span>
      </summary>
      <pre>{isOpen && lines.slice(0, limit).map((line) => <div class={KINDS[line.charAt(0)]}>{line}</div>)}</pre>
      {lines.length > limit && (
        <button type="button" onClick={() => setLimit(Infinity)}>
          Show all {lines.length.toLocaleString('en')} lines
        </button>
      )}
    </details>
  );
}
