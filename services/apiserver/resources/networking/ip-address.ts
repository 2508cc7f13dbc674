import { IPAddress } from '#api/kinds';
import { dnsSubdomainProblems, pathSegmentProblems } from '#api/names';
import { defineResource } from '../../registry/definition.ts';
import { textColumn } from '../columns.ts';
import { checking } from '../validation/field.ts';
import { ipProblems } from '../validation/formats.ts';

function showParent({ spec: { parentRef } }: IPAddress): string {
  const { group, resource, namespace, name } = parentRef;
  return [(group ? `${resource}.${group}` : resource).toLowerCase(), namespace, name].filter(Boolean).join('/');
}

export const ipAddresses = defineResource(IPAddress, {
  shortNames: ['ip'],
  nameProblems: ipProblems,
  validate: checking((address) => {
    address
      .at('spec')
      .at('parentRef')
      .required()
      .ifSet((parent) => {
        parent.at('group').is(dnsSubdomainProblems);
        parent.at('resource').required().is(pathSegmentProblems);
        parent.at('name').required().is(pathSegmentProblems);
        parent.at('namespace').is(pathSegmentProblems);
      });
  }),
  immutable: ['spec.parentRef'],
  columns: [textColumn('ParentRef', showParent)],
});
