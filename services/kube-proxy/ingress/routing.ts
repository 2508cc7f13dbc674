import { keyOf, lookUp } from '#api/meta';
import type { HTTPIngressPath, Ingress, IngressBackend, IngressClass } from '#api/types';

const CONTROLLER = 'pinnace.dev/ingress';

export interface Target {
  readonly namespace: string | undefined;
  readonly backend: IngressBackend;
}

/** Those of Pinnace's classes, oldest first, since the oldest wins where two say the same. One with no class has the default. */
export function servedIngresses(ingresses: readonly Ingress[], classes: readonly IngressClass[]): Ingress[] {
  const ours = classes.filter(({ spec }) => spec.controller === CONTROLLER).map(({ metadata }) => metadata);
  const isDefault = ours.some(
    ({ annotations }) => lookUp(annotations, 'ingressclass.kubernetes.io/is-default-class') === 'true',
  );
  const age = ({ metadata }: Ingress): string => `${metadata.creationTimestamp} ${keyOf(metadata)}`;
  return ingresses
    .filter(({ metadata, spec }) => {
      const className = spec.ingressClassName ?? lookUp(metadata.annotations, 'kubernetes.io/ingress.class');
      return className === undefined ? isDefault : ours.some(({ name }) => name === className);
    })
    .sort((one, other) => (age(one) < age(other) ? -1 : 1));
}

/** The patterns that match a host, best first: itself, a wildcard for its first label, and none. */
const patternsFor = (host: string): string[] => [host, host.replace(/^[^.]+\./, '*.'), ''];

/** A prefix matches whole segments, so `/app` takes `/app/x` and not `/apple`. */
function matches({ path: pattern = '/', pathType }: HTTPIngressPath, path: string): boolean {
  return pathType === 'Exact' ? path === pattern : `${path}/`.startsWith(pattern.replace(/\/*$/, '/'));
}

/** The longest path is the best, and of two alike the exact one. */
const specificity = ({ path = '', pathType }: HTTPIngressPath): number =>
  path.replace(/\/+$/, '').length * 2 + Number(pathType === 'Exact');

export function findTarget(ingresses: readonly Ingress[], host: string, path: string): Target | undefined {
  for (const pattern of patternsFor(host)) {
    const rulesOf = ({ spec }: Ingress): NonNullable<typeof spec.rules> =>
      spec.rules?.filter((rule) => (rule.host ?? '') === pattern) ?? [];
    const owners = ingresses.filter((ingress) => rulesOf(ingress).length > 0);
    if (owners.length === 0) continue;
    const [best] = owners
      .flatMap((ingress) =>
        rulesOf(ingress).flatMap(({ http }) => http?.paths.map((each) => ({ ...each, ingress })) ?? []),
      )
      .filter((candidate) => matches(candidate, path))
      .sort((one, other) => specificity(other) - specificity(one));
    if (best) return { namespace: best.ingress.metadata.namespace, backend: best.backend };
    return defaultTarget([...owners, ...ingresses]);
  }
  return defaultTarget(ingresses);
}

function defaultTarget(ingresses: readonly Ingress[]): Target | undefined {
  const { metadata, spec } = ingresses.find((ingress) => ingress.spec.defaultBackend) ?? {};
  return spec?.defaultBackend && { namespace: metadata?.namespace, backend: spec.defaultBackend };
}

/** The key of the Secret for each host pattern. An entry without hosts is for every host. */
export function secretsByHost(ingresses: readonly Ingress[]): Map<string, string> {
  const secrets = new Map<string, string>();
  for (const { metadata, spec } of ingresses.toReversed()) {
    for (const { hosts = [], secretName: name } of spec.tls ?? []) {
      for (const host of hosts.length > 0 ? hosts : ['']) if (name) secrets.set(host, keyOf({ ...metadata, name }));
    }
  }
  return secrets;
}

export const findSecret = (secrets: ReadonlyMap<string, string>, host: string): string | undefined =>
  patternsFor(host)
    .map((pattern) => secrets.get(pattern))
    .find(Boolean);
