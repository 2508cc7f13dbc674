import { issue } from '../pki/certificates.ts';
import { hostsRunning } from '../plan/site.ts';
import { AdminApi } from './admin-api.ts';
import type { Lab } from './lab.ts';

/** An answer is asked for again at this age, and at three times this age it no longer counts. */
const REFRESH_MS = 1000;

interface MemberStatus {
  readonly header: { readonly member_id: string };
  readonly leader?: string;
}

/** Gives the hosts whose etcd leads. It answers from what it last heard, so a frozen member holds nobody up. */
export function watchEtcdLeaders(lab: Lab): () => string[] {
  const { clock } = lab.options;
  const authority = lab.keyring.authorities.etcd;
  const { certificate: cert, key } = issue(authority, { user: 'supervisor', usages: ['client'] }, clock.nowMs());
  const members = hostsRunning(lab.site, 'etcd').map(({ name, address, ports }) => {
    const api = new AdminApi(`https://${address}:${ports.etcd}`, { ca: authority.certificate, cert, key });
    return { name, api, nextAskMs: 0, leadsUntilMs: 0 };
  });

  async function refresh(member: (typeof members)[number]): Promise<void> {
    member.nextAskMs = Infinity;
    const { code, body } = await member.api.send('POST', '/v3/maintenance/status', {});
    const status = code === 200 ? (JSON.parse(body) as MemberStatus) : undefined;
    const nowMs = clock.monotonicMs();
    member.leadsUntilMs = status && status.leader === status.header.member_id ? nowMs + 3 * REFRESH_MS : 0;
    member.nextAskMs = nowMs + REFRESH_MS;
  }

  return () => {
    const nowMs = clock.monotonicMs();
    for (const member of members) if (nowMs >= member.nextAskMs) void refresh(member);
    return members.filter(({ leadsUntilMs }) => nowMs < leadsUntilMs).map(({ name }) => name);
  };
}
