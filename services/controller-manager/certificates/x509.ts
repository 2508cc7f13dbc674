// The library is large and seldom needed, so this file is imported only when there is a request to read.
import 'reflect-metadata';
import { webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import type { Authority } from './authority.ts';
import type { Applicant, Usage } from './signers.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const ALTERNATIVE_NAMES = '2.5.29.17';
const KEY_USAGES: Partial<Record<Usage, x509.KeyUsageFlags>> = {
  'digital signature': x509.KeyUsageFlags.digitalSignature,
  'key encipherment': x509.KeyUsageFlags.keyEncipherment,
};
const PURPOSES: Partial<Record<Usage, string>> = {
  'client auth': x509.ExtendedKeyUsage.clientAuth,
  'server auth': x509.ExtendedKeyUsage.serverAuth,
};

const parse = (base64: string): x509.Pkcs10CertificateRequest =>
  new x509.Pkcs10CertificateRequest(Buffer.from(base64, 'base64').toString());

/** Undefined unless the request is signed by the key that it wants certified. */
export async function readApplicant(base64: string): Promise<Applicant | undefined> {
  const request = parse(base64);
  if (!(await request.verify())) return undefined;
  const alternatives = request.getExtension(ALTERNATIVE_NAMES);
  const names = alternatives ? new x509.SubjectAlternativeNameExtension(alternatives.rawData).names.items : [];
  return {
    commonNames: request.subjectName.getField('CN'),
    organizations: request.subjectName.getField('O'),
    alternativeNameTypes: names.map(({ type }) => type),
  };
}

export interface Order {
  readonly request: string;
  readonly usages: readonly Usage[];
  readonly notBeforeMs: number;
  readonly notAfterMs: number;
}

/** Of the extensions that the request asks for, only its alternative names are copied, so it cannot make itself a CA. */
export async function issue(authority: Authority, order: Order): Promise<string> {
  const [request, issuer] = [parse(order.request), new x509.X509Certificate(authority.certificate)];
  const keyBytes = authority.key.export({ type: 'pkcs8', format: 'der' });
  const keyUsage = order.usages.reduce((flags, usage) => flags | (KEY_USAGES[usage] ?? 0), 0);
  const alternatives = request.getExtension(ALTERNATIVE_NAMES);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: request.subjectName,
    issuer: issuer.subjectName,
    notBefore: new Date(order.notBeforeMs),
    notAfter: new Date(Math.min(order.notAfterMs, issuer.notAfter.getTime())),
    publicKey: request.publicKey,
    signingAlgorithm: ALGORITHM,
    signingKey: await webcrypto.subtle.importKey('pkcs8', keyBytes, ALGORITHM, false, ['sign']),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.ExtendedKeyUsageExtension(order.usages.flatMap((usage) => PURPOSES[usage] ?? [])),
      ...(keyUsage ? [new x509.KeyUsagesExtension(keyUsage, true)] : []),
      ...(alternatives ? [alternatives] : []),
    ],
  });
  return `${certificate.toString('pem')}\n`;
}
