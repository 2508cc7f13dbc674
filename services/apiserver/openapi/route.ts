import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringifyJson } from '#api/codec/json';
import type { Apiserver } from '../apiserver.ts';
import type { ResourceDefinition } from '../registry/definition.ts';
import type { HttpReply, Route } from '../rest/exchange.ts';
import { Definitions, type Descriptions } from './definitions.ts';
import { groupVersionPath, type Operation, operationsOf } from './operations.ts';
import { documentV2 } from './v2.ts';
import { encodeDocumentV2 } from './v2-protobuf.ts';
import { documentV3 } from './v3.ts';

const V3 = '/openapi/v3';
const V2_PROTOBUF = 'application/com.github.proto-openapi.spec.v2.v1.0+protobuf';

interface Built {
  readonly from: readonly ResourceDefinition[];
  readonly body: Buffer;
  readonly etag: string;
}

/** Serves /openapi/v2 and /openapi/v3. A document is built when it is first asked for, and again when its resources change. */
export function openApiRoute(api: Apiserver): Route {
  const built = new Map<string, Built>();

  function document(
    key: string,
    from: ResourceDefinition[],
    write: (operations: Operation[], definitions: Definitions) => Buffer,
  ): Built {
    const known = built.get(key);
    if (known?.from.length === from.length && known.from.every((each, index) => each === from[index])) return known;
    const definitions = new Definitions(readDescriptions());
    const body = write(
      from.flatMap((resource) => operationsOf(resource, definitions)),
      definitions,
    );
    const fresh = { from, body, etag: `"${createHash('sha256').update(body).digest('hex')}"` };
    built.set(key, fresh);
    return fresh;
  }

  return ({ path, verb }, { incoming: { headers } }) => {
    if (verb !== 'get' || !path.startsWith('/openapi/')) return undefined;
    const served = api.catalog.list().map((resource) => resource.definition);
    const reply = ({ body, etag }: Built, contentType?: string): HttpReply => {
      const cache = { etag, 'cache-control': 'no-cache, private', vary: 'Accept' };
      return headers['if-none-match'] === etag
        ? { code: 304, headers: cache, body: '' }
        : { contentType, headers: cache, body };
    };
    if (path === '/openapi/v2') {
      return headers.accept?.includes('protobuf')
        ? reply(
            document(V2_PROTOBUF, served, (...parts) => encodeDocumentV2(documentV2(...parts))),
            V2_PROTOBUF,
          )
        : reply(document(path, served, (...parts) => asJson(documentV2(...parts))));
    }
    if (path === V3 || path === `${V3}/`) return { body: asJson(indexOf(served)) };
    const resources = served.filter(({ kind }) => path === `${V3}/${groupVersionPath(kind)}`);
    if (resources.length > 0) return reply(document(path, resources, (...parts) => asJson(documentV3(...parts))));
    built.delete(path);
    return undefined;
  };
}

/** The links carry no hash, which would take building every document. Clients revalidate by ETag instead. */
function indexOf(served: ResourceDefinition[]): object {
  const paths = served.map(({ kind }) => groupVersionPath(kind));
  return { paths: Object.fromEntries(paths.map((path) => [path, { serverRelativeURL: `${V3}/${path}` }])) };
}

function asJson(document: object): Buffer {
  return Buffer.from(stringifyJson(document));
}

/** The build puts the file beside the folder of the bundles. */
function readDescriptions(): Descriptions {
  return JSON.parse(readFileSync(join(__dirname, '..', 'descriptions.json'), 'utf8')) as Descriptions;
}
