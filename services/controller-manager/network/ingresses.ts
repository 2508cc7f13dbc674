import { Ingress, IngressClass, Node } from '#api/kinds';
import { keyOf, lookUp } from '#api/meta';
import type { Plan } from '#client/plan';
import { type Controller, planEach, provide, together } from '../controller.ts';
import { unlessEmpty } from '../numbers.ts';
import { nodeAddresses, servesDifferently } from './node-addresses.ts';

const CONTROLLER = 'pinnace.dev/ingress';
const IS_DEFAULT = 'ingressclass.kubernetes.io/is-default-class';

const ingressClass: Controller['wire'] = (context) =>
  provide(context, IngressClass, (existing) => {
    const isDefault = !existing.some(({ metadata }) => lookUp(metadata.annotations, IS_DEFAULT) === 'true');
    return [
      {
        metadata: { name: 'pinnace', annotations: { [IS_DEFAULT]: String(isDefault) } },
        spec: { controller: CONTROLLER },
      },
    ];
  });

/** Every node's proxy serves the Ingresses of our class, and those that name no class. */
export function planIngress({ spec }: Ingress, named: IngressClass | undefined, nodes: readonly Node[]): Plan<Ingress> {
  if (spec.ingressClassName && named?.spec.controller !== CONTROLLER) return {};
  return { status: { loadBalancer: { ingress: unlessEmpty(nodeAddresses(nodes).map((ip) => ({ ip }))) } } };
}

const addresses: Controller['wire'] = (context) => {
  const { informers } = context;
  const [classes, nodes] = [informers.of(IngressClass), informers.of(Node)];
  const all = (): string[] =>
    informers
      .of(Ingress)
      .list()
      .map(({ metadata }) => keyOf(metadata));
  return planEach(context, Ingress, (ingress) =>
    planIngress(ingress, classes.get(ingress.spec.ingressClassName ?? ''), nodes.list()),
  )
    .watch(classes, all)
    .watch(nodes, all, servesDifferently);
};

export const ingressController = together('ingress-controller', ingressClass, addresses);
