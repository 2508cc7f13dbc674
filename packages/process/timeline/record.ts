/** Something that a process saw or decided. It never holds a Secret's content. */
export interface Happening {
  /** A fixed word in kebab case, such as `pod-bound`. */
  readonly what: string;
  /** The object concerned, as `Kind/namespace/name` or `Kind/name`. */
  readonly object?: string;
  /** The object that led to this, in the same form: the node whose loss evicts a pod, say. */
  readonly cause?: string;
  /** One sentence for people. */
  readonly message: string;
  /** When it began, if that was not just now. */
  readonly atMs?: number;
  readonly details?: Readonly<Record<string, string | number | boolean>>;
}

/** A happening as it is stored, on the subject `timeline.HOST.PROCESS`. */
export interface TimelineRecord extends Happening {
  readonly atMs: number;
  readonly host: string;
  readonly process: string;
}

/** These come with every request or every second, and would drown the rest. */
export const isRoutine = ({ what }: Happening): boolean => what === 'audit' || what === 'traffic';

/** Recording never fails and never waits: nothing depends on the timeline to be correct. */
export interface Timeline {
  record(happening: Happening): void;
}

export const noTimeline: Timeline = { record() {} };

/** A dot would split a subject's token. */
export const timelineSubject = (host: string, process: string): string =>
  `timeline.${host.replaceAll('.', '_')}.${process}`;
