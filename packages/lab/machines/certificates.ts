// The three certificates of a machine that joins. Its keys never leave it.
import { createHash, X509Certificate } from 'node:crypto';
import { dnsLabelProblems } from '#api/names';
import type { CertificateSigningRequestSpec } from '#api/types';
import type { Identity } from '../pki/certificates.ts';
import { asksFor } from '../pki/requests.ts';
import { IN_CLUSTER_NAMES } from '../plan/processes/apiserver.ts';
import { KUBE_PROXY } from '../plan/processes/kube-proxy.ts';
import { asNode, servingAs } from '../plan/processes/kubelet.ts';

export const SIGNING_REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';

export interface Order {
  readonly signerName: string;
  readonly identity: Identity;
}

/** A token buys the first. The node then asks for the others in its own name. */
export const ordersOf = (node: string): Record<'kubelet' | 'serving' | 'proxy', Order> => ({
  kubelet: { signerName: 'kubernetes.io/kube-apiserver-client-kubelet', identity: asNode(node) },
  serving: { signerName: 'kubernetes.io/kubelet-serving', identity: servingAs(node) },
  proxy: { signerName: 'kubernetes.io/kube-apiserver-client', identity: KUBE_PROXY },
});

/** A node's name is in its serving certificate, so with one of the apiserver's it could pose as the apiserver. */
export const mayNameNode = (name: string): boolean =>
  dnsLabelProblems(name).length === 0 && ![...IN_CLUSTER_NAMES, 'localhost'].includes(name);

export function isNodesDue({
  username = '',
  groups = [],
  signerName,
  request,
}: CertificateSigningRequestSpec): boolean {
  const node = /^system:node:(.*)$/.exec(username)?.[1];
  if (node === undefined || !mayNameNode(node) || !groups.includes('system:nodes')) return false;
  const { serving, proxy } = ordersOf(node);
  const text = Buffer.from(request, 'base64').toString();
  return [serving, proxy].some((order) => order.signerName === signerName && asksFor(text, order.identity));
}

/** Of the public key, in kubeadm's form. */
export function authorityHash(certificate: string): string {
  const key = new X509Certificate(certificate).publicKey.export({ type: 'spki', format: 'der' });
  return `sha256:${createHash('sha256').update(key).digest('hex')}`;
}
