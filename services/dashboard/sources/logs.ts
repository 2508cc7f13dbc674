import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, get } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Pod, Status } from '#api/types';
import type { Kubeconfig } from '#client/kubeconfig';
import { UserError } from '#process/errors';
import type { Reloadable } from '#process/reloads';
import { APISERVER_NAME } from '#rpc/api-service';

const TAIL_LINES = 200;
const MAX_LOG_BYTES = 256 * 1024;
const LIMIT_MS = 3000;

export type ReadLog = (pod: Pod, container: string) => Promise<string>;

/** Logs are a stream of REST's alone. An apiserver that does not answer loses its turn to the next. */
export function logReader(addresses: readonly string[], kubeconfig: Reloadable<Kubeconfig>): ReadLog {
  const agent = new Agent({ servername: APISERVER_NAME, keepAlive: true });
  let failures = 0;

  async function read(path: string): Promise<{ code: number | undefined; body: string }> {
    const { ca, cert, key } = kubeconfig.current;
    const request = get(`https://${addresses[failures % addresses.length]}${path}`, {
      agent,
      ca,
      cert,
      key,
      signal: AbortSignal.timeout(LIMIT_MS),
    });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    request.on('error', () => {});
    return { code: response.statusCode, body: await text(response) };
  }

  return async ({ metadata: { namespace, name } }, container) => {
    const query = new URLSearchParams({ container, tailLines: `${TAIL_LINES}`, limitBytes: `${MAX_LOG_BYTES}` });
    const { code, body } = await read(`/api/v1/namespaces/${namespace}/pods/${name}/log?${query.toString()}`).catch(
      () => {
        failures++;
        throw new UserError("the API or the pod's node does not answer");
      },
    );
    if (code !== 200) throw new UserError((JSON.parse(body) as Status).message);
    return body;
  };
}
