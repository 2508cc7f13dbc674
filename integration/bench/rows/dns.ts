import { pinnace } from '../contenders/pinnace.ts';
import { perSecond, type Row } from '../row.ts';

const IN_FLIGHT = 32;

/** Runs on the node. It prints how many milliseconds the queries took, and fails on a wrong answer. */
const clientScript = (count: number): string => `
  const query = Buffer.from('\\0\\0\\x01\\0\\0\\x01\\0\\0\\0\\0\\0\\0\\x0akubernetes\\x07default\\x03svc\\x07cluster\\x05local\\0\\0\\x01\\0\\x01');
  const socket = require('node:dgram').createSocket('udp4');
  const startedMs = performance.now();
  let answered = 0;
  socket.on('message', (reply) => {
    if (reply.subarray(-4).join('.') !== '10.96.0.1') throw new Error('a wrong answer');
    if (++answered < ${count}) return socket.send(query);
    console.log(performance.now() - startedMs);
    process.exit(0);
  });
  socket.connect(53, '10.96.0.10', () => {
    for (let sent = 0; sent < ${IN_FLIGHT}; sent++) socket.send(query);
  });`;

export const dns: Row = {
  name: 'dns',
  title: "DNS: a Service's address over UDP",
  unit: 'queries/s',
  needsRoot: true,
  peer: 'none',
  async measure({ startOf, scaled }) {
    const cluster = await startOf(pinnace, 1);
    const count = scaled(100_000);
    const tookMs = await cluster.pinnace('node', 'exec', 'node-1', '--', process.execPath, '-e', clientScript(count));
    return perSecond(count, Number(tookMs));
  },
};
