import { connect, type Socket, type TcpNetConnectOpts } from 'node:net';

const MIN_BUFFER_BYTES = 2048;
const MAX_BUFFER_BYTES = 256 * 1024;
const GROWTH = 8;
const NOTHING = Buffer.alloc(0);

/** Large while reads fill it, and small again afterwards, so that a quiet connection holds little. */
function nextSize(bufferBytes: number, readBytes: number): number {
  if (readBytes === bufferBytes) return Math.min(MAX_BUFFER_BYTES, bufferBytes * GROWTH);
  return readBytes < MIN_BUFFER_BYTES ? MIN_BUFFER_BYTES : bufferBytes;
}

/**
 * Opens a socket whose bytes go straight to `to` and never show as `data`. It reads into one buffer again and again,
 * where a stream allocates one for each read. Node offers this only to the side that connects.
 */
export function connectReadingInto(to: Socket, options: TcpNetConnectOpts): Socket {
  let buffer: Buffer = Buffer.allocUnsafe(MIN_BUFFER_BYTES);

  /** Returns whether to read on. */
  function callback(readBytes: number): boolean {
    to.write(buffer.subarray(0, readBytes));
    // What the kernel has not taken yet still lies in the buffer.
    const isHeldUp = to.writableLength > 0;
    const size = nextSize(buffer.length, readBytes);
    if (isHeldUp || size !== buffer.length) buffer = Buffer.allocUnsafe(size);
    if (isHeldUp) to.write(NOTHING, () => from.resume());
    return !isHeldUp;
  }

  const from = connect({ ...options, onread: { buffer: () => buffer, callback } });
  return from;
}
