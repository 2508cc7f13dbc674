import { parseDurationMs } from '#process/duration';
import { UserError } from '#process/errors';
import { isRoutine, type TimelineRecord } from '#process/timeline/record';

const SHORT_NAMES = new Map(
  Object.entries({
    po: 'pod',
    no: 'node',
    svc: 'service',
    deploy: 'deployment',
    rs: 'replicaset',
    sts: 'statefulset',
    ds: 'daemonset',
  }),
);

/** Tells the objects that the user means by `KIND/NAME` or `KIND/NAMESPACE/NAME`, with the kind as kubectl takes it. */
export function objectMatcher(text: string, namespace?: string): (object: string | undefined) => boolean {
  const [given = '', ...rest] = text.split('/');
  const name = rest.pop();
  if (!given || !name || rest.length > 1)
    throw new UserError(`"${text}" is not an object: write KIND/NAME, as in pod/web`);
  const wantedNamespace = rest[0] ?? namespace;
  const word = SHORT_NAMES.get(given.toLowerCase()) ?? given.toLowerCase();
  return (object) => {
    const [kind = '', ...key] = object?.split('/') ?? [];
    if (key.pop() !== name || ![kind, `${kind}s`, `${kind}es`].some((form) => form.toLowerCase() === word))
      return false;
    return wantedNamespace === undefined || key[0] === undefined || key[0] === wantedNamespace;
  };
}

/** A moment, given as how long ago it was or as a date. */
export function parseMomentMs(text: string, nowMs: number): number {
  const agoMs = parseDurationMs(text);
  const atMs = agoMs === undefined && /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : nowMs - (agoMs ?? Number.NaN);
  if (Number.isNaN(atMs))
    throw new UserError(`"${text}" is not a time: write 5m for five minutes ago, or 2027-01-31T12:00:00Z`);
  return atMs;
}

export interface Filter {
  readonly isObject?: (object: string | undefined) => boolean;
  readonly host?: string;
  /** Without a list, everything but the routine records. */
  readonly what?: readonly string[];
  readonly sinceMs?: number;
  readonly untilMs?: number;
}

export function passes(
  record: TimelineRecord,
  { isObject, host, what, sinceMs = 0, untilMs = Infinity }: Filter,
): boolean {
  if (record.atMs < sinceMs || record.atMs > untilMs) return false;
  if (what ? !what.includes(record.what) : isRoutine(record)) return false;
  // What is done to a host is recorded by others.
  if (host !== undefined && ![`Node/${host}`, `Host/${host}`].includes(record.object ?? '') && record.host !== host)
    return false;
  return isObject === undefined || isObject(record.object) || isObject(record.cause);
}
