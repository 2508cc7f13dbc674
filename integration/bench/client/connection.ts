import { once } from 'node:events';
import { connect, type ConnectionOptions, type TLSSocket } from 'node:tls';
import { ReplyReader } from './reply-reader.ts';

/** Reads happen one at a time, so every connection can use the same memory. */
const readBuffer = Buffer.allocUnsafe(256 * 1024);

export interface Listener {
  readonly onHead?: (status: number) => void;
  /** The bytes are good only during the call. */
  readonly onBody?: (bytes: Buffer) => void;
}

interface Exchange {
  readonly listener: Listener;
  readonly request: Buffer;
  readonly resolve: (status: number) => void;
  readonly reject: (error: Error) => void;
}

const isSuccess = (status: number): boolean => status >= 200 && status < 300;

export class RefusedError extends Error {
  readonly status: number;

  constructor(request: Buffer, status: number, body: string) {
    super(`${request.toString('latin1', 0, request.indexOf(' HTTP/'))} got ${status}: ${body}`);
    this.status = status;
  }
}

/** One TLS connection, with one request in flight. */
export class Connection {
  readonly #socket: TLSSocket;
  #exchange: Exchange | undefined;
  #status = 0;
  #refusal = '';

  static async open(options: ConnectionOptions): Promise<Connection> {
    const connection = new Connection(options);
    await once(connection.#socket, 'secureConnect');
    return connection;
  }

  private constructor(options: ConnectionOptions) {
    const reader = new ReplyReader({
      onHead: (status) => {
        this.#status = status;
        this.#refusal = '';
        if (isSuccess(status)) this.#exchange?.listener.onHead?.(status);
      },
      onBody: (bytes) => {
        if (isSuccess(this.#status)) this.#exchange?.listener.onBody?.(bytes);
        else this.#refusal += bytes.toString();
      },
      onEnd: () => this.#settle(),
    });
    const callback = (length: number): boolean => {
      reader.push(readBuffer.subarray(0, length));
      return true;
    };
    const reading = { ...options, onread: { buffer: readBuffer, callback } };
    this.#socket = connect(reading).setNoDelay(true);
    this.#socket.on('error', (error: Error) => this.#exchange?.reject(error));
    this.#socket.on('close', () => this.#exchange?.reject(new Error('the connection closed')));
  }

  /** Resolves to the status when the whole reply is in. Any status but 2xx is a `RefusedError`. */
  send(request: Buffer, listener: Listener = {}): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#exchange = { listener, request, resolve, reject };
      this.#socket.write(request);
    });
  }

  close(): void {
    this.#exchange = undefined;
    this.#socket.destroy();
  }

  #settle(): void {
    const exchange = this.#exchange;
    this.#exchange = undefined;
    if (isSuccess(this.#status)) exchange?.resolve(this.#status);
    else exchange?.reject(new RefusedError(exchange.request, this.#status, this.#refusal));
  }
}
