/** Changing a block moves this many names at most. One array of 100,000 would be copied at each change. */
const BLOCK = 512;

/** The first place whose name is not before this one. */
function search(size: number, nameAt: (index: number) => string | undefined, name: string): number {
  let [low, high] = [0, size];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((nameAt(middle) ?? '') < name) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Names in order, so that the first few are there for the asking. */
export class SortedNames {
  size = 0;
  /** None is empty. */
  readonly #blocks: string[][] = [];

  add(name: string): void {
    if (this.size === 0) this.#blocks.push([]);
    const { index, block, at } = this.#find(name);
    block.splice(at, 0, name);
    this.size += 1;
    if (block.length > BLOCK) this.#blocks.splice(index + 1, 0, block.splice(BLOCK / 2));
  }

  delete(name: string): void {
    const { index, block, at } = this.#find(name);
    if (block[at] !== name) return;
    block.splice(at, 1);
    this.size -= 1;
    if (block.length === 0) this.#blocks.splice(index, 1);
  }

  /** The first names, up to a limit or to the first that fails a test. */
  first(limit = Infinity, passes: (name: string) => boolean = () => true): string[] {
    const names: string[] = [];
    for (const block of this.#blocks) {
      for (const name of block) {
        if (names.length >= limit || !passes(name)) return names;
        names.push(name);
      }
    }
    return names;
  }

  #find(name: string): { index: number; block: string[]; at: number } {
    const index = search(this.#blocks.length - 1, (one) => this.#blocks[one]?.at(-1), name);
    const block = this.#blocks[index] ?? [];
    return { index, block, at: search(block.length, (one) => block[one], name) };
  }
}
