import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { messageOf } from '#process/errors';
import { listen } from '#process/listen';
import type { Redirect } from '../kernel/redirects.ts';
import { bindUdp, type RelayOptions } from '../relay/listener.ts';
import { DNS_PORT } from './forward.ts';
import { framed, messagesIn } from './framing.ts';
import type { Responder } from './respond.ts';

const MAX_TCP_CLIENTS = 1000;
const TCP_IDLE_MS = 10_000;

/** Serves DNS over UDP and TCP, and gives the redirects that lead `clusterDns` to it. */
export async function serveDns(responder: Responder, clusterDns: string, options: RelayOptions): Promise<Redirect[]> {
  const { address, log } = options;
  const complain = (error: unknown): void => log.debug(`DNS: ${messageOf(error)}`);

  const udp = await bindUdp(options);
  udp.on('message', (query, client) => {
    responder
      .respond(query, 'UDP')
      .then((reply) => reply && udp.send(reply, client.port, client.address))
      .catch(complain);
  });

  async function converse(client: Socket): Promise<void> {
    client.on('error', complain).setTimeout(TCP_IDLE_MS, () => client.destroy(new Error('the client is idle')));
    for await (const query of messagesIn(client.iterator({ destroyOnReturn: false }))) {
      const reply = await responder.respond(query, 'TCP');
      if (!reply) break;
      if (!client.write(framed(reply))) await once(client, 'drain');
    }
  }
  const tcp = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    void converse(client)
      .catch(complain)
      .then(() => client.destroySoon());
  });
  tcp.maxConnections = MAX_TCP_CLIENTS;
  const tcpPort = await listen(tcp, { host: address, port: 0 });
  tcp.on('error', complain);

  const entrances = [{ address: clusterDns, port: DNS_PORT }];
  return [
    { key: 'dns', protocol: 'UDP', entrances, destinations: [{ address, port: udp.address().port }] },
    { key: 'dns', protocol: 'TCP', entrances, destinations: [{ address, port: tcpPort }] },
  ];
}
