import { randomUUID } from 'node:crypto';
import { internalError } from '#api/errors';
import { isObject } from '#api/json-value';
import type { KubeObject } from '#api/kind';
import type { WebhookConversion } from '#api/types';
import { messageOf } from '#process/errors';
import type { Apiserver } from '../../apiserver.ts';
import { callWebhook } from '../../webhooks/call.ts';

export const REVIEW_VERSIONS = ['v1', 'v1beta1'];
const TIMEOUT_MS = 30_000;

interface ConversionReview {
  response?: { uid?: string; result?: { status?: string; message?: string }; convertedObjects?: unknown[] };
}

export async function convertByWebhook(
  api: Apiserver,
  webhook: WebhookConversion,
  objects: KubeObject[],
  desiredAPIVersion: string,
): Promise<KubeObject[]> {
  const uid = randomUUID();
  const version = webhook.conversionReviewVersions.find((each) => REVIEW_VERSIONS.includes(each));
  const review = {
    kind: 'ConversionReview',
    apiVersion: `apiextensions.k8s.io/${version}`,
    request: { uid, desiredAPIVersion, objects },
  };
  try {
    const { response } = (await callWebhook(api, webhook.clientConfig ?? {}, review, TIMEOUT_MS)) as ConversionReview;
    if (response?.uid !== uid) throw new Error("the reply does not have the request's uid");
    if (response.result?.status !== 'Success') throw new Error(response.result?.message ?? 'its status is not Success');
    const { convertedObjects = [] } = response;
    if (convertedObjects.length !== objects.length)
      throw new Error(`it returned ${convertedObjects.length} objects for ${objects.length}`);
    return objects.map((original, index) => accept(convertedObjects[index], original, desiredAPIVersion));
  } catch (error) {
    throw internalError(
      `conversion webhook for ${objects[0]?.apiVersion}, Kind=${objects[0]?.kind} failed: ${messageOf(error)}`,
    );
  }
}

/** Of the metadata, a webhook may change only labels and annotations. */
function accept(answer: unknown, { kind, metadata }: KubeObject, apiVersion: string): KubeObject {
  const converted = (isObject(answer) ? answer : {}) as Partial<KubeObject>;
  if (converted.apiVersion !== apiVersion || converted.kind !== kind)
    throw new Error(`it did not return a ${kind} of ${apiVersion}`);
  const changed = (['name', 'namespace', 'uid'] as const).find(
    (field) => converted.metadata?.[field] !== metadata[field],
  );
  if (changed) throw new Error(`it changed metadata.${changed}`);
  const { labels, annotations } = converted.metadata ?? {};
  return { ...converted, kind, apiVersion, metadata: { ...metadata, labels, annotations } };
}
