// Lets a user move between `kubectl apply` and `kubectl apply --server-side`. The first keeps what it applied in an annotation.
import { parseJson, stringifyJson } from '../codec/json.ts';
import { checkSize, type JsonObject } from '../json-value.ts';
import { compare } from './compare.ts';
import { claimedBy } from './configuration.ts';
import { difference, type Fields, union } from './field-set.ts';
import { metadataOf, type Writer } from './managers.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const KUBECTL = 'kubectl';
const MAX_ANNOTATIONS_BYTES = 256 * 1024;

/** The fields that are still as client-side apply left them. kubectl takes these over without a conflict. */
export function fieldsFromClientSideApply(live: object, { manager, schema }: Writer): Fields {
  const annotation = metadataOf(live).annotations?.[LAST_APPLIED];
  if (manager !== KUBECTL || !annotation) return undefined;
  try {
    const lastApplied = parseJson(annotation);
    checkSize(lastApplied);
    const changes = compare(schema, lastApplied, live);
    return difference(claimedBy(schema, lastApplied), union(changes?.written, changes?.removed));
  } catch {
    // Anybody can write anything in an annotation. Then the conflicts stand.
    return undefined;
  }
}

/** Keeps the annotation current where there is one, so that a later client-side apply removes the right fields. */
export function withLastApplied(merged: object, configuration: JsonObject, manager: string): object {
  const metadata = metadataOf(merged);
  if (manager !== KUBECTL || !metadata.annotations?.[LAST_APPLIED]) return merged;
  const wanted = metadataOf(configuration);
  const annotationsWanted = wanted.annotations && { ...wanted.annotations, [LAST_APPLIED]: undefined };
  const text = `${stringifyJson({ ...configuration, metadata: { ...wanted, annotations: annotationsWanted } })}\n`;
  const annotations = { ...metadata.annotations, [LAST_APPLIED]: text };
  const fits = Buffer.byteLength(Object.entries(annotations).flat().join('')) <= MAX_ANNOTATIONS_BYTES;
  return {
    ...merged,
    metadata: { ...metadata, annotations: { ...annotations, [LAST_APPLIED]: fits ? text : undefined } },
  };
}
