// What the apiserver writes down for the clients and servers of APIServices.
import { sameJson } from '#api/equal';
import { APIService, ConfigMap, CustomResourceDefinition } from '#api/kinds';
import { unlessRefused } from '#client/client';
import { WorkQueue } from '#client/work-queue';
import { readTextFile } from '#process/files';
import type { Apiserver } from '../apiserver.ts';
import { ensureObject } from '../ensure-object.ts';
import { apiServiceName } from './api-service.ts';
import { EXTRA_PREFIX, GROUP_HEADER, UID_HEADER, USER_HEADER } from './backend.ts';

const MANAGED_LABEL = 'kube-aggregator.kubernetes.io/automanaged';
const RETRY = { firstMs: 100, maxMs: 30_000 };

/** Gives each served version of a group a local APIService, by which tools tell that it is there. */
async function registerServedGroups(api: Apiserver): Promise<void> {
  const served = new Map(api.catalog.list().map((resource) => [apiServiceName(resource.kind), resource]));
  const registered = api.storage.mirror(APIService);
  const gone = registered
    .list()
    .filter(({ metadata, spec }) => metadata.labels?.[MANAGED_LABEL] && !spec.service && !served.has(metadata.name));
  const missing = [...served].filter(([name]) => !registered.get(name));
  await Promise.all([
    ...gone.map(({ metadata }) => unlessRefused(api.client.delete(APIService, metadata), 'NotFound')),
    ...missing.map(
      ([
        name,
        {
          kind: { group, version },
          definition: { custom },
        },
      ]) =>
        ensureObject(api, APIService, {
          metadata: { name, labels: { [MANAGED_LABEL]: custom ? 'true' : 'onstart' } },
          spec: { group, version, groupPriorityMinimum: custom ? 1000 : 18_000, versionPriority: custom ? 100 : 15 },
        }),
    ),
  ]);
}

/** From this a server learns whose word to take for who a user is. */
function publishAuthentication(api: Apiserver): Promise<void> {
  const { 'client-ca-file': clientCa, 'requestheader-client-ca-file': proxyCa } = api.settings;
  const data = {
    'client-ca-file': readTextFile(clientCa),
    ...(proxyCa && {
      'requestheader-client-ca-file': readTextFile(proxyCa),
      'requestheader-allowed-names': '[]',
      'requestheader-username-headers': JSON.stringify([USER_HEADER]),
      'requestheader-uid-headers': JSON.stringify([UID_HEADER]),
      'requestheader-group-headers': JSON.stringify([GROUP_HEADER]),
      'requestheader-extra-headers-prefix': JSON.stringify([EXTRA_PREFIX]),
    }),
  };
  const metadata = { namespace: 'kube-system', name: 'extension-apiserver-authentication' };
  return ensureObject(api, ConfigMap, { metadata, data }, (stored) =>
    sameJson(stored.data, data) ? undefined : { ...stored, data },
  );
}

export function announceApis(api: Apiserver): void {
  const { clock, signal, storage } = api;
  const work = (duty: string): Promise<void> =>
    duty === 'groups' ? registerServedGroups(api) : publishAuthentication(api);
  const queue = new WorkQueue({ clock, signal, concurrency: 1, backoff: RETRY, work });
  for (const duty of ['authentication', 'groups']) queue.mark(duty);
  storage.mirror(CustomResourceDefinition).onChange(() => queue.mark('groups'));
  storage.mirror(APIService).onChange((now) => now ?? queue.mark('groups'));
  queue.start();
}
