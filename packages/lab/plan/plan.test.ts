import { expect, test } from 'vitest';
import { defaultSpec } from '../cluster/spec.ts';
import { processCommands } from './commands.ts';
import { mergeArguments, planHost } from './plan.ts';
import { hostRoles, type Site, STANDARD_PORTS } from './site.ts';

const spec = { ...defaultSpec, controlPlanes: 3 } as const;
const hosts = hostRoles(spec).map((role, index) => ({
  ...role,
  address: `192.0.2.${index}`,
  dialName: role.name,
  home: '/home',
  ports: STANDARD_PORTS,
}));
const site: Site = { spec, hosts, commands: processCommands('node', '/bundles'), cniFolder: '/cni' };

test("the user's flag replaces the lab's, and nothing else", () => {
  const flags = { servers: 'a,b', 'servers-file': 'f', unset: undefined };
  expect(mergeArguments(flags, ['--servers=c=d'])).toEqual(['--servers-file=f', '--servers=c=d']);
});

test("a node gets no secret, nothing that opens etcd, and no other node's identity", () => {
  const { files } = planHost(
    hosts.find(({ name }) => name === 'node-2')!,
    site,
  );
  expect(files.filter((file) => file.kind === 'secret' || ('authority' in file && file.authority === 'etcd'))).toEqual(
    [],
  );
  expect(new Set(files.flatMap((file) => ('identity' in file ? file.identity.user : [])))).toEqual(
    new Set(['system:node:node-2', 'system:kube-proxy', 'kubelet.node-2', 'kube-proxy.node-2']),
  );
});

test('only a lone etcd is held to one core', () => {
  const coresOf = (on: Site) =>
    on.hosts
      .flatMap((host) => planHost(host, on).processes.filter(({ name }) => name === 'etcd'))
      .map(({ env }) => env);
  expect(coresOf(site)).toEqual([undefined, undefined, undefined]);
  const alone = hosts.filter(({ name }) => name !== 'control-2' && name !== 'control-3');
  expect(coresOf({ ...site, hosts: alone })).toEqual([{ GOMAXPROCS: '1' }]);
});

test('a host knows the others by name, and never by address', () => {
  for (const host of hosts) {
    const addresses = JSON.stringify(planHost(host, site)).match(/192\.0\.2\.\d+/g);
    expect(new Set(addresses)).toEqual(new Set([host.address]));
  }
});
