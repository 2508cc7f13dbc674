// What each of the built-in signers is willing to certify.
import { sameJson } from '#api/equal';
import type { CertificateSigningRequestSpec } from '#api/types';

export type Usage = NonNullable<CertificateSigningRequestSpec['usages']>[number];

/** Who a request says that it is for. */
export interface Applicant {
  readonly commonNames: readonly string[];
  readonly organizations: readonly string[];
  /** Such as `dns` and `ip`. */
  readonly alternativeNameTypes: readonly string[];
}

export const KUBELET_CLIENT = 'kubernetes.io/kube-apiserver-client-kubelet';

interface Signer {
  readonly purpose: Usage;
  readonly objection?: (applicant: Applicant) => string | undefined;
}

function unlessNode({ commonNames, organizations }: Applicant): string | undefined {
  if (!sameJson(organizations, ['system:nodes'])) return 'subject organization is not system:nodes';
  const isNode = commonNames.length === 1 && commonNames[0]?.startsWith('system:node:');
  return isNode ? undefined : 'subject common name does not begin with system:node:';
}

const SIGNERS = new Map<string, Signer>([
  ['kubernetes.io/kube-apiserver-client', { purpose: 'client auth' }],
  [
    KUBELET_CLIENT,
    {
      purpose: 'client auth',
      objection: (applicant) =>
        applicant.alternativeNameTypes.length > 0 ? 'subjectAltNames are not allowed' : unlessNode(applicant),
    },
  ],
  [
    'kubernetes.io/kubelet-serving',
    {
      purpose: 'server auth',
      objection(applicant) {
        const { alternativeNameTypes: types } = applicant;
        const isHost = types.length > 0 && types.every((type) => type === 'dns' || type === 'ip');
        return isHost ? unlessNode(applicant) : 'there must be subjectAltNames, all of them DNS names or IP addresses';
      },
    },
  ],
]);

export const isBuiltInSigner = (name: string): boolean => SIGNERS.has(name);

/** Why the request's signer refuses it, if it does. */
export function objectionTo(
  { signerName, usages = [] }: CertificateSigningRequestSpec,
  applicant: Applicant | undefined,
): string | undefined {
  const signer = SIGNERS.get(signerName);
  if (!signer) return `${signerName} is not a built-in signer`;
  if (!applicant) return "the request's signature does not match its key";
  const foreign = usages.find((usage) => ![signer.purpose, 'digital signature', 'key encipherment'].includes(usage));
  if (foreign) return `invalid usage for this signer: ${foreign}`;
  return usages.includes(signer.purpose) ? signer.objection?.(applicant) : `missing required usage: ${signer.purpose}`;
}
