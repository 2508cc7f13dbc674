import { Client, credentials, Server, ServerCredentials, type ServerDuplexStream } from '@grpc/grpc-js';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { unavailable } from '#api/errors';
import { openTwoWayStream } from '#rpc/calls';
import type { pinnace } from '#rpc/generated/kubelet';
import { fromRefusal, kubeletService, send } from '#rpc/kubelet-service';
import { firstMessage, laterMessages, streaming } from './calls.ts';

type Call = ServerDuplexStream<pinnace.ConnectInput, pinnace.Chunk.$Properties>;

async function callTo(serve: (call: Call) => Promise<void>) {
  const server = new Server();
  server.addService({ connect: kubeletService.connect }, { connect: streaming(serve) });
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());
  const channel = new Client(`127.0.0.1:${port}`, credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 });
  onTestFinished(() => {
    channel.close();
    server.forceShutdown();
  });
  const call = openTwoWayStream(channel, kubeletService.connect);
  call.write({ open: { port: 9 } });
  return call;
}

test('a refusal arrives though a reply is still being written and input is being read', async () => {
  const call = await callTo(async (served) => {
    await firstMessage(served);
    await send(served, {});
    laterMessages(served)
      .next()
      .catch(() => {});
    throw unavailable('connection refused');
  });
  const [error] = await once(call.resume(), 'error');
  expect(fromRefusal(error)?.message).toBe('connection refused');
});

test('a slow reader gets every message after the first, in order', async () => {
  const call = await callTo(async (served) => {
    await firstMessage(served);
    for await (const { chunk } of laterMessages(served)) {
      await new Promise(setImmediate);
      await send(served, { data: chunk?.data });
    }
  });
  const numbers = Array.from({ length: 200 }, (_, index) => index);
  for (const number of numbers) call.write({ chunk: { data: Buffer.of(number) } });
  expect((await call.end().toArray()).map(({ data }) => data[0])).toEqual(numbers);
});
