// One node's kubelet: its parts, and the order in which they start.
import { Service } from '#api/kinds';
import type { Client } from '#client/client';
import { EventRecorder } from '#client/events';
import { inform } from '#client/informers';
import type { Reloadable } from '#process/reloads';
import type { ProcessContext } from '#process/run';
import { serveRpc } from '#rpc/channel';
import type { TlsIdentity } from '#rpc/identity';
import type { NodeContext, NodeSettings } from './context.ts';
import type { KubeletFlags } from './flags.ts';
import { Housekeeper, type HousekeepingSettings } from './housekeeping/housekeeper.ts';
import { PulledImages } from './housekeeping/pulled-images.ts';
import type { Machine } from './machine/machine.ts';
import { countPodsOf } from './metrics.ts';
import { NodeReporter, type Registration } from './node/reporter.ts';
import { PodManager } from './pods/manager.ts';
import { createKubeletServer } from './server/server.ts';
import { followApiPods } from './sources/api-pods.ts';
import { folderReader, type ManifestReader, urlReader } from './sources/manifest-readers.ts';
import { StaticPods } from './sources/static-pods.ts';

export interface KubeletOptions {
  readonly flags: KubeletFlags;
  readonly node: NodeSettings;
  readonly machine: Machine;
  readonly client: Client;
  readonly serving: Reloadable<TlsIdentity>;
}

function manifestReaders({ flags, machine }: KubeletOptions): ManifestReader[] {
  const path = flags['pod-manifest-path'] ?? (machine.facts.isSimulated ? undefined : '/etc/kubernetes/manifests');
  const url = flags['manifest-url'];
  return [
    ...(path ? [folderReader(path, flags['file-check-frequency'])] : []),
    ...(url ? [urlReader(url, flags['http-check-frequency'])] : []),
  ];
}

const registrationOf = (flags: KubeletFlags): Registration => ({
  createsNode: flags['register-node'],
  labels: flags['node-labels'],
  taints: flags['register-with-taints'],
  timing: flags.timing,
  ownNodeCount: flags['simulated-nodes'].length,
  checkPeriodMs: flags['node-status-update-frequency'],
});

const housekeepingOf = (flags: KubeletFlags): HousekeepingSettings => ({
  periodMs: flags['housekeeping-interval'],
  logLimits: { maxBytes: flags['container-log-max-size'], maxFiles: flags['container-log-max-files'] },
  minAvailableBytes: flags['eviction-hard'],
  pressureHoldMs: flags['eviction-pressure-transition-period'],
  maxUnusedImageAgeMs: flags['image-maximum-gc-age'],
});

/** Resolves once the node is registered and follows its pods. Static pods run before that. */
export async function startKubelet(options: KubeletOptions, process: ProcessContext): Promise<void> {
  const { flags, node, machine, client, serving } = options;
  const { clock, signal, timeline, health } = process;
  const { isSimulated } = machine.facts;
  const watching = { client, clock, signal, log: process.log.child({ node: node.name }) };
  // A simulated container has no environment to tell of Services, and a thousand such watches would cost much.
  const services = isSimulated ? undefined : inform(watching, Service);
  const pulledImages = new PulledImages(node.rootDir);
  const context: NodeContext = {
    ...watching,
    node,
    machine,
    timeline,
    events: new EventRecorder(watching, { component: 'kubelet', host: node.name }),
    services: () => services?.list() ?? [],
    onImagePulled: (image) => pulledImages.add(image),
  };

  const runtimeVersion = await machine.runtime.version();
  let reporter: NodeReporter | undefined = undefined;
  const currentNode = (): NodeReporter['node'] => reporter?.node;
  const checkNode = (): void => reporter?.check();
  const pods: PodManager = new PodManager({
    context,
    runtimeName: runtimeVersion.replace(/:.*/, ''),
    currentNode,
    isInDoubt: (uid) => staticPods.isInDoubt(uid),
  });
  countPodsOf(pods);
  const staticPods = new StaticPods({ context, pods, readers: manifestReaders(options), currentNode });
  const housekeeper = new Housekeeper({
    context,
    settings: housekeepingOf(flags),
    pods,
    pulledImages,
    onPressureChanged: checkNode,
  });
  reporter = new NodeReporter({
    context,
    registration: registrationOf(flags),
    runtimeVersion,
    port: await serveRpc(createKubeletServer(context, pods, health), { host: node.ip, port: flags.port }, serving),
    pressure: () => housekeeper.pressure,
    onNetworkReady: () => pods.hurry(),
  });
  machine.runtime.watch(
    { podChanged: (uid) => pods.runtimeChanged(uid), imageAdded: () => pods.hurry(), disconnected: checkNode },
    signal,
  );
  if (!isSimulated) void housekeeper.run();

  const manifestsRead = staticPods.start();
  await Promise.all([reporter.registered, services?.synced]);
  const apiPods = followApiPods(context, pods);
  await Promise.all([apiPods.synced, manifestsRead]);
  staticPods.mirrorInto(apiPods);
  pods.sourcesAreComplete();
}
