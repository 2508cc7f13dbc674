import { badRequest, noSuchPath, tooLarge } from '#api/errors';
import { refOfKey } from '#api/meta';
import { pathSegmentProblems } from '#api/names';
import type { pinnace } from '#rpc/generated/api';
import type { Apiserver } from '../apiserver.ts';
import { storedResources } from '../discovery/stored-resources.ts';
import { asApiError } from '../failure.ts';
import { countRequest } from '../metrics.ts';
import { listingOf, listJson } from '../registry/outcome.ts';
import type { Resource } from '../registry/resource.ts';
import { checkServed, serveVerb } from '../registry/verbs.ts';
import { type ApiRequest, MAX_BODY_BYTES, pinnedName, type User } from '../request.ts';

type Call = pinnace.Call.$Properties;

export interface Answer {
  readonly code: number;
  readonly body: Buffer;
  readonly changedAt: number;
}

/** `system:kube-scheduler` manages fields as `kube-scheduler`, and every node as `kubelet`. */
const agentOf = ({ name }: User): string =>
  name.startsWith('system:node:') ? 'kubelet' : name.replace(/^system:/, '');

export function requestOf(call: Call, user: User): ApiRequest {
  const [verb, resource, group] = [call.verb ?? '', call.resource ?? '', call.group ?? ''];
  // Our processes send typed objects, so there are no stray fields to look for.
  const options = new URLSearchParams({ fieldValidation: 'Ignore', ...call.options });
  const name = call.name || (verb === 'list' || verb === 'watch' ? pinnedName(options) : '');
  const namespace = resource === 'namespaces' && !group ? (call.name ?? '') : (call.namespace ?? '');
  const [problem] = [...pathSegmentProblems(call.name ?? ''), ...pathSegmentProblems(namespace)];
  if (problem) throw badRequest(`invalid name or namespace: ${problem}`);
  const target = { group, version: call.version ?? '', resource, subresource: call.subresource ?? '', namespace, name };
  // Discovery is authorized as it is over REST.
  const action = verb === 'discover' ? { verb: 'get', path: '/apis', resource: '' } : { verb, path: '' };
  const origin = { user, userAgent: agentOf(user), term: call.term || undefined, bodyBytes: call.body?.length };
  return {
    ...target,
    ...action,
    ...origin,
    unhurried: call.unhurried ?? false,
    options,
    warnings: new Set(),
    replyHeaders: {},
  };
}

export function resourceFor({ catalog }: Apiserver, request: ApiRequest): Resource {
  const resource = catalog.find(request);
  if (!resource) throw noSuchPath();
  checkServed(resource, request);
  return resource;
}

const nameAlone = (key: string): Buffer => Buffer.from(JSON.stringify({ metadata: { name: refOfKey(key).name } }));

export async function serveCall(api: Apiserver, request: ApiRequest, call: Call): Promise<Answer> {
  if (call.verb === 'discover') {
    await api.storage.barrier();
    return { code: 200, body: Buffer.from(JSON.stringify(storedResources(api.catalog))), changedAt: 0 };
  }
  const resource = resourceFor(api, request);
  const bytes = call.body ?? new Uint8Array();
  if (bytes.length > MAX_BODY_BYTES) throw tooLarge(`limit is ${MAX_BODY_BYTES}`);
  const outcome = await serveVerb(resource, request, { bytes, contentType: call.contentType || 'application/json' });
  if (outcome.type === 'list')
    return { code: 200, body: Buffer.concat(listJson(listingOf(resource, outcome))), changedAt: outcome.changedAt };
  const { code, json, key, changedAt = 0 } = outcome;
  return { code, body: key && request.options.get('view') === 'name' ? nameAlone(key) : json, changedAt };
}

export function refusal(api: Apiserver, thrown: unknown): Answer {
  const error = asApiError(thrown, api.log);
  return { code: error.code, body: Buffer.from(JSON.stringify(error.toStatus())), changedAt: 0 };
}

/** Each call on a stream passes the pipeline on its own. */
export async function answerCall(
  api: Apiserver,
  call: Call,
  authenticate: () => User | Promise<User>,
): Promise<Answer> {
  const startedMs = api.clock.monotonicMs();
  let request: ApiRequest | undefined;
  let answer: Answer;
  try {
    const admitted = (request = requestOf(call, await authenticate()));
    answer = await api.pipeline.guard(admitted, () => serveCall(api, admitted, call));
  } catch (error) {
    answer = refusal(api, error);
  }
  if (request) countRequest(api.catalog.find(request), request.verb, answer.code, api.clock.monotonicMs() - startedMs);
  return answer;
}
