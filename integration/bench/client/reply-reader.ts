const LINE_END = Buffer.from('\r\n');
const HEAD_END = Buffer.from('\r\n\r\n');
const NOTHING = Buffer.alloc(0);

export interface ReplyListener {
  onHead(status: number): void;
  /** The bytes are good only during the call. */
  onBody(bytes: Buffer): void;
  onEnd(): void;
}

/**
 * Splits the bytes of an HTTP/1.1 connection into replies. The load generator shares its cores with the server, and
 * Node's own client costs more for each request than a fast server does, which would hide the difference between two.
 */
export class ReplyReader {
  readonly #listener: ReplyListener;
  #expects: 'head' | 'body' | 'chunk-size' | 'chunk' | 'chunk-end' | 'trailer' = 'head';
  #bytesLeft = 0;
  #unread = NOTHING;

  constructor(listener: ReplyListener) {
    this.#listener = listener;
  }

  push(arrived: Buffer): void {
    const bytes = this.#unread.length > 0 ? Buffer.concat([this.#unread, arrived]) : arrived;
    this.#unread = NOTHING;
    for (let at = 0; at < bytes.length;) {
      if (this.#expects === 'body' || this.#expects === 'chunk') {
        at += this.#readBody(bytes.subarray(at, at + this.#bytesLeft));
        continue;
      }
      const terminator = this.#expects === 'head' ? HEAD_END : LINE_END;
      const end = bytes.indexOf(terminator, at);
      if (end < 0) {
        this.#unread = Buffer.from(bytes.subarray(at));
        return;
      }
      this.#readText(bytes.toString('latin1', at, end));
      at = end + terminator.length;
    }
  }

  #readBody(bytes: Buffer): number {
    this.#listener.onBody(bytes);
    this.#bytesLeft -= bytes.length;
    if (this.#bytesLeft > 0) return bytes.length;
    if (this.#expects === 'chunk') this.#expects = 'chunk-end';
    else this.#end();
    return bytes.length;
  }

  #readText(text: string): void {
    if (this.#expects === 'head') {
      this.#listener.onHead(Number(text.slice('HTTP/1.1 '.length, 'HTTP/1.1 200'.length)));
      const length = /\ncontent-length: (\d+)/i.exec(text)?.[1];
      this.#bytesLeft = Number(length);
      this.#expects = length === undefined ? 'chunk-size' : 'body';
      if (length === '0') this.#end();
    } else if (this.#expects === 'chunk-size') {
      this.#bytesLeft = Number.parseInt(text, 16);
      this.#expects = this.#bytesLeft > 0 ? 'chunk' : 'trailer';
    } else if (this.#expects === 'chunk-end') {
      this.#expects = 'chunk-size';
    } else if (text === '') {
      this.#end();
    }
  }

  #end(): void {
    this.#expects = 'head';
    this.#listener.onEnd();
  }
}
