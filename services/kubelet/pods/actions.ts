import type { Run, Sandbox } from '../runtime/runtime.ts';
import type { Member } from './members.ts';

export interface StartContainer {
  readonly type: 'start-container';
  readonly member: Member;
  readonly sandbox: Sandbox;
  readonly previous: Run | undefined;
}

export interface StopContainer {
  readonly type: 'stop-container';
  readonly run: Run;
  /** The grace period, which a second deletion can shorten. */
  readonly graceSeconds: number;
  /** When the grace period runs out. */
  readonly killAtMs: number;
  /** For the event. */
  readonly why: string;
}

/** One step towards what the pod's spec asks for. Steps run side by side, and each is safe to repeat. */
export type Action =
  | StartContainer
  | StopContainer
  | { readonly type: 'mount-volumes' }
  | { readonly type: 'run-sandbox'; readonly attempt: number }
  | { readonly type: 'stop-sandbox'; readonly sandbox: Sandbox }
  | { readonly type: 'remove-sandbox'; readonly sandbox: Sandbox }
  | { readonly type: 'resize-container'; readonly member: Member; readonly run: Run }
  | { readonly type: 'remove-container'; readonly run: Run };

export const startKey = ({ container }: Member): string => `start-container/${container.name}`;

/** Two actions with the same key never run at once, and share their back-off. */
export function keyOf(action: Action): string {
  switch (action.type) {
    case 'mount-volumes':
    case 'run-sandbox':
      return action.type;
    case 'start-container':
      return startKey(action.member);
    case 'stop-container':
      return `${action.type}/${action.run.id}/${action.graceSeconds}`;
    case 'stop-sandbox':
    case 'remove-sandbox':
      return `${action.type}/${action.sandbox.id}`;
    case 'resize-container':
    case 'remove-container':
      return `${action.type}/${action.run.id}`;
  }
}
