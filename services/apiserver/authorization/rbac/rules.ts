import type { PolicyRule } from '#api/types';
import type { Attributes } from '../../request.ts';
import { attributes, resourcePathOf } from '../attributes.ts';

export const EVERYTHING: PolicyRule[] = [
  { verbs: ['*'], apiGroups: ['*'], resources: ['*'] },
  { verbs: ['*'], nonResourceURLs: ['*'] },
];

/** Whether a list in a rule names the value, or has the wildcard. */
export const names = (list: readonly string[] | undefined, value: string): boolean =>
  list !== undefined && (list.includes(value) || list.includes('*'));

export const matchesPath = (pattern: string, path: string): boolean =>
  pattern.endsWith('*') ? path.startsWith(pattern.replace(/\*+$/, '')) : path === pattern;

export function ruleAllows(rule: PolicyRule, asked: Attributes): boolean {
  if (!names(rule.verbs, asked.verb)) return false;
  if (!asked.resource) return rule.nonResourceURLs?.some((pattern) => matchesPath(pattern, asked.path)) ?? false;
  if (!names(rule.apiGroups, asked.group)) return false;
  if (rule.resourceNames?.length && !rule.resourceNames.includes(asked.name)) return false;
  if (names(rule.resources, resourcePathOf(asked))) return true;
  return asked.subresource !== '' && names(rule.resources, `*/${asked.subresource}`);
}

/** A rule as single permissions. They come one at a time, because a rule's lists multiply. */
function* permissionsIn(rule: PolicyRule): Generator<Attributes> {
  for (const verb of rule.verbs) {
    for (const path of rule.nonResourceURLs ?? []) yield attributes({ verb, path });
    for (const group of rule.apiGroups ?? []) {
      for (const target of rule.resources ?? []) {
        const [resource, ...rest] = target.split('/');
        for (const name of rule.resourceNames?.length ? rule.resourceNames : ['']) {
          yield attributes({ verb, group, resource, subresource: rest.join('/'), name });
        }
      }
    }
  }
}

/** What `wanted` grants and `held` does not. A wildcard is held only through a wildcard. */
export function* permissionsBeyond(held: readonly PolicyRule[], wanted: readonly PolicyRule[]): Generator<Attributes> {
  for (const rule of wanted) {
    // A rule for the name "" allows requests without a name, which is less than a rule for all names does.
    const usable = rule.resourceNames?.length ? held : held.filter(({ resourceNames }) => !resourceNames?.length);
    for (const permission of permissionsIn(rule)) {
      if (!usable.some((candidate) => ruleAllows(candidate, permission))) yield permission;
    }
  }
}

export const covers = (held: readonly PolicyRule[], wanted: readonly PolicyRule[]): boolean =>
  permissionsBeyond(held, wanted).next().done === true;

/** A rule in few words: `allow('get list', 'apps', 'deployments replicasets')`. The core group is `''`. */
export function allow(verbs: string, group: string, resources: string, resourceNames?: string): PolicyRule {
  const words = (text: string): string[] => text.trim().split(/\s+/);
  const rule = { verbs: words(verbs), apiGroups: [group], resources: words(resources) };
  return resourceNames ? { ...rule, resourceNames: words(resourceNames) } : rule;
}

export const allowPaths = (paths: string): PolicyRule => ({ verbs: ['get'], nonResourceURLs: paths.split(' ') });

export const READ = 'get list watch';
export const WRITE = 'create update patch delete deletecollection';
