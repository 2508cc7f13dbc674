const PREFIX = '/registry/';

/** Where something is stored. */
export interface Location {
  /** A resource's qualified name, such as `pods` or `deployments.apps`. */
  readonly collection: string;
  /** `namespace/name`, or `name`. */
  readonly key: string;
}

/** Holds a key for each name that an object has claimed. */
export const CLAIMS = 'claims';

export const etcdKeyOf = ({ collection, key }: Location): string => `${PREFIX}${collection}/${key}`;

/** Undefined for a key that is not the registry's. */
export function locationOf(etcdKey: string): Location | undefined {
  const slash = etcdKey.indexOf('/', PREFIX.length);
  if (!etcdKey.startsWith(PREFIX) || slash < 0) return undefined;
  return { collection: etcdKey.slice(PREFIX.length, slash), key: etcdKey.slice(slash + 1) };
}
