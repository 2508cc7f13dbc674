import { sameJson } from '#api/equal';
import { CertificateSigningRequest } from '#api/kinds';
import type { Apiserver } from '../../apiserver.ts';
import { MASTERS } from '../../authentication/users.ts';
import { attributes } from '../../authorization/attributes.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { parseSigningRequest } from '../../resources/certificates/certificate-signing-request.ts';
import { CREATE, type Hook, refuse, validating } from '../plugin.ts';

const CLIENT_SIGNER = 'kubernetes.io/kube-apiserver-client';

/** The permission is for one signer, or for all of a domain, as `example.com/*`. */
async function requireSigner(
  api: Apiserver,
  verb: string,
  admission: AdmissionRequest<CertificateSigningRequest>,
): Promise<void> {
  const signer = admission.before?.spec.signerName ?? '';
  for (const name of [signer, signer.replace(/\/.*/, '/*')]) {
    const asked = attributes({ verb, group: CertificateSigningRequest.group, resource: 'signers', name });
    if ((await api.pipeline.authorize(admission.request.user, asked)).allowed) return;
  }
  throw refuse(admission, `user not permitted to ${verb} requests with signerName "${signer}"`);
}

export const certificateApproval = (api: Apiserver): Hook[] => [
  validating(CertificateSigningRequest, { operations: ['UPDATE'], subresources: ['approval'] }, (_, admission) =>
    requireSigner(api, 'approve', admission),
  ),
];

export const certificateSigning = (api: Apiserver): Hook[] => [
  validating(CertificateSigningRequest, { operations: ['UPDATE'], subresources: ['status'] }, ({ status }, admission) =>
    sameJson(status, admission.before?.status) ? undefined : requireSigner(api, 'sign', admission),
  ),
];

/** A certificate cannot be revoked, and no policy can restrain one for system:masters. */
export const certificateSubjectRestriction = (): Hook[] => [
  validating(CertificateSigningRequest, CREATE, async ({ spec }, admission) => {
    if (spec.signerName !== CLIENT_SIGNER) return;
    const { subjectName } = await parseSigningRequest(Buffer.from(spec.request, 'base64').toString());
    if (subjectName.getField('O').includes(MASTERS)) {
      throw refuse(admission, `use of ${CLIENT_SIGNER} signer with ${MASTERS} group is not allowed`);
    }
  }),
];
