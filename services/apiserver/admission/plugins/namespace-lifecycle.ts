import { ApiError, notFound } from '#api/errors';
import { Namespace } from '#api/kinds';
import { isDeleting } from '#api/meta';
import type { Apiserver } from '../../apiserver.ts';
import { andThen, findCurrent } from '../../in-order.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { DELETE, type Hook, mutating, refuse } from '../plugin.ts';

const PERMANENT = ['default', 'kube-system', 'kube-public'];

/** Controllers look for the cause, and stop retrying when they find it. */
function terminating(admission: AdmissionRequest): ApiError {
  const { namespace } = admission.request;
  const why = `unable to create new content in namespace ${namespace} because it is being terminated`;
  const { code, reason, message, details } = refuse(admission, why);
  const cause = {
    reason: 'NamespaceTerminating',
    message: `namespace ${namespace} is being terminated`,
    field: 'metadata.namespace',
  };
  return new ApiError(code, reason, message, { ...details, causes: [cause] });
}

/** Nothing is created in a namespace that does not exist or is being deleted, and the system's own cannot be deleted. */
export function namespaceLifecycle({ storage }: Apiserver): Hook[] {
  const namespaces = storage.mirror(Namespace);
  return [
    mutating(Namespace, DELETE, ({ metadata }, admission) => {
      if (PERMANENT.includes(metadata.name)) throw refuse(admission, 'this namespace may not be deleted');
    }),
    {
      // It changes nothing, but runs first so that no other plugin reports a missing namespace in its own terms.
      stage: 'mutate',
      applies: ({ operation, request }) =>
        operation === 'CREATE' &&
        request.namespace !== '' &&
        request.resource !== 'namespaces' &&
        request.resource !== 'localsubjectaccessreviews',
      run(admission) {
        const name = admission.request.namespace;
        const findActive = (): Namespace | undefined => {
          const namespace = namespaces.get(name);
          return namespace && !isDeleting(namespace) ? namespace : undefined;
        };
        return andThen(findCurrent(storage, findActive), () => {
          // Or a create that is slow to commit could land after the namespace has been emptied.
          admission.transaction?.dependOn(Namespace, { name });
          if (!findActive()) throw namespaces.get(name) ? terminating(admission) : notFound(Namespace, name);
        });
      },
    },
  ];
}
