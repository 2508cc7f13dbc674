import { Namespace } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { dnsLabelProblems, qualifiedNameProblems } from '#api/names';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';

/** The namespace controller takes it off once the namespace is empty. */
const CONTENTS_FINALIZER = 'kubernetes';
const STANDARD_FINALIZERS = [CONTENTS_FINALIZER, 'orphan', 'foregroundDeletion'];

/** Lets a selector pick a namespace by name. */
function labelWithName({ metadata }: Namespace): void {
  if (metadata.name) metadata.labels = { ...metadata.labels, 'kubernetes.io/metadata.name': metadata.name };
}

function checkFinalizers(namespace: Field<Namespace>): void {
  const finalizers = namespace.at('spec').at('finalizers');
  for (const name of finalizers.value ?? []) {
    const finalizer = finalizers.holding(name).is(qualifiedNameProblems);
    if (name.includes('/') || STANDARD_FINALIZERS.includes(name)) continue;
    finalizer.invalid('name is neither a standard finalizer name nor is it fully qualified');
  }
}

export const namespaces = defineResource(Namespace, {
  shortNames: ['ns'],
  verbs: ['create', 'delete', 'get', 'list', 'patch', 'update', 'watch'],
  nameProblems: dnsLabelProblems,
  returnsDeleted: true,
  applyDefaults(namespace) {
    labelWithName(namespace);
    namespace.status.phase ??= 'Active';
  },
  prepareCreate(namespace) {
    // A generated name is known only now.
    labelWithName(namespace);
    namespace.status = { phase: 'Active' };
    const finalizers = (namespace.spec.finalizers ??= []);
    if (!finalizers.includes(CONTENTS_FINALIZER)) finalizers.push(CONTENTS_FINALIZER);
  },
  prepareUpdate(namespace, before) {
    namespace.spec = before.spec;
  },
  validate: checking(checkFinalizers),
  status: {
    validate: checking((namespace) => {
      const phase = isDeleting(namespace.value) ? 'Terminating' : 'Active';
      namespace.child('status.Phase', namespace.value.status.phase).unchanged(phase, `may only be '${phase}' now`);
    }),
  },
  subresources: {
    finalize: {
      type: 'part',
      verbs: ['update'],
      owns: ['spec'],
      take(namespace, sent) {
        namespace.spec = sent.spec;
      },
      validate: checking(checkFinalizers),
    },
  },
  prepareDelete(namespace) {
    namespace.status.phase = 'Terminating';
    delete namespace.metadata.deletionGracePeriodSeconds;
  },
  isHeld: ({ spec }) => (spec.finalizers?.length ?? 0) > 0,
  selectableFields: { 'status.phase': 'status.phase' },
  columns: [textColumn('Status', ({ status }) => status.phase ?? ''), ageColumn],
});
