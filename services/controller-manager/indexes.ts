// Controllers find related objects through these, so that no look at one object scans the whole cluster.
import type { KubeObject } from '#api/kind';
import { selects } from '#api/label-selector';
import { controllerOf, keyOf } from '#api/meta';
import type { LabelSelector, Pod } from '#api/types';
import type { Cache } from '#client/cache';

export const byNodeName = ({ spec }: Pod): string[] => (spec.nodeName ? [spec.nodeName] : []);

export function byControllerUid(object: KubeObject): string[] {
  const owner = controllerOf(object);
  return owner ? [owner.uid] : [];
}

/** The key of the object's controller, if that is of this kind. */
export function controllerKeys(kind: string, object: KubeObject): string[] {
  const owner = controllerOf(object);
  return owner?.kind === kind ? [keyOf({ namespace: object.metadata.namespace, name: owner.name })] : [];
}

/** A term for each label, and one that all objects of the namespace share. */
export function byLabels({ metadata: { namespace, labels } }: KubeObject): string[] {
  const terms = [`${namespace}/`];
  for (const key in labels) terms.push(`${namespace}/${key}=${labels[key]}`);
  return terms;
}

/** Terms of `byLabels` that everything which the selector selects has. There is always one. */
function requiredTerms({ metadata: { namespace } }: KubeObject, { matchLabels = {} }: LabelSelector): string[] {
  const terms = Object.entries(matchLabels).map(([key, value]) => `${namespace}/${key}=${value}`);
  return terms.length > 0 ? terms : [`${namespace}/`];
}

/** What a selector selects in the namespace of the object that has it. */
export function selected<T extends KubeObject>(
  cache: Cache<T>,
  holder: KubeObject,
  selector: LabelSelector | undefined,
  termsOf: (object: T) => string[] = byLabels,
): T[] {
  if (!selector) return [];
  const fewest = requiredTerms(holder, selector)
    .map(cache.index(termsOf))
    .reduce((one, other) => (other.length < one.length ? other : one));
  return fewest.filter(({ metadata }) => selects(selector, metadata.labels));
}

/** The other way round: a function that gives the keys of the holders whose selector selects an object. */
export function selecting<T extends KubeObject>(
  holders: Cache<T>,
  selectorOf: (holder: T) => LabelSelector | undefined,
): (object: KubeObject) => string[] {
  const filedUnder = holders.index((holder) => {
    const selector = selectorOf(holder);
    return selector ? requiredTerms(holder, selector).slice(0, 1) : [];
  });
  return (object) =>
    holders.size === 0
      ? []
      : byLabels(object)
          .flatMap(filedUnder)
          .filter((holder) => selects(selectorOf(holder), object.metadata.labels))
          .map(({ metadata }) => keyOf(metadata));
}

/** For `Runner.watch`, when it matters only that objects come and go. */
export const existenceOnly = (): boolean => false;
