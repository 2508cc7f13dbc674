import { Namespace, ServiceAccount } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { create } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';

/** Gives every namespace the account that its pods run as unless they name another. */
export const serviceAccountController: Controller = {
  name: 'serviceaccount-controller',
  wire(context) {
    const accounts = context.informers.of(ServiceAccount);
    return planEach(context, Namespace, (namespace) => {
      const metadata = { namespace: namespace.metadata.name, name: 'default' };
      return isDeleting(namespace) || accounts.get(metadata) ? {} : { writes: [create(ServiceAccount, { metadata })] };
    }).watch(accounts, ({ metadata }) => [metadata.namespace ?? '']);
  },
};
