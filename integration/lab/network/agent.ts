// Runs in a pod. It tells whoever connects who it is and whom it sees, and probes the network when a test asks.
import { createSocket } from 'node:dgram';
import { createServer as createHttpServer, type RequestListener } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { hostname } from 'node:os';
import { buffer, json } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { generateKey, issue, signerOf } from '#lab/pki/certificates';
import { probes, type Probes } from './probes.ts';

const pod = hostname();
const ignore = (): void => {};

for (const port of [7000, 7001]) {
  createServer({ allowHalfOpen: true }, (socket) => {
    const client = socket.on('error', ignore).remoteAddress;
    buffer(socket.iterator({ destroyOnReturn: false })).then(
      ({ length: bytes }) => socket.end(JSON.stringify({ pod, client, port, bytes }) + ' '.repeat(bytes)),
      ignore,
    );
  }).listen(port, '0.0.0.0');
}

// A backend at its worst: it never reads, and never closes.
createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => socket.on('error', ignore)).listen(
  7002,
  '0.0.0.0',
);

const udp = createSocket('udp4').bind(7000);
const senders = new Set<string>();
udp.on('message', ({ length: bytes }, from) => {
  senders.add(from.address);
  udp.send(JSON.stringify({ pod, bytes, senders: [...senders] }), from.port, from.address);
});

const describeRequest: RequestListener = ({ url, headers, socket }, response) =>
  response.end(JSON.stringify({ pod, url, headers, port: socket.localPort, clientPort: socket.remotePort }));
const { certificate: cert, key } = issue(
  signerOf('nobody', generateKey()),
  { user: pod, usages: ['server'] },
  Date.now(),
);
for (const server of [
  createHttpServer(describeRequest).listen(8080),
  createHttpsServer({ cert, key }, describeRequest).listen(8443),
]) {
  new WebSocketServer({ server }).on('connection', (socket) => {
    socket.on('error', ignore).on('message', (message: Buffer) => socket.send(`${pod} heard ${message.toString()}`));
  });
}

// Orders come by a socket file, which no rule of the network can get in the way of.
createServer({ allowHalfOpen: true }, (socket) => {
  async function obey(): Promise<void> {
    const [name, order] = (await json(socket.iterator({ destroyOnReturn: false }))) as [keyof Probes, never];
    socket.end(JSON.stringify(await probes[name](order)));
  }
  socket.on('error', ignore);
  obey().catch(() => socket.destroy());
}).listen(`${process.argv[2]}/${pod}.sock`);
