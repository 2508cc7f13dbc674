import { createSocket, type RemoteInfo, type Socket } from 'node:dgram';
import { deferred } from '#process/deferred';
import type { Balancer } from '../services/balancer.ts';
import type { Backend } from '../services/table.ts';
import { bindUdp, type Listener, type RelayOptions } from './listener.ts';

/** For each Service port. Past this many, the flow that has been quiet the longest ends. */
const MAX_FLOWS = 4096;
const FLOW_IDLE_MS = 30_000;

/** The datagrams of one client socket. They have a socket of their own to the backend, which tells the replies apart. */
interface Flow {
  readonly backend: Backend;
  readonly socket: Socket;
  readonly connected: Promise<void>;
  usedMs: number;
}

export async function listenUdp(balancer: Balancer, options: RelayOptions): Promise<Listener> {
  const { clock } = options;
  const front = await bindUdp(options);
  /** Least recently used first. */
  const flows = new Map<string, Flow>();

  function touch(key: string, flow: Flow): void {
    flow.usedMs = clock.monotonicMs();
    flows.delete(key);
    flows.set(key, flow);
  }

  function end(key: string): void {
    flows.get(key)?.socket.close();
    flows.delete(key);
  }

  function begin(key: string, client: RemoteInfo): Flow | undefined {
    end(key);
    const backend = balancer.choose(client.address);
    if (!backend) return undefined;
    const [quietest = ''] = flows.keys();
    if (flows.size >= MAX_FLOWS) end(quietest);
    const connected = deferred();
    const flow = { backend, socket: createSocket('udp4'), connected: connected.promise, usedMs: 0 };
    flow.socket.on('connect', connected.resolve).connect(backend.port, backend.address);
    flow.socket.on('message', (reply) => {
      touch(key, flow);
      front.send(reply, client.port, client.address);
    });
    // The backend's host said that nothing listens there. The client's next datagram goes elsewhere.
    flow.socket.on('error', () => {
      balancer.failed(backend);
      if (flows.get(key) === flow) end(key);
    });
    return flow;
  }

  front.on('message', (datagram, client) => {
    // Nothing can be sent to port 0, and trying would throw.
    if (client.port === 0) return;
    const key = `${client.address}:${client.port}`;
    const known = flows.get(key);
    const flow = known && balancer.offers(client.address, known.backend) ? known : begin(key, client);
    if (!flow) return;
    touch(key, flow);
    void flow.connected.then(() => flows.get(key) === flow && flow.socket.send(datagram));
  });

  function sweep(): void {
    for (const [key, { usedMs }] of flows) if (clock.monotonicMs() - usedMs >= FLOW_IDLE_MS) end(key);
    cancelSweep = clock.after(FLOW_IDLE_MS, sweep);
  }
  let cancelSweep = clock.after(FLOW_IDLE_MS, sweep);

  return {
    port: front.address().port,
    close() {
      cancelSweep();
      for (const key of flows.keys()) end(key);
      front.close();
    },
  };
}
