import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import { neverReloaded, type Reloads } from '#process/reloads';
import { TokenBucket } from '#process/token-bucket';
import { DEFAULT_GRPC_PORT } from '#rpc/api-service';
import { followIdentity, type TlsIdentity } from '#rpc/identity';
import { Client } from './client.ts';
import { Connection } from './connection.ts';
import { readKubeconfig } from './kubeconfig.ts';

export const clientFlags = {
  kubeconfig: flag.required("A kubeconfig with this process's client certificate"),
  apiservers: flag.list(
    [],
    `HOST:PORT of each apiserver's gRPC port, if not the kubeconfig's host at ${DEFAULT_GRPC_PORT}`,
  ),
  'kube-api-qps': flag.integer(0, 'The most calls to the apiserver in a second, in the long run. 0 is no limit'),
  'kube-api-burst': flag.integer(100, 'How many calls may go at once under --kube-api-qps'),
};

type Flags = FlagValues<typeof clientFlags>;

function identityIn(kubeconfig: string): TlsIdentity {
  const { ca, cert, key } = readKubeconfig(kubeconfig);
  if (!ca || !cert || !key) throw new UserError(`${kubeconfig} needs a CA, a client certificate and its key`);
  return { ca, cert, key };
}

/** Returns at once: the connection is made on first use, and made again whenever it is lost. */
export function connect(
  flags: Pick<Flags, 'kubeconfig' | 'apiservers'> & Partial<Flags>,
  clock: Clock,
  reloads?: Reloads,
): Client {
  const { kubeconfig, apiservers, 'kube-api-qps': perSecond, 'kube-api-burst': burst = 1 } = flags;
  const identity = reloads
    ? followIdentity(reloads, () => identityIn(kubeconfig))
    : neverReloaded(identityIn(kubeconfig));
  const addresses =
    apiservers.length > 0
      ? apiservers
      : [`${new URL(readKubeconfig(kubeconfig).server).hostname}:${DEFAULT_GRPC_PORT}`];
  const rateLimit = perSecond ? new TokenBucket(clock, perSecond, burst) : undefined;
  return new Client(new Connection({ addresses, identity, clock, rateLimit }));
}
