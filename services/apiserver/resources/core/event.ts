import { Event } from '#api/kinds';
import { pathSegmentProblems, qualifiedNameProblems } from '#api/names';
import { type Column, defineResource } from '../../registry/definition.ts';
import { ageOf, textColumn, wideColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';

export function checkEvent(event: Field<Event>, reporterField = 'reportingComponent'): void {
  const { metadata, involvedObject, eventTime } = event.value;
  const subject = event.at('involvedObject').at('namespace').or('');
  const mismatch = 'does not match event.namespace';
  if (!eventTime) {
    if (metadata.namespace !== (involvedObject.namespace ?? 'default')) subject.invalid(mismatch);
    return;
  }
  // An event with a time of its own is in the newer style, which is held to more.
  if (!involvedObject.namespace && !['default', 'kube-system'].includes(metadata.namespace ?? ''))
    subject.invalid(mismatch);
  event
    .child(reporterField, event.value.reportingComponent ?? '')
    .is(qualifiedNameProblems)
    .required();
  for (const key of ['reportingInstance', 'action', 'reason'] as const) {
    event
      .at(key)
      .required()
      .must(({ length }) => length <= 128, 'can have at most 128 characters');
  }
  event.at('message').must((text) => Buffer.byteLength(text) <= 1024, 'can have at most 1024 characters');
}

const firstSeen = (event: Event): string | undefined => event.firstTimestamp ?? event.eventTime;
const lastSeen = (event: Event): string | undefined =>
  event.series?.lastObservedTime ?? event.lastTimestamp ?? firstSeen(event);

function showSource({ source, reportingComponent = '', reportingInstance }: Event): string {
  const host = source?.host ?? reportingInstance;
  return `${source?.component ?? reportingComponent}${host ? `, ${host}` : ''}`;
}

export const eventColumns: Column<Event>[] = [
  textColumn('Last Seen', (event, nowMs) => ageOf(lastSeen(event), nowMs)),
  textColumn('Type', ({ type = '' }) => type),
  textColumn('Reason', ({ reason = '' }) => reason),
  textColumn('Object', ({ involvedObject: { kind = '', name } }) => kind.toLowerCase() + (name ? `/${name}` : '')),
  wideColumn('Subobject', ({ involvedObject }) => involvedObject.fieldPath ?? ''),
  wideColumn('Source', showSource),
  textColumn('Message', ({ message = '' }) => message.trim()),
  wideColumn('First Seen', (event, nowMs) => ageOf(firstSeen(event), nowMs)),
  wideColumn('Count', ({ series, count = 1 }) => series?.count ?? count),
  { ...wideColumn('Name', ({ metadata }) => metadata.name), format: 'name' },
];

/** Field selectors for the object that an Event is about, which its two APIs know by different names. */
export function subjectSelectors(name: string): Record<string, string> {
  const keys = ['kind', 'namespace', 'name', 'uid', 'apiVersion', 'resourceVersion', 'fieldPath'];
  return Object.fromEntries(keys.map((key) => [`${name}.${key}`, `involvedObject.${key}`]));
}

export const events = defineResource(Event, {
  shortNames: ['ev'],
  // An Event is named after its object, whose name may be no DNS name.
  nameProblems: pathSegmentProblems,
  createOnUpdate: true,
  validate: checking((event) => checkEvent(event)),
  selectableFields: {
    ...subjectSelectors('involvedObject'),
    reason: 'reason',
    reportingComponent: 'reportingComponent',
    source: ({ source, reportingComponent = '' }: Event) => source?.component ?? reportingComponent,
    type: 'type',
  },
  omitsNameColumn: true,
  columns: eventColumns,
});
