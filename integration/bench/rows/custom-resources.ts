import { request } from '../client/client.ts';
import { untilAnswers } from '../contenders/contender.ts';
import { type Row, times } from '../row.ts';
import { createRate } from './create.ts';

const WIDGETS = '/apis/example.com/v1/namespaces/default/widgets';

export const DEFINITIONS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

export const objectOf = (properties: object): object => ({ type: 'object', properties });

export const definitionOf = (kind: string, spec: object): object => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${kind.toLowerCase()}s.example.com` },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { plural: `${kind.toLowerCase()}s`, kind },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: objectOf({ spec }) } }],
  },
});

const part = objectOf({ name: { type: 'string', pattern: '^[a-z0-9-]+$' }, weight: { type: 'integer', default: 1 } });
const widgetSpec = objectOf({ size: { type: 'integer', minimum: 1 }, parts: { type: 'array', items: part } });

const creations = (prefix: string, count: number): Buffer[] =>
  times(count, (index) =>
    request('POST', WIDGETS, {
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { name: `${prefix}-${index}` },
      spec: { size: 3, parts: times(20, (number) => ({ name: `part-${number}` })) },
    }),
  );

export const customResources: Row = {
  name: 'custom-resources',
  title: 'Create custom resources with a schema, 64 clients',
  unit: 'objects/s',
  async measure(trial) {
    const { client } = await trial.start();
    await client.call('POST', DEFINITIONS, definitionOf('Widget', widgetSpec));
    await untilAnswers(client, WIDGETS);
    // Upstream holds each create for 2 s while a definition is under 5 s old. The warm-up outlasts that.
    return createRate(client, trial, WIDGETS, creations);
  },
};
