// What the clients saw while the cluster was being broken. Times are on one monotonic clock.

/** One state of one object. Every write has a value of its own. */
export interface Version {
  readonly name: string;
  readonly version: number;
  readonly value: string;
}

/** A request that was not answered, or was answered with a 5xx, may or may not have taken effect. */
export type Outcome =
  | { readonly kind: 'done'; readonly seen: Version }
  | { readonly kind: 'conflict' | 'refused' | 'unknown' };

export interface Operation {
  /** `swap` is an update that holds only if the object is still at `expected`. */
  readonly verb: 'create' | 'read' | 'write' | 'swap';
  readonly name: string;
  readonly value?: string;
  readonly expected?: number;
  readonly startMs: number;
  readonly endMs: number;
  readonly outcome: Outcome;
}

/** A watch that began after a list at `from`, and was resumed across failures without another list. */
export interface Watch {
  readonly from: number;
  readonly events: Version[];
}

export interface History {
  readonly operations: Operation[];
  readonly watches: Watch[];
  /** What each apiserver lists once all is healed. */
  readonly finalLists: Version[][];
  /** The StatefulSet's pod appends its uid to one file, ten times a second. */
  readonly heartbeats: string[];
  /** Every cluster IP, node port and pod address, as acknowledged or as found at the end. */
  readonly addresses: { readonly address: string; readonly holder: string }[];
  /** What is still not whole after healing. */
  readonly unhealed: string[];
}
