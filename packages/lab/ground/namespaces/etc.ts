import { existsSync, readFileSync } from 'node:fs';
import type { Host, Site } from '../../plan/site.ts';

/** Where systemd-resolved keeps the real servers, behind the loopback address that it puts in the usual file. */
const RESOLVER_FILES = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'];

/** The machine's loopback is not the host's, and a lab has no IPv6. */
const isUnreachableServer = (line: string): boolean => /^nameserver\s+(127\.|\S*:)/.test(line);

/** The first of the machine's resolver files that names a server which a host can reach. */
export function reachableResolvers(texts: readonly string[]): string {
  const usable = texts.map((text) =>
    text
      .split('\n')
      .filter((line) => !isUnreachableServer(line))
      .join('\n'),
  );
  return usable.find((text) => /^nameserver\s/m.test(text)) ?? '';
}

/** The files in a host's /etc that differ from the machine's. */
export function etcFiles(host: Host, site: Site): Record<string, string> {
  const resolvers = RESOLVER_FILES.filter((file) => existsSync(file)).map((file) => readFileSync(file, 'utf8'));
  const hosts = site.hosts.map(({ address, dialName }) => `${address} ${dialName}\n`);
  return {
    hostname: `${host.name}\n`,
    hosts: `127.0.0.1 localhost\n${hosts.join('')}`,
    'resolv.conf': reachableResolvers(resolvers),
  };
}
