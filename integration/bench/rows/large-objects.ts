import { request } from '../client/client.ts';
import { untilAnswers } from '../contenders/contender.ts';
import { medianOf, perSecond, type Row, timeMs, times } from '../row.ts';
import { DEFINITIONS, definitionOf, objectOf } from './custom-resources.ts';

const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
const CLIENTS = 8;

export const largeConfigMaps: Row = {
  name: 'large-config-maps',
  title: 'Create and then get ConfigMaps of 500 KB, 8 clients',
  unit: 'objects/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    const file = times(2000, (line) => `setting.${line} = "some value"`.padEnd(49)).join('\n');
    const data = Object.fromEntries(times(5, (index) => [`file-${index}.conf`, file]));
    const names = times(scaled(200), (index) => `large-${index}`);
    const creations = names.map((name) =>
      request('POST', CONFIG_MAPS, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data }),
    );
    const gets = names.map((name) => request('GET', `${CONFIG_MAPS}/${name}`));
    const tookMs = (await client.load(creations, 201, CLIENTS)) + (await client.load(gets, 200, CLIENTS));
    return perSecond(names.length, tookMs);
  },
};

const fieldsOf = (count: number, schema: object): object =>
  objectOf(Object.fromEntries(times(count, (index) => [`field${index}`, schema])));

export const largeDefinition: Row = {
  name: 'large-definition',
  title: 'A CRD of 4,000 fields and 200 CEL rules, until it is served, median',
  unit: 'ms',
  async measure({ start, scaled }) {
    const { client } = await start();
    const leaf = {
      type: 'string',
      maxLength: 64,
      description: 'What the field means, in a sentence or two. '.repeat(3),
    };
    const rules = [{ rule: '!has(self.field0) || !has(self.field1) || self.field0 != self.field1' }];
    const spec = fieldsOf(10, fieldsOf(scaled(20), { ...fieldsOf(20, leaf), 'x-kubernetes-validations': rules }));
    return medianOf(5, (index) =>
      timeMs(async () => {
        await client.call('POST', DEFINITIONS, definitionOf(`Large${index}`, spec));
        await untilAnswers(client, `/apis/example.com/v1/large${index}s`);
      }),
    );
  },
};
