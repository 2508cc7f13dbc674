import { createServer, type Server } from 'node:http';
import { keyOf } from '#api/meta';
import type { EndpointSlice, Service } from '#api/types';
import type { Cache } from '#client/cache';
import { listen } from '#process/listen';
import type { Redirect } from '../kernel/redirects.ts';
import { PROXY_ADDRESS } from '../node-network.ts';
import { byService, isReady } from './table.ts';

const byHealthCheckPort = ({ spec }: Service): string[] =>
  spec.healthCheckNodePort ? [`${spec.healthCheckNodePort}`] : [];

/** On its `healthCheckNodePort`, a load balancer learns whether this node has a backend of the Service. */
export class HealthChecks {
  readonly #nodeName: string;
  readonly #services: Cache<Service>;
  readonly #slices: Cache<EndpointSlice>;
  /** A socket stays with its node port for good, whichever Service has that. The range of node ports bounds them. */
  readonly #redirects = new Map<number, Redirect>();

  constructor(nodeName: string, services: Cache<Service>, slices: Cache<EndpointSlice>) {
    this.#nodeName = nodeName;
    this.#services = services;
    this.#slices = slices;
  }

  sync(): Promise<Redirect[]> {
    const nodePorts = this.#services.list().flatMap(({ spec }) => spec.healthCheckNodePort || []);
    return Promise.all(
      nodePorts.map(async (nodePort) => this.#redirects.get(nodePort) ?? (await this.#open(nodePort))),
    );
  }

  async #open(nodePort: number): Promise<Redirect> {
    const port = await listen(this.#serverFor(nodePort), { host: PROXY_ADDRESS, port: 0 });
    const destinations = [{ address: PROXY_ADDRESS, port }];
    const redirect: Redirect = { key: 'health', protocol: 'TCP', entrances: [{ port: nodePort }], destinations };
    this.#redirects.set(nodePort, redirect);
    return redirect;
  }

  #serverFor(nodePort: number): Server {
    return createServer((_, response) => {
      const [service] = this.#services.index(byHealthCheckPort)(`${nodePort}`);
      const { namespace, name = '' } = service?.metadata ?? {};
      const endpoints = this.#slices
        .index(byService)(keyOf({ namespace, name }))
        .flatMap((slice) => slice.endpoints);
      const localEndpoints = endpoints.filter((each) => each.nodeName === this.#nodeName && isReady(each)).length;
      response.writeHead(localEndpoints > 0 ? 200 : 503, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ service: { namespace, name }, localEndpoints }));
    });
  }
}
