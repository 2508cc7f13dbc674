import type { Client as GrpcClient } from '#client/client';
import { connect } from '#client/connect';
import { systemClock } from '#process/clock';
import type { RunningPinnace } from '../contenders/pinnace.ts';

/** Lends the client that Pinnace's own processes use, as the admin. */
export async function overGrpc<T>(cluster: RunningPinnace, use: (client: GrpcClient) => Promise<T>): Promise<T> {
  const { apiservers, kubeconfig } = await cluster.status();
  const client = connect({ kubeconfig, apiservers }, systemClock);
  return use(client).finally(() => client.close());
}
