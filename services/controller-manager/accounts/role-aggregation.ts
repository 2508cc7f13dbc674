import { sameJson } from '#api/equal';
import { ClusterRole } from '#api/kinds';
import { selects } from '#api/label-selector';
import { type Plan, update } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { unlessEmpty } from '../numbers.ts';
import { sortBy } from '../ordering.ts';

export function planAggregation(role: ClusterRole, roles: readonly ClusterRole[]): Plan<ClusterRole> {
  const selectors = role.aggregationRule?.clusterRoleSelectors;
  if (!selectors) return {};
  const parts = roles.filter(
    (other) => other !== role && selectors.some((selector) => selects(selector, other.metadata.labels)),
  );
  const all = sortBy(parts, ({ metadata }) => [metadata.name]).flatMap((part) => part.rules ?? []);
  const rules = unlessEmpty(all.filter((rule, at) => all.findIndex((other) => sameJson(other, rule)) === at));
  // Order does not count. Roles that select each other would keep reordering their rules.
  const stored = role.rules ?? [];
  const unchanged =
    stored.length === (rules?.length ?? 0) && all.every((rule) => stored.some((other) => sameJson(other, rule)));
  return unchanged ? {} : { writes: [update(ClusterRole, { ...role, rules })] };
}

const aggregating = ({ aggregationRule }: ClusterRole): string[] => (aggregationRule ? ['aggregating'] : []);

/** Gives a role such as `edit` the rules of all the roles that it selects. */
export const roleAggregationController: Controller = {
  name: 'clusterrole-aggregation-controller',
  wire(context) {
    const roles = context.informers.of(ClusterRole);
    return planEach(context, ClusterRole, (role) => planAggregation(role, roles.list())).watch(roles, () =>
      roles
        .index(aggregating)('aggregating')
        .map(({ metadata }) => metadata.name),
    );
  },
};
