import { ClusterRoleBinding, RoleBinding } from '#api/kinds';
import { dnsSubdomainProblems, pathSegmentProblems } from '#api/names';
import type { Subject } from '#api/types';
import { type Column, defineResource, type ResourceTraits } from '../../registry/definition.ts';
import { ageColumn, textColumn, wideColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';

const GROUP = RoleBinding.group;

function checkSubject(subject: Field<Subject>, isNamespaced: boolean): void {
  const { kind } = subject.value;
  const name = subject.at('name').required();
  subject.at('kind').oneOf('ServiceAccount', 'User', 'Group');
  if (kind === 'User' || kind === 'Group') subject.at('apiGroup').oneOf(GROUP);
  if (kind !== 'ServiceAccount') return;
  name.is(dnsSubdomainProblems);
  subject.at('apiGroup').oneOf('');
  if (!isNamespaced) subject.at('namespace').required();
}

const subjectColumn = (name: string, kind: string): Column<RoleBinding> =>
  wideColumn(name, ({ subjects = [] }) =>
    subjects
      .filter((subject) => subject.kind === kind)
      .map((subject) => (kind === 'ServiceAccount' ? `${subject.namespace ?? ''}/${subject.name}` : subject.name))
      .join(', '),
  );

const bindingTraits = (isNamespaced: boolean): ResourceTraits<RoleBinding> => ({
  nameProblems: pathSegmentProblems,
  createOnUpdate: true,
  applyDefaults({ roleRef, subjects = [] }) {
    roleRef.apiGroup ||= GROUP;
    for (const subject of subjects) if (subject.kind === 'User' || subject.kind === 'Group') subject.apiGroup ??= GROUP;
  },
  validate: checking((binding, before) => {
    const role = binding.at('roleRef');
    role.at('apiGroup').oneOf(GROUP);
    role.at('kind').oneOf(...(isNamespaced ? ['Role'] : []), 'ClusterRole');
    role.at('name').required().is(pathSegmentProblems);
    // Whoever may edit the subjects must not be able to hand them another role.
    if (before) role.unchanged(before.roleRef, 'cannot change roleRef');
    binding.at('subjects').each((subject) => checkSubject(subject, isNamespaced));
  }),
  columns: [
    textColumn('Role', ({ roleRef }) => `${roleRef.kind}/${roleRef.name}`),
    ageColumn,
    subjectColumn('Users', 'User'),
    subjectColumn('Groups', 'Group'),
    subjectColumn('ServiceAccounts', 'ServiceAccount'),
  ],
});

export const roleBindings = defineResource(RoleBinding, bindingTraits(true));
export const clusterRoleBindings = defineResource(ClusterRoleBinding, bindingTraits(false));
