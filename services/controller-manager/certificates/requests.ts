import { conditionHolds, withCondition } from '#api/conditions';
import { CertificateSigningRequest, SubjectAccessReview } from '#api/kinds';
import { toTime } from '#api/time';
import type { CertificateSigningRequestStatus } from '#api/types';
import type { Client } from '#client/client';
import { type Plan, remove } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { type Applicant, isBuiltInSigner, KUBELET_CLIENT, objectionTo } from './signers.ts';

type Request = CertificateSigningRequest;

const HOUR_MS = 3_600_000;
/** For peers whose clocks are behind. */
const BACKDATE_MS = 300_000;
/** A role that allows the request may be bound only after the request was made. */
const RECHECK_MS = 10_000;

const is = ({ status }: Request, ...types: string[]): boolean =>
  types.some((type) => conditionHolds(status.conditions, type));

const withVerdict = (
  { status }: Request,
  verdict: { type: string; reason: string; message: string },
  nowMs: number,
): CertificateSigningRequestStatus => ({
  ...status,
  conditions: withCondition(status.conditions, { ...verdict, status: 'True', lastUpdateTime: toTime(nowMs) }, nowMs),
});

const readApplicant = async ({ spec }: Request): Promise<Applicant | undefined> =>
  (await import('./x509.ts')).readApplicant(spec.request);

/** RBAC decides who gets a node's certificate: `nodeclient` allows any node's, and `selfnodeclient` the requester's own. */
async function mayHave(
  client: Client,
  { spec: { username: user, uid, groups, extra } }: Request,
  applicant: Applicant,
): Promise<boolean> {
  const { group, version, resource } = CertificateSigningRequest;
  for (const subresource of applicant.commonNames[0] === user ? ['selfnodeclient', 'nodeclient'] : ['nodeclient']) {
    const spec = {
      user,
      uid,
      groups,
      extra,
      resourceAttributes: { verb: 'create', group, version, resource, subresource },
    };
    if ((await client.create(SubjectAccessReview, { metadata: {}, spec })).status.allowed) return true;
  }
  return false;
}

/** Approves the client certificates of kubelets. Every other request waits for a person. */
export const certificateApprover: Controller = {
  name: 'certificatesigningrequest-approving-controller',
  wire: (context) =>
    planEach(context, CertificateSigningRequest, async (request, nowMs) => {
      if (request.spec.signerName !== KUBELET_CLIENT || is(request, 'Approved', 'Denied', 'Failed')) return {};
      const applicant = await readApplicant(request);
      if (!applicant || objectionTo(request.spec, applicant)) return {};
      if (!(await mayHave(context.client, request, applicant))) return { wakeAtMs: nowMs + RECHECK_MS };
      const message = 'Auto approving kubelet client certificate after SubjectAccessReview.';
      const status = withVerdict(request, { type: 'Approved', reason: 'AutoApproved', message }, nowMs);
      await context.client.update(CertificateSigningRequest, { ...request, status }, { subresource: 'approval' });
      return {};
    }),
};

export const certificateSigner: Controller = {
  name: 'certificatesigningrequest-signing-controller',
  wire: (context) =>
    planEach(context, CertificateSigningRequest, async (request, nowMs) => {
      const { signingAuthority, flags } = context;
      const { spec, status } = request;
      const isDue = is(request, 'Approved') && !is(request, 'Denied', 'Failed') && !status.certificate;
      if (!signingAuthority || !isDue || !isBuiltInSigner(spec.signerName)) return {};
      const message = objectionTo(spec, await readApplicant(request));
      if (message)
        return { status: withVerdict(request, { type: 'Failed', reason: 'SignerValidationFailure', message }, nowMs) };

      const lifeMs = Math.min(flags['cluster-signing-duration'], (spec.expirationSeconds ?? Infinity) * 1000);
      const order = {
        request: spec.request,
        usages: spec.usages ?? [],
        notBeforeMs: nowMs - BACKDATE_MS,
        notAfterMs: nowMs + lifeMs,
      };
      const certificate = await (await import('./x509.ts')).issue(signingAuthority, order);
      return { status: { ...status, certificate: Buffer.from(certificate).toString('base64') } };
    }),
};

/** A request is kept for an hour after its answer, or for a day without one. */
export function planRequestExpiry(request: Request, nowMs: number): Plan<Request> {
  const { metadata, status } = request;
  const times = [
    metadata.creationTimestamp,
    ...(status.conditions ?? []).flatMap(({ lastUpdateTime }) => lastUpdateTime ?? []),
  ];
  const keepMs = status.certificate || is(request, 'Denied', 'Failed') ? HOUR_MS : 24 * HOUR_MS;
  const dueMs = Math.max(...times.map((time) => Date.parse(time))) + keepMs;
  return nowMs < dueMs ? { wakeAtMs: dueMs } : { writes: [remove(CertificateSigningRequest, request)] };
}

export const certificateCleaner: Controller = {
  name: 'certificatesigningrequest-cleaner-controller',
  wire: (context) => planEach(context, CertificateSigningRequest, planRequestExpiry),
};
