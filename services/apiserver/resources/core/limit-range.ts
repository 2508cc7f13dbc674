import { LimitRange } from '#api/kinds';
import { lookUp } from '#api/meta';
import { qualifiedNameProblems } from '#api/names';
import { toMillis, toNanos } from '#api/quantity';
import type { LimitRangeItem } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { checking, type Field } from '../validation/field.ts';
import {
  canOvercommit,
  containerResourceProblems,
  resourceNameProblems,
  roundUpToMillis,
} from '../validation/resource-lists.ts';

const LISTS = ['max', 'min', 'default', 'defaultRequest', 'maxLimitRequestRatio'] as const;
type List = (typeof LISTS)[number];

/** Pairs that must be in order, and which of the two is at fault when they are not. */
const ORDER: [lower: List, upper: List, blamed: List][] = [
  ['min', 'max', 'min'],
  ['min', 'defaultRequest', 'defaultRequest'],
  ['defaultRequest', 'max', 'defaultRequest'],
  ['defaultRequest', 'default', 'defaultRequest'],
  ['min', 'default', 'default'],
  ['default', 'max', 'default'],
];

function applyItemDefaults(item: LimitRangeItem): void {
  for (const list of LISTS) roundUpToMillis(item[list]);
  if (item.type !== 'Container') return;
  if (item.max) item.default = { ...item.max, ...item.default };
  if (item.default ?? item.min) item.defaultRequest = { ...item.min, ...item.default, ...item.defaultRequest };
}

function checkBounds(item: Field<LimitRangeItem>, name: string): void {
  const amount = (list: List): string | undefined => lookUp(item.value[list], name);
  const entry = (list: List): Field<string | undefined> => item.child(`${list}[${name}]`, amount(list));
  for (const [lower, upper, blamed] of ORDER) {
    if (!amount(lower) || !amount(upper) || toNanos(amount(lower)) <= toNanos(amount(upper))) continue;
    entry(blamed).invalid(`${lower} value ${amount(lower)} is greater than ${upper} value ${amount(upper)}`);
  }
  const widest = amount('min') && amount('max') ? toMillis(amount('max')) / toMillis(amount('min')) : Infinity;
  entry('maxLimitRequestRatio').must(
    (ratio) => toMillis(ratio) >= 1000 && toMillis(ratio) / 1000 <= widest,
    'must be between 1 and max/min',
  );
  if (canOvercommit(name) || !amount('default')) return;
  entry('defaultRequest').must(
    (request) => toNanos(request) === toNanos(amount('default')),
    `must equal the default value for ${name}`,
  );
}

function checkItem(item: Field<LimitRangeItem>, types: Set<string>): void {
  const { type, min, max } = item.value;
  const isCompute = type === 'Pod' || type === 'Container';
  const isKnown = isCompute || type === 'PersistentVolumeClaim' || type.includes('/');
  item.at('type').is(qualifiedNameProblems).unique(types);
  if (!isKnown) item.at('type').invalid('must be a standard limit type or fully qualified');
  if (type === 'Pod')
    for (const list of ['default', 'defaultRequest'] as const)
      item.at(list).absent("may not be specified when `type` is 'Pod'");
  if (type === 'PersistentVolumeClaim' && !min?.storage && !max?.storage)
    item.child('limits').missing('either minimum or maximum storage value is required');
  const names = new Set<string>();
  for (const list of LISTS) {
    item.at(list).eachEntry((entry, name) => {
      entry.holding(name).is(isCompute ? containerResourceProblems : resourceNameProblems);
      names.add(name);
    });
  }
  for (const name of names) checkBounds(item, name);
}

export const limitRanges = defineResource(LimitRange, {
  shortNames: ['limits'],
  createOnUpdate: true,
  applyDefaults: ({ spec }) => spec.limits.forEach(applyItemDefaults),
  prepareCreate({ metadata }) {
    metadata.name ||= metadata.uid;
  },
  validate: checking((range) => {
    const types = new Set<string>();
    range
      .at('spec')
      .at('limits')
      .each((item) => checkItem(item, types));
  }),
});
