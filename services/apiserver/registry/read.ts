import { ApiError, badRequest, expired, notFound } from '#api/errors';
import { fieldError } from '#api/field-error';
import type { ListMeta, Status } from '#api/types';
import type { ApiRequest } from '../request.ts';
import { Entry, storedJsonOf } from '../storage/entry.ts';
import { catchUpTo, requestedVersion } from './freshness.ts';
import { integerOption, invalidOption } from './options.ts';
import type { ListOutcome } from './outcome.ts';
import type { Resource } from './resource.ts';

/** Where the next page starts, and the version that all pages show. Without a version it shows the current state. */
interface Cursor {
  readonly after: string;
  readonly version?: number;
}

const toToken = (cursor: Cursor): string => Buffer.from(JSON.stringify(cursor)).toString('base64url');

function fromToken(token: string): Cursor {
  try {
    const { after, version } = JSON.parse(Buffer.from(token, 'base64url').toString()) as Record<string, unknown>;
    if (typeof after === 'string' && (version === undefined || typeof version === 'number')) return { after, version };
  } catch {
    // Refused below, like any other token that this server did not write.
  }
  throw badRequest('continue key is not valid');
}

/** A 410 that offers to go on from the current state. */
class ExpiredPage extends ApiError {
  readonly #after: string;

  constructor(after: string) {
    super(
      410,
      'Expired',
      'The provided continue parameter is too old to display a consistent list result. Start a new list, or go on with the continue token in this reply, whose pages show the current state.',
    );
    this.#after = after;
  }

  override toStatus(): Status {
    return { ...super.toStatus(), metadata: { continue: toToken({ after: this.#after }) } };
  }
}

async function computed(resource: Resource, request: ApiRequest): Promise<Entry[]> {
  const { api, definition } = resource;
  const objects = (await definition.compute?.({ api, request, nowMs: api.clock.nowMs(), dryRun: false })) ?? [];
  const type = { kind: resource.kind.kind, apiVersion: resource.apiVersion };
  return objects.map(
    (object) => new Entry(resource.locate(object.metadata).key, 0, storedJsonOf({ ...object, ...type })),
  );
}

export async function getEntry(resource: Resource, request: ApiRequest): Promise<Entry> {
  const { key } = resource.locate(request);
  let entry: Entry | undefined;
  if (resource.definition.compute) {
    entry = (await computed(resource, request)).find((each) => each.key === key);
  } else {
    await catchUpTo(resource.api.storage, requestedVersion(request.options));
    entry = resource.collection.get(key);
  }
  if (!entry) throw notFound(resource.kind, request.name);
  return entry;
}

/** Waits until memory can answer, and says from which point in the collection and in time. */
async function startOfPage(
  { api: { storage }, collection }: Resource,
  request: ApiRequest,
  paged: boolean,
): Promise<Cursor> {
  const requested = requestedVersion(request.options);
  const match = request.options.get('resourceVersionMatch');
  const token = request.options.get('continue');
  if (match && match !== 'Exact' && match !== 'NotOlderThan') {
    throw invalidOption(request, fieldError.notSupported('resourceVersionMatch', match, ['Exact', 'NotOlderThan', '']));
  }
  if (match && (token || requested === undefined || (match === 'Exact' && requested === 0))) {
    const why = 'it needs a resourceVersion, one above 0 to be Exact, and cannot go with continue';
    throw invalidOption(request, fieldError.forbidden('resourceVersionMatch', why));
  }
  if (token && requested) throw badRequest('specifying resource version is not allowed when using continue');

  const exact = requested && (match ? match === 'Exact' : paged);
  const cursor = token ? fromToken(token) : { after: '', version: exact ? requested : undefined };
  await catchUpTo(storage, token ? cursor.version : requested);
  const oldest = Math.max(collection.history.completeAfter, storage.upkeep.compactedVersion);
  if (cursor.version === undefined || cursor.version >= oldest) return cursor;
  throw token ? new ExpiredPage(cursor.after) : expired('The resourceVersion for the provided list is too old.');
}

export async function listEntries(
  resource: Resource,
  request: ApiRequest,
): Promise<{ entries: Entry[]; metadata: ListMeta }> {
  const filter = resource.selectors.filterFor(request);
  if (resource.definition.compute) {
    return { entries: (await computed(resource, request)).filter((entry) => filter.matches(entry)), metadata: {} };
  }
  const asked = integerOption(request.options, 'limit') ?? 0;
  const limit = asked > 0 ? asked : Infinity;
  const { after, version = resource.api.storage.replica.version } = await startOfPage(resource, request, asked > 0);

  const { matchesServed } = filter;
  let entries: Entry[] = [];
  let remaining = 0;
  resource.collection.scan({ prefix: filter.prefix, after, version }, (entry) => {
    if (!filter.selects || filter.matches(entry)) {
      if (entries.length < limit || matchesServed) entries.push(entry);
      else remaining++;
    }
    // Only a list without selectors says how much is left.
    return remaining === 0 || !filter.selects;
  });
  if (matchesServed) {
    entries = await resource.selectServed(entries, matchesServed);
    remaining = entries.splice(limit).length;
  }
  const metadata: ListMeta = { resourceVersion: String(version) };
  if (remaining > 0) metadata.continue = toToken({ after: entries.at(-1)?.key ?? after, version });
  if (remaining > 0 && !filter.selects) metadata.remainingItemCount = remaining;
  return { entries, metadata };
}

export async function listObjects(resource: Resource, request: ApiRequest): Promise<ListOutcome> {
  const { entries, metadata } = await listEntries(resource, request);
  const changedAt = resource.collection.history.latestVersion;
  return { type: 'list', metadata, items: await resource.present(entries), changedAt };
}
