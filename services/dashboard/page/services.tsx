import type { VNode } from 'preact';
import type { BackendView, ServiceView, View } from '../view.ts';
import { More, ObjectLink, shortName } from './parts.tsx';

const rate = (perSecond: number): string => `${perSecond.toLocaleString('en')}/s`;

function Backend({ backend, peak }: { backend: BackendView; peak: number }): VNode {
  const { address, pod, node, isReady, servedPerSecond, missedPerSecond } = backend;
  return (
    <div class={`backend ${missedPerSecond > 0 ? 'waiting' : isReady ? 'good' : 'idle'}`} title={address}>
      <i class="dot" />
      {pod ? <ObjectLink object={`Pod/${pod}`}>{shortName(pod)}</ObjectLink> : <span class="name">{address}</span>}
      <span class="quiet">{node}</span>
      {missedPerSecond > 0 || !(isReady || servedPerSecond > 0) ? (
        <span class="state">{missedPerSecond > 0 ? `${rate(missedPerSecond)} unanswered` : 'not ready'}</span>
      ) : (
        <span class="share">
          <i style={{ width: `${peak && (100 * servedPerSecond) / peak}%` }} />
        </span>
      )}
      <span class="rate">{rate(servedPerSecond)}</span>
    </div>
  );
}

function Service({ service: { key, ports, servedPerSecond, backends } }: { service: ServiceView }): VNode {
  const peak = Math.max(0, ...backends.items.map((backend) => backend.servedPerSecond));
  return (
    <article class="card" aria-label={`Service/${key}`}>
      <header>
        <h3>
          <ObjectLink object={`Service/${key}`}>{shortName(key)}</ObjectLink>
        </h3>
        <span class="quiet">{ports}</span>
        {backends.total === 0 ? <span class="badge idle">no backends</span> : <b>{rate(servedPerSecond)}</b>}
      </header>
      <div>
        {backends.items.map((backend) => (
          <Backend key={backend.address} backend={backend} peak={peak} />
        ))}
        <More of={backends} />
      </div>
    </article>
  );
}

export function Services({ view: { services } }: { view: View }): VNode {
  return (
    <section aria-label="Services">
      <h2>Services</h2>
      <div class="cards services">
        {services.items.map((service) => (
          <Service key={service.key} service={service} />
        ))}
      </div>
      <More of={services} />
    </section>
  );
}
