import { X509Certificate } from 'node:crypto';
import type { Server, ServerDuplexStream, ServerWritableStream } from '@grpc/grpc-js';
import { upToMetadata } from '#api/codec/parts';
import { apiService } from '#rpc/api-service';
import { createRpcServer } from '#rpc/channel';
import { FrameWriter } from '#rpc/frame-writer';
import { pinnace } from '#rpc/generated/api';
import type { Apiserver } from '../apiserver.ts';
import { openWatch, type Watch } from '../registry/watch.ts';
import type { Credentials } from '../request.ts';
import { drained } from '../rest/reply.ts';
import { answerCall, refusal, requestOf, resourceFor } from './calls.ts';

type CallStream = ServerDuplexStream<pinnace.CallFrame, pinnace.ReplyFrame.$Properties>;
type WatchStream = ServerWritableStream<pinnace.Call, pinnace.WatchFrame.$Properties>;

/** Past this, or while the caller does not read its replies, its stream is not read either. */
const MAX_OPEN_CALLS_PER_STREAM = 1000;

/** The handshake has already refused every caller without a certificate from the client CA. */
function credentialsOf(stream: CallStream | WatchStream): Credentials {
  const der = stream.getAuthContext().sslPeerCertificate?.raw;
  return { certificate: der && new X509Certificate(der), headers: {} };
}

function serveCalls(api: Apiserver, stream: CallStream): void {
  const credentials = credentialsOf(stream);
  let open = 0;
  const regulate = (): unknown =>
    open < MAX_OPEN_CALLS_PER_STREAM && !stream.writableNeedDrain ? stream.resume() : stream.pause();
  const frames = new FrameWriter<pinnace.Reply.$Properties>((replies) => {
    open -= replies.length;
    if (stream.writable) stream.write({ replies });
    regulate();
  });
  stream.on('drain', regulate).on('end', () => stream.end());
  stream.on('data', ({ calls }: pinnace.CallFrame) => {
    open += calls.length;
    regulate();
    for (const call of calls) {
      void answerCall(api, call, () => api.pipeline.authenticate(credentials)).then((answer) =>
        frames.push({ id: call.id, ...answer }, answer.body.length),
      );
    }
  });
}

async function serveWatch(api: Apiserver, stream: WatchStream): Promise<void> {
  let watch: Watch | undefined;
  stream.on('cancelled', () => watch?.close());
  try {
    const user = await api.pipeline.authenticate(credentialsOf(stream));
    const request = requestOf(Object.assign(stream.request, { verb: 'watch' }), user);
    watch = await api.pipeline.guard(request, () => openWatch(resourceFor(api, request), request));
    // The garbage collector needs to know only what exists and who owns it.
    const show = request.options.get('view') === 'metadata' ? upToMetadata : (json: Buffer) => json;
    if (stream.cancelled) return;
    for await (const batch of watch.batches()) {
      if (stream.cancelled) return;
      const events = 'events' in batch ? batch.events : [];
      const frame = {
        events: events.map(({ type, json }) => ({ type: pinnace.WatchEvent.Type[type], object: show(json) })),
        resourceVersion: batch.version,
      };
      if (!stream.write(frame)) await drained(stream);
    }
  } catch (error) {
    if (!stream.cancelled) stream.write({ failure: refusal(api, error).body });
  } finally {
    watch?.close();
    stream.end();
  }
}

/** The gRPC door. */
export function createGrpcServer(api: Apiserver): Server {
  const server = createRpcServer();
  server.addService(apiService, {
    calls: (stream: CallStream) => serveCalls(api, stream),
    watch: (stream: WatchStream) => void serveWatch(api, stream),
  });
  return server;
}
