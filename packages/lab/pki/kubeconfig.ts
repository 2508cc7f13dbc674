import type { Identity, KeyPair } from './certificates.ts';

export const ADMIN: Identity = { user: 'pinnace-admin', groups: ['system:masters'], usages: ['client'] };

export interface KubeconfigParts extends KeyPair {
  readonly server: string;
  readonly authority: string;
  readonly user: string;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** Keeps whatever else the user has changed, such as the namespace. */
export const withKeyPair = (kubeconfig: string, old: KeyPair, renewed: KeyPair): string =>
  kubeconfig
    .replaceAll(base64(old.certificate), base64(renewed.certificate))
    .replaceAll(base64(old.key), base64(renewed.key));

/** In the layout that kubectl writes, which users' scripts pick apart line by line. */
export function renderKubeconfig({ server, authority, user, certificate, key }: KubeconfigParts): string {
  return `apiVersion: v1
kind: Config
current-context: pinnace
contexts:
- name: pinnace
  context:
    cluster: pinnace
    user: ${user}
clusters:
- name: pinnace
  cluster:
    server: ${server}
    certificate-authority-data: ${base64(authority)}
users:
- name: ${user}
  user:
    client-certificate-data: ${base64(certificate)}
    client-key-data: ${base64(key)}
`;
}
