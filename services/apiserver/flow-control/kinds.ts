import { FlowSchema, PriorityLevelConfiguration } from '#api/kinds';
import { dnsLabelProblems, dnsSubdomainProblems } from '#api/names';
import type { FlowcontrolSubject, LimitedPriorityLevelConfiguration, PolicyRulesWithSubjects } from '#api/types';
import { defineResource, type ResourceTraits } from '../registry/definition.ts';
import { ageColumn, NONE, textColumn } from '../resources/columns.ts';
import { checking, type Field } from '../resources/validation/field.ts';
import { DEFAULT_QUEUING } from './priority-level.ts';

const RESOURCE_VERBS = [
  '*',
  'create',
  'delete',
  'deletecollection',
  'get',
  'list',
  'patch',
  'proxy',
  'update',
  'watch',
];

/** A hand is dealt from this many bits of a flow's hash. */
const MAX_HAND_BITS = 60;
const SUBJECT_FIELDS = { Group: 'group', ServiceAccount: 'serviceAccount', User: 'user' } as const;

function checkSubject(subject: Field<FlowcontrolSubject>): void {
  subject.at('kind').oneOf(...Object.keys(SUBJECT_FIELDS));
  for (const [kind, field] of Object.entries(SUBJECT_FIELDS)) {
    if (kind === subject.value.kind) subject.child(field).child('name', subject.value[field]?.name).required();
    else subject.at(field).absent(`${field} is forbidden when subject kind is not '${kind}'`);
  }
  subject.at('serviceAccount').at('namespace').is(dnsSubdomainProblems);
}

function checkRule(rule: Field<PolicyRulesWithSubjects>): void {
  rule.at('subjects').required('subjects must contain at least one value').each(checkSubject);
  if (!rule.value.resourceRules && !rule.value.nonResourceRules) {
    rule.missing('at least one of resourceRules and nonResourceRules has to be non-empty');
  }
  rule.at('resourceRules').each((resources) => {
    for (const list of ['verbs', 'apiGroups', 'resources'] as const) resources.at(list).required();
    for (const verb of resources.value.verbs) resources.child('verbs', verb).oneOf(...RESOURCE_VERBS);
    resources.at('namespaces').each((namespace) => namespace.value === '*' || namespace.is(dnsLabelProblems));
    if (!resources.value.clusterScope)
      resources.at('namespaces').required('a rule that is not cluster scoped needs a namespace');
  });
  rule.at('nonResourceRules').each((paths) => {
    for (const list of ['verbs', 'nonResourceURLs'] as const) paths.at(list).required();
  });
}

const flowSchemaTraits: ResourceTraits<FlowSchema> = {
  status: {},
  generation: true,
  applyDefaults({ spec }) {
    spec.matchingPrecedence ||= 1000;
  },
  validate: checking((schema: Field<FlowSchema>) => {
    const spec = schema.at('spec');
    const precedence = spec.at('matchingPrecedence');
    precedence.between(1, 10_000);
    // Nothing may come before the schema that keeps administrators from being locked out.
    precedence.must(
      (value) => value !== 1 || schema.value.metadata.name === 'exempt',
      "only the schema named 'exempt' may have matchingPrecedence 1",
    );
    spec.at('distinguisherMethod').at('type').oneOf('ByNamespace', 'ByUser');
    spec
      .at('priorityLevelConfiguration')
      .at('name')
      .required('must reference a priority level')
      .is(dnsSubdomainProblems);
    spec.at('rules').each(checkRule);
  }),
  columns: [
    textColumn('PriorityLevel', ({ spec }) => spec.priorityLevelConfiguration.name),
    textColumn('MatchingPrecedence', ({ spec }) => spec.matchingPrecedence ?? 0),
    textColumn('DistinguisherMethod', ({ spec }) => spec.distinguisherMethod?.type ?? NONE),
    ageColumn,
    textColumn('MissingPL', ({ status }) => status.conditions?.find(({ type }) => type === 'Dangling')?.status ?? '?'),
  ],
};

function checkLimits(limited: Field<LimitedPriorityLevelConfiguration>): void {
  limited.at('nominalConcurrencyShares').atLeast(0);
  limited.at('lendablePercent').between(0, 100);
  limited.at('borrowingLimitPercent').atLeast(0);
  const response = limited.at('limitResponse').or({ type: '' });
  response.at('type').oneOf('Queue', 'Reject');
  const queuing = response.at('queuing');
  if (response.value.type !== 'Queue') return queuing.absent('must be nil if limited.limitResponse.type is not Queue');
  for (const field of ['queues', 'handSize', 'queueLengthLimit'] as const) queuing.at(field).atLeast(1);
  const { queues = 1 } = queuing.required('must not be empty if limited.limitResponse.type is Queue').value ?? {};
  queuing.at('handSize').must((size) => size <= queues, `should not be greater than queues (${queues})`);
  queuing
    .at('handSize')
    .must((size) => size * Math.log2(queues) <= MAX_HAND_BITS, `would need more than ${MAX_HAND_BITS} bits of entropy`);
}

const queuingColumn = (
  name: string,
  field: keyof typeof DEFAULT_QUEUING,
): ReturnType<typeof textColumn<PriorityLevelConfiguration>> =>
  textColumn(name, ({ spec }) => spec.limited?.limitResponse?.queuing?.[field] ?? NONE);

const priorityLevelTraits: ResourceTraits<PriorityLevelConfiguration> = {
  status: {},
  generation: true,
  applyDefaults({ spec }) {
    if (spec.type === 'Exempt') spec.exempt = { nominalConcurrencyShares: 0, lendablePercent: 0, ...spec.exempt };
    if (!spec.limited) return;
    spec.limited.nominalConcurrencyShares ??= 30;
    spec.limited.lendablePercent ??= 0;
    const queuing = spec.limited.limitResponse?.queuing;
    for (const field of ['queues', 'handSize', 'queueLengthLimit'] as const)
      if (queuing) queuing[field] ||= DEFAULT_QUEUING[field];
  },
  validate: checking((level: Field<PriorityLevelConfiguration>) => {
    const spec = level.at('spec');
    spec.at('type').oneOf('Exempt', 'Limited');
    spec
      .at('type')
      .must(
        (type) => (type === 'Exempt') === (level.value.metadata.name === 'exempt'),
        "must be 'Exempt' if and only if `name` is 'exempt'",
      );
    spec.at('exempt').at('nominalConcurrencyShares').atLeast(0);
    if (spec.value.type === 'Exempt') return spec.at('limited').absent('must be nil if the type is not Limited');
    spec.at('exempt').absent('must be nil if the type is Limited');
    spec.at('limited').required('must not be empty when type is Limited').ifSet(checkLimits);
  }),
  columns: [
    textColumn('Type', ({ spec }) => spec.type),
    textColumn('NominalConcurrencyShares', ({ spec }) => spec.limited?.nominalConcurrencyShares ?? NONE),
    queuingColumn('Queues', 'queues'),
    queuingColumn('HandSize', 'handSize'),
    queuingColumn('QueueLengthLimit', 'queueLengthLimit'),
    ageColumn,
  ],
};

export const flowSchemas = defineResource(FlowSchema, flowSchemaTraits);
export const priorityLevels = defineResource(PriorityLevelConfiguration, priorityLevelTraits);
