import { Pod } from '#api/kinds';
import { type Client, type Transport, unlessRefused } from '#client/client';
import { type Backoff, backoffMs } from '#process/backoff';
import { type Clock, sleep } from '#process/clock';

const RESEND: Backoff = { firstMs: 50, maxMs: 2000 };

interface BindingContext {
  readonly client: Client<Transport>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/**
 * A binding whose reply was lost may still land, so choosing another node could overcommit this one. The same binding
 * is sent again instead, which is safe: it names the pod's uid, and a pod can be bound only once.
 * Returns whether the apiserver confirmed it, and throws if it refused.
 */
export async function sendBinding(
  { client, clock, signal }: BindingContext,
  { metadata: { namespace, name, uid } }: Pod,
  nodeName: string,
  isUnbound: () => boolean,
): Promise<boolean> {
  const target = { kind: 'Node', name: nodeName };
  const body = { apiVersion: 'v1', kind: 'Binding', metadata: { namespace, name, uid }, target };
  for (let tries = 1; !signal.aborted && isUnbound(); tries++) {
    const call = client.call({ verb: 'create', kind: Pod, subresource: 'binding', namespace, name, body });
    if (await unlessRefused(call, 'Timeout')) return true;
    await sleep(clock, backoffMs(RESEND, tries), signal);
  }
  return false;
}
