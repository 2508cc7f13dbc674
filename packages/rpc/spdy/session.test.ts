import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { deflateSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { HeaderCodec } from './headers.ts';
import { SpdySession } from './session.ts';

async function socketPair() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const client = connect((server.address() as AddressInfo).port, '127.0.0.1');
  const [accepted] = (await once(server, 'connection')) as [Socket];
  server.close();
  onTestFinished(() => void client.destroy());
  return [client, accepted] as const;
}

test('streams that share a connection each carry their own headers and bytes, both ways', async () => {
  const [near, far] = await socketPair();
  new SpdySession(far, (stream, headers) => {
    stream.write(headers.get('name'));
    stream.pipe(stream);
  });
  const session = new SpdySession(near);
  await Promise.all(
    ['a', 'b', 'c'].map(async (name) => {
      const [stream, data] = [await session.open({ Name: name }), randomBytes(100_000)];
      expect((await buffer(stream.end(data))).equals(Buffer.concat([Buffer.from(name), data]))).toBe(true);
    }),
  );
});

test('what came before the peer hung up can still be read', async () => {
  const [near, far] = await socketPair();
  new SpdySession(far, (stream) => stream.write('last words', () => far.end()));
  const session = new SpdySession(near);
  const stream = await session.open({});
  await session.closed;
  expect(String(await buffer(stream))).toBe('last words');
});

test('a header block that unpacks to megabytes is refused', async () => {
  await expect(new HeaderCodec().decode(deflateSync(Buffer.alloc(2 ** 24)))).rejects.toThrow('too large');
});
