import { type ChannelOptions, Client, credentials, Server, ServerCredentials } from '@grpc/grpc-js';
import { promisify } from 'node:util';
import { messageOf, UserError } from '#process/errors';
import type { Address } from '#process/listen';
import type { Reloadable } from '#process/reloads';
import type { TlsIdentity } from './identity.ts';

const MAX_MESSAGE_BYTES = 512 * 2 ** 20;

/** grpc-js by itself never notices a silent peer, backs off for two minutes, and obeys proxy variables. */
export const CHANNEL_OPTIONS: ChannelOptions = {
  'grpc.keepalive_time_ms': 5000,
  'grpc.keepalive_timeout_ms': 10_000,
  'grpc.initial_reconnect_backoff_ms': 50,
  'grpc.max_reconnect_backoff_ms': 500,
  'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
  'grpc.enable_http_proxy': 0,
  'grpc.enable_retries': 0,
  'grpc.enable_channelz': 0,
  'grpc.service_config_disable_resolution': 1,
  'grpc.dns_min_time_between_resolutions_ms': 500,
  'grpc.use_local_subchannel_pool': 1,
  'grpc-node.flow_control_window': 4 * 2 ** 20,
  'grpc-node.max_session_memory': Number.MAX_SAFE_INTEGER,
};

/** The server must prove that it is `serverName`, whatever address it is found at. */
export function dial(
  address: string,
  { ca, cert, key }: TlsIdentity,
  serverName: string,
  more?: ChannelOptions,
): Client {
  const options = { ...CHANNEL_OPTIONS, ...more, 'grpc.ssl_target_name_override': serverName };
  return new Client(address, credentials.createSsl(ca, key, cert), options);
}

/** A request is far smaller than a list's reply may be. */
const MAX_REQUEST_BYTES = 16 * 2 ** 20;

/** A server looks for silent peers only to free their streams, which can wait. */
const SERVER_KEEPALIVE_MS = 30_000;

export const createRpcServer = (): Server =>
  new Server({
    ...CHANNEL_OPTIONS,
    'grpc.max_receive_message_length': MAX_REQUEST_BYTES,
    'grpc.keepalive_time_ms': SERVER_KEEPALIVE_MS,
  });

class MutualTls extends ServerCredentials {
  constructor(identity: Reloadable<TlsIdentity>) {
    super({ requestCert: true, rejectUnauthorized: true }, identity.current);
    identity.onChange((renewed) => this.updateSecureContextOptions(renewed));
  }

  _equals(other: ServerCredentials): boolean {
    return other === this;
  }
}

/** Serves callers that have a certificate from the identity's CA. Resolves to the port. */
export async function serveRpc(
  server: Server,
  { host, port }: Address,
  identity: Reloadable<TlsIdentity>,
): Promise<number> {
  try {
    return await promisify(server.bindAsync.bind(server))(`${host}:${port}`, new MutualTls(identity));
  } catch (error) {
    throw new UserError(
      `cannot listen on ${host}:${port}; stop what listens there or choose another port (${messageOf(error)})`,
    );
  }
}
