import { apiVersionOf, type Draft, type Kind, type KubeObject } from '#api/kind';
import { Endpoints, EndpointSlice, Lease } from '#api/kinds';
import type { ObjectRef } from '#api/meta';
import { LEADER_NAMESPACE } from '#api/term';
import { toMicroTime } from '#api/time';
import type { Apiserver } from '../apiserver.ts';
import { KUBERNETES_SERVICE } from './system-objects.ts';

export const ANNOUNCE_EVERY_MS = 5000;
/** An apiserver that has been silent for this long is taken out of the endpoints. Until then kube-proxy hides it. */
const SILENCE_MS = 3 * ANNOUNCE_EVERY_MS;
const IDENTITY_LABEL = 'apiserver.kubernetes.io/identity';
const ADDRESS_ANNOTATION = 'pinnace.dev/advertise-address';

interface Heard {
  readonly version: string;
  readonly atMs: number;
  readonly address: string;
}

const stateOf = (addresses: string[], objects: (KubeObject | undefined)[]): string =>
  [...addresses, ...objects.map((object) => object?.metadata.resourceVersion)].join();

/** Keeps the `kubernetes` Service's endpoints at the apiservers that are alive. Each tells the others with a Lease. */
export class OwnEndpoints {
  readonly #api: Apiserver;
  #lastHeard = new Map<string, Heard>();
  /** The addresses last published, and the versions that it left the objects at. */
  #published = '';

  constructor(api: Apiserver) {
    this.#api = api;
  }

  async announce(): Promise<void> {
    const { clock, host, settings, storage } = this.#api;
    const address = settings['advertise-address'];
    // No pod could reach a loopback address.
    if (!address || address.startsWith('127.')) return;
    await this.#put(Lease, {
      metadata: {
        namespace: LEADER_NAMESPACE,
        name: `apiserver-${host.toLowerCase()}`,
        labels: { [IDENTITY_LABEL]: 'kube-apiserver' },
        annotations: { [ADDRESS_ANNOTATION]: address },
      },
      spec: { holderIdentity: host, leaseDurationSeconds: SILENCE_MS / 1000, renewTime: toMicroTime(clock.nowMs()) },
    });

    const addresses = this.#liveAddresses();
    const stored = [storage.get(Endpoints, KUBERNETES_SERVICE), storage.get(EndpointSlice, KUBERNETES_SERVICE)];
    if (this.#published === stateOf(addresses, stored)) return;
    const ports = [{ name: 'https', port: settings['secure-port'], protocol: 'TCP' as const }];
    const written = await Promise.all([
      this.#put(Endpoints, {
        metadata: { ...KUBERNETES_SERVICE, labels: { 'endpointslice.kubernetes.io/skip-mirror': 'true' } },
        subsets: [{ addresses: addresses.map((ip) => ({ ip })), ports }],
      }),
      this.#put(EndpointSlice, {
        metadata: { ...KUBERNETES_SERVICE, labels: { 'kubernetes.io/service-name': KUBERNETES_SERVICE.name } },
        addressType: 'IPv4',
        endpoints: addresses.map((ip) => ({ addresses: [ip], conditions: { ready: true } })),
        ports,
      }),
    ]);
    this.#published = stateOf(addresses, written);
  }

  /** Silence is measured on this process's clock, from when it last saw each Lease change. */
  #liveAddresses(): string[] {
    const nowMs = this.#api.clock.monotonicMs();
    const heard = new Map<string, Heard>();
    for (const { metadata } of this.#api.storage.list(Lease, LEADER_NAMESPACE)) {
      const address = metadata.annotations?.[ADDRESS_ANNOTATION];
      if (!address) continue;
      const before = this.#lastHeard.get(metadata.name);
      heard.set(
        metadata.name,
        before?.version === metadata.resourceVersion
          ? before
          : { version: metadata.resourceVersion, atMs: nowMs, address },
      );
    }
    this.#lastHeard = heard;
    const alive = [...heard.values()].filter(({ atMs }) => nowMs - atMs < SILENCE_MS);
    return [...new Set(alive.map(({ address }) => address))].sort();
  }

  #put<T extends KubeObject>(kind: Kind<T>, draft: NoInfer<Draft<T>> & { metadata: ObjectRef }): Promise<T> {
    const configuration = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...draft };
    return this.#api.client.patch(kind, draft.metadata, configuration, {
      type: 'apply',
      unhurried: this.#published !== '',
      options: { fieldManager: 'apiserver', force: 'true' },
    });
  }
}
