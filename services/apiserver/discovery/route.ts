import { createHash } from 'node:crypto';
import { apiVersionOf } from '#api/kind';
import type { Route } from '../rest/exchange.ts';
import { jsonReply } from '../rest/reply.ts';
import type { DiscoveredGroup, DiscoveredResource, DiscoveredVersion } from './groups.ts';

const AGGREGATED_TYPE = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
const DISCOVERY_PATH =
  /^\/(?:api(?:\/(?<coreVersion>[^/]+))?|(?<apis>apis)(?:\/(?<group>[^/]+)(?:\/(?<version>[^/]+))?)?)\/?$/;

function classicGroup({ metadata: { name }, versions }: DiscoveredGroup): object {
  const listed = versions.map(({ version }) => ({ groupVersion: `${name}/${version}`, version }));
  return { name, versions: listed, preferredVersion: listed[0] };
}

function classicResources(resource: DiscoveredResource): object[] {
  const { resource: name, responseKind: own, scope, singularResource, verbs, shortNames, categories } = resource;
  const namespaced = scope === 'Namespaced';
  const parts = (resource.subresources ?? []).map(({ subresource, responseKind: { group, version, kind }, verbs }) => ({
    name: `${name}/${subresource}`,
    singularName: '',
    namespaced,
    ...(group !== own.group && { group, version }),
    kind,
    verbs,
  }));
  return [
    { name, singularName: singularResource, namespaced, kind: own.kind, verbs, shortNames, categories },
    ...parts,
  ];
}

function classicVersion(group: string, { version, resources }: DiscoveredVersion): object {
  const groupVersion = apiVersionOf({ group, version });
  return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion, resources: resources.flatMap(classicResources) };
}

/** /api and /apis, in the aggregated form that is one request and in the classic form that is one for each version. */
export function discoveryRoute(listGroups: () => DiscoveredGroup[]): Route {
  return ({ verb, path }, { incoming: { headers } }) => {
    const asked = verb === 'get' ? DISCOVERY_PATH.exec(path)?.groups : undefined;
    if (!asked) return undefined;
    const { apis, group: name = '', version = asked['coreVersion'] } = asked;
    const groups = listGroups().filter(({ metadata }) => (metadata.name !== '') === (apis !== undefined));
    const group = groups.find(({ metadata }) => metadata.name === name);

    if (version) {
      const found = group?.versions.find((each) => each.version === version);
      return found && jsonReply(classicVersion(name, found));
    }
    if (name) return group && jsonReply({ kind: 'APIGroup', apiVersion: 'v1', ...classicGroup(group) });
    if (headers.accept?.includes('v=v2;as=APIGroupDiscoveryList')) {
      const body = JSON.stringify({
        kind: 'APIGroupDiscoveryList',
        apiVersion: 'apidiscovery.k8s.io/v2',
        metadata: {},
        items: groups,
      });
      const etag = `"${createHash('sha256').update(body).digest('hex')}"`;
      const reply = { contentType: AGGREGATED_TYPE, headers: { etag, vary: 'Accept' } };
      return headers['if-none-match'] === etag ? { ...reply, code: 304, body: '' } : { ...reply, body };
    }
    if (apis) return jsonReply({ kind: 'APIGroupList', apiVersion: 'v1', groups: groups.map(classicGroup) });
    const serverAddress = headers.host ?? headers[':authority'];
    return jsonReply({
      kind: 'APIVersions',
      versions: ['v1'],
      serverAddressByClientCIDRs: [{ clientCIDR: '0.0.0.0/0', serverAddress }],
    });
  };
}
