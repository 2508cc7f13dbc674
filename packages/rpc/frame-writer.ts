const TARGET_FRAME_BYTES = 256 * 1024;

/** Gathers the items of one turn of the event loop into a frame, since gRPC's cost is mostly per message. */
export class FrameWriter<Item> {
  readonly #send: (items: Item[]) => void;
  #items: Item[] = [];
  #bytes = 0;

  constructor(send: (items: Item[]) => void) {
    this.#send = send;
  }

  push(item: Item, bytes: number): void {
    if (this.#items.push(item) === 1) setImmediate(() => this.#flush());
    this.#bytes += bytes;
    if (this.#bytes >= TARGET_FRAME_BYTES) this.#flush();
  }

  #flush(): void {
    const items = this.#items;
    this.#items = [];
    this.#bytes = 0;
    if (items.length > 0) this.#send(items);
  }
}
