// Small pieces that several panels use. Text only ever becomes a text node or an attribute's value.
import type { ComponentChildren, VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { Fault } from '#rpc/lab-verbs';
import type { PodView, Some } from '../view.ts';
import { PageActions } from './actions.ts';

/** Most of a lab's objects are in `default`, which goes without saying. */
export const shortName = (key: string): string => key.replace(/(^|\/)default\//, '$1');

export const count = (value: number): string => Math.round(value).toLocaleString('en');

export function FaultButton({ fault, children }: { fault: Fault; children: string }): VNode {
  const { inject } = useContext(PageActions);
  const label = `${fault.action} ${fault.target ?? 'everything'}`;
  return (
    <button class={`action ${fault.action}`} aria-label={label} title={label} onClick={() => inject(fault)}>
      {children}
    </button>
  );
}

export function ObjectLink({ object, children }: { object: string; children: ComponentChildren }): VNode {
  const { select } = useContext(PageActions);
  return (
    <button class="link" title={object} onClick={() => select(object)}>
      {children}
    </button>
  );
}

export function More({ of: { items, total } }: { of: Some<unknown> }): VNode | null {
  return total > items.length ? <p class="quiet">and {count(total - items.length)} more</p> : null;
}

export function PodList({ pods }: { pods: Some<PodView> }): VNode {
  return (
    <div class="pods">
      {pods.items.map(({ key, status, mood }) => (
        <div key={key} class={`pod ${mood}`}>
          <i class="dot" />
          <ObjectLink object={`Pod/${key}`}>{shortName(key)}</ObjectLink>
          {mood !== 'good' && <span class="state">{status}</span>}
        </div>
      ))}
      <More of={pods} />
    </div>
  );
}
