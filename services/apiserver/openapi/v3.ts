import type { Definitions } from './definitions.ts';
import { type Operation, pathParameters, typeOfParameter } from './operations.ts';

export const INFO = { title: 'Kubernetes', version: '1.34' };

export function documentV3(operations: Operation[], definitions: Definitions): object {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const { path, method, action, kind, query, body, reply } of operations) {
    const parameters = pathParameters(path).map((name) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    }));
    (paths[path] ??= { parameters })[method] = {
      parameters: query.map((name) => ({ name, in: 'query', schema: { type: typeOfParameter(name) } })),
      requestBody: body && {
        content: Object.fromEntries(body.mediaTypes.map((type) => [type, { schema: body.schema }])),
      },
      responses: { 200: { description: 'OK', content: { 'application/json': { schema: reply } } } },
      'x-kubernetes-action': action,
      'x-kubernetes-group-version-kind': kind,
    };
  }
  return { openapi: '3.0.0', info: INFO, paths, components: { schemas: Object.fromEntries(definitions.byId) } };
}
