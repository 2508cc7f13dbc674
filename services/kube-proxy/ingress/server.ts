import { createServer as createHttpServer, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { Ingress, IngressClass, Service } from '#api/kinds';
import type { Cache } from '#client/cache';
import type { Informers } from '#client/informers';
import type { WatchContext } from '#client/watcher';
import { listen } from '#process/listen';
import type { Redirect } from '../kernel/redirects.ts';
import type { RelayOptions } from '../relay/listener.ts';
import type { Balancer } from '../services/balancer.ts';
import type { ServiceProxy } from '../services/proxy.ts';
import { routeKey } from '../services/table.ts';
import { Certificates } from './certificates.ts';
import { forwardFrom } from './forward.ts';
import { findTarget, secretsByHost, servedIngresses } from './routing.ts';

const HTTP_PORT = 80;
const HTTPS_PORT = 443;
const MAX_CONNECTIONS = 10_000;

/** The built-in Ingress controller's data path. It uses the Service proxy's balancers, and so shares its policy checks. */
export class IngressServer {
  readonly #options: RelayOptions;
  readonly #proxy: ServiceProxy;
  readonly #ingresses: Cache<Ingress>;
  readonly #classes: Cache<IngressClass>;
  readonly #services: Cache<Service>;
  readonly #certificates: Certificates;
  #served: Ingress[] = [];
  #http: Redirect | undefined;
  #https: Redirect | undefined;

  /** `onChange` asks for a call to `sync`. */
  constructor(options: RelayOptions & WatchContext, informers: Informers, proxy: ServiceProxy, onChange: () => void) {
    this.#options = options;
    this.#proxy = proxy;
    this.#ingresses = informers.of(Ingress);
    this.#classes = informers.of(IngressClass);
    this.#services = informers.of(Service);
    this.#certificates = new Certificates(options);
    this.#ingresses.onChange(onChange);
    this.#classes.onChange(onChange);
  }

  /** Gives the redirects that it needs. With no Ingress to serve, the node's ports are left to whatever else wants them. */
  async sync(): Promise<Redirect[]> {
    this.#served = servedIngresses(this.#ingresses.list(), this.#classes.list());
    const secrets = secretsByHost(this.#served);
    this.#certificates.use(secrets);
    if (this.#served.length === 0) return [];
    this.#http ??= await this.#open(createHttpServer(), HTTP_PORT);
    if (secrets.size === 0) return [this.#http];
    this.#https ??= await this.#open(
      createHttpsServer({ SNICallback: (host, done) => done(null, this.#certificates.forHost(host.toLowerCase())) }),
      HTTPS_PORT,
    );
    return [this.#http, this.#https];
  }

  #route(host: string, path: string): Balancer | 404 | 503 {
    const target = findTarget(this.#served, host, path);
    if (!target) return 404;
    const { name = '', port: wanted } = target.backend.service ?? {};
    const service = this.#services.get({ namespace: target.namespace, name });
    const port = service?.spec.ports?.find(
      (each) => each.protocol === 'TCP' && (wanted?.name ? each.name === wanted.name : each.port === wanted?.number),
    );
    return (service && port && this.#proxy.balancer(routeKey(service, port, 'Cluster'))) ?? 503;
  }

  async #open(server: Server, nodePort: number): Promise<Redirect> {
    const { address, log } = this.#options;
    forwardFrom(server, { ...this.#options, route: (host, path) => this.#route(host, path) });
    // An upload may take as long as it likes. The limit on the time for headers stays.
    server.requestTimeout = 0;
    server.maxConnections = MAX_CONNECTIONS;
    const port = await listen(server, { host: address, port: 0 });
    server.on('error', (error) => log.warn(`Ingress: ${error.message}`));
    return { key: 'ingress', protocol: 'TCP', entrances: [{ port: nodePort }], destinations: [{ address, port }] };
  }
}
