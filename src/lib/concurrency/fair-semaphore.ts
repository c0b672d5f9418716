/** Bounds how much work runs at once. Waiting lanes take turns, so one tenant's backlog does not starve the rest. */
export class Slots {
  private readonly lanes = new Map<string, (() => void)[]>();

  constructor(private free: number) {}

  async use<T>(work: () => Promise<T>, lane = ''): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((start) => this.enqueue(lane, start));
    try {
      return await work();
    } finally {
      this.handOver();
    }
  }

  private enqueue(lane: string, start: () => void): void {
    const waiting = this.lanes.get(lane);
    if (waiting) waiting.push(start);
    else this.lanes.set(lane, [start]);
  }

  private handOver(): void {
    for (const [lane, waiting] of this.lanes) {
      const start = waiting.shift();
      this.lanes.delete(lane);
      if (waiting.length > 0) this.lanes.set(lane, waiting);
      start?.();
      return;
    }
    this.free++;
  }
}
