import { FlowSchema, PriorityLevelConfiguration } from '#api/kinds';
import type { Apiserver } from '../apiserver.ts';
import type { ApiRequest, MaybePromise } from '../request.ts';
import { byPrecedence, flowOf, schemaMatches } from './classify.ts';
import { dispatched, publishGauges, rejected } from './metrics.ts';
import { PriorityLevel } from './priority-level.ts';
import { type Leave, NoRoom } from './seats.ts';

export type TakeSeat = (request: ApiRequest, cost: number) => MaybePromise<Leave>;

interface Route {
  readonly schema: FlowSchema;
  readonly level: PriorityLevel;
  readonly labels: { flow_schema: string; priority_level: string };
  readonly headers: Record<string, string>;
}

const sharesOf = ({ spec }: PriorityLevelConfiguration): number =>
  (spec.limited ?? spec.exempt)?.nominalConcurrencyShares ?? 0;

/** The first FlowSchema that matches a request names its priority level, and the levels divide `totalSeats` by their shares. */
export function priorityAndFairness({ storage, clock }: Apiserver, totalSeats: number): TakeSeat {
  const schemas = storage.mirror(FlowSchema);
  const configurations = storage.mirror(PriorityLevelConfiguration);
  const levels = new Map<string, PriorityLevel>();
  const unlimited = new PriorityLevel(clock);
  let routes: Route[] | undefined;

  function configureLevels(): void {
    const allShares = configurations.list().reduce((sum, configuration) => sum + sharesOf(configuration), 0);
    for (const name of levels.keys()) if (!configurations.get(name)) levels.delete(name);
    for (const configuration of configurations.list()) {
      const level = levels.get(configuration.metadata.name) ?? new PriorityLevel(clock);
      level.configure(
        configuration.spec,
        Math.max(1, Math.ceil((totalSeats * sharesOf(configuration)) / (allShares || 1))),
      );
      levels.set(configuration.metadata.name, level);
    }
  }

  /** A schema whose level does not exist is passed over. */
  function routeOf(schema: FlowSchema): Route[] {
    const { name } = schema.spec.priorityLevelConfiguration;
    const [level, configuration] = [levels.get(name), configurations.get(name)];
    if (!level || !configuration) return [];
    const headers = {
      'x-kubernetes-pf-flowschema-uid': schema.metadata.uid,
      'x-kubernetes-pf-prioritylevel-uid': configuration.metadata.uid,
    };
    return [{ schema, level, headers, labels: { flow_schema: schema.metadata.name, priority_level: name } }];
  }

  schemas.onChange(() => (routes = undefined));
  configurations.onChange(() => {
    routes = undefined;
    configureLevels();
  });
  publishGauges(levels);

  return (request, cost) => {
    routes ??= schemas.list().sort(byPrecedence).flatMap(routeOf);
    const route = routes.find(({ schema }) => schemaMatches(schema, request.user, request));
    // Only while `catch-all` is deleted, and then somebody must be able to put it back.
    if (!route) return unlimited.take(request, '', cost);
    const { schema, level, labels, headers } = route;
    Object.assign(request.replyHeaders, headers);
    const seated = (leave: Leave): Leave => {
      dispatched.inc(labels);
      return leave;
    };
    const refused = (error: unknown): never => {
      if (error instanceof NoRoom) rejected.inc({ ...labels, reason: error.why });
      throw error;
    };
    try {
      const seat = level.take(request, flowOf(schema, request.user, request), cost);
      return seat instanceof Promise ? seat.then(seated, refused) : seated(seat);
    } catch (error) {
      return refused(error);
    }
  };
}
