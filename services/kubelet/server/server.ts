import type { sendUnaryData, Server, ServerUnaryCall } from '@grpc/grpc-js';
import { forbidden } from '#api/errors';
import type { Health } from '#process/health';
import { createRpcServer } from '#rpc/channel';
import type { pinnace } from '#rpc/generated/kubelet';
import { APISERVER_USER, kubeletService, toRefusal } from '#rpc/kubelet-service';
import type { NodeContext } from '../context.ts';
import type { PodManager } from '../pods/manager.ts';
import { streaming, type StreamingCall } from './calls.ts';
import { serveLogs } from './logs.ts';
import { answerQuery } from './queries.ts';
import { StatsSampler } from './stats.ts';
import { serveConnection, serveTerminal } from './streams.ts';

type AnyCall = Pick<ServerUnaryCall<unknown, unknown>, 'getAuthContext'>;

/** Every user has a certificate from the same CA, and only the apiserver checks what a user may do. */
function requireApiserver(call: AnyCall): void {
  const user = call.getAuthContext().sslPeerCertificate?.subject.CN;
  if (user !== APISERVER_USER)
    throw forbidden({ group: '', resource: '' }, '', `only ${APISERVER_USER} may call a kubelet`);
}

const guarded = <Call extends AnyCall & StreamingCall>(
  serve: (call: Call, signal: AbortSignal) => Promise<void>,
): ((call: Call) => void) =>
  streaming((call: Call, signal) => {
    requireApiserver(call);
    return serve(call, signal);
  });

export function createKubeletServer(context: NodeContext, pods: PodManager, health: Health): Server {
  const sources = { context, pods, health, stats: new StatsSampler(context, pods) };
  async function query(call: ServerUnaryCall<pinnace.QueryRequest, unknown>): Promise<pinnace.QueryReply.$Properties> {
    requireApiserver(call);
    return answerQuery(call.request, sources);
  }
  const server = createRpcServer();
  server.addService(kubeletService, {
    logs: guarded((call: Parameters<typeof serveLogs>[0]) => serveLogs(call, pods, context.machine)),
    terminal: guarded((call: Parameters<typeof serveTerminal>[0], signal) =>
      serveTerminal(call, pods, context, signal),
    ),
    connect: guarded((call: Parameters<typeof serveConnection>[0], signal) =>
      serveConnection(call, pods, context, signal),
    ),
    query: (call: Parameters<typeof query>[0], reply: sendUnaryData<unknown>) =>
      void query(call).then(
        (answer) => reply(null, answer),
        (error: unknown) => reply(toRefusal(error)),
      ),
  });
  return server;
}
