import type { Enclosure } from '../host/enclosure.ts';
import type { Host, Placement, Site } from '../plan/site.ts';

/** Packets that the network drops. A side that is left out stands for everyone. */
export interface Cut {
  readonly from?: string;
  readonly to?: string;
  readonly percent: number;
}

/** What a lab's hosts stand on: the machine's loopback, or namespaces joined by a network of their own. */
export interface Ground {
  /** Where the user reaches the API: 127.0.0.1, unless the cluster spans machines. */
  readonly apiAddress?: string;
  readonly apiPort: number;
  readonly amenities: Pick<Site, 'sharedFolder' | 'loadBalancerRange'>;
  /** Hosts on other machines that this one's must reach. */
  readonly remoteHosts?: readonly Host[];
  /** A host keeps its place until it is released. */
  place(name: string): Placement;
  release(name: string): void;
  /** `onLost` is called if the enclosure ends without being closed. */
  enclose(host: Host, site: Site, onLost: () => void): Promise<Enclosure>;
  /** Sends new connections to `apiPort` to this host's apiserver. */
  readonly publishApi: (host: Host) => Promise<void>;
  /** Sends what the machine sends to a load balancer through this node. */
  readonly routeLoadBalancers: ((node: Host) => Promise<void>) | undefined;
  /** Replaces all earlier cuts. Absent where the hosts have no network between them. */
  readonly setCuts: ((cuts: readonly Cut[]) => Promise<void>) | undefined;
  close(): Promise<void>;
}
