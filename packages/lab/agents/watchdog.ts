import type { WebSocket } from 'ws';
import type { Clock } from '#process/clock';
import { SILENCE_LIMIT_MS } from './protocol.ts';

/** Ends a connection once `event` has stayed away for too long. A frozen peer's kernel would keep it open for ever. */
export function hangUpOnSilence(socket: WebSocket, event: 'message' | 'pong', clock: Clock): void {
  const arm = (): (() => void) => clock.after(SILENCE_LIMIT_MS, () => socket.terminate());
  let cancel = arm();
  socket.on(event, () => {
    cancel();
    cancel = arm();
  });
  socket.once('close', () => cancel());
}
