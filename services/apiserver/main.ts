import { tuneForBursts } from '#process/engine';
import { UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import { listen } from '#process/listen';
import { type ProcessContext, runProcess } from '#process/run';
import { serveRpc } from '#rpc/channel';
import { followIdentityFiles } from '#rpc/identity';
import { announceApis } from './aggregation/announcements.ts';
import type { Apiserver } from './apiserver.ts';
import { serveInsecurePort } from './authentication/insecure-port.ts';
import { serveCustomResources } from './custom-resources/serve.ts';
import { lookAfterDefinitions } from './custom-resources/upkeep.ts';
import { expireEvents } from './duties/event-expiry.ts';
import { ANNOUNCE_EVERY_MS, OwnEndpoints } from './duties/own-endpoints.ts';
import { repeat } from './duties/repeat.ts';
import { ensureSystemObjects } from './duties/system-objects.ts';
import { apiserverFlags, type Settings } from './flags.ts';
import { createLoopbackClient } from './grpc/loopback.ts';
import { createGrpcServer } from './grpc/service.ts';
import { createPipeline, guardFlags, seedPolicy } from './guards.ts';
import { Catalog } from './registry/catalog.ts';
import { builtInResources } from './resources/built-in.ts';
import { createRestHandler } from './rest/handler.ts';
import { createRestServer } from './rest/server.ts';
import { createRoutes } from './routes.ts';
import { Etcd } from './storage/etcd.ts';
import { persistently } from './storage/follower.ts';
import { Storage } from './storage/storage.ts';
import { Values } from './storage/values.ts';

function openStorage(flags: Settings, context: ProcessContext): Promise<Storage> {
  if (flags['etcd-servers'].length === 0) throw new UserError('--etcd-servers must name at least one member');
  const identity = followIdentityFiles(
    context.reloads,
    flags['etcd-cafile'],
    flags['etcd-certfile'],
    flags['etcd-keyfile'],
  );
  const values = new Values(Buffer.from(readTextFile(flags['encryption-key-file']), 'base64'));
  return Storage.open(context, new Etcd(flags['etcd-servers'], identity, context.clock), values, {
    compactionIntervalMs: flags['etcd-compaction-interval'],
    quotaBytes: flags['etcd-quota-bytes'],
    restoredAtSeconds: flags['restored-at'],
  });
}

runProcess({
  name: 'apiserver',
  summary: 'Serves the Kubernetes API over REST and gRPC. It is the only process that talks to etcd.',
  flags: { ...apiserverFlags, ...guardFlags },
  guardsMetrics: true,
  async start(flags, context) {
    tuneForBursts();
    const identity = followIdentityFiles(
      context.reloads,
      flags['client-ca-file'],
      flags['tls-cert-file'],
      flags['tls-private-key-file'],
    );
    const storage = await openStorage(flags, context);
    context.health.require('etcd', () =>
      storage.barrier().then(
        () => true,
        () => false,
      ),
    );

    // The last three parts are each made from the whole, and use the others only once requests arrive.
    const api = { ...context, settings: flags, storage } as Partial<Apiserver> as Apiserver;
    Object.assign(api, { catalog: new Catalog(api), client: createLoopbackClient(api) });
    for (const definition of builtInResources) api.catalog.add(definition);
    serveCustomResources(api);
    Object.assign(api, { pipeline: createPipeline(flags, api) });

    const endpoints = new OwnEndpoints(api);
    async function keepSystemObjects(): Promise<void> {
      await ensureSystemObjects(api);
      await endpoints.announce();
    }
    await persistently(context, keepSystemObjects);
    await persistently(context, () => seedPolicy(api));
    void repeat(context, ANNOUNCE_EVERY_MS, keepSystemObjects);
    expireEvents(api);
    lookAfterDefinitions(api);
    announceApis(api);

    const host = flags['bind-address'];
    const handleRest = createRestHandler(api, createRoutes(api));
    await listen(createRestServer(identity, handleRest), { host, port: flags['secure-port'] });
    await serveInsecurePort(api, flags, handleRest);
    await serveRpc(createGrpcServer(api), { host, port: flags['grpc-port'] }, identity);
  },
});
