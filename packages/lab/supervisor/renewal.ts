// Certificates are replaced after two thirds of their life, while everything keeps running.
import { X509Certificate } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { readKubeconfig } from '#client/kubeconfig';
import { sleep } from '#process/clock';
import { messageOf, UserError } from '#process/errors';
import { replaceFile } from '#process/files';
import { renewNode } from '../machines/enrol.ts';
import type { Lab } from './lab.ts';
import { writeKeeperKeys } from './timeline.ts';

const RENEW_AT_FRACTION = 2 / 3;
/** Timers stand still while the machine is suspended, so the wall clock is looked at this often, and a failure retried. */
const MAX_CHECK_INTERVAL_MS = 60_000;
const MIN_CHECKS_IN_A_LIFE = 30;

interface Life {
  readonly startMs: number;
  readonly endMs: number;
}

/** Where one kind of lab gets its certificates. */
interface Source {
  readonly life: () => Life;
  readonly renew: () => Promise<void> | void;
}

function ownKeyring(lab: Lab): Source {
  const { clock, spec } = lab.options;
  let startMs = lab.openedAtMs;
  return {
    life: () => ({ startMs, endMs: startMs + spec.certificateLifeMs }),
    renew() {
      const nowMs = clock.nowMs();
      for (const host of lab.hosts) host.provision(lab.site);
      if (!spec.without.includes('nats')) writeKeeperKeys(lab);
      startMs = nowMs;
    },
  };
}

function signingRequests(lab: Lab): Source {
  const { folder, spec, clock } = lab.options;
  const name = spec.nodes[0]?.name ?? '';
  const pki = join(folder.host(name), 'pki');
  const kubeconfig = join(pki, 'kubelet.kubeconfig');
  return {
    life: () => ({
      // A certificate's own start is set back, for peers whose clocks are behind.
      startMs: statSync(kubeconfig).mtimeMs,
      endMs: Date.parse(new X509Certificate(readKubeconfig(kubeconfig).cert ?? '').validTo),
    }),
    async renew() {
      const files = await renewNode(lab.api, String(readKubeconfig(kubeconfig).ca), name, clock);
      for (const [file, text] of Object.entries(files)) replaceFile(join(pki, file), text, { flush: true });
    },
  };
}

/** Throws for a machine that was off until its certificates ran out, as it has nothing left to ask for new ones with. */
export function keepCertificatesFresh(lab: Lab): void {
  const { spec, clock, log, signal } = lab.options;
  const source = spec.machine?.server ? signingRequests(lab) : ownKeyring(lab);
  let life = source.life();
  if (spec.machine?.server && life.endMs < clock.nowMs()) {
    throw new UserError("this machine's certificates have expired. Run `pinnace leave`, and join again");
  }

  async function renew(): Promise<void> {
    await source.renew();
    lab.renewOwnAccess();
    for (const { agent } of lab.hosts) agent?.reload();
    life = source.life();
    const message = `the certificates now last until ${new Date(life.endMs).toISOString()}`;
    log.info(message);
    lab.timeline.record({ what: 'certificates-renewed', message });
  }

  async function watch(): Promise<void> {
    for (;;) {
      const lifeMs = life.endMs - life.startMs;
      await sleep(clock, Math.min(MAX_CHECK_INTERVAL_MS, lifeMs / MIN_CHECKS_IN_A_LIFE), signal);
      if (signal.aborted) return;
      if (clock.nowMs() < life.startMs + lifeMs * RENEW_AT_FRACTION) continue;
      await renew().catch((error: unknown) => log.warn(`cannot renew the certificates: ${messageOf(error)}`));
    }
  }
  void watch();
}
