import { createServer, type Server, type Socket } from 'node:net';
import { messageOf } from '#process/errors';
import { listenOnFile } from '#process/listen';
import type { ClusterFolder } from '../cluster/folder.ts';
import { type Answer, type Question, type Verbs, withSocketPath } from './protocol.ts';

const MAX_QUESTION_CHARS = 4 * 1024 * 1024;

type Dispatch = (question: Question) => Promise<unknown>;

async function answer(dispatch: Dispatch, text: string): Promise<Answer> {
  try {
    return { result: await dispatch(JSON.parse(text) as Question) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

function serve(dispatch: Dispatch, socket: Socket): void {
  let text = '';
  socket.setEncoding('utf8').on('data', (chunk: string) => {
    text += chunk;
    if (text.length > MAX_QUESTION_CHARS) socket.destroy();
  });
  socket.once('end', () => void answer(dispatch, text).then((reply) => socket.end(JSON.stringify(reply))));
  // The asker may be interrupted. What it asked for is done all the same.
  socket.on('error', () => {});
}

export const questionServer = (dispatch: Dispatch): Server =>
  createServer({ allowHalfOpen: true }, (socket) => serve(dispatch, socket));

/** One question and one answer to a connection. A lab can be stopped at any time; the rest waits until it is up. */
export async function serveVerbs(
  folder: ClusterFolder,
  verbs: Promise<Omit<Verbs, 'stop'>>,
  stop: Verbs['stop'],
): Promise<Server> {
  const dispatch: Dispatch = async ({ verb, request }) =>
    (verb === 'stop' ? stop : (await verbs)[verb])(request as never);
  const server = questionServer(dispatch);
  // The caller holds the folder's lock, so any old socket is dead.
  await withSocketPath(folder, (path) => listenOnFile(server, path));
  return server;
}
