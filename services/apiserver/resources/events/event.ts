// events.k8s.io serves the core group's Events under other field names.
import { apiVersionOf, type Kind, type KubeObject } from '#api/kind';
import { Event, EventsEvent } from '#api/kinds';
import { normalize } from '#api/schema/normalize';
import { schemaOf } from '#api/schema/schema';
import { defineResource } from '../../registry/definition.ts';
import { checkEvent, eventColumns, subjectSelectors } from '../core/event.ts';
import { type Field, faultsOf } from '../validation/field.ts';

const RENAMED: [core: string, events: string][] = [
  ['involvedObject', 'regarding'],
  ['message', 'note'],
  ['source', 'deprecatedSource'],
  ['firstTimestamp', 'deprecatedFirstTimestamp'],
  ['lastTimestamp', 'deprecatedLastTimestamp'],
  ['count', 'deprecatedCount'],
  ['reportingComponent', 'reportingController'],
];
const OTHER_NAMES = new Map([...RENAMED, ...RENAMED.map(([core, events]) => [events, core] as const)]);

function convert<T extends KubeObject>(event: KubeObject, to: Kind<T>): T {
  const renamed = Object.fromEntries(Object.entries(event).map(([key, value]) => [OTHER_NAMES.get(key) ?? key, value]));
  return normalize(schemaOf(to), { ...renamed, apiVersion: apiVersionOf(to) }) as T;
}

const toCore = (event: EventsEvent): Event => convert(event, Event);

/** Most faults have the core group's field names. */
function checkStrictly(event: Field<Event>, before: Event | undefined): void {
  checkEvent(event, 'reportingController');
  event.at('series').ifSet((series) => {
    series.at('count').or(0).atLeast(2);
    series.at('lastObservedTime').required();
  });
  if (before) {
    // A repeat changes only the series.
    const keys = new Set([...Object.keys(event.value), ...Object.keys(before)]) as Set<keyof Event>;
    for (const key of keys)
      if (key !== 'metadata' && key !== 'series')
        event
          .child(key === 'reportingComponent' ? 'reportingController' : key, event.value[key])
          .unchanged(before[key]);
    return;
  }
  event.at('eventTime').required();
  event
    .at('type')
    .or('')
    .must((type) => type === 'Normal' || type === 'Warning', 'must be Normal or Warning');
  for (const key of ['firstTimestamp', 'lastTimestamp', 'count'] as const)
    event.at(key).unchanged(undefined, 'needs to be unset');
  event.at('source').unchanged({}, 'needs to be unset');
}

export const eventsV1 = defineResource(EventsEvent, {
  shortNames: ['ev'],
  createOnUpdate: true,
  conversion: {
    storedAs: Event,
    toStored: toCore,
    fromStored: (stored) => stored.map((event) => convert(event, EventsEvent)),
  },
  validate: (event, before) => faultsOf(toCore(event), (field) => checkStrictly(field, before && toCore(before))),
  selectableFields: {
    ...subjectSelectors('regarding'),
    reason: 'reason',
    reportingController: 'reportingComponent',
    type: 'type',
  },
  omitsNameColumn: true,
  columns: eventColumns.map((column) => ({ ...column, cell: (event, nowMs) => column.cell(toCore(event), nowMs) })),
});
