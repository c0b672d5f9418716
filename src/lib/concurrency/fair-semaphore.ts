/** Bounds how much work runs at once. Waiting lanes take turns, so one tenant's backlog does not starve the rest. */
export class FairSemaphore {
  private readonly flows = new Map<string, (() => void)[]>();

  constructor(private free: number) {}

  async use<T>(work: () => Promise<T>, flow = ''): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((start) => this.enqueue(flow, start));
    try {
      return await work();
    } finally {
      this.handOver();
    }
  }

  private enqueue(flow: string, start: () => void): void {
    const waiting = this.flows.get(flow);
    if (waiting) waiting.push(start);
    else this.flows.set(flow, [start]);
  }

  private handOver(): void {
    for (const [flow, waiting] of this.flows) {
      const start = waiting.shift();
      this.flows.delete(flow);
      if (waiting.length > 0) this.flows.set(flow, waiting);
      start?.();
      return;
    }
    this.free++;
  }
}
