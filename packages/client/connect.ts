import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import { DEFAULT_GRPC_PORT } from '#rpc/api-service';
import { Client } from './client.ts';
import { Connection } from './connection.ts';
import { readKubeconfig } from './kubeconfig.ts';

export const clientFlags = {
  kubeconfig: flag.required("A kubeconfig with this process's client certificate"),
  apiservers: flag.list(
    [],
    `HOST:PORT of each apiserver's gRPC port, if not the kubeconfig's host at ${DEFAULT_GRPC_PORT}`,
  ),
};

/** Returns at once: the connection is made on first use, and made again whenever it is lost. */
export function connect({ kubeconfig, apiservers }: FlagValues<typeof clientFlags>, clock: Clock): Client {
  const { server, ca, cert, key } = readKubeconfig(kubeconfig);
  if (!ca || !cert || !key) throw new UserError(`${kubeconfig} needs a CA, a client certificate and its key`);
  const addresses = apiservers.length > 0 ? apiservers : [`${new URL(server).hostname}:${DEFAULT_GRPC_PORT}`];
  return new Client(new Connection({ addresses, identity: { ca, cert, key }, clock }));
}
