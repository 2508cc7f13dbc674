// An APIService with a Service hands one version of a group to a server inside the cluster.
import { request as requestHttps } from 'node:https';
import { conditionHolds, withCondition } from '#api/conditions';
import { sameJson } from '#api/equal';
import { unavailable } from '#api/errors';
import { APIService, Endpoints, Service } from '#api/kinds';
import { keyOf } from '#api/meta';
import { normalize } from '#api/schema/normalize';
import { schemaNamed } from '#api/schema/schema';
import type { APIResourceList, APIServiceCondition } from '#api/types';
import type { Cache } from '#client/cache';
import { unlessRefused } from '#client/client';
import { WorkQueue } from '#client/work-queue';
import { messageOf } from '#process/errors';
import type { Apiserver } from '../apiserver.ts';
import type { DiscoveredGroup, DiscoveredResource } from '../discovery/groups.ts';
import { compareVersions } from '../discovery/version-order.ts';
import type { User } from '../request.ts';
import type { Route } from '../rest/exchange.ts';
import { forward, forwardedHeaders } from '../streams/forward.ts';
import { fetchJson } from '../webhooks/fetch-json.ts';
import { apiServiceName } from './api-service.ts';
import { backendDialer } from './backend.ts';

const PROBER: User = { name: 'system:kube-aggregator', groups: ['system:masters'] };
const PROBE_TIMEOUT_MS = 5000;
const PROBE_EVERY_MS = 30_000;
/** A server that is starting is found soon, and one that stays away is left in peace. */
const RETRY = { firstMs: 100, maxMs: 10_000 };

export class Aggregator {
  readonly #api: Apiserver;
  readonly #apiServices: Cache<APIService>;
  readonly #dial: ReturnType<typeof backendDialer>;
  readonly #queue: WorkQueue;
  /** What each server said at its last probe, if that passed. */
  readonly #discovered = new Map<string, DiscoveredResource[]>();

  constructor(api: Apiserver) {
    const { clock, signal, storage } = api;
    this.#api = api;
    this.#dial = backendDialer(api);
    this.#apiServices = storage.mirror(APIService);
    this.#queue = new WorkQueue({ clock, signal, concurrency: 5, backoff: RETRY, work: (name) => this.#probe(name) });
    // Not on a change of status, or apiservers that disagree about a server would answer each other without end.
    this.#apiServices.onChange((now, before) => {
      if (!sameJson(now?.spec, before?.spec)) this.#queue.mark(apiServiceName((now ?? before)?.spec ?? {}));
    });
    const byService = this.#apiServices.index(({ spec: { service } }) =>
      service ? [keyOf({ name: '', ...service })] : [],
    );
    storage.replica.collection(Endpoints.resource).subscribe({
      onChange: ({ key }) => byService(key).forEach(({ metadata }) => this.#queue.mark(metadata.name)),
      onReset() {},
    });
    this.#queue.start();
  }

  /** The catalog is asked first, so what Pinnace serves itself cannot be taken over. */
  readonly route: Route = (request, http) => {
    const [, group, version] = /^\/apis\/([^/]+)\/([^/]+)/.exec(request.path) ?? [];
    const apiService = this.#apiServices.get(apiServiceName({ group, version }));
    if (!apiService?.spec.service || this.#isServedHere(apiService)) return undefined;
    if (!conditionHolds(apiService.status.conditions, 'Available')) throw unavailable('service unavailable');
    const { headers, ...options } = this.#dial(apiService, request.user);
    const { method, url: path } = http.incoming;
    return () =>
      forward(http, requestHttps({ ...options, method, path, headers: { ...forwardedHeaders(http), ...headers } }));
  };

  /** Adds the servers' groups to discovery. */
  addTo(groups: DiscoveredGroup[]): DiscoveredGroup[] {
    const remote = this.#apiServices.list().filter((each) => each.spec.service && !this.#isServedHere(each));
    for (const {
      metadata,
      spec: { group: name = '', version = '' },
    } of remote) {
      const group = groups.find((each) => each.metadata.name === name) ?? { metadata: { name }, versions: [] };
      if (!groups.includes(group)) groups.push(group);
      const resources = this.#discovered.get(metadata.name);
      group.versions.push({ version, resources: resources ?? [], freshness: resources ? 'Current' : 'Stale' });
      const priority = (of: string): number =>
        this.#apiServices.get(apiServiceName({ group: name, version: of }))?.spec.versionPriority ?? 0;
      group.versions.sort((a, b) => priority(b.version) - priority(a.version) || compareVersions(a.version, b.version));
    }
    return groups;
  }

  #isServedHere({ metadata }: APIService): boolean {
    return this.#api.catalog.list().some(({ kind }) => apiServiceName(kind) === metadata.name);
  }

  async #probe(name: string): Promise<void> {
    const { client, clock } = this.#api;
    const apiService = this.#apiServices.get(name);
    if (!apiService?.spec.service) return void this.#discovered.delete(name);
    const verdict = await this.#discover(apiService);
    const conditions = withCondition(apiService.status.conditions, { type: 'Available', ...verdict }, clock.nowMs());
    if (!sameJson(conditions, apiService.status.conditions)) {
      await unlessRefused(client.updateStatus(APIService, apiService, { conditions }), 'NotFound');
    }
    if (verdict.status !== 'True') throw unavailable(verdict.message ?? '');
    this.#queue.markAfter(name, PROBE_EVERY_MS);
  }

  async #discover(apiService: APIService): Promise<Omit<APIServiceCondition, 'type'>> {
    const { group = '', version = '', service } = apiService.spec;
    let reason = this.#api.storage.get(Service, { name: '', ...service }) ? 'MissingEndpoints' : 'ServiceNotFound';
    try {
      const options = this.#dial(apiService, PROBER);
      reason = 'FailedDiscoveryCheck';
      const reply = await fetchJson(
        new URL(`https://service/apis/${group}/${version}`),
        options,
        undefined,
        PROBE_TIMEOUT_MS,
      );
      const list = normalize(schemaNamed('APIResourceList'), reply) as APIResourceList;
      this.#discovered.set(apiService.metadata.name, inAggregatedForm(list, group, version));
      return { status: 'True', reason: 'Passed', message: 'all checks passed' };
    } catch (error) {
      this.#discovered.delete(apiService.metadata.name);
      return { status: 'False', reason, message: messageOf(error) };
    }
  }
}

function inAggregatedForm({ resources }: APIResourceList, ownGroup: string, ownVersion: string): DiscoveredResource[] {
  const all = resources.map(({ group = ownGroup, version = ownVersion, kind, ...rest }) => ({
    ...rest,
    responseKind: { group, version, kind },
  }));
  return all
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, responseKind, namespaced, singularName, verbs, shortNames, categories }) => ({
      resource: name,
      responseKind,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      singularResource: singularName,
      verbs,
      shortNames,
      categories,
      subresources: all
        .filter((part) => part.name.startsWith(`${name}/`))
        .map((part) => ({
          subresource: part.name.slice(name.length + 1),
          responseKind: part.responseKind,
          verbs: part.verbs,
        })),
    }));
}
