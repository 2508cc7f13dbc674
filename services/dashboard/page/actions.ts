import { createContext } from 'preact';
import type { Fault } from '#rpc/lab-verbs';

/** What any part of the page may do. */
export interface Actions {
  readonly inject: (fault: Fault) => void;
  /** Opens the details of an object, such as `Pod/default/web`, or closes them. */
  readonly select: (object: string | undefined) => void;
}

export const PageActions = createContext<Actions>({ inject() {}, select() {} });
