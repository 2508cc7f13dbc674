import { readKubeconfig } from '#client/kubeconfig';
import { UserError } from '#process/errors';
import { fetchJson } from './fetch-json.ts';

const TIMEOUT_MS = 10_000;

/** Posts a review and resolves to the `status` of the one that comes back. Nothing in that can be relied on to be there. */
export type ReviewWebhook<Status> = (review: object) => Promise<Partial<Status>>;

/** A webhook that a flag describes: a kubeconfig whose cluster is the webhook, and whose user is the apiserver. */
export function webhookFromKubeconfig<Status>(path: string): ReviewWebhook<Status> {
  const { server, ca, cert, key, token } = readKubeconfig(path);
  if (!/^https?:/.test(server) || !URL.canParse(server))
    throw new UserError(`${path}: "${server}" is not an https URL`);
  const options = { ca, cert, key, headers: token ? { authorization: `Bearer ${token}` } : {} };
  return async (review) => {
    const reply = (await fetchJson(new URL(server), options, review, TIMEOUT_MS)) as { status?: Status } | null;
    return reply?.status ?? {};
  };
}
