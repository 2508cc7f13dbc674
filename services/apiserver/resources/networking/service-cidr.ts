import { formatCidr, parseCidr } from '#api/ipv4';
import { ServiceCIDR } from '#api/kinds';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checking } from '../validation/field.ts';
import { checkDualStack, cidrFamily, cidrProblems } from '../validation/formats.ts';

function hasNoHostBits(text: string): boolean {
  const cidr = parseCidr(text);
  return cidr === undefined || formatCidr(cidr) === text;
}

export const serviceCidrs = defineResource(ServiceCIDR, {
  validate: checking((range, before) => {
    const cidrs = range.at('spec').at('cidrs');
    if (!before) cidrs.required('at least one CIDR required');
    checkDualStack(cidrs, cidrs.value?.map(cidrFamily) ?? []);
    cidrs.each((cidr, index) => {
      cidr.is(cidrProblems).must(hasNoHostBits, 'must not have bits set beyond the prefix length');
      cidr.unchanged(before?.spec.cidrs?.[index] ?? cidr.value);
    });
    cidrs.or([]).must(({ length }) => length >= (before?.spec.cidrs?.length ?? 0), 'field is immutable');
  }),
  status: {},
  columns: [textColumn('CIDRs', ({ spec }) => spec.cidrs?.join(',') ?? ''), ageColumn],
});
