import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { Readable } from 'node:stream';
import { type Answer, decode, encode, type Packet, type RecordType } from 'dns-packet';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import type { EndpointSlice, Service } from '#api/types';
import { Cache } from '#client/cache';
import { listen } from '#process/listen';
import { makeService, makeSlice, network } from '../samples.ts';
import { forwardTo, nameserversIn } from './forward.ts';
import { framed, messagesIn } from './framing.ts';
import { Responder } from './respond.ts';
import { Zone } from './zone.ts';

const [services, slices] = [new Cache<Service>(), new Cache<EndpointSlice>()];
const alias = (name: string, externalName: string) => makeService(name, { type: 'ExternalName', externalName });
services.replace([
  makeService('web', { clusterIP: '10.96.0.5' }),
  ...['db', 'empty', 'many'].map((name) => makeService(name, { clusterIP: 'None' })),
  alias('inside', 'web.default.svc.cluster.local'),
  alias('outside', 'example.com.'),
  alias('loop', 'loop.default.svc.cluster.local'),
]);
slices.replace([
  makeSlice('db', [
    { addresses: ['10.244.0.2'], hostname: 'db-0' },
    { addresses: ['10.244.0.3'] },
    { addresses: ['10.244.0.4'], hostname: 'db-2', conditions: { ready: false } },
  ]),
  makeSlice(
    'many',
    Array.from({ length: 100 }, (_, at) => ({ addresses: [`10.244.9.${at}`] })),
  ),
]);

/** The world outside knows one name. */
function outside(message: Buffer): Promise<Buffer | undefined> {
  const { id, questions } = decode(message);
  const answers: Answer[] = [{ type: 'A', name: 'example.com', data: '192.0.2.1' }];
  return Promise.resolve(
    questions?.[0]?.name === 'example.com' ? encode({ type: 'response', id, questions, answers }) : undefined,
  );
}
const responder = new Responder(new Zone('cluster.local', network, services, slices), outside);

async function ask(type: RecordType, name: string, protocol: 'UDP' | 'TCP' = 'UDP', more: Packet = {}) {
  const query = encode({ type: 'query', id: 7, questions: [{ type, name }], ...more });
  return decode((await responder.respond(query, protocol))!) as ReturnType<typeof decode> & { rcode: string };
}
const show = (answer: any) => (answer.type === 'SRV' ? `${answer.data.target}:${answer.data.port}` : answer.data);
const S = 'default.svc.cluster.local';

test.each<[RecordType, string, string[] | string]>([
  ['A', `web.${S}`, ['10.96.0.5']],
  ['A', `WeB.${S}`, ['10.96.0.5']],
  ['AAAA', `web.${S}`, []],
  ['A', `db.${S}`, ['10.244.0.2', '10.244.0.3']],
  ['A', `db-0.db.${S}`, ['10.244.0.2']],
  ['A', `10-244-0-3.db.${S}`, ['10.244.0.3']],
  ['A', `db-2.db.${S}`, 'NXDOMAIN'],
  ['A', `empty.${S}`, 'NXDOMAIN'],
  ['A', `example.com.${S}`, 'NXDOMAIN'],
  ['A', 'web.svc.cluster.local', 'NXDOMAIN'],
  ['A', '10-244-3-4.default.pod.cluster.local', ['10.244.3.4']],
  ['SRV', `_http._tcp.web.${S}`, [`web.${S}:80`]],
  ['SRV', `_http._udp.web.${S}`, 'NXDOMAIN'],
  ['SRV', `_http._tcp.db.${S}`, [`db-0.db.${S}:8080`, `10-244-0-3.db.${S}:8080`]],
  ['PTR', '5.0.96.10.in-addr.arpa', [`web.${S}`]],
  ['PTR', '2.0.244.10.in-addr.arpa', [`db-0.db.${S}`]],
  ['PTR', '9.0.96.10.in-addr.arpa', 'NXDOMAIN'],
  ['CNAME', `outside.${S}`, ['example.com']],
  ['A', `outside.${S}`, ['example.com', '192.0.2.1']],
  ['A', `inside.${S}`, [`web.${S}`, '10.96.0.5']],
  ['A', `loop.${S}`, 'SERVFAIL'],
  ['A', 'example.com', ['192.0.2.1']],
  ['A', 'unreachable.example', 'SERVFAIL'],
])('%s %s is %j', async (type, name, expected) => {
  const { id, rcode, answers = [] } = await ask(type, name);
  expect([id, rcode === 'NOERROR' ? answers.map(show) : rcode]).toEqual([7, expected]);
});

test('an answer too long for UDP is marked as cut, and is whole over TCP', async () => {
  const [overUdp, overTcp] = [await ask('A', `many.${S}`), await ask('A', `many.${S}`, 'TCP')];
  expect([overUdp.flag_tc, encode(overUdp).length <= 512]).toEqual([true, true]);
  expect([overTcp.flag_tc, overTcp.answers?.length]).toEqual([false, 100]);
});

test('a response or a scrap gets no answer', async () => {
  expect(await responder.respond(encode({ type: 'response', id: 1 }), 'UDP')).toBeUndefined();
  expect(await responder.respond(Buffer.from('junk'), 'UDP')).toBeUndefined();
});

test('messages are found in a TCP stream wherever it is cut', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.string()), fc.nat(), async (texts, cut) => {
      const whole = Buffer.concat(texts.map((each) => framed(Buffer.from(each))));
      const at = cut % (whole.length + 1);
      const found = [];
      for await (const message of messagesIn(Readable.from([whole.subarray(0, at), whole.subarray(at)])))
        found.push(String(message));
      expect(found).toEqual(texts);
    }),
  );
});

test("resolv.conf gives its servers, but never the cluster's own", () => {
  const file =
    '# nameserver 9.9.9.9\r\n\r\nnameserver 10.96.0.10\r\n  nameserver\t192.0.2.1 # main\r\nnameserver ::1\r\n';
  expect(nameserversIn(file, '10.96.0.10').map(({ host }) => host)).toEqual(['192.0.2.1', '::1']);
});

test('forwarding goes on to the next server when one refuses', async () => {
  const host = '127.0.0.1';
  const [udp, tcp] = [createSocket('udp4'), createServer((socket) => socket.pipe(socket))];
  onTestFinished(() => [udp, tcp].forEach((server) => server.close()));
  await once(udp.bind(0, host), 'listening');
  udp.on('message', (message, from) => udp.send(message, from.port, host));
  const ports = { UDP: udp.address().port, TCP: await listen(tcp, { host, port: 0 }) };
  for (const protocol of ['UDP', 'TCP'] as const) {
    const forward = forwardTo([
      { host, port: 1 },
      { host, port: ports[protocol] },
    ]);
    expect(String(await forward(Buffer.from('query'), protocol))).toBe('query');
  }
});
