import { sameJson } from '#api/equal';
import { ConfigMap, Namespace } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { create, type Plan, update } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';

const NAME = 'kube-root-ca.crt';

export function planRootCa(namespace: Namespace, published: ConfigMap | undefined, rootCa: string): Plan<Namespace> {
  const data = { 'ca.crt': rootCa };
  if (isDeleting(namespace) || sameJson(published?.data, data)) return {};
  if (published) return { writes: [update(ConfigMap, { ...published, data })] };
  return { writes: [create(ConfigMap, { metadata: { namespace: namespace.metadata.name, name: NAME }, data })] };
}

/** Publishes the CA by which pods verify the apiserver. */
export const rootCaPublisher: Controller = {
  name: 'root-ca-certificate-publisher-controller',
  wire(context) {
    const published = context.informers.narrowed(ConfigMap, { fieldSelector: `metadata.name=${NAME}` });
    return planEach(context, Namespace, (namespace) =>
      planRootCa(namespace, published.get({ namespace: namespace.metadata.name, name: NAME }), context.rootCa),
    ).watch(published, ({ metadata }) => [metadata.namespace ?? '']);
  },
};
